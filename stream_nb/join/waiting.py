"""The predicted events that may yet be learned."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stream_nb.archive import State
from stream_nb.events import Indices, Predicted

LARGEST_MERGE = 2**16


@dataclass(frozen=True)
class _Chunk:
    numbers: Indices
    rows: Predicted
    is_waiting: NDArray[np.bool_]

    @staticmethod
    def merged(chunks: list[_Chunk]) -> _Chunk:
        """Return one chunk with only the rows that still wait."""
        numbers = np.concatenate([chunk.numbers[chunk.is_waiting] for chunk in chunks])
        rows = Predicted.join([chunk.rows.take(np.flatnonzero(chunk.is_waiting)) for chunk in chunks])
        return _Chunk(numbers, rows, np.ones(len(numbers), bool))


class Waiting:
    """Columnar chunks in event order. Small ones merge and thinned ones shrink, so there are always few."""

    def __init__(self, state: State | None = None) -> None:
        self._chunks = [
            _Chunk(chunk["numbers"], Predicted(**chunk["rows"]), chunk["is_waiting"])
            for chunk in (state or {}).values()
        ]

    def state(self) -> State:
        return {
            str(index): {**vars(chunk), "rows": vars(chunk.rows)} for index, chunk in enumerate(self._chunks)
        }

    def add(self, numbers: Indices, rows: Predicted) -> None:
        """Keep events that are newer than all kept so far."""
        chunks = self._chunks
        chunks.append(_Chunk(numbers, rows, np.ones(len(numbers), bool)))
        while len(chunks) > 1 and len(chunks[-2].rows) <= min(2 * len(chunks[-1].rows), LARGEST_MERGE // 2):
            chunks[-2:] = [_Chunk.merged(chunks[-2:])]

    def take(self, numbers: Indices) -> list[Predicted]:
        """Remove and return the events with these numbers, which ascend."""
        starts = np.searchsorted(numbers, [chunk.numbers[0] for chunk in self._chunks[1:]])
        taken = []
        for chunk, wanted in zip(self._chunks, np.split(numbers, starts), strict=False):
            if len(wanted):
                rows = np.searchsorted(chunk.numbers, wanted)
                chunk.is_waiting[rows] = False
                taken.append(chunk.rows.take(rows))
        return taken

    def forget_before(self, oldest: int) -> None:
        """Drop older events, and free the memory of those taken."""
        kept = []
        for chunk in self._chunks:
            chunk.is_waiting[: np.searchsorted(chunk.numbers, oldest)] = False
            if count := np.count_nonzero(chunk.is_waiting):
                kept.append(chunk if 4 * count > len(chunk.rows) else _Chunk.merged([chunk]))
        self._chunks = kept
