"""What every way of bringing events and labels together produces."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_nb.archive import State
from stream_nb.events import Arrivals, Indices


@dataclass(frozen=True)
class Schedule:
    """Steps in order. Events are numbered from 0 in the order that they arrived."""

    event: Indices
    predict: NDArray[np.bool_]
    label: pl.Series
    """The class to learn the event as, after any prediction; null to learn nothing."""
    oldest: int
    """No event before this one will be learned later."""
    counts: dict[str, int] = field(default_factory=dict)


class Scheduler(Protocol):
    """Decides from ids, times and labels alone, so that every worker decides alike."""

    @property
    def is_late(self) -> bool:
        """Whether an event can be learned in a later step than its prediction."""

    @property
    def waiting(self) -> int: ...

    def schedule(self, first: int, arrivals: Arrivals, last: bool) -> Schedule:
        """Plan the arrivals, whose first event has the number `first`. With `last`, none follow."""

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...
