"""Putting events and late labels, read from two sources, into one order."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_nb.archive import State
from stream_nb.events import LABEL_COLUMNS, Arrivals
from stream_nb.join.clock import Clock


class Interleaver:
    """A label arrives before the first event that is later than it. With no times, the two alternate.

    Labels are read ahead and held; events never are, so a position says exactly which were predicted.
    """

    def __init__(self, by_time: bool, state: State | None = None) -> None:
        self._by_time = by_time
        self._clocks = {role: Clock(*(state[role] if state else ())) for role in ("events", "labels")}
        self._held = state["held"] if state else LABEL_COLUMNS.to_frame().drop("before")

    def state(self) -> State:
        return {**{role: list(clock) for role, clock in self._clocks.items()}, "held": self._held}

    def needs_labels(self, events: pl.DataFrame) -> bool:
        """Return whether a label not yet read could be due before one of these events."""
        return self._clocks["labels"].now < self._read_clock("events", events)[1].now

    def hold(self, labels: pl.DataFrame) -> None:
        times, self._clocks["labels"] = self._read_clock("labels", labels)
        self._held = pl.concat([self._held, labels.select("id", "label", time=times)])

    def release(self, events: pl.DataFrame, everything: bool) -> Arrivals:
        """Return the events with the labels due among them, and with `everything` all others after them."""
        times, self._clocks["events"] = self._read_clock("events", events)
        before = np.searchsorted(times, self._held["time"].to_numpy(), side="right")
        due = len(before) if everything else int(np.searchsorted(before, events.height))
        labels, self._held = self._held.head(due), self._held.slice(due)
        return Arrivals(events, labels.with_columns(before=before[:due]))

    def _read_clock(self, role: str, rows: pl.DataFrame) -> tuple[NDArray[np.float64], Clock]:
        clock = self._clocks[role]
        counted = pl.Series(max(clock.now, 0) + np.arange(1.0, rows.height + 1))
        return clock.advance(rows["time"] if self._by_time else counted)
