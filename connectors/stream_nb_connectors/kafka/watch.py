"""Keeps an eye on a topic, since neither client reports a silent broker or a re-created topic."""

import time

from stream_nb.errors import InterruptionError
from stream_nb_connectors.kafka.cluster import Cluster

_EVERY = 1.0


class Watch:
    def __init__(self, cluster: Cluster, name: str) -> None:
        self._cluster = cluster
        self.topic = cluster.topic(name)
        self.ends = cluster.ends(self.topic)
        self._due = time.monotonic() + _EVERY

    def look(self, *, now: bool) -> None:
        """Refresh `topic` and `ends` every second. Say `now` before records are trusted to be the topic's."""
        due = time.monotonic() >= self._due
        if not (now or due):
            return
        found = self._cluster.find(self.topic.name)
        if found is None or found.id != self.topic.id:
            raise InterruptionError(f"topic {self.topic.name!r} has been deleted")
        if due or found.partitions > self.topic.partitions:
            # A broker whose metadata lags may report fewer partitions than another has.
            self.topic = max(found, self.topic, key=lambda topic: topic.partitions)
            self.ends = self._cluster.ends(self.topic)
            self._due = time.monotonic() + _EVERY
