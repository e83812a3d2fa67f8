"""A worker's own part: predicting its partitions, and committing each batch with its entry in the log."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass

from stream_nb.archive import State
from stream_nb.contracts import Batch, Positions, Sink
from stream_nb.pipeline.observer import Observer
from stream_nb.pipeline.outbox import write_letters, write_predictions
from stream_nb.pipeline.start_check import StartCheck
from stream_nb.sharing.entries import split
from stream_nb.sharing.ports import Group, Log
from stream_nb.sharing.replica import Replica


@dataclass(frozen=True)
class Connection:
    """All of these write into the worker's one transaction."""

    group: Group
    log: Log
    sinks: Mapping[str, Sink]


class Share:
    """Never changes the replica, so an aborted transaction leaves nothing to undo."""

    def __init__(
        self, connection: Connection, replica: Replica, observer: Observer, checks: Mapping[str, StartCheck]
    ) -> None:
        self.unlearned = 0
        """Records that this worker has committed and not yet read back from the log."""
        self._group, self._log, self._sinks = connection.group, connection.log, connection.sinks
        self._replica, self._observer, self._checks = replica, observer, checks
        self._name = uuid.uuid4().hex
        self._logged: Positions = {}

    def start(self) -> None:
        """Take up a new share where the log says that it stands."""
        if self._replica.events and not self._logged:
            self._checks = {}  # A burst of bad input does not stop a worker that joins an established run.
        self._logged = self._replica.positions
        self._group.start(self._logged)

    def note_learned(self, batch: State) -> None:
        if batch["worker"] == self._name:
            self.unlearned -= batch["records"]

    def commit(self, batches: Mapping[str, Batch], *, drained: bool) -> None:
        """Commit the batches, by role. `drained` says that no events wait, so every label read is due."""
        moved = {role: moves for role in self._group.positions if (moves := self._moved(role))["ranges"]}
        if not (
            moved or (drained and self._replica.held_labels and self._group.leads and not self.unlearned)
        ):
            return
        records = max(sum(len(batch.ids) for batch in batches.values()), 1)
        entry = self._answer(batches) | {"moved": moved, "drained": drained}
        self._log.append(*split(entry | {"worker": self._name, "records": records}, self._log))
        self._group.commit()
        self._logged = dict(self._group.positions)
        self.unlearned += records

    def _answer(self, batches: Mapping[str, Batch]) -> State:
        """Write the predictions and dead letters, and return what the log needs to know of them."""
        engine, decoder = self._replica.engine, self._replica.decoder()
        decoders = {"events": decoder.events, "labels": decoder.labels}
        decoded = {role: decoders[role](batch) for role, batch in batches.items() if len(batch.ids)}
        for role in decoded.keys() & self._checks.keys():
            self._checks[role].inspect(decoded[role])
        predicted = None
        if events := decoded.get("events"):
            predicted = engine.predict(events.rows)
            write_predictions(self._sinks.get("output"), predicted, engine.learner.classes, events.keys)
        rejected = [record for part in decoded.values() for record in part.rejected]
        write_letters(self._sinks["rejected"], rejected)
        self._observer.rejects.warn_of(rejected)
        return {
            "predicted": vars(predicted) if predicted else None,
            "labels": decoded["labels"].rows if "labels" in decoded else None,
            "rejected": len(rejected),
            "fields": dict(sorted(decoder.fields.items() - self._replica.fields.items())),
        }

    def _moved(self, role: str) -> State:
        before, now = self._logged[role], self._group.positions[role]
        starts = (before["next"] if before["id"] == now["id"] else []) + [0] * len(now["next"])
        ranges = [[number, starts[number], now["next"][number]] for number in self._group.partitions(role)]
        return {"id": now["id"], "ranges": [each for each in ranges if each[1] != each[2]]}
