"""Commits records together with group offsets, or not at all."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from stream_nb.contracts import Key
from stream_nb.errors import InterruptionError, StreamNbError
from stream_nb_connectors.kafka.clients import GroupOffsets, Membership, ProducerOptions
from stream_nb_connectors.kafka.cluster import Cluster


class Transactions:
    """One producer's transactions. Opening it settles whatever its id left open.

    After any error the outcome is unknown, and the producer may carry old offsets into its next transaction:
    close it and open another.
    """

    def __init__(self, cluster: Cluster, name: str, topics: Collection[str], default_timeout: float) -> None:
        record_bytes = cluster.record_bytes(topics)
        timeout = cluster.settings.transaction_timeout or default_timeout
        options = ProducerOptions(record_bytes, name, timeout)
        self.room = options.room
        self._producer = cluster.producer(options)
        self._open = False

    def send(self, topic: str, values: Sequence[bytes], keys: Sequence[Key] | None) -> None:
        if values:
            self._begin()
            self._producer.send(topic, values, keys)

    def commit(
        self,
        offsets: GroupOffsets,
        group: str,
        membership: Membership | None = None,
        announce: Callable[[], None] | None = None,
    ) -> None:
        self._begin()
        # The offsets go last: once the group has accepted them, no record of this batch is still under way.
        self._producer.flush()
        if offsets:
            self._producer.send_offsets(offsets, group, membership)
        if announce:
            announce()
        self._producer.commit()
        self._open = False

    def _begin(self) -> None:
        if not self._open:
            self._producer.begin()
            self._open = True

    def close(self) -> None:
        if self._open:  # Readers would otherwise wait for the transaction to time out.
            with suppress(InterruptionError, StreamNbError):
                self._producer.abort()
        self._producer.close()
