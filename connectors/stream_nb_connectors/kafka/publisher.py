"""Replays a source into a topic."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import polars as pl

from stream_nb.contracts import Batch, Key, Source
from stream_nb.errors import InterruptionError, StreamNbError
from stream_nb.events import describe_place
from stream_nb_connectors.kafka.clients import ProducerOptions
from stream_nb_connectors.kafka.cluster import Cluster

_TICK = 0.01
_MOST_RECORDS = 32768


def publish(source: Source, cluster: Cluster, topic: str, *, rate: float | None, key: str | None) -> int:
    """Send each record as a JSON value, at most `rate` a second, and return how many were sent."""
    options = ProducerOptions(cluster.record_bytes([cluster.topic(topic).name]))
    step = _MOST_RECORDS if rate is None else min(max(int(rate * _TICK), 1), _MOST_RECORDS)
    sent = 0
    with closing(cluster.producer(options)) as producer:
        due = time.monotonic()
        for values, keys in _slices(source, key, step, options.room):
            if rate is not None:
                time.sleep(max(due - time.monotonic(), 0))
                due = max(due, time.monotonic() - 1) + len(values) / rate  # A stall earns no long burst.
            try:
                producer.send(topic, values, keys)
                producer.flush()
            except InterruptionError as error:
                raise StreamNbError(f"{error}; at least the first {sent:,} events were published") from error
            sent += len(values)
    return sent


def _slices(
    source: Source, key: str | None, step: int, room: int
) -> Iterator[tuple[Sequence[bytes], Sequence[Key] | None]]:
    keyed = False
    while (batch := source.read()) is not None:
        values = _values(batch)
        keys = batch.keys if key is None else [_key(value, key) for value in values]
        keyed = keyed or any(keys or ())
        if key is not None and values and not keyed:
            raise StreamNbError(
                f"none of the first {len(values):,} events has a field {key!r}: correct --key"
            )
        sizes = [len(value) + len(keys[row] or b"" if keys else b"") for row, value in enumerate(values)]
        fitting = next((row for row, size in enumerate(sizes) if size > room), len(values))
        for start in range(0, fitting, step):
            rows = slice(start, min(start + step, fitting))
            yield values[rows], keys and keys[rows]
        if fitting < len(values):
            place = describe_place(batch.place(fitting))
            raise StreamNbError(
                f"the event at {place} has {sizes[fitting]:,} bytes, and those before it were published: "
                "remove it, or raise the topic's max.message.bytes"
            )


def _values(batch: Batch) -> list[bytes]:
    """Return the records as JSON texts. A broken one goes as it is, for the consumer to reject."""
    if isinstance(batch.records, pl.DataFrame):
        values = batch.records.write_ndjson().encode().split(b"\n")[:-1]
    else:
        values = [record or b"" for record in batch.records]
    for row, fault in batch.faults.items():
        values[row] = fault.raw or b""
    return values


def _key(value: bytes, name: str) -> Key:
    try:
        found = _field(json.loads(value), name)
    except ValueError, RecursionError:
        return None
    if found is None:
        return None
    return (found if isinstance(found, str) else json.dumps(found)).encode(errors="replace")


def _field(event: Any, name: str) -> Any:
    if not isinstance(event, dict):
        return None
    outer, _, inner = name.partition(".")
    return event[name] if name in event else _field(event.get(outer), inner)
