"""Builds the Kafka parts of a run from its settings."""

import hashlib
import re
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path

from stream_nb.contracts import Ledger, Position, Sink, Source
from stream_nb.errors import InterruptionError, StreamNbError
from stream_nb.settings import Settings
from stream_nb_connectors.kafka import publisher
from stream_nb_connectors.kafka.address import Address, is_kafka
from stream_nb_connectors.kafka.clients import load_client
from stream_nb_connectors.kafka.cluster import Cluster
from stream_nb_connectors.kafka.learn_log import log_topic
from stream_nb_connectors.kafka.ledger import LagLedger, TransactionLedger, yield_to_newer_copy
from stream_nb_connectors.kafka.position import rewound
from stream_nb_connectors.kafka.sink import KafkaSink
from stream_nb_connectors.kafka.source import KafkaSource


class Connections:
    """The clusters and topics that the settings name, for one attempt at a run."""

    def __init__(self, settings: Settings, first_start: bool) -> None:
        self.settings = settings
        self.first_start = first_start
        self.opened = ExitStack()
        self._clusters: dict[str, Cluster] = {}

    @cached_property
    def inputs(self) -> dict[str, Address]:
        """The input topics, by role."""
        urls = {"events": self.settings.sources[0], "labels": self.settings.labels}
        return {role: Address.parse(url) for role, url in urls.items() if url and is_kafka(url)}

    @cached_property
    def outputs(self) -> list[Address]:
        urls = self.settings.output, self.settings.rejected
        return [Address.parse(url) for url in urls if url and is_kafka(url)]

    @cached_property
    def app_id(self) -> str:
        if (chosen := self.settings.app_id) is not None:
            if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", chosen):
                raise StreamNbError(f"--app-id {chosen!r} may have only up to 200 letters, digits and ._-")
            return chosen
        return default_app_id(self.settings)

    def cluster(self, address: Address) -> Cluster:
        if address.servers not in self._clusters:
            client = load_client(self.settings.kafka_client)
            try:
                cluster = Cluster(address.servers, self.settings.kafka, client)
            except InterruptionError as error:
                if self.first_start:  # A broker that has never answered is a mistake, not an outage.
                    raise StreamNbError(str(error)) from error
                raise
            self._clusters[address.servers] = self.opened.enter_context(closing(cluster))
        return self._clusters[address.servers]

    def output_cluster(self) -> Cluster:
        """Return the one cluster of the output topics, having checked that they can be written."""
        cluster = self.cluster(self.outputs[0])
        for output in self.outputs:
            if self.cluster(output).id != cluster.id:
                raise StreamNbError("--output and --rejected share a transaction: put them on one cluster")
            cluster.topic(output.topic)
            if output.topic in self.inputs_on(cluster).values():
                raise StreamNbError(f"topic {output.topic!r} is both read and written: write to another")
        return cluster

    def inputs_on(self, cluster: Cluster) -> dict[str, str]:
        """Return the names of the input topics on a cluster, by role."""
        topics = {
            role: each.topic for role, each in self.inputs.items() if self.cluster(each).id == cluster.id
        }
        if len(set(topics.values())) < len(topics):
            raise StreamNbError("--labels names the topic of the events: give labels a topic of their own")
        return topics

    def close(self) -> None:
        self.opened.close()


class KafkaParts(Connections):
    """A lone worker's sinks, ledger and sources, which are asked for in that order."""

    def sink(self, url: str) -> Sink:
        return KafkaSink(Address.parse(url).topic, self._transaction_ledger.transactions)

    def ledger(self) -> Ledger | None:
        if self.outputs:
            return self._transaction_ledger
        clusters = {role: self.cluster(address) for role, address in self.inputs.items()}
        for cluster in clusters.values():
            self._refuse_shared_app(cluster)
        return self.opened.enter_context(closing(LagLedger(self.app_id, clusters))) if clusters else None

    def source(self, url: str, position: Position | None) -> Source:
        address = Address.parse(url)
        if position is None and self.outputs:
            role = next(role for role, each in self.inputs.items() if each == address)
            if reached := (self._transaction_ledger.committed() or {}).get(role):
                position = rewound(reached)
        return KafkaSource(self.cluster(address), address.topic, position, until_end=self.settings.until_end)

    @cached_property
    def _transaction_ledger(self) -> TransactionLedger:
        cluster = self.output_cluster()
        # All checks come first, since opening the ledger fences the copy that is running.
        for address in self.inputs.values():
            self.cluster(address).topic(address.topic)
        self._refuse_shared_app(cluster)
        if not self.first_start:
            yield_to_newer_copy(cluster, self.app_id)
        outputs = [output.topic for output in self.outputs]
        ledger = TransactionLedger(cluster, self.app_id, self.inputs_on(cluster), outputs)
        return self.opened.enter_context(closing(ledger))

    def _refuse_shared_app(self, cluster: Cluster) -> None:
        if cluster.find(log_topic(self.app_id)):
            raise StreamNbError(
                f"app {self.app_id!r} belongs to workers that share a model: add --shared, "
                "or choose another --app-id"
            )


def default_app_id(settings: Settings) -> str:
    """Name the app after what it reads and writes, leaving out the brokers, whose addresses may change."""
    ends = [*settings.sources, settings.output or settings.rejected or ""]
    names = [Address.parse(end).topic if is_kafka(end) else end and str(Path(end).resolve()) for end in ends]
    readable = (re.sub(r"[^A-Za-z0-9._-]", "_", Path(name).name)[:60] for name in (names[0], names[-1]))
    digest = hashlib.sha256(repr(names).encode()).hexdigest()[:8]
    return "-".join(filter(None, ["stream-nb", *readable, digest]))


def publish(source: Source, url: str, settings: Settings, *, rate: float | None, key: str | None) -> int:
    """Replay a source into a topic, and return the number of events sent."""
    address = Address.parse(url)
    with closing(Connections(settings, first_start=True)) as connections:
        try:
            return publisher.publish(source, connections.cluster(address), address.topic, rate=rate, key=key)
        except InterruptionError as error:
            raise StreamNbError(str(error)) from error
