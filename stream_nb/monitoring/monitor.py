"""The figures of a stream: the same for any batch size, on any worker and across restarts."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from stream_nb.archive import State
from stream_nb.errors import DamagedArchiveError
from stream_nb.monitoring.drift import DriftAlarm
from stream_nb.monitoring.figures import positive_class, read_figures
from stream_nb.monitoring.history import History
from stream_nb.monitoring.tally import BLOCK_ERRORS, LABELLED, ROW_WIDTH, Array, Tally, condense

WINDOW = 5000
"""The labelled events that the recent figures cover."""
COUNTERS = ("events", "rejected", "labels_early", "labels_repeated", "labels_unmatched", "events_expired")


@dataclass(frozen=True)
class Outcomes:
    """One row for each labelled event, in the order that labels arrived. Classes are indices, null is -1."""

    truth: Array
    prediction: Array
    proba: Array
    """[event, class] as predicted at the time. A class unknown then is NaN, or past the last column."""
    majority: Array
    """What the baseline of the most frequent label guessed."""
    previous: Array
    """What the baseline of the latest label guessed."""


class Monitor:
    """Scores predictions against their labels, in bounded memory."""

    def __init__(self) -> None:
        self._classes: list[str] = []
        self._counters = dict.fromkeys(COUNTERS, 0)
        self._tally = Tally.empty(0)
        self._window = np.zeros((WINDOW, ROW_WIDTH))  # A ring: event n is at n % WINDOW.
        self._history = History()
        self._drift = DriftAlarm()

    def count(self, **increments: int) -> None:
        """Add to some of `COUNTERS`."""
        for name, increment in increments.items():
            self._counters[name] += int(increment)

    def record(self, outcomes: Outcomes, classes: Sequence[str]) -> None:
        """Score a batch. `classes` begins with the classes of every earlier call."""
        if added := len(classes) - len(self._classes):
            self._classes = list(classes)
            self._tally = self._tally._replace(confusion=np.pad(self._tally.confusion, (0, added)))
        if len(outcomes.truth) and len(marks := self._add(outcomes)):
            errors = marks[:, BLOCK_ERRORS].astype(int).tolist()
            self._history.extend(marks, self._drift.watch(errors, int(marks[0, LABELLED])))

    def _add(self, outcomes: Outcomes) -> Array:
        # One type and layout for each, or numba would compile again.
        columns = [
            np.require(column, float if name == "proba" else np.int32, ("C", "W"))
            for name, column in vars(outcomes).items()
        ]
        if len(set(map(len, columns))) > 1:
            raise ValueError(f"the outcomes differ in length: {[len(column) for column in columns]}")
        marks, done = [], 0
        while done < len(outcomes.truth):
            rows = self._window[int(self._tally.totals[LABELLED]) % WINDOW :][: len(outcomes.truth) - done]
            truth, prediction, proba, majority, previous = (column[done:] for column in columns)
            condense(truth, prediction, proba, majority, previous, rows)
            marks.append(self._tally.add(rows))
            done += len(rows)
        return np.concatenate(marks)

    def figures(self, positive: str | None = None) -> dict[str, Any]:
        """Return the figures as JSON values. `positive` names the positive class of a binary task."""
        index = positive_class(self._tally, self._classes, positive)
        return {
            **self._counters,
            "positive": None if index is None else self._classes[index],
            **read_figures(self._tally, self._classes, index),
            "drift_alarms": self._drift.alarms,
            "latest_alarms": list(self._drift.latest),
            "history": self._history.figures(self._tally.present_mark()),
            "recent": self._recent_figures(index),
        }

    def _recent_figures(self, positive: int | None) -> dict[str, Any]:
        labelled = int(self._tally.totals[LABELLED])
        start = max(labelled - WINDOW, 0)
        tally, history = Tally.empty(len(self._classes)), History()
        if labelled and len(marks := tally.add(self._window[np.arange(start, labelled) % WINDOW])):
            history.extend(marks)
        curves = history.figures(tally.present_mark())
        curves["labelled"] = [start + at for at in curves["labelled"]]
        curves["alarms"] = [alarm["labelled"] for alarm in self._drift.latest if alarm["labelled"] > start]
        return {**read_figures(tally, self._classes, positive), "history": curves}

    def state(self) -> State:
        """Return all that `restore` needs. It shares no memory with the monitor."""
        return {
            "classes": list(self._classes),
            "counters": dict(self._counters),
            "tally": {name: table.copy() for name, table in self._tally._asdict().items()},
            "window": self._window.copy(),
            "history": asdict(self._history),
            "drift": self._drift.state(),
        }

    @classmethod
    def restore(cls, state: State) -> Monitor:
        monitor = cls()
        try:
            monitor._classes = list(state["classes"])
            monitor._counters = {name: int(state["counters"][name]) for name in COUNTERS}
            empty = Tally.empty(len(monitor._classes))._asdict()
            monitor._tally = Tally(*(_copy_like(empty[name], state["tally"][name]) for name in empty))
            monitor._window = _copy_like(monitor._window, state["window"])
            monitor._history = History(**asdict(History(**state["history"])))
            monitor._drift = DriftAlarm(state["drift"])
        except (KeyError, TypeError, ValueError) as error:
            raise DamagedArchiveError(f"the stored figures do not fit together ({error!r})") from error
        return monitor


def _copy_like(model: Array, stored: Array) -> Array:
    if np.shape(stored) != model.shape:
        raise ValueError(f"expected a table of shape {model.shape}, found {np.shape(stored)}")
    return np.array(stored, model.dtype, order="C")
