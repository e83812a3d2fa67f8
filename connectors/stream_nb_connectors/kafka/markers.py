"""Makes up for brokers that lose the markers which end a transaction in each partition.

Kafka 4.3 and 4.4.0 skip a partition that has no leader at that moment (KAFKA-20734). Its records stay open,
and take the outcome of the producer's next transaction: aborted ones are published, or committed ones lost.
"""

import logging
import time
from collections.abc import Callable, Collection
from functools import partial
from itertools import chain

from kafka.admin import TransactionState

from stream_nb.errors import InterruptionError
from stream_nb_connectors.kafka.cluster import Cluster, OpenTransaction
from stream_nb_connectors.kafka.coordinator import describe, end_again, has_open_offsets

log = logging.getLogger(__name__)

_METADATA_VERSION_OF_4_3 = 30
_ENDED = {TransactionState.COMPLETE_COMMIT, TransactionState.COMPLETE_ABORT, TransactionState.EMPTY}
_POLL_SECONDS = 0.003


def may_lose_markers(cluster: Cluster) -> bool:
    versions = cluster.ask(cluster.admin.describe_features).get("metadata.version", {}).get("supported", [0])
    return bool(max(versions) >= _METADATA_VERSION_OF_4_3)


class Markers:
    """Looks after those of one transactional id, in these topics and its group.

    The coordinator knows only the last outcome, and forgets it for a new producer. So `mend` must come
    before a new producer, and `wait` before the next transaction.
    """

    def __init__(self, cluster: Cluster, name: str, group: str, topics: Collection[str]) -> None:
        self._cluster, self._name, self._group, self._topics = cluster, name, group, topics
        self._producer_id: int | None = None
        self._seen_open: set[OpenTransaction] = set()
        self._sweep_at = 0.0

    def mend(self) -> None:
        """End the last transaction again, in the same way, wherever it is still open."""
        self._repeat(self._try_to_mend)

    def wait(self, topics: Collection[str]) -> None:
        """Wait until a commit has reached these topics."""
        self._repeat(lambda: not self._open_in(topics))

    def sweep(self) -> None:
        """Now and then, mend for the group's other workers: one that is dead would stall all for good."""
        if time.monotonic() < self._sweep_at:
            return
        before, self._seen_open = self._seen_open, self._cluster.open_transactions(self._topics)
        self._sweep_at = time.monotonic() + self._cluster.settings.timeout
        if stuck := [each.producer_id for each in before & self._seen_open]:
            listings = self._cluster.ask(partial(self._cluster.admin.list_transactions, None, stuck))
            for listing in chain(*listings.values()):
                if listing.transactional_id.rpartition(".")[0] == self._group:
                    Markers(self._cluster, listing.transactional_id, self._group, self._topics).mend()

    def _repeat(self, is_done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self._cluster.settings.timeout
        while time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            if is_done():
                return
        raise InterruptionError(
            f"Kafka at {self._cluster.servers} has left a transaction of {self._name!r} unfinished "
            "(if this lasts, see kafka-transactions.sh find-hanging)"
        )

    def _try_to_mend(self) -> bool:
        last = describe(self._cluster, self._name)
        if last is None or last.state == TransactionState.ONGOING:  # A new producer or time aborts that.
            return True
        if last.state not in _ENDED:
            return False
        self._producer_id = last.producer_id
        partitions = [each.partition for each in self._open_in(self._topics)]
        # A lone worker is named as its group. In a shared group, open offsets may be anyone's.
        if not (partitions or (self._name == self._group and has_open_offsets(self._cluster, self._group))):
            return True
        if describe(self._cluster, self._name) == last:  # Or else a copy that is running has opened them.
            log.warning("Kafka at %s left a transaction unfinished: finishing it", self._cluster.servers)
            end_again(self._cluster, self._name, last, partitions, self._group)
        return False

    def _open_in(self, topics: Collection[str]) -> list[OpenTransaction]:
        return [
            each for each in self._cluster.open_transactions(topics) if each.producer_id == self._producer_id
        ]
