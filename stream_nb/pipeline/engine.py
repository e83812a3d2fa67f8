"""Label join, learner and monitor: everything that an event changes."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_nb.archive import State
from stream_nb.distinct import factorize
from stream_nb.events import Arrivals, Codes, Indices, Predicted, features_of
from stream_nb.join.schedule import Schedule, Scheduler
from stream_nb.join.waiting import Waiting
from stream_nb.learners import Learner, Scored, Steps
from stream_nb.monitoring.monitor import Monitor, Outcomes
from stream_nb.pipeline.baselines import Baselines

_NO_SCORES = np.empty((0, 0), np.float32)


class Engine:
    """Its state depends only on the order of events and labels, never on batches or the wall clock."""

    def __init__(self, learner: Learner, scheduler: Scheduler, state: State | None = None) -> None:
        """`state` is from `state()`, whose learner the caller has restored."""
        self.learner, self.scheduler = learner, scheduler
        self.monitor = Monitor.restore(state["monitor"]) if state else Monitor()
        self._waiting = Waiting(state and state["waiting"])
        self._baselines = Baselines(state and state["baselines"])
        self._events: int = state["events"] if state else 0
        self._scorer = ThreadPoolExecutor(1)
        self._latest: Future[Predicted] | None = None
        if state:
            scheduler.restore(state["scheduler"])

    def state(self) -> State:
        """Return the state. Its arrays may change with the next step."""
        self.settle()
        return {
            "events": self._events,
            "learner": self.learner.state(),
            "scheduler": self.scheduler.state(),
            "waiting": self._waiting.state(),
            "baselines": self._baselines.state(),
            "monitor": self.monitor.state(),
        }

    def step(self, arrivals: Arrivals, last: bool = False) -> Future[Predicted]:
        """Predict each event and learn each label, in their order. With `last`, the input has ended.

        Another thread concludes the step and scores it, so that the next step can begin.
        """
        self._latest = self._scorer.submit(self._begin(arrivals, None, last))
        return self._latest

    def settle(self) -> None:
        """Wait until every step is concluded, and so shows in the monitor."""
        if self._latest:
            self._latest.result()

    def predict(self, events: pl.DataFrame) -> Predicted:
        """Predict, and change nothing. `learn` takes the result, here or on another worker."""
        self.settle()
        count = events.height
        steps = Steps(count, np.arange(count), np.ones(count, bool), np.full(count, -1, np.int32), [])
        scored = self.learner.run(features_of(events), steps, _NO_SCORES)
        return self._with_baselines(events, steps, scored, self.learner.classes)[0]

    def learn(self, predicted: Predicted, labels: pl.DataFrame) -> None:
        """Take in events that were already predicted, and late labels as in `Arrivals`."""
        self.settle()
        self._begin(Arrivals(predicted.events, labels), predicted, False)()

    def _begin(self, arrivals: Arrivals, made: Predicted | None, last: bool) -> Callable[[], Predicted]:
        """Set the learner to work on a step, and return what concludes it."""
        first, count, is_late = self._events, arrivals.events.height, self.scheduler.is_late
        schedule = self.scheduler.schedule(first, arrivals, last)
        self._events += count
        self.monitor.count(events=count, **schedule.counts)
        if is_late:  # The events of the step before may be due in this one.
            self.settle()
        # The learner's rows are the waiting events whose labels have come, then the new events.
        is_earlier = schedule.event < first
        earlier = np.sort(schedule.event[is_earlier])
        known = self._waiting.take(earlier) + ([] if made is None else [_kept(made)])
        row = schedule.event + (len(earlier) - first)
        row[is_earlier] = np.searchsorted(earlier, schedule.event[is_earlier])
        steps = _steps(schedule, len(earlier) + count, row, schedule.predict & (made is None))
        events, scores = arrivals.events, _NO_SCORES if is_late else None
        if known:
            old = Predicted.join(known)
            events = pl.concat([old.events, events], how="diagonal") if made is None else old.events
            scores = old.scores
        scored, classes = self.learner.start(features_of(events), steps, scores), self.learner.classes

        def conclude() -> Predicted:
            rows, truth = self._with_baselines(events, steps, scored(), classes)
            if known:
                rows = Predicted.join([old, rows.take(slice(len(old), None))])
            is_learned = truth >= 0
            self.monitor.record(_outcomes(rows, row[is_learned], truth[is_learned]), classes)
            new = replace(rows.take(slice(len(earlier), None)), events=arrivals.events)
            if is_late:
                self._keep_waiting(new, first, schedule.event[is_learned], schedule.oldest)
            return new

        return conclude

    def _with_baselines(
        self, events: pl.DataFrame, steps: Steps, scored: Scored, classes: list[Hashable]
    ) -> tuple[Predicted, Codes]:
        """Return each row's prediction, and each step's label as an index into the classes."""
        indices = {name: index for index, name in enumerate(classes)}
        truth = np.array([*(indices[name] for name in steps.labels), -1], np.int32)[steps.label]
        guesses = np.empty((steps.rows, 3), np.int32)
        guesses[:, 0] = scored.prediction
        self._baselines.run(steps.row, steps.predict, truth, len(classes), guesses)
        return Predicted(events, guesses, scored.proba, scored.scores), truth

    def _keep_waiting(self, new: Predicted, first: int, learned: Indices, oldest: int) -> None:
        is_waiting = np.arange(first, first + len(new)) >= oldest
        is_waiting[learned[learned >= first] - first] = False
        if len(rows := np.flatnonzero(is_waiting)):
            self._waiting.add(rows + first, _kept(new).take(rows))
        self._waiting.forget_before(oldest)


def _steps(schedule: Schedule, rows: int, row: Indices, predict: NDArray[np.bool_]) -> Steps:
    distinct, codes, _ = factorize([schedule.label])
    is_label = distinct.is_not_null().to_numpy()
    indices = np.where(is_label, is_label.cumsum() - 1, -1).astype(np.int32)
    return Steps(rows, row, predict, indices.take(codes[0]), distinct.drop_nulls().to_list())


def _outcomes(rows: Predicted, learned: Indices, truth: Codes) -> Outcomes:
    prediction, majority, previous = rows.guesses.take(learned, axis=0).T
    return Outcomes(truth, prediction, rows.proba.take(learned, axis=0), majority, previous)


def _kept(predicted: Predicted) -> Predicted:
    return replace(predicted, events=predicted.events.drop("id", "label", "time"))
