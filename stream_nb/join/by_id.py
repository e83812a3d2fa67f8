"""Joining late labels to their events."""

import math
import sys
from collections import Counter, OrderedDict, deque

import numpy as np
import polars as pl

from stream_nb.archive import State
from stream_nb.events import Arrivals
from stream_nb.join.clock import Clock
from stream_nb.join.schedule import Schedule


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
        self._most, self._timeout, self._expired_label = most, timeout or math.inf, expired_label
        self._patient = patient
        self._clock = Clock()
        self._oldest = 0
        self._ids: deque[str] = deque()
        self._times: deque[float] = deque()
        self._open: set[int] = set()
        self._newest: dict[str, int] = {}
        self._early: OrderedDict[str, tuple[str, int, float]] = OrderedDict()
        """By id, a label with the event count and the time at which it came."""
        self._steps: list[int] = []
        self._labels: list[str | None] = []
        self._counts: Counter[str] = Counter()

    @property
    def waiting(self) -> int:
        return len(self._open)

    def schedule(self, first: int, arrivals: Arrivals, last: bool) -> Schedule:
        self._steps, self._labels, self._counts = [], [], Counter()
        now = self._clock.now
        times, self._clock = self._clock.advance(arrivals.events["time"])
        ids, inline = arrivals.events["id"].to_list(), arrivals.events["label"].to_list()
        late = arrivals.labels.drop_nulls("label").select("before", "id", "label").rows()[::-1]
        for row, (event_id, label, time) in enumerate(zip(ids, inline, times.tolist(), strict=True)):
            while late and late[-1][0] <= row:
                _, late_id, late_label = late.pop()
                self._take_label(late_id, late_label, first + row, time)
            self._expire(first + row, time)
            self._take_event(event_id, label, first + row, time)
            now = time
        for _, event_id, label in reversed(late):
            self._take_label(event_id, label, first + len(ids), now)
        steps = np.array(self._steps, np.int64)
        labels = pl.Series(self._labels, dtype=pl.String)
        return Schedule(np.where(steps < 0, ~steps, steps), steps >= 0, labels, self._oldest, self._counts)

    def _take_event(self, event_id: str, label: str | None, number: int, time: float) -> None:
        if self._early and (early := self._early.pop(event_id, None)):
            self._counts.update(labels_early=1, labels_unmatched=-1, labels_repeated=label is not None)
            label = early[0]
        self._ids.append(event_id)
        self._times.append(time)
        self._newest[event_id] = number
        if label is None:
            self._open.add(number)
        self._steps.append(number)
        self._labels.append(label)

    def _take_label(self, event_id: str, label: str, number: int, time: float) -> None:
        event = self._newest.get(event_id)
        if event in self._open:
            self._learn(event, label)
        elif event is not None or event_id in self._early:
            self._counts["labels_repeated"] += 1
        else:
            self._counts["labels_unmatched"] += 1
            self._early[event_id] = sys.intern(label), number, time
            if len(self._early) > self._most:
                self._early.popitem(last=False)

    def _expire(self, number: int, time: float) -> None:
        """Make room for the event with this number and time."""
        too_old = time - self._timeout
        while self._ids and (len(self._ids) >= self._most or self._times[0] < too_old):
            event_id = self._ids.popleft()
            self._times.popleft()
            if self._newest[event_id] == self._oldest:
                del self._newest[event_id]
            if self._oldest in self._open:
                self._counts["events_expired"] += 1
                self._learn(self._oldest, self._expired_label)
            self._oldest += 1
        while self._early:
            _, came_before, came_at = next(iter(self._early.values()))
            if number - came_before < self._most and (self._patient or came_at >= too_old):
                break
            self._early.popitem(last=False)

    def _learn(self, event: int, label: str | None) -> None:
        self._open.remove(event)
        if label is not None:
            self._steps.append(~event)  # Negative: a step that only learns.
            self._labels.append(label)

    def state(self) -> State:
        early = pl.Schema({"label": pl.String, "number": pl.Int64, "time": pl.Float64})
        columns = list(zip(*self._early.values(), strict=True)) or None
        return {
            "clock": list(self._clock),
            "oldest": self._oldest,
            "ids": pl.Series("id", list(self._ids), pl.String).to_frame(),
            "times": np.fromiter(self._times, float, len(self._times)),
            "open": np.sort(np.fromiter(self._open, np.int64, len(self._open))),
            "early": pl.DataFrame(columns, early, orient="col").with_columns(
                id=pl.Series(list(self._early), dtype=pl.String)
            ),
        }

    def restore(self, state: State) -> None:
        self._clock, self._oldest = Clock(*state["clock"]), state["oldest"]
        self._ids, self._times = deque(state["ids"]["id"].to_list()), deque(state["times"].tolist())
        self._open = set(state["open"].tolist())
        self._newest = {event_id: number for number, event_id in enumerate(self._ids, self._oldest)}
        self._early = OrderedDict((row[3], row[:3]) for row in state["early"].rows())
