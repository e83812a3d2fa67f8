"""The adapter for confluent-kafka, which wraps librdkafka: the fast client."""

from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import repeat
from operator import itemgetter
from typing import Any

import confluent_kafka
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from stream_nb.contracts import Key
from stream_nb.errors import InterruptionError
from stream_nb_connectors.kafka.clients import (
    BATCH_BYTES,
    FETCH_WAIT_MS,
    RETRY_MS,
    GroupOffsets,
    Membership,
    Partition,
    ProducerOptions,
    failure,
)
from stream_nb_connectors.kafka.connecting import library_log, within
from stream_nb_connectors.kafka.records import Records
from stream_nb_connectors.kafka.settings import KafkaSettings


def _config(servers: str, settings: KafkaSettings) -> dict[str, Any]:
    config = {
        "bootstrap.servers": servers,
        "client.id": "stream-nb",
        "log_level": 0,
        "logger": library_log,
        "enable.metrics.push": False,
        "allow.auto.create.topics": False,
        "retry.backoff.ms": RETRY_MS,
        "reconnect.backoff.max.ms": 1000,
        "security.protocol": settings.security_protocol,
        "ssl.ca.location": settings.tls_ca_file,
        "ssl.certificate.location": settings.tls_cert_file,
        "ssl.key.location": settings.tls_key_file,
        "ssl.key.password": settings.tls_key_password and settings.tls_key_password.get_secret_value(),
        "sasl.mechanism": settings.sasl_username and settings.sasl_mechanism,
        "sasl.username": settings.sasl_username,
        "sasl.password": settings.sasl_password and settings.sasl_password.get_secret_value(),
    }
    return {name: value for name, value in config.items() if value is not None}


@contextmanager
def _translating(servers: str) -> Iterator[None]:
    try:
        yield
    except (KafkaException, SystemError) as exception:
        # The binding wraps a fatal error in a SystemError when it has callbacks to run after it.
        cause: BaseException | None = exception
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if not isinstance(cause, KafkaException):
            raise
        error = cause.args[0]
        raise failure(servers, error.code(), error.str()) from exception


class Consumer:
    def __init__(self, servers: str, settings: KafkaSettings, group: str | None = None) -> None:
        self.membership: Membership | None = None
        self._servers = servers
        self._topics: list[str] = []
        self._consumer = confluent_kafka.Consumer(
            _config(servers, settings)
            | {
                "group.id": group or "stream-nb",  # Required, though only `subscribe` joins it.
                "enable.auto.commit": False,
                "enable.auto.offset.store": False,
                "auto.offset.reset": "error",
                "isolation.level": "read_committed",
                "enable.partition.eof": True,
                "check.crcs": True,
                "session.timeout.ms": int(settings.timeout * 1000),
                "heartbeat.interval.ms": int(settings.timeout * 100),
                "topic.metadata.refresh.interval.ms": int(settings.timeout * 500),
                "fetch.wait.max.ms": FETCH_WAIT_MS,
                "fetch.queue.backoff.ms": RETRY_MS,
            }
        )

    def subscribe(self, topics: Sequence[str]) -> None:
        self._consumer.subscribe(list(topics), on_assign=self._assigned, on_revoke=self._revoked)

    def _assigned(self, consumer: confluent_kafka.Consumer, assigned: list[TopicPartition]) -> None:
        consumer.assign([])
        partitions = [(each.topic, each.partition) for each in assigned]
        self.membership = Membership(partitions, consumer.consumer_group_metadata())

    def _revoked(self, consumer: confluent_kafka.Consumer, revoked: list[TopicPartition]) -> None:
        self.membership = None

    def start(self, offsets: Mapping[Partition, int]) -> None:
        self._topics = list({topic for topic, _ in offsets})
        with _translating(self._servers):
            self._consumer.assign([TopicPartition(*partition, at) for partition, at in offsets.items()])

    def poll(self, seconds: float, most: int) -> tuple[dict[str, Records], dict[Partition, int]]:
        with _translating(self._servers):
            messages = self._consumer.consume(most, seconds)
            reached = {}
            if notices := [message for message in messages if message.error() is not None]:
                messages = [message for message in messages if message.error() is None]
                reached = dict(map(_end_of_partition, notices))
        if len(self._topics) == 1:
            by_topic = {self._topics[0]: messages}
        else:
            by_topic = {name: [each for each in messages if each.topic() == name] for name in self._topics}
        return {topic: _in_columns(found) for topic, found in by_topic.items() if found}, reached

    def pause(self, partitions: Collection[Partition]) -> None:
        with _translating(self._servers):
            self._consumer.pause([TopicPartition(*partition) for partition in partitions])

    def resume(self, partitions: Collection[Partition]) -> None:
        with _translating(self._servers):
            self._consumer.resume([TopicPartition(*partition) for partition in partitions])

    def close(self) -> None:
        with suppress(KafkaException):
            self._consumer.close()


def _end_of_partition(notice: Any) -> tuple[Partition, int]:
    if notice.error().code() != KafkaError._PARTITION_EOF:
        raise KafkaException(notice.error())
    return (notice.topic(), notice.partition()), notice.offset()


def _in_columns(messages: Sequence[Message]) -> Records:
    return Records.of(
        map(Message.partition, messages),
        map(Message.offset, messages),
        map(itemgetter(1), map(Message.timestamp, messages)),
        list(map(Message.key, messages)),
        list(map(Message.value, messages)),
    )


class Producer:
    def __init__(self, servers: str, settings: KafkaSettings, options: ProducerOptions) -> None:
        self._servers = servers
        self._timeout = settings.timeout
        self._errors: list[KafkaError] = []
        self._tokens: dict[str, Any] = {}
        errors = self._errors
        config = _config(servers, settings) | {
            "enable.idempotence": True,
            "compression.type": settings.compression,
            "partitioner": "murmur2_random",
            "linger.ms": 50,
            "batch.size": min(BATCH_BYTES, options.record_bytes // 2),
            "message.max.bytes": max(options.record_bytes, 1000),
            "queue.buffering.max.messages": 0,  # No limit: each batch is flushed.
            "delivery.report.only.error": True,
            "on_delivery": lambda error, _: errors.append(error),
        }
        if options.transactional_id:
            config["transactional.id"] = options.transactional_id
            config["transaction.timeout.ms"] = int(options.transaction_timeout * 1000)
        with _translating(servers):
            self._producer = confluent_kafka.Producer(config)
            if options.transactional_id:
                self._producer.init_transactions(self._timeout)

    def begin(self) -> None:
        with _translating(self._servers):
            self._producer.begin_transaction()

    def send(self, topic: str, values: Sequence[bytes], keys: Sequence[Key] | None) -> None:
        with _translating(self._servers):
            deque(map(self._producer.produce, repeat(topic), values, keys or repeat(None)), maxlen=0)

    def flush(self) -> None:
        with _translating(self._servers):
            undelivered = self._producer.flush(self._timeout)
            if self._errors and self._errors[0].code() == KafkaError._PURGE_QUEUE:
                self._producer.begin_transaction()  # Raises the error for which the queue was purged.
            if self._errors:
                raise KafkaException(self._errors[0])
        if undelivered:
            raise InterruptionError(f"Kafka at {self._servers} did not answer within {self._timeout:g} s")

    def send_offsets(self, offsets: GroupOffsets, group: str, membership: Membership | None) -> None:
        marks = [TopicPartition(*partition, offset, note) for partition, (offset, note) in offsets.items()]
        token = membership.token if membership else self._outsider_token(group)
        send = partial(self._producer.send_offsets_to_transaction, marks, token, self._timeout)
        with _translating(self._servers):  # It ignores its timeout while a coordinator is down.
            within(self._timeout, self._servers, send)

    def _outsider_token(self, group: str) -> Any:
        if group not in self._tokens:  # Only a consumer can make one. This one connects to nothing.
            with confluent_kafka.Consumer({"group.id": group, "log_level": 0}) as outsider:
                self._tokens[group] = outsider.consumer_group_metadata()
        return self._tokens[group]

    def commit(self) -> None:
        with _translating(self._servers):
            self._producer.commit_transaction(self._timeout)

    def abort(self) -> None:
        with _translating(self._servers):
            self._producer.abort_transaction(1)

    def close(self) -> None:
        with suppress(KafkaException):
            self._producer.purge(blocking=False)
            self._producer.flush(0)
