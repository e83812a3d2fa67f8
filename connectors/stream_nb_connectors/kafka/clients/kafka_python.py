"""The adapter for kafka-python, the default client."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import count
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError
from kafka.partitioner.default import murmur2

from stream_nb.contracts import Key
from stream_nb.errors import StreamNbError
from stream_nb_connectors.kafka.clients import (
    BATCH_BYTES,
    FETCH_WAIT_MS,
    GroupOffsets,
    Membership,
    Partition,
    ProducerOptions,
)
from stream_nb_connectors.kafka.connecting import connect, translating, within
from stream_nb_connectors.kafka.records import Records
from stream_nb_connectors.kafka.settings import KafkaSettings


class Consumer(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, servers: str, settings: KafkaSettings, group: str | None = None) -> None:
        self.membership: Membership | None = None
        self._servers = servers
        self._in_group = group is not None
        self._consumer = connect(
            KafkaConsumer,
            servers,
            settings,
            group_id=group,
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            allow_auto_create_topics=False,
            session_timeout_ms=int(settings.timeout * 1000),
            heartbeat_interval_ms=int(settings.timeout * 100),
            metadata_max_age_ms=int(settings.timeout * 500),
            fetch_max_wait_ms=FETCH_WAIT_MS,
            metrics_enabled=False,
        )

    def subscribe(self, topics: Sequence[str]) -> None:
        self._consumer.subscribe(topics, listener=self)

    def on_partitions_assigned(self, assigned: Collection[Any]) -> None:
        self._consumer.pause(*assigned)
        for partition in assigned:  # A partition without a position makes the next poll raise.
            self._consumer.seek(partition, 0)
        # Captured here, because an evicted member's metadata turns into one that the broker does not fence.
        self.membership = Membership(list(map(tuple, assigned)), self._consumer.group_metadata())

    def on_partitions_revoked(self, revoked: Collection[Any]) -> None:
        self.membership = None

    def start(self, offsets: Mapping[Partition, int]) -> None:
        if not self._in_group:
            self._consumer.assign([TopicPartition(*partition) for partition in offsets])
        for partition, offset in offsets.items():
            with suppress(KeyError, ValueError):  # Revoked meanwhile, which the next poll reports.
                self._consumer.seek(TopicPartition(*partition), offset)
        self.resume(offsets)

    def poll(self, seconds: float, most: int) -> tuple[dict[str, Records], dict[Partition, int]]:
        if self._in_group and self.membership is None:
            seconds = 1  # Short polls with work between them never finish joining.
        by_topic: dict[str, list[Any]] = defaultdict(list)
        for partition, records in self._poll(seconds, most).items():
            by_topic[partition.topic] += records
        # The public `position` scans every partition, so asking it about each would be quadratic.
        positions = self._consumer._subscription.all_consumed_offsets()
        reached = {partition: position.offset for partition, position in positions.items()}
        return {topic: _in_columns(records) for topic, records in by_topic.items()}, reached

    def _poll(self, seconds: float, most: int) -> Any:
        try:
            with translating(self._servers):
                return self._consumer.poll(seconds * 1000, most)
        except RuntimeError as error:
            if "StopIteration" not in str(error):
                raise
            raise StreamNbError(
                f"kafka-python cannot read a transaction marker that Kafka at {self._servers} has "
                "compacted: run the same command with --kafka-client librdkafka"
            ) from error

    def pause(self, partitions: Collection[Partition]) -> None:
        self._switch(self._consumer.pause, partitions)

    def resume(self, partitions: Collection[Partition]) -> None:
        self._switch(self._consumer.resume, partitions)

    def _switch(self, action: Callable[[Any], None], partitions: Collection[Partition]) -> None:
        for partition in partitions:
            with suppress(KeyError):  # Revoked meanwhile.
                action(TopicPartition(*partition))

    def close(self) -> None:
        with suppress(KafkaError):
            self._consumer.close(autocommit=False, timeout_ms=1000)


def _in_columns(records: Sequence[Any]) -> Records:
    column = dict(zip(records[0]._fields, zip(*records, strict=True), strict=True))
    return Records.of(*(column[name] for name in ("partition", "offset", "timestamp", "key", "value")))


_hash = lru_cache(1 << 14)(murmur2)


class Producer:
    def __init__(self, servers: str, settings: KafkaSettings, options: ProducerOptions) -> None:
        self._servers = servers
        self._timeout = settings.timeout
        self._futures: list[Any] = []
        self._turns: dict[str, count[int]] = defaultdict(count)
        self._producer = connect(
            KafkaProducer,
            servers,
            settings,
            transactional_id=options.transactional_id,
            transaction_timeout_ms=int(options.transaction_timeout * 1000),
            compression_type=None if settings.compression == "none" else settings.compression,
            linger_ms=50,
            batch_size=min(BATCH_BYTES, options.record_bytes // 2),
            max_request_size=options.record_bytes,
            max_block_ms=int(settings.timeout * 1000),
            allow_auto_create_topics=False,
            metrics_enabled=False,
        )
        try:
            if options.transactional_id:
                self._bounded(self._producer.init_transactions)
        except Exception:
            self.close()
            raise

    def begin(self) -> None:
        with translating(self._servers):
            self._producer.begin_transaction()

    def send(self, topic: str, values: Sequence[bytes], keys: Sequence[Key] | None) -> None:
        # Naming the partition halves the cost of a send. Records without a key take turns by the batch.
        with translating(self._servers):
            width = len(self._producer.partitions_for(topic))
            turn = next(self._turns[topic]) % width
            send = self._producer.send
            self._futures += [
                send(topic, value, key, None, turn if key is None or width == 1 else _place(key, width))
                for value, key in zip(values, keys or [None] * len(values), strict=True)
            ]

    def flush(self) -> None:
        self._bounded(self._producer.flush)
        futures, self._futures = self._futures, []
        # The library would commit a transaction in which a send failed.
        with translating(self._servers):
            for future in futures:
                if future.value is None:
                    future.get(self._timeout)

    def send_offsets(self, offsets: GroupOffsets, group: str, membership: Membership | None) -> None:
        marks = {TopicPartition(*partition): OffsetAndMetadata(*mark) for partition, mark in offsets.items()}
        token = membership.token if membership else group
        self._bounded(lambda: self._producer.send_offsets_to_transaction(marks, token))

    def commit(self) -> None:
        self._bounded(self._producer.commit_transaction)

    def abort(self) -> None:
        within(1, self._servers, self._producer.abort_transaction)

    def _bounded(self, call: Callable[[], object]) -> None:
        within(self._timeout, self._servers, call)

    def close(self) -> None:
        with suppress(KafkaError):
            self._producer.close(timeout=0)
        # With records undelivered, `close` raises before it stops the thread that keeps retrying them.
        self._producer._sender.force_close()
        self._producer._closed = True


def _place(key: bytes, width: int) -> int:
    hashed: int = (_hash if len(key) < 256 else murmur2)(key)
    return (hashed & 0x7FFFFFFF) % width
