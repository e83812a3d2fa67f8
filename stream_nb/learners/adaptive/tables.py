"""The adaptive learner's arrays. Features, slots and classes are numbered as in the marginals.

The first features are *tracked*: every expert sees them. The first of those are also *paired*. Any others
reach the blend through naive Bayes alone. numba compiles the constants here into the kernel.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stream_nb.learners.adaptive.lanes import Singles
from stream_nb.learners.batch import Records

MOST_TRACKED, MOST_PAIRED = 128, 48
WIDE = 16
"""The lanes that a long loop takes at a time. What it runs over is padded to a multiple."""
SPEEDS = 4
"""Every count is kept at this many speeds of forgetting, side by side."""
COUPLE = 2 * SPEEDS
"""The lanes of two classes' counts."""
BINS = 16
MISSING = BINS
"""A further bin, in which nothing is ever counted."""
CELLS = BINS + 1
PRESENT = CELLS
"""The row of `singles` that counts every event with the feature."""
SAMPLE = 256
PROTOTYPES = 128
BOXES = 256
STRIPS = 32
LINES = 3
"""Linear models, each with its own speed."""

# The lanes of a class's scores: first the experts, then the two blends.
COUNTS, LINEAR, NEARBY, BOX, RECENT, NAIVE, FAST, SLOW = 0, 4, 7, 10, 11, 13, 14, 15
SCORES = 16

_AXES = MOST_TRACKED + WIDE  # The bias, the features and padding.


def _record(*fields: Any) -> np.dtype[Any]:
    """Return a record type of whole cache lines, so that vectors at its start straddle none."""
    size = np.dtype(list(fields)).itemsize
    return np.dtype([*fields, ("padding", "u1", (64 - size % 64,))])


HEAD = _record(
    ("units", "f8", (SPEEDS,)),  # What an event counts as now. It grows, so that older events fade.
    ("growths", "f8", (SPEEDS,)),
    ("random", "i8"),
    ("tracked", "i8"),
    ("paired", "i8"),
)
FEATURE = _record(
    ("edges", "f8", (BINS,)),  # The upper end of each rank.
    ("bins", "i1", (BINS,)),  # The bin of each rank.
    ("values", "f8", (BINS,)),  # In order, while there are few enough for a bin each.
    ("sample", "f8", (SAMPLE,)),  # In order.
    ("distinct", "i8"),  # Counted up to BINS + 1 for a number.
    ("seen", "i8"),
    ("due", "i8"),  # The value of `seen` at which the sample is next surveyed.
    ("origin", "f8"),  # Of the log scale.
    ("step", "f8"),  # Of the log scale, or 0 if the number is taken as it comes.
    ("centre", "f8"),
    ("scale", "f8"),
)
BLEND = _record(
    ("weights", "f4", (2, SCORES)),  # Of the fast and the slow one.
    ("doubts", "f4", (2, SCORES, SCORES)),  # The covariances of those weights.
    ("lead", "f8"),  # The log-odds that the blend is better than naive Bayes.
)
TREE = _record(
    ("recent_error", "f8"),
    ("usual_error", "f8"),
    ("young_error", "f8"),
    ("age", "i8"),
    ("splits", "i8"),
    ("visits", "i4", (BOXES,)),
    ("cuts", "f4", (2 * BOXES,)),  # From here on, by node.
    ("tested", "i2", (2 * BOXES,)),  # The feature that is cut.
    ("children", "i2", (2 * BOXES,)),  # The first of the two, or 0 for a leaf.
    ("boxes", "i2", (2 * BOXES,)),  # Of a leaf.
)
AXIS = np.dtype([("relevance", "f8"), ("is_number", "i8")])
"""A feature's weight in the distance to a prototype, and its kind."""
SUMMAND = np.dtype([("start", "i8"), ("place", "f4"), ("weight", "f4")])
"""A feature's part in the distance to a prototype, and where its row of a class's `prototypes` starts."""
CLASS = _record(
    ("slopes", "f4", (LINES, _AXES)),
    ("support", "f4", (PROTOTYPES,)),  # How many events each prototype stands for.
    ("last_used", "f4", (PROTOTYPES,)),  # In events of the class, counted back from 0.
    ("vacancy", "f4", (PROTOTYPES,)),  # Added to the distance, to put unused prototypes out of reach.
    ("in_box", "f4", (BOXES,)),
    ("recent", "f4", (2,)),  # Its share of the last few labels.
)
WORK = _record(
    ("standard", "f4", (_AXES,)),  # 1, then the standardised numbers.
    ("place", "f4", (_AXES,)),  # The event among the prototypes. NaN is missing.
    ("counts", "f4", (MOST_PAIRED, COUPLE)),  # Of each feature's bin.
    ("shares", "f4", (MOST_PAIRED, COUPLE)),  # The same, as a share of the events that had the feature.
    ("unit", "f4", (SPEEDS,)),
    ("added", "f4", (SPEEDS,)),
    ("bin", "i8", (_AXES,)),
    ("strip", "i8", (_AXES,)),  # Of a number.
    ("usual", "f8", (_AXES,)),  # Of a category, its share of the feature's events in all classes.
    ("row", "i8", (_AXES,)),
    ("column", "i8", (_AXES,)),  # How far into a row of `pairs` the feature's bin is, in floats.
)
COUNT_WORK = np.dtype([(name, "f4", (WIDE,)) for name in ("scores", "proba", "errors")])
"""Those of the count experts, repeated."""
BLEND_WORK = _record(
    ("direction", "f4", (_AXES,)), ("margins", "f4", (SCORES,)), ("positions", "f8", (MOST_PAIRED,))
)
CLASS_WORK = _record(
    ("scores", "f4", (SCORES,)),
    ("proba", "f4", (SCORES,)),
    ("late", "f4", (SCORES,)),
    ("distances", "f4", (PROTOTYPES,)),
    ("nearest", "f4"),
)

BOTH_HALVES, COUNTING, BLENDING = 0, 1, 2
MARKS = _record(
    ("half", "i8"),  # What the next call of the kernel does.
    ("steps", "i8"),  # How many are noted.
    ("reached", "i8"),  # The first step left undone. It is among the noted ones if it lacked room.
    ("moves", "i8"),
)
MOVE = np.dtype(
    [
        ("note", "i8"),
        ("feature", "i8"),
        ("old_centre", "f8"),
        ("old_scale", "f8"),
        ("centre", "f8"),
        ("scale", "f8"),
        ("origin", "f8"),
        ("step", "f8"),  # Above 0 for a move to a log scale, which has no centre or scale yet.
    ]
)
MOVES_A_STEP = 2
"""The most, for each feature."""
SCORED, LEARNED = 0, 1
STANDARD, PLACE = 0, 1


class Counting(NamedTuple):
    """The arrays of the kernel's first half."""

    head: Records
    features: Records
    priors: Singles
    """[classes, SPEEDS]"""
    singles: Singles
    """[tracked, CELLS + 1, classes, SPEEDS]: the count of each bin, then of all."""
    values: Singles
    """[slots, classes, SPEEDS]: the count of each category and token."""
    value_bins: NDArray[np.int8]
    """[slots]: 1 + the bin of each category, or 0."""
    pairs: Singles
    """[cells, classes, SPEEDS]: a row for each bin of each feature, over the bins of earlier features."""
    weights: Singles
    """[2, terms, SPEEDS]: the weight of each term, and the decayed sum of its squared gradients."""
    surpluses: Singles
    """[tracked, classes, 2]: of a category, the sums of counts beyond the expected and of the expected."""
    strips: Singles
    """[tracked, classes, STRIPS]: of a number, the count in each strip of its standard score."""
    lifts: Singles
    """[tracked, classes, STRIPS]: each strip's lift, less 1."""
    terms: Singles
    """[classes, terms, SPEEDS]: the prior, each feature, then each pair; each row padded with zeros."""
    work: Records
    count_work: Records


class Blending(NamedTuple):
    """The arrays of its second half."""

    blend: Records
    tree: Records
    axes: Records
    classes: Records
    doubts: Singles
    """[LINES, axes, axes]: the covariance of the slopes, which the classes share."""
    prototypes: Singles
    """[classes, tracked, PROTOTYPES]"""
    ends: Singles
    """[BOXES, tracked, 2]: of each box along each feature."""
    slices: Singles
    """[BOXES, paired, classes, BINS]: a box's events up to each of its slices along each feature."""
    summands: Records
    """[numbers or categories, tracked]"""
    blend_work: Records
    class_work: Records


class Page(NamedTuple):
    """What the first half notes for the second."""

    marks: Records
    places: Singles
    """[steps, SCORED or LEARNED, STANDARD or PLACE, axes]: learning an event may change where it lies."""
    opinions: Singles
    """[steps, classes, SPEEDS + 1]: the scores of the count experts, then of naive Bayes."""
    moves: Records
    """The changes of a number's scale, in which the prototypes must be restated."""


class Own(NamedTuple):
    """The halves may run on two cores, so each is handed only its own arrays and a page."""

    counting: Counting
    blending: Blending
    page: Page

    @classmethod
    def of(cls, arrays: Mapping[str, Any]) -> Self:
        return cls(*(part(*map(arrays.__getitem__, part._fields)) for part in (Counting, Blending, Page)))  # type: ignore[arg-type]

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self.counting._asdict() | self.blending._asdict() | self.page._asdict()


SCRATCH = ("terms", "work", "count_work", "summands", "blend_work", "class_work", *Page._fields)
"""Room for the events in hand, and no part of the model."""
type Layout = dict[str, tuple[Any, tuple[int, ...]]]


def aligned(dtype: Any, shape: tuple[int, ...], old: NDArray[Any] | None = None) -> NDArray[Any]:
    """Return zeros on cache lines of their own, with what fits of `old` in their corner."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 2 * 64, np.uint8)
    array: NDArray[Any] = np.ndarray(shape, dtype, memory, -memory.ctypes.data % 64)
    if old is not None:
        corner = tuple(slice(min(sizes)) for sizes in zip(shape, old.shape, strict=True))
        array[corner] = old[corner]
    return array


def padded(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def pair_cells(paired: int) -> int:
    """Return how many cells of `pairs` are counted in. A checkpoint holds a few spare ones after them."""
    return CELLS * CELLS * paired * (paired - 1) // 2


def page_layout(tracked: int, classes: int, steps: int) -> Layout:
    return {
        "marks": (MARKS, (1,)),
        "places": (np.float32, (steps, 2, 2, padded(1 + tracked, WIDE))),
        "opinions": (np.float32, (steps, classes, SPEEDS + 1)),
        "moves": (MOVE, (MOVES_A_STEP * tracked + steps // 8,)),
    }


def layout(tracked: int, paired: int, classes: int, slots: int) -> Layout:
    """Return the type and shape of each array of `Own`, with a page for one step."""
    terms = padded(1 + tracked, 4) + sum(padded(row, 4) for row in range(paired))
    axes = padded(1 + tracked, WIDE)
    return {
        "head": (HEAD, (1,)),
        "features": (FEATURE, (tracked,)),
        "priors": (np.float32, (classes, SPEEDS)),
        "singles": (np.float32, (tracked, CELLS + 1, classes, SPEEDS)),
        "values": (np.float32, (slots, classes, SPEEDS)),
        "value_bins": (np.int8, (slots,)),
        "pairs": (np.float32, (pair_cells(paired) + 3 * CELLS, classes, SPEEDS)),
        "weights": (np.float32, (2, terms, SPEEDS)),
        "surpluses": (np.float32, (tracked, classes, 2)),
        "strips": (np.float32, (tracked, classes, STRIPS)),
        "lifts": (np.float32, (tracked, classes, STRIPS)),
        "terms": (np.float32, (classes, terms, SPEEDS)),
        "work": (WORK, (1,)),
        "count_work": (COUNT_WORK, (classes,)),
        "blend": (BLEND, (1,)),
        "tree": (TREE, (1,)),
        "axes": (AXIS, (tracked,)),
        "classes": (CLASS, (classes,)),
        "doubts": (np.float32, (LINES, axes, axes)),
        "prototypes": (np.float32, (classes, tracked, PROTOTYPES)),
        "ends": (np.float32, (BOXES, tracked, 2)),
        "slices": (np.float32, (BOXES, paired, classes, BINS)),
        "summands": (SUMMAND, (2, tracked)),
        "blend_work": (BLEND_WORK, (1,)),
        "class_work": (CLASS_WORK, (classes,)),
        **page_layout(tracked, classes, steps=1),
    }


def layout_bytes(arrays: Layout) -> int:
    return sum(math.prod(shape) * np.dtype(dtype).itemsize for dtype, shape in arrays.values())
