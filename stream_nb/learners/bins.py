"""Bins for numbers that act as parents: the quantiles of a uniform sample of past values."""

import numpy as np

from stream_nb.compiling import inlined
from stream_nb.learners.batch import Floats, Integers

BINS = 8
SAMPLE = 256


@inlined
def bin_of(edges: Floats, row: int, value: float) -> int:
    """Return a value's mid-rank among the edges, so that a very common value has a bin to itself."""
    if edges[row] == 0:  # The first bin needs no lower edge, and holds 0 until the edges are first cut.
        return 0
    rank = 1
    for edge in range(row + 1, row + BINS):
        rank += int(edges[edge] < value) + int(edges[edge] <= value)
    return rank // 2


@inlined
def sample_value(sample: Floats, row: int, seen: int, value: float) -> None:
    """Reservoir sampling, with a scrambled count in place of a random number."""
    scrambled = (seen & 0x7FFFFFFF) * 0x61C88647 & 0x7FFFFFFF
    scrambled = (scrambled ^ scrambled >> 15) * 0x2C1B3C6D & 0x7FFFFFFF
    at = seen if seen < SAMPLE else int(scrambled / 0x80000000 * (seen + 1))
    if at < SAMPLE:
        sample[row + at // (SAMPLE // BINS), at % (SAMPLE // BINS)] = value


def cut(edges: Floats, sample: Floats, rows: Integers, seen: Integers) -> None:
    """Move the edges of the numbers whose first rows these are. Their counts stay where they are."""
    blocks, sizes = rows[:, None] + np.arange(BINS), np.minimum(seen, SAMPLE)[:, None]
    values = np.sort(np.where(np.arange(SAMPLE) < sizes, sample[blocks].reshape(-1, SAMPLE), np.inf))
    edges[blocks] = np.take_along_axis(values, sizes * np.arange(BINS) // BINS, axis=1)
    edges[rows] = -np.inf
