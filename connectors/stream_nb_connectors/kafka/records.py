"""Kafka records in columns, and the order in which partitions are interleaved."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

_TIME_BITS = 43  # Milliseconds up to the year 2248, which leaves 20 bits for the partition.


@dataclass(frozen=True)
class Records:
    """Records of one topic. Those of one partition are in the order of their offsets."""

    partitions: NDArray[np.int64]
    offsets: NDArray[np.int64]
    times: NDArray[np.int64]
    sizes: NDArray[np.int64]
    keys: NDArray[np.object_]
    values: NDArray[np.object_]

    @classmethod
    def of(
        cls,
        partitions: Iterable[Any] = (),
        offsets: Iterable[Any] = (),
        times: Iterable[Any] = (),
        keys: Sequence[bytes | None] = (),
        values: Sequence[bytes | None] = (),
    ) -> Self:
        sizes = [len(value) if value else 0 for value in values]
        numbers = (np.fromiter(each, np.int64, len(values)) for each in (partitions, offsets, times, sizes))
        return cls(*numbers, *(np.fromiter(each, object, len(values)) for each in (keys, values)))  # type: ignore[arg-type]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))


def merge_order(partitions: NDArray[np.int64], times: NDArray[np.int64]) -> NDArray[np.intp]:
    """Return the order that always takes the oldest of the partitions' next records, the lowest on a tie.

    It depends on the records alone, not on how they were fetched or cut into batches, so a replay repeats it.
    """
    by_partition = np.argsort(partitions, kind="stable")
    mask = (1 << _TIME_BITS) - 1
    stamps = partitions[by_partition] << _TIME_BITS | times[by_partition].clip(0, mask)
    latest_so_far = np.maximum.accumulate(stamps) & mask
    return by_partition[np.argsort(latest_so_far, kind="stable")]
