"""What the protocol asks of a Kafka client. Each adapter is a module with a `Consumer` and a `Producer`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol, cast

from stream_nb.contracts import Key
from stream_nb.errors import InterruptionError, StreamNbError
from stream_nb_connectors.kafka.records import Records
from stream_nb_connectors.kafka.settings import KafkaSettings

type Partition = tuple[str, int]
"""A topic and the number of one of its partitions."""

type GroupOffsets = Mapping[Partition, tuple[int, str]]
"""For each partition, the next offset to read and a note to keep with it."""

BATCH_BYTES = 256 << 10
FETCH_WAIT_MS = 100
RETRY_MS = 10

# The broker's error codes that no retry will mend.
_FIXES = {
    10: "raise the topic's max.message.bytes",
    12: "raise the broker's offset.metadata.max.bytes",
    17: "correct the topic's name",
    29: "grant this user access to the topic",
    30: "grant this user access to the group named by --app-id",
    31: "grant this user access to the cluster",
    44: "see the broker's policy",
    50: "lower kafka.transaction_timeout",
    53: "grant this user the transactional ids that begin with the --app-id",
    87: "a compacted topic takes only records with keys, so write to one with cleanup.policy=delete",
}


def failure(servers: str, code: int | None, text: str) -> Exception:
    """Sort a client's error into one that the user must mend and one to recover from."""
    message = f"Kafka at {servers}: {' '.join(text.split())}"
    return StreamNbError(f"{message}: {_FIXES[code]}") if code in _FIXES else InterruptionError(message)


@dataclass(frozen=True, eq=False)
class Membership:
    """The partitions that the group gave this consumer, and the token with which the broker fences it."""

    partitions: Collection[Partition]
    token: Any


class Consumer(Protocol):
    """Reads committed records, and only from offsets that it is given."""

    membership: Membership | None
    """A new object after each rebalance, and None during one. Its partitions wait for `start`."""

    def subscribe(self, topics: Sequence[str]) -> None: ...

    def start(self, offsets: Mapping[Partition, int]) -> None:
        """Read these partitions, and no others, from these offsets."""

    def poll(self, seconds: float, most: int) -> tuple[dict[str, Records], dict[Partition, int]]:
        """Return records by topic, and offsets reached past markers and gaps that follow the records."""

    def pause(self, partitions: Collection[Partition]) -> None: ...

    def resume(self, partitions: Collection[Partition]) -> None: ...

    def close(self) -> None: ...


class Producer(Protocol):
    """Writes idempotently. With a transactional id, making one fences its predecessors."""

    def begin(self) -> None: ...

    def send(self, topic: str, values: Sequence[bytes], keys: Sequence[Key] | None) -> None:
        """Queue records. A key picks the partition as in Java's client."""

    def flush(self) -> None:
        """Wait for every record sent, and raise if one failed."""

    def send_offsets(self, offsets: GroupOffsets, group: str, membership: Membership | None) -> None: ...

    def commit(self) -> None: ...

    def abort(self) -> None: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class ProducerOptions:
    record_bytes: int
    """The most that the topics take in one batch of records."""
    transactional_id: str | None = None
    transaction_timeout: float = 60

    @property
    def room(self) -> int:
        """The bytes of key and value that surely fit, with headers and a codec that makes them longer."""
        return self.record_bytes - self.record_bytes // 64 - 200


class Client(Protocol):
    def Consumer(self, servers: str, settings: KafkaSettings, group: str | None = None) -> Consumer: ...

    def Producer(self, servers: str, settings: KafkaSettings, options: ProducerOptions) -> Producer: ...


def load_client(name: str) -> Client:
    """Return the adapter that `--kafka-client` names."""
    try:
        return cast(Client, import_module(f"{__name__}.{name.replace('-', '_')}"))
    except ModuleNotFoundError as error:
        raise StreamNbError(
            f"--kafka-client {name} needs {error.name}: install stream-nb with its [{name}] extra"
        ) from error
