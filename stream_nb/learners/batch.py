"""What a caller of `Learner.run` gives and gets, and the arrays that a kernel works on."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]
type Records = NDArray[Any]

type Feature = tuple[Hashable, int]
"""A name and a kind. A field that holds both numbers and categories is two features."""


@dataclass(frozen=True)
class Steps:
    """What to do with the rows of a frame, in order.

    Step i first predicts row `row[i]` if `predict[i]`, then learns it as `labels[label[i]]` if
    `label[i] >= 0`. A row is predicted at most once and learned at most once.
    """

    rows: int
    row: NDArray[np.int64]
    predict: NDArray[np.bool_]
    label: NDArray[np.int32]
    labels: Sequence[Hashable]


@dataclass(frozen=True)
class Scored:
    """The answers, by row of the frame. Rows that were not predicted hold NaN and -1."""

    proba: NDArray[np.float64]
    """[rows, classes]; NaN for a class that was not yet learned when the row was predicted."""
    prediction: NDArray[np.int32]
    """The decision, as an index into the model's classes."""
    scores: NDArray[np.float32]
    """[rows, width]: what the learner wants back when a row's label comes late."""


class Cells(NamedTuple):
    """Events as numbers."""

    values: Floats
    """[columns, rows]: a number, a category's key, or where a run of `tokens` starts. NaN is missing."""
    tokens: Floats
    """Runs of keys, each ended by NaN."""
    columns: Integers
    """[columns, 3]: position in `values`, feature (-1 if not yet learned) and kind; by kind, then feature."""


class Job(NamedTuple):
    """Steps as a kernel takes them, with room for the answers."""

    row: Integers
    predict: NDArray[np.bool_]
    label: NDArray[np.int32]
    weight: Floats
    classes: Integers
    """The class of each label, or -1 while it is not one."""
    proba: Floats
    scores: NDArray[np.float32]
    """[rows, width]: written when a row is predicted, read when it is learned. No columns unless asked."""
    in_logs: bool
    """Whether `proba` takes logarithms, up to a constant, which keep apart what would round to 0 or 1."""


class Event(NamedTuple):
    """Room for the row in hand: its numbers, then its categories, then its tokens."""

    feature: Integers
    value: Floats
    slot: Integers
    """Where the counts of a category or token are, or -1 if it was never learned."""
    spread: Floats
    """The variance of a number's feature over all classes, or 0 if the number is no evidence."""
    logs: Floats
    """[classes]"""
    gaussians: Floats
    """[classes, numbers, 2]: mean and precision."""
    peaks: Floats
    """[classes, 2]: the likelihood of the class with every number at its mean."""
    marks: Integers
    """[6, cells], for a kernel's own use."""
    work: Floats
    """[6, cells], likewise."""

    @classmethod
    def with_room(cls, cells: int, numbers: int, classes: int) -> Event:
        marks, work = np.empty((8, cells), np.int64), np.empty((8, cells))
        by_class = np.empty(classes), np.empty((classes, numbers, 2)), np.empty((classes, 2))
        return cls(marks[6], work[6], marks[7], work[7], *by_class, marks[:6], work[:6])
