"""Writing and committing each turn's output, on a thread of its own."""

import time
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from stream_nb.contracts import Key, Ledger, Position, Positions, Sink
from stream_nb.events import Predicted, Rejected
from stream_nb.pipeline.feed import Route
from stream_nb.pipeline.journal import Journal
from stream_nb.pipeline.lines import letter_lines, prediction_lines

JOBS_IN_FLIGHT = 6
"""About two turns."""
RECOMMIT_SECONDS = 3600
"""Kafka forgets the offsets of a group that has not committed for a week."""


@dataclass(frozen=True)
class Outputs:
    """The sinks by role, "output" and "rejected", either of which may be absent."""

    sinks: Mapping[str, Sink]
    ledger: Ledger | None = None
    published: Collection[str] = ()
    """The roles whose sinks publish through the ledger, and so are silent in a replay."""


def write_predictions(
    sink: Sink | None, predicted: Predicted, classes: Sequence[str], keys: Sequence[Key] | None
) -> None:
    if sink and len(predicted):
        sink.write(prediction_lines(predicted, classes), keys)


def write_letters(sink: Sink | None, rejected: Sequence[Rejected]) -> None:
    if sink and rejected:
        sink.write(letter_lines(rejected), None)


class Outbox:
    """Takes turns in order. After a failure it writes nothing more, and every later call raises it."""

    def __init__(self, outputs: Outputs, journal: Journal | None) -> None:
        self._outputs, self._journal = outputs, journal
        self._writer, self._syncer = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._jobs: deque[Future[None]] = deque()
        self._failure: BaseException | None = None
        self._recommit_at = time.monotonic() + RECOMMIT_SECONDS
        self.is_replaying = False
        """While set, only the sinks that were cut back are written: the others have the lines already."""

    def send_predictions(
        self, predicted: Future[Predicted], classes: Sequence[str], keys: Sequence[Key] | None
    ) -> None:
        sink = self._sink("output")
        self._submit(lambda: write_predictions(sink, predicted.result(), classes, keys))

    def send_letters(self, rejected: Sequence[Rejected]) -> None:
        self._submit(partial(write_letters, self._sink("rejected"), rejected))

    def commit(self, number: int, route: Route) -> None:
        """Publish what was sent for a turn, and note its route."""
        self._submit(partial(self._commit, number, route))

    def idle(self, positions: Positions) -> None:
        """Raise any failure, and keep the committed positions from expiring."""
        self._collect(JOBS_IN_FLIGHT)
        if self._outputs.ledger and time.monotonic() > self._recommit_at:
            self._recommit_at = time.monotonic() + RECOMMIT_SECONDS
            self._submit(partial(self._outputs.ledger.commit, positions))

    def flush(self) -> dict[str, Position]:
        """Wait until all is written and committed, and return the sinks' positions."""
        self._collect(0)
        return {role: sink.flush() for role, sink in self._outputs.sinks.items()}

    def sync(self) -> list[Future[None]]:
        """Start to make what was flushed durable. A disk can take many turns over that."""
        return [self._syncer.submit(sink.sync) for sink in self._outputs.sinks.values()]

    def close(self) -> None:
        self._writer.shutdown(cancel_futures=True)
        self._syncer.shutdown()

    def _submit(self, job: Callable[[], None]) -> None:
        self._collect(JOBS_IN_FLIGHT - 1)
        self._jobs.append(self._writer.submit(self._attempt, job))

    def _collect(self, most: int) -> None:
        while len(self._jobs) > most:
            self._jobs.popleft().result()
        if self._failure:
            raise self._failure

    def _attempt(self, job: Callable[[], None]) -> None:
        try:
            if not self._failure:
                job()
        except BaseException as error:
            self._failure = error

    def _sink(self, role: str) -> Sink | None:
        return (
            None if self.is_replaying and role in self._outputs.published else self._outputs.sinks.get(role)
        )

    def _commit(self, number: int, route: Route) -> None:
        if self._outputs.ledger:
            announce = partial(self._journal.append, number, route) if self._journal else None
            self._outputs.ledger.commit(route["positions"], announce)
        if self._journal:
            self._journal.confirm(number)
