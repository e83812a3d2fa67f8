"""Event time, which never runs backwards."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

LONGEST_LEAP_SECONDS = 365 * 86_400


class Clock(NamedTuple):
    """The latest time so far. A leap of over a year counts only once the next record confirms it."""

    now: float = -1e18
    previous: float | None = None

    def advance(self, times: pl.Series) -> tuple[NDArray[np.float64], Clock]:
        """Return the clock at each record, and after the last. A record with no time leaves it standing."""
        stamps = pl.Series([self.previous], dtype=pl.Float64).append(times).forward_fill().to_numpy()
        trusted = np.where(stamps[1:] - stamps[:-1] > LONGEST_LEAP_SECONDS, stamps[:-1], stamps[1:])
        readings = np.fmax.accumulate(np.append(self.now, trusted))
        return readings[1:], Clock(float(readings[-1]), None if np.isnan(stamps[-1]) else float(stamps[-1]))
