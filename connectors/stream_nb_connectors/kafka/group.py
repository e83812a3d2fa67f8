"""Reads the share of the input that the consumer group gives this worker."""

import time
from collections.abc import Mapping

from stream_nb.contracts import Batch, Positions
from stream_nb.errors import InterruptionError
from stream_nb_connectors.kafka.backlog import GATHER, MOST_RECORDS, Backlog, as_batch
from stream_nb_connectors.kafka.clients import Membership, Partition
from stream_nb_connectors.kafka.cluster import Cluster
from stream_nb_connectors.kafka.position import checked
from stream_nb_connectors.kafka.transaction import Transactions
from stream_nb_connectors.kafka.watch import Watch


class KafkaGroup:
    """The group's offsets serve fencing and lag tools. Where to begin is for `start` to say."""

    def __init__(
        self, cluster: Cluster, app_id: str, topics: Mapping[str, str], transactions: Transactions
    ) -> None:
        self.positions: Positions = {}
        self._cluster = cluster
        self._topics = topics
        self._transactions = transactions
        self._watches = {role: Watch(cluster, name) for role, name in topics.items()}
        self._backlogs: dict[str, Backlog] = {}
        self._membership: Membership | None = None
        self._consumer = cluster.consumer(app_id)

    def ends(self) -> dict[str, list[int]]:
        return {role: watch.ends for role, watch in self._watches.items()}

    def join(self) -> None:
        self._consumer.subscribe(list(self._topics.values()))

    @property
    def leads(self) -> bool:
        return 0 in self.partitions("events")

    def fetch(self, enough: int) -> bool:
        for watch in self._watches.values():
            watch.look(now=False)
        deadline = time.monotonic() + GATHER
        while True:
            wanted = not self._backlogs or sum(map(len, self._backlogs.values())) < enough
            left = max(deadline - time.monotonic(), 0) if wanted else 0
            records, reached = self._consumer.poll(left, MOST_RECORDS)
            if self._consumer.membership is not self._membership:
                for backlog in self._backlogs.values():
                    backlog.release()
                self._membership, self._backlogs, self.positions = self._consumer.membership, {}, {}
                return self._membership is not None
            for role, backlog in self._backlogs.items():
                backlog.add(records.get(self._topics[role]), reached)
            if not left:
                return False

    def start(self, positions: Positions) -> None:
        offsets: dict[Partition, int] = {}
        for role, name in self._topics.items():
            mine = self.partitions(role)
            watch = self._watches[role]
            watch.look(now=True)
            if max(mine, default=0) >= watch.topic.partitions:
                raise InterruptionError(f"the brokers do not yet agree on the partitions of topic {name!r}")
            position = self.positions[role] = checked(self._cluster, watch.topic, positions[role])
            self._backlogs[role] = Backlog(name, self._consumer, position["next"], mine)
            offsets |= {(name, number): position["next"][number] for number in mine}
        self._consumer.start(offsets)

    def take(self, role: str, most: int) -> Batch | None:
        watch = self._watches[role]
        if (backlog := self._backlogs.get(role)) is None:
            return None
        records = backlog.take_live(watch.ends, most)
        watch.look(now=bool(records))
        position = self.positions[role] | {"next": backlog.offsets.tolist()}
        if position == self.positions[role]:
            return None
        self.positions[role] = position
        lag = backlog.lag(watch.ends)
        return as_batch(self._topics[role], records, position, lag, caught_up=not lag)

    def commit(self) -> None:
        offsets = {
            (name, number): (self.positions[role]["next"][number], "")
            for role, name in self._topics.items()
            for number in self.partitions(role)
        }
        self._transactions.commit(offsets, self._membership)

    def partitions(self, role: str) -> list[int]:
        partitions = self._membership.partitions if self._membership else ()
        return [number for topic, number in partitions if topic == self._topics[role]]

    def close(self) -> None:
        self._consumer.close()
