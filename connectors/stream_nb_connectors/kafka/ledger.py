"""Keeps a lone worker's positions in the offsets of its consumer group."""

import json
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

from stream_nb.contracts import Positions
from stream_nb.errors import InterruptionError, StreamNbError
from stream_nb_connectors.kafka.clients import GroupOffsets, Partition
from stream_nb_connectors.kafka.cluster import Cluster
from stream_nb_connectors.kafka.transaction import Transactions

_STARTED = time.time_ns()
_TRANSACTION_TIMEOUT = 60


class TransactionLedger:
    """Commits positions in the transaction that holds the output.

    `topics` has, by role, the input topics on this cluster. Their offsets are the group's, so lag tools work,
    and each offset's note holds where the app began in that partition. The rest of the positions goes in the
    note of one partition: the first of an input or, failing that, of an output.
    """

    def __init__(self, cluster: Cluster, app_id: str, topics: Mapping[str, str], outputs: Collection[str]):
        self._app_id = app_id
        self._topics = topics
        self._last_batch = cluster.settings.last_batch
        self._carrier = (next(iter([*topics.values(), *outputs])), 0)
        self.transactions = Transactions(cluster, app_id, app_id, outputs, _TRANSACTION_TIMEOUT)
        try:
            # Read only now, when a transaction that the last run left open has been settled.
            self._committed = self._decode(cluster.group_offsets(app_id))
            if self._committed is not None:
                self.commit(self._committed)  # Tells a fenced copy who has taken over.
        except Exception:
            self.close()
            raise

    def committed(self) -> Positions | None:
        return self._committed

    def commit(self, positions: Positions, announce: Callable[[], None] | None = None) -> None:
        self.transactions.commit(self._encode(positions), announce=announce)
        self._committed = positions

    def has_committed(self, positions: Positions) -> bool:
        if self._committed is not None:
            return positions == self._committed
        if self._last_batch is None:
            events = positions["events"]
            end = f"offsets {events['next']}" if "next" in events else f"row {events['rows'] + 1:,}"
            raise StreamNbError(
                f"app {self._app_id!r} stopped in the middle of a commit, and Kafka keeps no record of the "
                f"outcome: if the events just before {end} have their predictions, run once with "
                "--last-batch published, or else with --last-batch unpublished"
            )
        return self._last_batch == "published"

    def close(self) -> None:
        self.transactions.close()

    def _encode(self, positions: Positions) -> GroupOffsets:
        marks: dict[Partition, tuple[int, dict[str, Any]]] = {self._carrier: (0, {})}
        rest = dict(positions)
        for role, topic in self._topics.items():
            position = positions[role]
            for number, (first, offset) in enumerate(zip(position["first"], position["next"], strict=True)):
                marks[topic, number] = (offset, {"first": first})
            rest[role] = {"topic": topic, "id": position["id"], "partitions": len(position["next"])}
        marks[self._carrier][1].update(started=_STARTED, positions=rest)
        return {partition: (offset, json.dumps(note)) for partition, (offset, note) in marks.items()}

    def _decode(self, offsets: GroupOffsets) -> Positions | None:
        positions: Positions | None = _summary(offsets).get("positions")
        for position in (positions or {}).values():
            if isinstance(position, dict) and "partitions" in position:
                marks = [offsets.get((position["topic"], n)) for n in range(position.pop("partitions"))]
                notes = [_note(mark[1]) if mark else {} for mark in marks]
                if not all("first" in note for note in notes):
                    raise StreamNbError(
                        f"the offsets of group {self._app_id!r} on topic {position['topic']!r} were changed "
                        "or deleted from outside: start again with another --app-id and --state"
                    )
                position["first"] = [note["first"] for note in notes]
                position["next"] = [mark[0] for mark in marks if mark]
        return positions


def yield_to_newer_copy(cluster: Cluster, app_id: str) -> None:
    """Stop if a copy that started later has committed. Brokers report fencing and a timeout alike."""
    if _summary(cluster.group_offsets(app_id)).get("started", 0) > _STARTED:
        raise StreamNbError(
            f"another copy of app {app_id!r} has taken over, so this one stops: "
            "use --shared to run several workers, or another --app-id for a separate app"
        )


def _summary(offsets: GroupOffsets) -> dict[str, Any]:
    notes = [_note(text) for _, text in offsets.values()]
    return max((note for note in notes if "started" in note), key=lambda note: note["started"], default={})


def _note(text: str) -> dict[str, Any]:
    with suppress(ValueError):  # Other programs write what they like.
        if isinstance(note := json.loads(text), dict):
            return note
    return {}


class LagLedger:
    """Commits group offsets for lag tools, where no output is a topic. Nothing is ever read back."""

    def __init__(self, app_id: str, clusters: Mapping[str, Cluster]) -> None:
        self._app_id = app_id
        self._clusters = clusters
        self._unsent: Positions = {}
        self._due = 0.0

    def committed(self) -> Positions | None:
        return None

    def has_committed(self, positions: Positions) -> bool:
        return False

    def commit(self, positions: Positions, announce: Callable[[], None] | None = None) -> None:
        if announce:
            announce()
        self._unsent = positions
        if time.monotonic() >= self._due:
            self._send()

    def _send(self) -> None:
        positions, self._unsent = self._unsent, {}
        for role in positions.keys() & self._clusters.keys():
            topic, offsets = positions[role]["topic"], positions[role]["next"]
            marks = {(topic, number): (offset, "") for number, offset in enumerate(offsets)}
            self._clusters[role].set_group_offsets(self._app_id, marks)
        self._due = time.monotonic() + 1

    def close(self) -> None:
        with suppress(InterruptionError):
            self._send()
