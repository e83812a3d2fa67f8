"""Reads all partitions of a topic, outside any consumer group."""

import time

from stream_nb.contracts import Batch, Position
from stream_nb_connectors.kafka.backlog import GATHER, MOST_RECORDS, Backlog, as_batch
from stream_nb_connectors.kafka.cluster import Cluster
from stream_nb_connectors.kafka.position import checked, opening, widened
from stream_nb_connectors.kafka.records import Records
from stream_nb_connectors.kafka.watch import Watch


class KafkaSource:
    """Gives each committed record once: a partition's in order, and partitions roughly in time order."""

    def __init__(self, cluster: Cluster, name: str, position: Position | None, *, until_end: bool) -> None:
        self._name = name
        self._watch = Watch(cluster, name)
        topic = self._watch.topic
        self.position = opening(cluster, topic) if position is None else checked(cluster, topic, position)
        self._stops = self._watch.ends if until_end else None
        self._consumer = cluster.consumer()
        self._start()

    def read(self, until: Position | None = None) -> Batch | None:
        if until is not None and until["id"] != self.position["id"]:
            return None  # That topic is gone, and the user has chosen to go on.
        if self._watch.topic.partitions > len(self.position["next"]):
            self._backlog.release()
            self._start()
        limits = self._stops if until is None else until["next"]
        if limits is not None and self._backlog.has_given(limits):
            return None
        records = self._read_live() if limits is None else self._read_before(limits)
        self._watch.look(now=bool(records))
        self.position = self.position | {"next": self._backlog.offsets.tolist()}
        lag = self._backlog.lag(self._watch.ends)
        return as_batch(self._name, records, self.position, lag, caught_up=limits is None and not lag)

    def _start(self) -> None:
        self.position = widened(self.position, self._watch.topic.partitions)
        offsets = self.position["next"]
        self._consumer.start({(self._name, number): offset for number, offset in enumerate(offsets)})
        self._backlog = Backlog(self._name, self._consumer, offsets, range(len(offsets)))

    def _read_live(self) -> Records:
        deadline = time.monotonic() + GATHER
        self._fetch(GATHER if len(self._backlog) < MOST_RECORDS else 0)
        while len(self._backlog) < MOST_RECORDS and (left := deadline - time.monotonic()) > 0:
            self._fetch(left)
        return self._backlog.take_live(self._watch.ends, MOST_RECORDS)

    def _read_before(self, limits: list[int]) -> Records:
        deadline = time.monotonic() + 5 * GATHER
        while not self._backlog.has_fetched(limits):
            self._fetch(GATHER / 5)
            if len(self._backlog) >= MOST_RECORDS or time.monotonic() > deadline:
                break
        return self._backlog.take_before(limits)

    def _fetch(self, seconds: float) -> None:
        records, reached = self._consumer.poll(seconds, MOST_RECORDS)
        self._backlog.add(records.get(self._name), reached)

    def close(self) -> None:
        self._consumer.close()
