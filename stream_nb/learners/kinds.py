"""How a Python value is read: as a number, a category or a run of tokens."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from stream_nb.learners.counting import CATEGORY, NUMBER, TOKENS
from stream_nb.learners.keys import key_of, utf8, word_keys

type Names = Iterable[Hashable] | None
type Converter = Callable[[Any], Any]

_BOOLEANS = (bool, np.bool_)
_NUMBERS = (Real, Decimal)
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
_ABSENT_TYPES = ("NoneType", "NAType", "NaTType")  # By name, to leave pandas unimported.


def is_missing(value: Any) -> bool:
    return type(value).__name__ in _ABSENT_TYPES or bool(value != value)


def spelling(value: Any) -> str | None:
    """Return the text that stands for a value as a category, or None if it is missing."""
    if isinstance(value, str):
        return value
    if isinstance(value, _BOOLEANS):
        return "true" if value else "false"
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, _NUMBERS):
        number = float(value)
        if not math.isfinite(number):
            return None
        return str(int(number)) if number.is_integer() else repr(number)
    return None if is_missing(value) else str(value)


def _number(value: Any) -> float:
    try:
        return float(value)
    except TypeError, ValueError, OverflowError:
        return math.nan


def _category(value: Any) -> float:
    text = spelling(value)
    return math.nan if text is None else key_of(text)


def _tags(values: Iterable[Any]) -> list[float]:
    return sorted({key for key in map(_category, values) if key == key})


def _words(value: Any) -> list[float]:
    data = utf8(spelling(value) or "")
    keys: list[float] = word_keys(data, np.array([len(data)]))[1][:-1].tolist()
    return keys


def as_names(argument: str, names: Names) -> tuple[Hashable, ...] | None:
    """Check a constructor's list of feature names. A lone string is one name."""
    if names is None:
        return None
    if not isinstance(names, Iterable):
        raise TypeError(f"{argument} must be a list of feature names, not {names!r}")
    return ((names,) if isinstance(names, str) else tuple(names)) or None


class Kinds:
    """The declared kinds of features, and the kind of the rest: None lets each value speak for itself."""

    def __init__(self, numeric: Names, categorical: Names, text: Names, default: int | None) -> None:
        self._default = default
        self._declared: dict[Hashable, int] = {}
        for kind, names in ((NUMBER, numeric), (CATEGORY, categorical), (TOKENS, text)):
            for name in names or ():
                if self._declared.setdefault(name, kind) != kind:
                    raise ValueError(f"{name!r} is declared twice: choose categorical, numeric or text")

    def reading(self, name: Hashable, of: type) -> tuple[int, Converter]:
        """Return the kind of a feature's values of one type, and what turns them into floats or tokens."""
        kind = self._declared.get(name, self._default)
        if of.__name__ in _ABSENT_TYPES:
            return NUMBER, _number
        if issubclass(of, Mapping):
            raise TypeError(f"feature {name!r} is a {of.__name__}: give each of its items a name of its own")
        if issubclass(of, _COLLECTIONS):
            return TOKENS, _tags
        if kind == TOKENS:
            return TOKENS, _words
        if kind == NUMBER and name not in self._declared and not issubclass(of, _NUMBERS + _BOOLEANS):
            raise TypeError(
                f"feature {name!r} is a {of.__name__}, not a number: declare its kind, or use NaiveBayes"
            )
        if kind == NUMBER or (kind is None and of is not bool and issubclass(of, _NUMBERS)):
            return NUMBER, float if of is float else _number
        return CATEGORY, key_of if of is str else _category
