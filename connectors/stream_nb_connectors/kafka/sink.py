"""Writes JSON Lines to a topic, one record a line."""

import json
import logging
from collections.abc import Sequence

from stream_nb.contracts import Key, Position
from stream_nb.errors import StreamNbError
from stream_nb_connectors.kafka.transaction import Transactions

log = logging.getLogger(__name__)

_KEPT_CHARACTERS = 64


class KafkaSink:
    """Nothing that it writes is visible to a `read_committed` reader before the transaction commits."""

    def __init__(self, topic: str, transactions: Transactions) -> None:
        self._topic = topic
        self._transactions = transactions

    def write(self, lines: bytes, keys: Sequence[Key] | None) -> None:
        values = lines.split(b"\n")[:-1]
        longest_key = max(map(len, filter(None, keys or ())), default=0)
        if max(map(len, values), default=0) + longest_key > self._transactions.room:
            pairs = zip(values, keys or [None] * len(values), strict=True)
            fitted = [self._fit(value, key, self._transactions.room) for value, key in pairs]
            values, keys = [value for value, _ in fitted], [key for _, key in fitted]
        self._transactions.send(self._topic, values, keys)

    def _fit(self, value: bytes, key: Key, room: int) -> tuple[bytes, Key]:
        """Shorten a record that the topic would refuse, or one large event would stop the run for good."""
        size = len(value) + len(key or b"")
        if size <= room:
            return value, key
        if key and len(key) > room // 2:
            key = None
        space = room - len(key or b"")
        fields = json.loads(value) | {"truncated": True}
        while len(value := json.dumps(fields, separators=(",", ":")).encode()) > space:
            texts = {name: text for name, text in fields.items() if isinstance(text, str)}
            longest = max(texts, key=lambda name: len(texts[name]), default=None)
            if longest is None or len(texts[longest]) <= _KEPT_CHARACTERS:
                raise StreamNbError(
                    f"a record of {size:,} bytes is too large for topic {self._topic!r}: "
                    "raise the topic's max.message.bytes, then run the same command again"
                )
            fields[longest] = texts[longest][: len(texts[longest]) // 8 * 4]  # Base64 comes in fours.
        log.warning("a record of %d bytes is too large for topic %r, and was truncated", size, self._topic)
        return value, key

    def flush(self) -> Position:
        return None

    def sync(self) -> None:
        pass

    def close(self) -> None:
        pass
