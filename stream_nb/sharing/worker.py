"""A shared worker's loop: learn from the log, predict its own share, and look after snapshots."""

import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from threading import Event

from stream_nb.archive import State
from stream_nb.contracts import Batch
from stream_nb.pipeline.folder import StateFolder
from stream_nb.pipeline.observer import Observer
from stream_nb.pipeline.start_check import StartCheck
from stream_nb.sharing.follower import Cursor, Follower
from stream_nb.sharing.replica import Replica
from stream_nb.sharing.share import Connection, Share
from stream_nb.sharing.snapshots import write_snapshot

SMALLEST_BATCH = 16
LEARNED_PER_UNLEARNED = 50
"""A young model changes fast, so a batch is at most this fraction of the events before it."""
MOST_PROBABILITIES = 200_000
"""Events times classes in a batch, which bounds the scores that its transaction carries."""
MOST_HELD_LABELS = 1_000_000
LOG_WAIT_SECONDS = 0.005
LABEL_GRACE_SECONDS = 2


@dataclass(frozen=True)
class Plan:
    folder: StateFolder
    checkpoint_every: float
    setup: State
    """Stored with each checkpoint and snapshot, so that another worker's settings can be compared."""
    largest_batch: int
    snapshot_bytes: int
    until_end: bool
    checks: Mapping[str, StartCheck]


class Worker:
    """Runs once. After any error, the way on is a new worker from the last checkpoint."""

    def __init__(
        self, connection: Connection, replica: Replica, cursor: Cursor, plan: Plan, observer: Observer
    ) -> None:
        self._group, self._log = connection.group, connection.log
        self._replica, self._plan, self._observer = replica, plan, observer
        self._follower = Follower(connection.log, cursor)
        self._share = Share(connection, replica, observer, plan.checks)
        self._stops = self._due = self._next_due = self._group.ends()
        self._due_at = self._saved_at = time.monotonic()
        self._saved_read: int | None = None
        self._trimmed = 0

    def run(self, stop: Event) -> None:
        """Go on until `stop` is set or, if the plan says so, the group has passed where the input ended."""
        self._observer.engine = self._replica.engine
        self._catch_up(stop)  # Before joining, so that no rebalance waits for it.
        self._group.join()
        while not stop.is_set() and not self._is_done():
            self._take_turn(stop)
        deadline = time.monotonic() + 1
        while self._share.unlearned and time.monotonic() < deadline:
            self._learn(LOG_WAIT_SECONDS)
        self._checkpoint()
        self._plan.folder.wait()

    def _take_turn(self, stop: Event) -> None:
        size = self._batch_size()
        may_predict = self._share.unlearned < size
        if self._group.fetch(size if may_predict else 0):
            # The last owner's transaction may still be open: its outcome says where to begin.
            if self._catch_up(stop):
                self._share.start()
            return
        self._learn(0 if may_predict else LOG_WAIT_SECONDS)
        if may_predict:
            drained = not self._replica.lag("events", self._group.ends()["events"])
            self._share.commit(self._take(size), drained=drained)
        if self._group.leads:
            self._keep_log_short(stop)

    def _batch_size(self) -> int:
        grown = max(self._replica.events // LEARNED_PER_UNLEARNED, SMALLEST_BATCH)
        fitting = MOST_PROBABILITIES // max(len(self._replica.engine.learner.classes), 1)
        return min(grown, fitting, self._plan.largest_batch)

    def _take(self, size: int) -> dict[str, Batch]:
        """Labels go first, so that no event expires because its label's worker is slower than its own."""
        if time.monotonic() - self._due_at > LABEL_GRACE_SECONDS:
            self._due, self._next_due, self._due_at = self._next_due, self._group.ends(), time.monotonic()
        sizes = {"events": size}
        if "labels" in self._due and self._replica.held_labels < MOST_HELD_LABELS:
            is_behind = self._replica.lag("labels", self._due["labels"])
            sizes = {"labels": self._plan.largest_batch} | ({} if is_behind else sizes)
        taken = {role: self._group.take(role, most) for role, most in sizes.items()}
        return {role: batch for role, batch in taken.items() if batch}

    def _is_done(self) -> bool:
        lags = (self._replica.lag(role, ends) for role, ends in self._stops.items())
        return self._plan.until_end and not any(lags) and not self._replica.held_labels

    def _catch_up(self, stop: Event) -> bool:
        """Read the log to its very end, waiting for open transactions. Return whether that is done."""
        end = self._log.end()
        while self._log.offset < end and not stop.is_set():
            self._learn(LOG_WAIT_SECONDS)
        return not stop.is_set()

    def _learn(self, seconds: float) -> None:
        for batch in self._follower.read(seconds):
            self._replica.apply(batch)
            self._share.note_learned(batch)
        if (
            time.monotonic() - self._saved_at >= self._plan.checkpoint_every
            and not self._plan.folder.is_saving
        ):
            self._checkpoint()
        self._observer.fields = self._replica.fields
        self._observer.lag = self._replica.lag("events", self._group.ends()["events"])
        self._observer.beat()

    def _keep_log_short(self, stop: Event) -> None:
        cursor = self._follower.cursor
        if cursor.grown > max(self._plan.snapshot_bytes, cursor.snapshot_bytes):
            write_snapshot(self._log, self._state(), cursor.needs)
            self._catch_up(stop)
        if cursor.spare > self._trimmed:
            self._log.trim(cursor.spare)
            self._trimmed = cursor.spare

    def _checkpoint(self) -> None:
        if self._saved_read != self._follower.cursor.read:
            self._plan.folder.save(self._state())
        self._saved_read, self._saved_at = self._follower.cursor.read, time.monotonic()
        self._observer.checkpoint_time = time.time()

    def _state(self) -> State:
        return self._plan.setup | self._replica.state() | {"cursor": asdict(self._follower.cursor)}
