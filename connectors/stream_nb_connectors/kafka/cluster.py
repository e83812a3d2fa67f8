"""Questions to a cluster about its topics and groups. kafka-python asks them for both clients."""

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from kafka import IsolationLevel, KafkaAdminClient, OffsetAndMetadata, OffsetSpec, TopicPartition, errors
from kafka.admin import ConfigResource

from stream_nb.errors import InterruptionError, StreamNbError
from stream_nb_connectors.kafka.clients import (
    Client,
    Consumer,
    GroupOffsets,
    Partition,
    Producer,
    ProducerOptions,
)
from stream_nb_connectors.kafka.connecting import connect, translating
from stream_nb_connectors.kafka.settings import KafkaSettings

_BROKER_DEFAULT_BYTES = 1 << 20
_LARGEST_BYTES = 32 << 20


@dataclass(frozen=True)
class Topic:
    name: str
    id: str
    """Changes when the topic is deleted and created again."""
    partitions: int
    replicas: int


@dataclass(frozen=True)
class OpenTransaction:
    partition: Partition
    producer_id: int
    first_offset: int


class Cluster:
    def __init__(self, servers: str, settings: KafkaSettings, client: Client) -> None:
        self.servers = servers
        self.settings = settings
        self._client = client
        self.admin = connect(KafkaAdminClient, servers, settings)
        try:
            self.id = str(self.ask(self.admin.describe_cluster)["cluster_id"])
        except InterruptionError as error:
            self.close()
            raise InterruptionError(
                f"{error}: it answered, but not at the address that it gave; see its advertised.listeners"
            ) from error

    def consumer(self, group: str | None = None) -> Consumer:
        return self._client.Consumer(self.servers, self.settings, group)

    def producer(self, options: ProducerOptions) -> Producer:
        return self._client.Producer(self.servers, self.settings, options)

    def find(self, name: str) -> Topic | None:
        """Return the topic, unless it is absent or hidden from this user."""
        (found,) = self.ask(lambda: self.admin.describe_topics([name]))
        if not (partitions := found["partitions"]):
            return None
        return Topic(name, str(found.get("topic_id")), len(partitions), len(partitions[0]["replica_nodes"]))

    def topic(self, name: str) -> Topic:
        if topic := self.find(name):
            return topic
        near = get_close_matches(name, self.ask(self.admin.list_topics), 1)
        fix = f"did you mean {near[0]!r}?" if near else "create it, or correct the name"
        raise StreamNbError(f"Kafka at {self.servers} has no topic {name!r} that this user may see: {fix}")

    def create(self, name: str, replicas: int, configs: dict[str, str]) -> None:
        """Create a topic of one partition, unless it exists."""

        def create() -> None:
            with suppress(errors.TopicAlreadyExistsError):
                self.admin.create_topics(
                    {name: {"num_partitions": 1, "replication_factor": replicas, "configs": configs}}
                )
            self.admin.wait_for_topics([name])

        if not self.find(name):
            self.ask(create)

    def configs(self, name: str) -> dict[str, str]:
        """Return a topic's settings. A user who may not read them gets none."""
        found = self.ask(lambda: self.admin.describe_configs([ConfigResource("topic", name)], False, "all"))
        return {key: config["value"] for key, config in found["topic"][name].items()}

    def record_bytes(self, names: Collection[str]) -> int:
        """Return the most that each of these topics takes in one batch of records."""
        limits = (int(self.configs(name).get("max.message.bytes", _BROKER_DEFAULT_BYTES)) for name in names)
        return min([_LARGEST_BYTES, *limits])

    def starts(self, topic: Topic) -> list[int]:
        return self._offsets(topic, OffsetSpec.EARLIEST, IsolationLevel.READ_UNCOMMITTED)

    def ends(self, topic: Topic) -> list[int]:
        """Return how far each partition can be read now: up to its first open transaction."""
        return self._offsets(topic, OffsetSpec.LATEST, IsolationLevel.READ_COMMITTED)

    def high_watermarks(self, topic: Topic) -> list[int]:
        """Return how far each partition has been written, open transactions included."""
        return self._offsets(topic, OffsetSpec.LATEST, IsolationLevel.READ_UNCOMMITTED)

    def _offsets(self, topic: Topic, spec: Any, isolation: Any) -> list[int]:
        partitions = [TopicPartition(topic.name, number) for number in range(topic.partitions)]
        found = self.ask(
            lambda: self.admin.list_partition_offsets(dict.fromkeys(partitions, spec), isolation)
        )
        return [found[partition].offset for partition in partitions]

    def open_transactions(self, names: Collection[str]) -> set[OpenTransaction]:
        """Return those that the partitions of these topics know of."""
        partitions = [TopicPartition(name, n) for name in names for n in range(self.topic(name).partitions)]
        return {
            OpenTransaction(partition, producer.producer_id, producer.current_transaction_start_offset)
            for partition, state in self.ask(lambda: self.admin.describe_producers(partitions)).items()
            for producer in state.active_producers
            if producer.current_transaction_start_offset >= 0
        }

    def trim(self, name: str, offset: int) -> None:
        """Delete the records before `offset` from a topic of one partition."""
        self.ask(lambda: self.admin.delete_records({TopicPartition(name, 0): offset}))

    def group_offsets(self, group: str) -> GroupOffsets:
        found = self.ask(lambda: self.admin.list_group_offsets(group))[group]
        # confluent-kafka ends a note with C's terminator.
        return {tuple(key): (mark.offset, (mark.metadata or "").rstrip("\0")) for key, mark in found.items()}

    def set_group_offsets(self, group: str, offsets: GroupOffsets) -> None:
        """Commit offsets outside any transaction."""
        marks = {TopicPartition(*partition): OffsetAndMetadata(*mark) for partition, mark in offsets.items()}

        def commit() -> None:
            for error in self.admin.alter_group_offsets(group, marks).values():
                if error is not errors.NoError:
                    raise error(f"committing the offsets of group {group!r}")

        self.ask(commit)

    def ask[Result](self, question: Callable[[], Result]) -> Result:
        """Retry for a while, so that a change of leader interrupts nothing."""
        deadline = time.monotonic() + self.settings.timeout / 2
        with translating(self.servers):
            while True:
                try:
                    return question()
                except errors.RetriableError, errors.UnknownBrokerIdError:
                    if time.monotonic() > deadline:
                        raise
                    time.sleep(0.1)

    def close(self) -> None:
        self.admin.close()
