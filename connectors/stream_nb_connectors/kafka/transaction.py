"""Commits records together with group offsets, or not at all."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from stream_nb.contracts import Key
from stream_nb.errors import InterruptionError, StreamNbError
from stream_nb_connectors.kafka.clients import GroupOffsets, Membership, ProducerOptions
from stream_nb_connectors.kafka.cluster import Cluster
from stream_nb_connectors.kafka.markers import Markers, may_lose_markers


class Transactions:
    """One producer's transactions. Opening it settles whatever its id left open.

    After any error the outcome is unknown, and the producer may carry old offsets into its next transaction:
    close it and open another.
    """

    def __init__(
        self, cluster: Cluster, name: str, group: str, topics: Collection[str], default_timeout: float
    ) -> None:
        record_bytes = cluster.record_bytes(topics)
        timeout = cluster.settings.transaction_timeout or default_timeout
        options = ProducerOptions(record_bytes, name, timeout)
        self.room = options.room
        self._group = group
        self._open = False
        self._written: set[str] = set()
        self._markers = Markers(cluster, name, group, topics) if may_lose_markers(cluster) else None
        self._mend()
        self._producer = cluster.producer(options)
        try:
            self._mend()  # Making the producer may have aborted a transaction.
        except Exception:
            self.close()
            raise

    def _mend(self) -> None:
        if self._markers:
            self._markers.mend()

    def sweep(self) -> None:
        """Call often in a shared group, whose dead workers settle nothing."""
        if self._markers:
            self._markers.sweep()

    def send(self, topic: str, values: Sequence[bytes], keys: Sequence[Key] | None) -> None:
        if values:
            self._begin()
            self._written.add(topic)
            self._producer.send(topic, values, keys)

    def commit(
        self,
        offsets: GroupOffsets,
        membership: Membership | None = None,
        announce: Callable[[], None] | None = None,
    ) -> None:
        self._begin()
        # The offsets go last: once the group has accepted them, no record of this batch is still under way.
        self._producer.flush()
        if offsets:
            self._producer.send_offsets(offsets, self._group, membership)
        if announce:
            announce()
        self._producer.commit()
        written, self._written, self._open = self._written, set(), False
        if self._markers and written:
            self._markers.wait(written)

    def _begin(self) -> None:
        if not self._open:
            self._producer.begin()
            self._open = True

    def close(self) -> None:
        if self._open:  # Readers would otherwise wait for the transaction to time out.
            with suppress(InterruptionError, StreamNbError):
                self._producer.abort()
        self._producer.close()
