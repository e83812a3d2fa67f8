"""Joining late labels to their events."""

import math
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_nb.archive import State
from stream_nb.distinct import factorize
from stream_nb.events import Arrivals, Codes
from stream_nb.join.clock import Clock
from stream_nb.join.matching import COUNTED, STEPS, Plan, Rules, match
from stream_nb.join.schedule import Schedule
from stream_nb.join.window import ENTRY, Window, keys_of

_STORED = ("key", "number", "time", "is_waiting")


class JoinById:
    """Keeps a window of the last `most` events, none older than `timeout` seconds of event time.

    A label joins the newest event of its id in the window, and the first label wins. An event that leaves
    the window unlabelled is learned as `expired_label`, or dropped. A label that finds no event waits for
    one just as long; if `patient`, whatever its time, since workers pass through a backlog at their own pace.
    """

    is_late = True

    def __init__(
        self, most: int, timeout: float | None, expired_label: str | None, patient: bool = False
    ) -> None:
        self._labels: dict[str, int] = {}
        most, seconds = min(most, sys.maxsize), float(timeout or math.inf)
        self._rules = Rules(most, seconds, math.inf if patient else seconds, *self._indices([expired_label]))
        self._clock = Clock()
        self._events, self._early = Window.of(_table()), Window.of(_table())

    @property
    def waiting(self) -> int:
        return int(self._events.ends["waiting"][0])

    def schedule(self, first: int, arrivals: Arrivals, last: bool) -> Schedule:
        events, late = arrivals.events, arrivals.labels.drop_nulls("label")
        times, self._clock = self._clock.advance(events["time"])
        before = late["before"].to_numpy()
        new = self._entries(events, first + np.arange(events.height), times)
        labels = self._entries(late, first + before, np.append(times, self._clock.now)[before])
        self._events, self._early = self._events.with_room(len(new)), self._early.with_room(len(labels))
        event, predict, label, counts = plan = Plan.with_room(2 * len(new) + self.waiting)
        match(self._events, self._early, new, labels, self._rules, plan)
        steps, oldest = counts[STEPS], first + len(new) - len(self._events.queued)
        counted = dict(zip(COUNTED, counts[:STEPS].tolist(), strict=True))
        return Schedule(event[:steps], predict[:steps], self._names(label[:steps]), oldest, counted)

    def state(self) -> State:
        events, early = self._events.queued, self._early.queued
        early = early[early["is_waiting"]]
        return {
            "clock": list(self._clock),
            "events": {field: events[field] for field in _STORED},
            "early": {field: early[field] for field in _STORED},
            "early_labels": self._names(early["label"]).to_frame(),
        }

    def restore(self, state: State) -> None:
        self._clock, self._events = Clock(*state["clock"]), Window.of(_table(**state["events"]))
        self._early = Window.of(_table(**state["early"], label=self._codes(state["early_labels"]["label"])))

    def _entries(self, rows: pl.DataFrame, numbers: NDArray[Any], times: NDArray[Any]) -> NDArray[Any]:
        return _table(key=keys_of(rows["id"]), number=numbers, time=times, label=self._codes(rows["label"]))

    def _indices(self, labels: Iterable[str | None]) -> list[int]:
        known = self._labels
        return [-1 if label is None else known.setdefault(label, len(known)) for label in labels]

    def _codes(self, labels: pl.Series) -> Codes:
        distinct, codes, _ = factorize([labels])
        return np.array(self._indices(distinct), np.int32)[codes.ravel()]

    def _names(self, codes: Codes) -> pl.Series:
        return pl.Series("label", [None, *self._labels], pl.String).gather(codes + 1)


def _table(**columns: NDArray[Any]) -> NDArray[Any]:
    entries = np.zeros(len(columns.get("key", ())), ENTRY)
    for field, column in columns.items():
        entries[field] = column
    return entries
