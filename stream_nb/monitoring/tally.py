"""The tables that every figure is read from, and the kernels that fill them.

An outcome is first condensed to a row of fixed width. The rows of the whole run and those of the recent
window then go through the same kernel, one at a time, so no sum depends on where a batch ends.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_nb.compiling import kernel

type Array = NDArray[Any]

BLOCK = 20
"""Labelled events between two marks. A mark is a copy of the totals.

A block's probabilities are multiplied and take one logarithm. Over 20 of them could underflow.
"""
SMALLEST_PROBABILITY = 1e-15
BINS = 100

ROW_WIDTH = 8
TRUTH, PREDICTION, MAJORITY_HIT, PREVIOUS_HIT, P_TRUTH, P_FIRST, P_SECOND, P_PREDICTION = range(ROW_WIDTH)
TOTALS_WIDTH = 7
LABELLED, RIGHT, MAJORITY_RIGHT, PREVIOUS_RIGHT, LOSS, BLOCK_ERRORS, BLOCK_LIKELIHOOD = range(TOTALS_WIDTH)
COUNT, HITS, PROBABILITY_SUM = range(3)
PREDICTED_CLASS = 2

# Ranks follow a float's bits: 64 to each halving of the distance from 0 or 1, then one past 2**-33.
_HALF_BITS = 0x3FE0000000000000
_FINE_RANKS = 32 * 64
_RANKS_A_SIDE = _FINE_RANKS + 1024


class Tally(NamedTuple):
    totals: Array
    """float64[TOTALS_WIDTH]"""
    confusion: Array
    """int64[true class, 1 + predicted class]. Column 0 counts null predictions."""
    bins: Array
    """float64[first, second or predicted class, equal bin of its probability, COUNT..PROBABILITY_SUM]"""
    ranks: Array
    """int64[first or second class, rank of its probability, whether it was the true class]"""

    @classmethod
    def empty(cls, classes: int) -> Tally:
        totals = np.zeros(TOTALS_WIDTH)
        totals[BLOCK_LIKELIHOOD] = 1
        return cls(
            totals,
            np.zeros((classes, classes + 1), np.int64),
            np.zeros((3, BINS, 3)),
            np.zeros((2, 2 * _RANKS_A_SIDE, 2), np.int64),
        )

    def present_mark(self) -> Array:
        """Return the totals as if the block ended now."""
        mark = self.totals.copy()
        mark[LOSS] -= math.log(mark[BLOCK_LIKELIHOOD])
        return mark

    def add(self, rows: Array) -> Array:
        """Count condensed rows, and return the marks that they passed."""
        marks = np.empty(((int(self.totals[LABELLED]) % BLOCK + len(rows)) // BLOCK, TOTALS_WIDTH))
        _add(rows, self.totals, self.confusion, self.bins, self.ranks, marks)
        return marks


@kernel()
def condense(
    truth: Array, prediction: Array, proba: Array, majority: Array, previous: Array, rows: Array
) -> None:
    """Fill rows[n, ROW_WIDTH] from int32[n] class indices and proba[n, k]. An unknown class gets 0."""

    # A closure, because passing the array to a helper would count references at every event.
    def probability(i: int, column: int) -> float:
        p: float = proba[i, column] if 0 <= column < proba.shape[1] else 0.0
        return p if p > 0 else 0.0

    for i in range(len(rows)):
        actual, predicted = truth[i], prediction[i]
        rows[i, TRUTH], rows[i, PREDICTION] = actual, predicted
        rows[i, MAJORITY_HIT], rows[i, PREVIOUS_HIT] = majority[i] == actual, previous[i] == actual
        rows[i, P_TRUTH], rows[i, P_PREDICTION] = probability(i, actual), probability(i, predicted)
        rows[i, P_FIRST], rows[i, P_SECOND] = probability(i, 0), probability(i, 1)


@kernel()
def _index(value: float, length: int) -> np.uint64:
    """Always within bounds. Being unsigned, it also spares numba's handling of negative indices."""
    return min(np.uint64(int(value)), np.uint64(length - 1))


@kernel()
def _rank(p: float) -> np.uint64:
    depth = (_HALF_BITS - int(np.float64(min(p, abs(1 - p))).view(np.int64))) >> 46
    depth = min(depth, _FINE_RANKS + ((depth - _FINE_RANKS) >> 6))
    # Arithmetic, because a branch on the side would be mispredicted half the time.
    side = int(p >= 0.5)
    return _index(_RANKS_A_SIDE - 1 - depth + side * (2 * depth + 1), 2 * _RANKS_A_SIDE)


@kernel()
def _add(rows: Array, totals: Array, confusion: Array, bins: Array, ranks: Array, marks: Array) -> None:
    """Count rows[n, ROW_WIDTH] into the tables of a `Tally`, and fill marks[blocks ended, TOTALS_WIDTH]."""

    def add_to_bin(table: int, p: float, hit: bool) -> None:
        step = _index(p * BINS, BINS)
        bins[table, step, COUNT] += 1
        bins[table, step, HITS] += hit
        bins[table, step, PROBABILITY_SUM] += p

    mark, until_mark = 0, BLOCK - int(totals[LABELLED]) % BLOCK
    for i in range(len(rows)):
        truth, prediction = int(rows[i, TRUTH]), int(rows[i, PREDICTION])
        if not (0 <= truth < len(confusion) and -1 <= prediction < len(confusion)):
            raise IndexError("an outcome names a class that is not among the classes")
        confusion[truth, prediction + 1] += 1
        if prediction >= 0:
            add_to_bin(PREDICTED_CLASS, rows[i, P_PREDICTION], prediction == truth)
        if truth < 2:  # Only a binary task reads these tables.
            for table in range(2):
                p = rows[i, P_FIRST + table]
                add_to_bin(table, p, truth == table)
                ranks[table, _rank(p), int(truth == table)] += 1
        totals[LABELLED] += 1
        totals[RIGHT] += prediction == truth
        totals[MAJORITY_RIGHT] += rows[i, MAJORITY_HIT]
        totals[PREVIOUS_RIGHT] += rows[i, PREVIOUS_HIT]
        totals[BLOCK_LIKELIHOOD] *= max(rows[i, P_TRUTH], SMALLEST_PROBABILITY)
        totals[BLOCK_ERRORS] += prediction != truth
        until_mark -= 1
        if until_mark == 0:
            totals[LOSS] -= math.log(totals[BLOCK_LIKELIHOOD])
            for column in range(TOTALS_WIDTH):
                marks[mark, column] = totals[column]
            totals[BLOCK_ERRORS], totals[BLOCK_LIKELIHOOD] = 0, 1
            mark, until_mark = mark + 1, BLOCK
