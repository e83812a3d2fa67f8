"""Columns of text as codes into their distinct values, so that the work on a value is done once a batch."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_nb.compiling import kernel


def factorize(columns: Sequence[pl.Series]) -> tuple[pl.Series, NDArray[np.int32], NDArray[np.int64]]:
    """Return each column's distinct values (null too) in order of appearance, laid end to end.

    Also return, as [column, row], each cell's index among them, and where each column's values start and end.
    All columns go through polars together, since each call costs as much as thousands of cells.
    """
    cells = pl.concat(columns, rechunk=False)
    hashes = cells.hash().to_numpy().reshape(len(columns), len(columns[0]))
    hashes.flags.writeable = False  # As it is when polars made no copy, or numba would compile twice.
    codes, is_first = np.empty(hashes.shape, np.int32), np.zeros(hashes.shape, bool)
    bounds, buckets = (
        np.zeros(len(columns) + 1, np.int64),
        np.empty(2 << hashes.shape[1].bit_length(), np.int32),
    )
    _number(hashes, buckets, codes, is_first, bounds)
    return cells.filter(pl.Series(is_first.ravel())), codes, bounds


@kernel(allocates=False)
def _number(
    hashes: NDArray[np.uint64],
    buckets: NDArray[np.int32],
    codes: NDArray[np.int32],
    is_first: NDArray[np.bool_],
    bounds: NDArray[np.int64],
) -> None:
    """Equal 64-bit hashes count as equal values. A bucket holds the row in which its value came first."""
    count, mask, rows = 0, np.uint64(len(buckets) - 1), hashes.shape[1]
    for column in range(len(hashes)):
        buckets[:] = -1
        own, numbered = hashes[column], codes[column]
        for row in range(np.uint64(rows)):
            at = own[row] & mask
            while buckets[at] >= 0 and own[np.uint32(buckets[at])] != own[row]:
                at = (at + np.uint64(1)) & mask
            if buckets[at] < 0:
                buckets[at], numbered[row], is_first[column, row] = row, count, True
                count += 1
            numbered[row] = numbered[np.uint32(buckets[at])]
        bounds[column + 1] = count
