"""One worker's loop: read, predict and learn, write and commit, and now and then checkpoint."""

import logging
import time
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from threading import Event

from stream_nb.archive import State
from stream_nb.errors import InterruptionError, StreamNbError
from stream_nb.events import NO_EVENTS, Arrivals
from stream_nb.pipeline.ahead import read_ahead
from stream_nb.pipeline.engine import Engine
from stream_nb.pipeline.feed import Feed, Turn
from stream_nb.pipeline.folder import StateFolder
from stream_nb.pipeline.journal import Journal
from stream_nb.pipeline.observer import Observer
from stream_nb.pipeline.outbox import Outbox, Outputs
from stream_nb.pipeline.start_check import StartCheck

logger = logging.getLogger(__name__)

MOST_PROBABILITIES = 2**20
"""Events times classes in one step, which bounds its memory."""


@dataclass(frozen=True)
class Keeping:
    """Where and how often a run is checkpointed."""

    folder: StateFolder
    every: float
    setup: State
    """Stored with each checkpoint, so that a resumed run can be compared with this one."""
    turn: int
    """The turns that the restored checkpoint covers."""
    is_new_input: bool
    """Whether the sources are others than that checkpoint's, so that its journal does not apply."""


class Loop:
    """Runs once. After any error, the way on is a new loop from the last checkpoint."""

    def __init__(
        self, feed: Feed, engine: Engine, outputs: Outputs, keeping: Keeping | None, observer: Observer
    ) -> None:
        self._feed, self._engine, self._keeping, self._observer = feed, engine, keeping, observer
        self._ledger = outputs.ledger
        self._journal = Journal(keeping.folder.path / "journal.jsonl") if keeping and self._ledger else None
        if self._journal and keeping and keeping.is_new_input:
            self._journal.keep(range(0))
        self._outbox = Outbox(outputs, self._journal)
        self._positions, self._bookmark = feed.positions, feed.state()
        self._turn = keeping.turn if keeping else 0
        self._saved_turns = [0, self._turn]
        self._is_saved = False
        self._saved_at = time.monotonic()

    def run(self, stop: Event, checks: Mapping[str, StartCheck]) -> None:
        """Go on until the sources end or `stop` is set."""
        self._observer.engine, self._observer.fields = self._engine, self._bookmark["decoder"]["fields"]
        self._observer.beat()
        with closing(self._outbox):
            # From here on, the output files are known to be this run's.
            self._checkpoint(wait=True)
            if self._catch_up(stop):
                try:
                    self._go_on(stop, checks)
                except StreamNbError, InterruptionError:
                    self._checkpoint(wait=True)
                    raise
                self._checkpoint(wait=True)
            self._outbox.flush()

    def _catch_up(self, stop: Event) -> bool:
        """Learn again what was published after the checkpoint. Return whether that is done."""
        if not self._ledger:
            return not stop.is_set()
        committed = self._ledger.committed()
        for route in self._journal.published_after(self._turn, self._ledger) if self._journal else []:
            self._learn_again(self._feed.replay(route))
            self._turn += 1
            if stop.is_set():
                return False
        if committed and committed != self._positions:
            if self._turn == 0:
                logger.warning("this app has published before, but its state is gone: rebuilding the model")
            self._learn_again(self._feed.turns(stop, committed))
            self._turn += 1
            self._checkpoint(wait=True)
        return not stop.is_set()

    def _learn_again(self, turns: Iterable[Turn]) -> None:
        self._outbox.is_replaying = True
        for turn in turns:
            self._take(turn)
            self._observer.beat()
        self._outbox.is_replaying = False

    def _go_on(self, stop: Event, checks: Mapping[str, StartCheck]) -> None:
        halt = Event()
        with closing(read_ahead(self._feed.turns(halt))) as turns:
            try:
                for turn in turns:
                    if turn:
                        self._process(turn, checks)
                    self._between_turns()
                    if stop.is_set():
                        return
            finally:
                halt.set()
        for check in checks.values():
            check.conclude()
        if self._engine.scheduler.waiting:
            self._engine.step(Arrivals(NO_EVENTS), last=True).result()
            self._is_saved = False

    def _process(self, turn: Turn, checks: Mapping[str, StartCheck]) -> None:
        if checks:
            for source, decoded in [("events", turn.events), *(("labels", part) for part in turn.labels)]:
                if decoded:
                    checks[source].inspect(decoded)
        if turn.events:
            self._observer.progress, self._observer.lag = turn.events.batch.progress, turn.events.batch.lag
        if turn.route["positions"] != self._positions or turn.arrivals.labels.height:
            self._take(turn)
            self._turn += 1
            self._outbox.commit(self._turn, turn.route)
            self._observer.rejects.warn_of(turn.rejected)

    def _take(self, turn: Turn) -> None:
        keys, done = turn.events.keys if turn.events else None, 0
        classes = len(turn.bookmark["decoder"]["classes"])
        for part in turn.arrivals.split(MOST_PROBABILITIES // max(classes, 1)):
            if done:  # With many classes, a turn may take longer than the health check waits.
                self._observer.beat()
            predicted = self._engine.step(part)
            own_keys = keys and keys[done : done + part.events.height]
            self._outbox.send_predictions(predicted, self._engine.learner.classes, own_keys)
            done += part.events.height
        self._outbox.send_letters(turn.rejected)
        self._engine.monitor.count(rejected=len(turn.rejected))
        self._positions, self._bookmark, self._is_saved = turn.route["positions"], turn.bookmark, False
        self._observer.fields = turn.bookmark["decoder"]["fields"]

    def _between_turns(self) -> None:
        self._outbox.idle(self._positions)
        keeping = self._keeping
        if keeping and not keeping.folder.is_saving and time.monotonic() - self._saved_at >= keeping.every:
            self._checkpoint(wait=False)
        self._observer.beat()

    def _checkpoint(self, wait: bool) -> None:
        """Never ahead of a commit: flushing waits for every turn so far, and raises if one failed."""
        if not self._keeping:
            return
        if not self._is_saved:
            where = {"turn": self._turn, "positions": self._positions, "sinks": self._outbox.flush()}
            state = {**self._keeping.setup, **where, "feed": self._bookmark, **self._engine.state()}
            self._keeping.folder.save(state, after=self._outbox.sync())
            self._trim_journal()
        if wait:
            self._keeping.folder.wait()
        self._is_saved, self._saved_at = True, time.monotonic()
        self._observer.checkpoint_time = time.time()

    def _trim_journal(self) -> None:
        """Keep what either checkpoint on disk needs, until the one being written replaces the older."""
        oldest, *self._saved_turns = *self._saved_turns, self._turn
        if self._journal and oldest:
            self._journal.keep(range(oldest, 2**63))
