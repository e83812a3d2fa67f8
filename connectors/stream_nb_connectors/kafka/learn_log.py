"""The topic in which workers that share a model order what they learn."""

from collections.abc import Sequence

from stream_nb.errors import StreamNbError
from stream_nb_connectors.kafka.cluster import Cluster
from stream_nb_connectors.kafka.transaction import Transactions
from stream_nb_connectors.kafka.watch import Watch

_KEEPING = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_SEGMENT_BYTES = 32 << 20  # Trimming frees the disk a segment at a time.
_MOST_RECORDS = 256


def log_topic(app_id: str) -> str:
    return f"{app_id}.learn-log"


def prepare(cluster: Cluster, name: str, replicas: int) -> None:
    """Create the topic, or check that it keeps every record, in one order."""
    cluster.create(name, replicas, _KEEPING | {"segment.bytes": str(_SEGMENT_BYTES)})
    found = {"partitions": str(cluster.topic(name).partitions)} | cluster.configs(name)
    for key, needed in ({"partitions": "1"} | _KEEPING).items():
        if key not in found:
            raise StreamNbError(
                f"cannot read the settings of topic {name!r}: grant this user DescribeConfigs"
            )
        if found[key] != needed:
            raise StreamNbError(
                f"the learn log, topic {name!r}, has {key}={found[key]}: it needs {key}={needed}, "
                "or workers could lose or reorder what was learned"
            )


class KafkaLog:
    """Reads what is committed, and appends within the worker's transaction."""

    def __init__(self, cluster: Cluster, name: str, transactions: Transactions) -> None:
        self.name = name
        self.room = transactions.room
        self.offset = 0
        self._cluster = cluster
        self._transactions = transactions
        self._watch = Watch(cluster, name)
        self.id = self._watch.topic.id
        self._consumer = cluster.consumer()

    def start(self) -> int:
        return self._cluster.starts(self._watch.topic)[0]

    def end(self) -> int:
        return self._cluster.high_watermarks(self._watch.topic)[0]

    def seek(self, offset: int) -> None:
        self._consumer.start({(self.name, 0): offset})
        self.offset = offset

    def read(self, seconds: float) -> list[tuple[int, bytes, bytes]]:
        found, reached = self._consumer.poll(seconds, _MOST_RECORDS)
        self._watch.look(now=False)
        self._transactions.sweep()
        records = []
        if batch := found.get(self.name):
            records = list(zip(batch.offsets.tolist(), batch.keys, batch.values, strict=True))
            self.offset = records[-1][0] + 1
        self.offset = max([self.offset, *reached.values()])
        return records

    def append(self, keys: Sequence[bytes], values: Sequence[bytes]) -> None:
        self._transactions.send(self.name, values, keys)

    def commit(self) -> None:
        self._transactions.commit({})

    def trim(self, offset: int) -> None:
        self._cluster.trim(self.name, offset)

    def close(self) -> None:
        self._consumer.close()
