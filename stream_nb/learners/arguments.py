"""Checks of the learners' arguments."""

import math
from numbers import Integral, Real
from typing import Any


def check_number(name: str, value: Any, low: float, high: float = math.inf, *, whole: bool = False) -> None:
    wanted = "a whole number" if whole else "a number"
    wanted += f" of at least {low:g}" if high == math.inf else f" from {low:g} to {high:g}"
    if isinstance(value, bool) or not isinstance(value, Integral if whole else Real):
        raise TypeError(f"{name} must be {wanted}, not {value!r}")
    if not (low <= float(value) <= high and math.isfinite(value)):
        raise ValueError(f"{name} must be {wanted}, not {value!r}")
