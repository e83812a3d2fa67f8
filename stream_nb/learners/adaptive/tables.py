"""The adaptive learner's arrays. Features, slots and classes are numbered as in the marginals.

The first features are *tracked*: every expert sees them. The first of those are also *paired*. Any others
reach the blend through naive Bayes alone. numba compiles the constants here into the kernel.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_nb.learners.adaptive.lanes import Singles
from stream_nb.learners.batch import Records

MOST_TRACKED, MOST_PAIRED = 128, 48
WIDE = 16
"""The lanes that a long loop takes at a time. What it runs over is padded to a multiple."""
SPEEDS = 4
"""Every count is kept at this many speeds of forgetting, side by side."""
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
    ("blends", "f4", (2, SCORES)),  # The weights of the fast and the slow one.
    ("doubts", "f4", (2, SCORES, SCORES)),  # The covariances of those weights.
    ("units", "f8", (SPEEDS,)),  # What an event counts as now. It grows, so that older events fade.
    ("growths", "f8", (SPEEDS,)),
    ("lead", "f8"),  # The log-odds that the blend is better than naive Bayes.
    ("random", "i8"),
    ("tracked", "i8"),
    ("paired", "i8"),
    ("recent_error", "f8"),  # From here on, the tree of boxes.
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
FEATURE = _record(
    ("edges", "f8", (BINS,)),  # The upper end of each rank.
    ("bins", "i1", (BINS,)),  # The bin of each rank.
    ("values", "f8", (BINS,)),  # In order, while there are few enough for a bin each.
    ("sample", "f8", (SAMPLE,)),  # In order.
    ("ends", "f4", (BOXES, 2)),  # Of each box along this feature.
    ("distinct", "i8"),  # Counted up to BINS + 1 for a number.
    ("seen", "i8"),
    ("due", "i8"),  # The value of `seen` at which the sample is next surveyed.
    ("origin", "f8"),  # Of the log scale.
    ("step", "f8"),  # Of the log scale, or 0 if the number is taken as it comes.
    ("centre", "f8"),
    ("scale", "f8"),
    ("relevance", "f8"),  # Its weight in the distance to a prototype.
)
CLASS = _record(
    ("slopes", "f4", (LINES, _AXES)),
    ("support", "f4", (PROTOTYPES,)),  # How many events each prototype stands for.
    ("last_used", "f4", (PROTOTYPES,)),  # In events of the class, counted back from 0.
    ("vacancy", "f4", (PROTOTYPES,)),  # Added to the distance, to put unused prototypes out of reach.
    ("in_box", "f4", (BOXES,)),
    ("count", "f4", (SPEEDS,)),
    ("recent", "f4", (2,)),  # Its share of the last few labels.
)
WORK = _record(
    ("standard", "f4", (_AXES,)),  # 1, then the standardised numbers.
    ("direction", "f4", (_AXES,)),
    ("margins", "f4", (SCORES,)),
    ("counts", "f4", (MOST_PAIRED, SPEEDS)),  # Of each feature's bin.
    ("shares", "f4", (MOST_PAIRED, SPEEDS)),  # The same, as a share of the events that had the feature.
    ("unit", "f4", (SPEEDS,)),
    ("added", "f4", (SPEEDS,)),
    ("place", "f4", (_AXES,)),  # The event among the prototypes. NaN is missing.
    ("bin", "i8", (_AXES,)),
    ("column", "i8", (_AXES,)),  # How far into a row of `pairs` the feature's bin is, in floats.
    ("node", "i8"),
)
CLASS_WORK = _record(
    ("scores", "f4", (SCORES,)),
    ("proba", "f4", (SCORES,)),
    ("late", "f4", (SCORES,)),
    ("errors", "f4", (WIDE,)),  # Of the count experts, repeated.
    ("distances", "f4", (PROTOTYPES,)),
    ("nearest", "f4"),
)


class Own(NamedTuple):
    head: Records
    features: Records
    classes: Records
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
    doubts: Singles
    """[LINES, axes, axes]: the covariance of the slopes, which the classes share."""
    prototypes: Singles
    """[classes, tracked, PROTOTYPES]"""
    slices: Singles
    """[BOXES, paired, classes, BINS]: a box's events up to each of its slices along each feature."""
    surpluses: Singles
    """[tracked, classes, 2]: of a category, the sums of counts beyond the expected and of the expected."""
    strips: Singles
    """[tracked, classes, STRIPS]: of a number, the count in each strip of its standard score."""
    lifts: Singles
    """[tracked, classes, STRIPS]: each strip's lift, less 1."""
    work: Records
    """This and the rest are room for the event in hand, and no part of the model."""
    class_work: Records
    terms: Singles
    """[classes, terms, SPEEDS]: the prior, each feature, then each pair; each row padded."""


SCRATCH = ("work", "class_work", "terms")


def padded(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def pair_cells(paired: int) -> int:
    """Return how many cells of `pairs` are counted in. A few more follow, since rows are read in fours."""
    return CELLS * CELLS * paired * (paired - 1) // 2


def layout(tracked: int, paired: int, classes: int, slots: int) -> dict[str, tuple[Any, tuple[int, ...]]]:
    """Return the type and shape of each array of `Own`."""
    terms = padded(1 + tracked, 4) + sum(padded(row, 4) for row in range(paired))
    axes = padded(1 + tracked, WIDE)
    return {
        "head": (HEAD, (1,)),
        "features": (FEATURE, (tracked,)),
        "classes": (CLASS, (classes,)),
        "singles": (np.float32, (tracked, CELLS + 1, classes, SPEEDS)),
        "values": (np.float32, (slots, classes, SPEEDS)),
        "value_bins": (np.int8, (slots,)),
        "pairs": (np.float32, (pair_cells(paired) + 3 * CELLS, classes, SPEEDS)),
        "weights": (np.float32, (2, terms, SPEEDS)),
        "doubts": (np.float32, (LINES, axes, axes)),
        "prototypes": (np.float32, (classes, tracked, PROTOTYPES)),
        "slices": (np.float32, (BOXES, paired, classes, BINS)),
        "surpluses": (np.float32, (tracked, classes, 2)),
        "strips": (np.float32, (tracked, classes, STRIPS)),
        "lifts": (np.float32, (tracked, classes, STRIPS)),
        "work": (WORK, (1,)),
        "class_work": (CLASS_WORK, (classes,)),
        "terms": (np.float32, (classes, terms, SPEEDS)),
    }
