"""Labels that come with their events."""

import numpy as np
import polars as pl

from stream_nb.archive import State
from stream_nb.events import Arrivals
from stream_nb.join.schedule import Schedule


class Delay:
    """Learns each event once `delay` more have been predicted, or when the input ends."""

    def __init__(self, delay: int) -> None:
        self.is_late = delay > 0
        self._delay = delay
        self._withheld = pl.Series("label", dtype=pl.String)

    @property
    def waiting(self) -> int:
        return len(self._withheld) - self._withheld.null_count()

    def schedule(self, first: int, arrivals: Arrivals, last: bool) -> Schedule:
        end = first + arrivals.events.height
        new = np.arange(first, end)
        if not self.is_late:
            return Schedule(new, np.ones(len(new), bool), arrivals.events["label"], end)
        labels = pl.concat([self._withheld, arrivals.events["label"]], rechunk=True)
        due = len(labels) if last else max(len(labels) - self._delay, 0)
        learned = np.flatnonzero(labels.head(due).is_not_null().to_numpy()) + (end - len(labels))
        self._withheld = labels.slice(due)
        order = np.argsort(np.concatenate([new, learned + self._delay]), kind="stable")
        return Schedule(
            np.concatenate([new, learned])[order],
            order < len(new),
            labels.clear(len(new)).append(labels.head(due).drop_nulls()).gather(order),
            end - len(self._withheld),
        )

    def state(self) -> State:
        return {"withheld": self._withheld.to_frame()}

    def restore(self, state: State) -> None:
        self._withheld = state["withheld"]["label"]
