"""The records of one topic that are fetched but not yet handed over."""

import time
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_nb.contracts import Batch, Position
from stream_nb_connectors.kafka.clients import Consumer, Partition
from stream_nb_connectors.kafka.records import Records, merge_order

GATHER = 0.05
"""Seconds that a live read waits for more records."""
MOST_RECORDS = 32768
MOST_BYTES = 16 << 20
_RECORD_BYTES = 200  # What holding a record costs, beside its value.
_HELD_BYTES = 64 << 20
_PATIENCE = 1.0  # Seconds that live partitions wait for one that has records but delivers none.


class Backlog:
    """Interleaves partitions by time, and pauses those that run far ahead of the others."""

    def __init__(self, topic: str, consumer: Consumer, offsets: Sequence[int], mine: Collection[int]) -> None:
        self.offsets = np.array(offsets, np.int64)
        """For each partition of the topic, the offset that follows what was handed over."""
        self._topic = topic
        self._consumer = consumer
        self._mine = np.isin(np.arange(len(offsets)), list(mine))
        self._fetched = self.offsets.copy()
        self._heard = np.full(len(offsets), time.monotonic())
        self._paused = np.zeros(len(offsets), bool)
        self._held = Records.of()
        self._share = max(_HELD_BYTES // max(len(mine), 1), 2 << 20)

    def __len__(self) -> int:
        return len(self._held)

    def add(self, records: Records | None, reached: Mapping[Partition, int]) -> None:
        before = self._fetched.copy()
        if records:
            np.maximum.at(self._fetched, records.partitions, records.offsets + 1)
            self._held = Records.join([self._held, records])
        for (topic, number), offset in reached.items():
            if topic == self._topic:
                self._fetched[number] = max(self._fetched[number], offset)
        self._heard[(self._fetched > before) | self._paused] = time.monotonic()
        self._regulate()

    def lag(self, ends: Sequence[int]) -> int:
        return int((np.maximum(self._fetched, self._sized(ends)) - self.offsets)[self._mine].sum())

    def has_fetched(self, limits: Sequence[int]) -> bool:
        return bool((self._fetched >= self._sized(limits)).all())

    def has_given(self, limits: Sequence[int]) -> bool:
        return bool((self.offsets >= self._sized(limits)).all())

    def take_before(self, limits: Sequence[int]) -> Records:
        """Take the next records before `limits`, in the one order that those records have."""
        bounds = self._sized(limits)
        return self._take(self._fetched < bounds, np.minimum(self._fetched, bounds), MOST_RECORDS)

    def take_live(self, ends: Sequence[int], most: int) -> Records:
        """Take the oldest records, but none that a partition with more to fetch might precede."""
        behind = self._mine & (self._fetched < self._sized(ends))
        self._heard[~behind] = now = time.monotonic()
        return self._take(behind & (now - self._heard < _PATIENCE), self._fetched, most)

    def _take(self, awaited: NDArray[np.bool_], bounds: NDArray[np.int64], most: int) -> Records:
        held = self._held
        rows = np.flatnonzero(held.offsets < bounds[held.partitions])
        rows = rows[merge_order(held.partitions[rows], held.times[rows])]
        after_last = np.zeros(len(awaited), np.int64)
        np.maximum.at(after_last, held.partitions[rows], np.arange(1, len(rows) + 1))
        rows = rows[: after_last[awaited].min(initial=most)]
        rows = rows[: np.searchsorted(held.sizes[rows].cumsum(), MOST_BYTES) + 1]

        kept = np.ones(len(held), bool)
        kept[rows] = False
        self._held = held[kept]
        self.offsets = np.maximum(self.offsets, bounds)
        np.minimum.at(self.offsets, self._held.partitions, self._held.offsets)
        self._regulate()
        return held[rows]

    def _regulate(self) -> None:
        held = np.bincount(self._held.partitions, self._held.sizes + _RECORD_BYTES, len(self.offsets))
        full = held > np.where(self._paused, self._share // 2, self._share)
        for switch, changed in (self._consumer.pause, full), (self._consumer.resume, ~full):
            if numbers := np.flatnonzero(changed & (full != self._paused)).tolist():
                switch([(self._topic, number) for number in numbers])
        self._paused = full

    def release(self) -> None:
        """Resume what was paused, since a pause can outlive an assignment."""
        self._held = Records.of()
        self._regulate()

    def _sized(self, offsets: Sequence[int]) -> NDArray[np.int64]:
        """Fit offsets from when the topic had another number of partitions."""
        return np.array([*offsets, *[0] * len(self.offsets)][: len(self.offsets)], np.int64)


def as_batch(topic: str, records: Records, position: Position, lag: int, caught_up: bool) -> Batch:
    partitions, offsets = records.partitions, records.offsets
    ids = pl.select(pl.concat_str(pl.lit(topic), pl.Series(partitions), pl.Series(offsets), separator=":"))
    keys = records.keys.tolist()
    return Batch(
        records=records.values.tolist(),
        ids=ids.to_series().alias("id"),
        place=lambda row: {"topic": topic, "partition": int(partitions[row]), "offset": int(offsets[row])},
        position=position,
        keys=None if keys.count(None) == len(keys) else keys,
        caught_up=caught_up,
        lag=lag,
    )
