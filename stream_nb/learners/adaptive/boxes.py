"""The box expert: class counts in boxes that split where the classes differ, for sharp rules.

It is one small tree over the paired features. It is never pruned, but planted anew when it goes stale.
"""

import numpy as np

from stream_nb.compiling import inlined
from stream_nb.learners.adaptive.lanes import Singles, filled, find, load, smallest, store
from stream_nb.learners.adaptive.tables import BINS, BOX, BOXES, Blending
from stream_nb.learners.batch import Floats

SPAN = 5.0
"""The width of the first box, in standard scores. A box's outer slices take in all that lies beyond."""
FADING, SMOOTHING = 0.99, 0.2
TRY_EVERY = 16
LEAST_CHI_SQUARE, CHI_SQUARE_PER_CLASS = 15.0, 2.0
STALE = 0.12
"""The tree is replaced when its recent error is this far above its usual one."""
YOUTH, WORN = 65_536, 0.02
"""So it is when, at a multiple of this age, its usual error is this far above that of its youth.

Age alone is no reason: until a new tree has grown the blend errs more, enough to set off the drift alarm.
"""
# For a category and for a number. Tables, since a branch on the kind would often be mispredicted.
_STRETCH, _SHIFT = np.array([0.5 / BINS, 1 / SPAN]), np.array([-0.5 / BINS, 0.5])
_ONES_FROM = np.repeat([0, 1], BINS).astype(np.float32)


@inlined
def _find_positions(own: Blending, place: Singles, positions: Floats) -> None:
    """Note where the event lies along each side of the first box, from 0 to 1, or NaN."""
    for feature in range(own.slices.shape[1]):
        kind = own.axes[feature]["is_number"] & 1
        positions[feature] = place[feature] * _STRETCH[kind] + _SHIFT[kind]


@inlined
def score_boxes(own: Blending, place: Singles, classes: int) -> int:
    """Return the event's leaf. The scores are positive amounts: the blend takes their logarithms."""
    tree, node, positions = own.tree[0], 0, own.blend_work[0]["positions"]
    _find_positions(own, place, positions)
    while tree["children"][node]:
        node = tree["children"][node] + (positions[tree["tested"][node]] > tree["cuts"][node])
    for label in range(classes):
        own.class_work[label]["scores"][BOX] = own.classes[label]["in_box"][tree["boxes"][node]] + SMOOTHING
    return node


@inlined
def _best_cut(own: Blending, box: int, classes: int) -> tuple[int, int]:
    """Return the feature and the slice after which the classes differ most, or -1 if that may be chance."""
    best, best_feature, best_slice = 0.0, -1, 0
    for feature in range(own.slices.shape[1]):
        below, events, chi_square, needed = filled(BINS, 0.0), 1e-9, filled(BINS, 0.0), LEAST_CHI_SQUARE
        for label in range(classes):
            below += load(BINS, own.slices, box, feature, label)
            events += own.slices[box, feature, label, BINS - 1]
        for label in range(classes):
            count = own.slices[box, feature, label, BINS - 1]
            if count > 0:
                surplus = load(BINS, own.slices, box, feature, label) - below * (count / events)
                chi_square += surplus * surplus / count
                needed += CHI_SQUARE_PER_CLASS
        negated = chi_square * (-events * events) / (below * (events - below) + events)
        if -smallest(negated) > max(best, needed):
            best, best_feature, best_slice = -smallest(negated), feature, find(negated, smallest(negated))
    return best_feature, best_slice


@inlined
def _empty(own: Blending, box: int) -> None:
    own.tree[0]["visits"][box] = 0
    for feature in range(own.slices.shape[1]):
        for label in range(own.slices.shape[2]):
            store(filled(BINS, 0.0), own.slices, box, feature, label)


@inlined
def _split(own: Blending, node: int, feature: int, last_slice: int) -> None:
    """Keep the node's box for the lower side, and take a new one for the upper."""
    tree = own.tree[0]
    lower, upper, child = tree["boxes"][node], tree["splits"] + 1, 2 * tree["splits"] + 1
    tree["splits"] += 1
    tree["tested"][node], tree["children"][node] = feature, child
    tree["children"][child] = tree["children"][child + 1] = 0
    tree["boxes"][child], tree["boxes"][child + 1] = lower, upper
    for other in range(len(own.axes)):
        for end in range(2):
            own.ends[upper, other, end] = own.ends[lower, other, end]
    low, high = own.ends[lower, feature, 0], own.ends[lower, feature, 1]
    tree["cuts"][node] = low + (high - low) * (last_slice + 1) / BINS
    own.ends[lower, feature, 1] = own.ends[upper, feature, 0] = tree["cuts"][node]
    for label in range(len(own.classes)):
        below, count = (
            own.slices[lower, feature, label, last_slice],
            own.slices[lower, feature, label, BINS - 1],
        )
        own.classes[label]["in_box"][lower], own.classes[label]["in_box"][upper] = (
            below / 2,
            (count - below) / 2,
        )
    _empty(own, lower)
    _empty(own, upper)


@inlined
def _replant(own: Blending) -> None:
    tree = own.tree[0]
    tree["splits"] = tree["age"] = tree["children"][0] = tree["boxes"][0] = 0
    for feature in range(len(own.axes)):
        own.ends[0, feature, 0], own.ends[0, feature, 1] = 0, 1
    for label in range(len(own.classes)):
        own.classes[label]["in_box"][0] = 0
    _empty(own, 0)


@inlined
def learn_boxes(own: Blending, place: Singles, node: int, classes: int, label: int, weight: float) -> bool:
    """Return whether a long calm has ended: the tree was past its youth, and has gone stale."""
    tree = own.tree[0]
    box, error = tree["boxes"][node], 1.0 - own.class_work[label]["proba"][BOX]
    for other in range(classes):
        own.classes[other]["in_box"][box] = max(own.classes[other]["in_box"][box] * FADING, 1e-9)
    own.classes[label]["in_box"][box] += weight
    if tree["splits"] < BOXES - 1:
        positions = own.blend_work[0]["positions"]
        _find_positions(own, place, positions)
        for feature in range(own.slices.shape[1]):
            low, high = own.ends[box, feature, 0], own.ends[box, feature, 1]
            within = (positions[feature] - low) / (high - low) * BINS
            if not np.isnan(within):
                added = load(BINS, _ONES_FROM, BINS - int(min(max(within, 0.0), BINS - 1.0))) * weight
                store(load(BINS, own.slices, box, feature, label) + added, own.slices, box, feature, label)
        tree["visits"][box] += 1
        if tree["visits"][box] % TRY_EVERY == 0:
            feature, last_slice = _best_cut(own, box, classes)
            if feature >= 0:
                _split(own, node, feature, last_slice)
    tree["age"] += 1
    tree["recent_error"] += (error - tree["recent_error"]) / min(tree["age"], 128)
    tree["usual_error"] += (error - tree["usual_error"]) / min(tree["age"], 1024)
    is_young, is_stale = tree["age"] <= YOUTH, tree["recent_error"] > tree["usual_error"] + STALE
    if is_young:
        tree["young_error"] += (error - tree["young_error"]) / tree["age"]
    if is_stale or (tree["age"] % YOUTH == 0 and tree["usual_error"] > tree["young_error"] + WORN):
        _replant(own)
    return bool(is_stale and not is_young)
