"""The box expert: class counts in boxes that split where the classes differ, for sharp rules.

It is one small tree over the paired features. It is never pruned, but planted anew when it goes stale.
"""

from typing import Any

import numpy as np

from stream_nb.compiling import inlined
from stream_nb.learners.adaptive.lanes import filled, find, load, smallest, store
from stream_nb.learners.adaptive.tables import BINS, BOX, BOXES, Own
from stream_nb.learners.counting import NUMBER, Tables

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
_ONES_FROM = np.repeat([0, 1], BINS).astype(np.float32)


@inlined
def _position(tables: Tables, own: Own, feature: int) -> Any:
    """Return where the event lies along the first box, from 0 to 1, or NaN."""
    place = own.work[0]["place"][feature]
    return (
        place * (1 / SPAN) + 0.5 if tables.features[feature]["kind"] == NUMBER else (place - 1) * (0.5 / BINS)
    )


@inlined
def score_boxes(tables: Tables, own: Own) -> None:
    """Find the event's box. The scores are positive amounts: the blend takes their logarithms."""
    head, node = own.head[0], 0
    while head["children"][node]:
        node = head["children"][node] + (_position(tables, own, head["tested"][node]) > head["cuts"][node])
    own.work[0]["node"] = node
    for label in range(tables.head[0]["classes"]):
        own.class_work[label]["scores"][BOX] = own.classes[label]["in_box"][head["boxes"][node]] + SMOOTHING


@inlined
def _best_cut(own: Own, box: int, classes: int) -> tuple[int, int]:
    """Return the feature and the slice after which the classes differ most, or -1 if that may be chance."""
    best, best_feature, best_slice = 0.0, -1, 0
    for feature in range(own.head[0]["paired"]):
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
def _empty(own: Own, box: int) -> None:
    own.head[0]["visits"][box] = 0
    for feature in range(own.slices.shape[1]):
        for label in range(own.slices.shape[2]):
            store(filled(BINS, 0.0), own.slices, box, feature, label)


@inlined
def _split(own: Own, node: int, feature: int, last_slice: int) -> None:
    """Keep the node's box for the lower side, and take a new one for the upper."""
    head, about = own.head[0], own.features[feature]
    lower, upper, child = head["boxes"][node], head["splits"] + 1, 2 * head["splits"] + 1
    head["splits"] += 1
    head["tested"][node], head["children"][node] = feature, child
    head["children"][child] = head["children"][child + 1] = 0
    head["boxes"][child], head["boxes"][child + 1] = lower, upper
    for other in range(len(own.features)):
        for end in range(2):
            own.features[other]["ends"][upper, end] = own.features[other]["ends"][lower, end]
    low, high = about["ends"][lower, 0], about["ends"][lower, 1]
    head["cuts"][node] = low + (high - low) * (last_slice + 1) / BINS
    about["ends"][lower, 1] = about["ends"][upper, 0] = head["cuts"][node]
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
def _replant(own: Own) -> None:
    head = own.head[0]
    head["splits"] = head["age"] = head["children"][0] = head["boxes"][0] = 0
    for feature in range(len(own.features)):
        own.features[feature]["ends"][0, 0], own.features[feature]["ends"][0, 1] = 0, 1
    for label in range(len(own.classes)):
        own.classes[label]["in_box"][0] = 0
    _empty(own, 0)


@inlined
def learn_boxes(tables: Tables, own: Own, label: int, weight: float) -> bool:
    """Return whether a long calm has ended: the tree was past its youth, and has gone stale."""
    head, classes, node = own.head[0], tables.head[0]["classes"], own.work[0]["node"]
    box, error = head["boxes"][node], 1.0 - own.class_work[label]["proba"][BOX]
    for other in range(classes):
        own.classes[other]["in_box"][box] = max(own.classes[other]["in_box"][box] * FADING, 1e-9)
    own.classes[label]["in_box"][box] += weight
    if head["splits"] < BOXES - 1:
        for feature in range(head["paired"]):
            low, high = own.features[feature]["ends"][box, 0], own.features[feature]["ends"][box, 1]
            within = (_position(tables, own, feature) - low) / (high - low) * BINS
            if not np.isnan(within):
                added = load(BINS, _ONES_FROM, BINS - int(min(max(within, 0.0), BINS - 1.0))) * weight
                store(load(BINS, own.slices, box, feature, label) + added, own.slices, box, feature, label)
        head["visits"][box] += 1
        if head["visits"][box] % TRY_EVERY == 0:
            feature, last_slice = _best_cut(own, box, classes)
            if feature >= 0:
                _split(own, node, feature, last_slice)
    head["age"] += 1
    head["recent_error"] += (error - head["recent_error"]) / min(head["age"], 128)
    head["usual_error"] += (error - head["usual_error"]) / min(head["age"], 1024)
    is_young, is_stale = head["age"] <= YOUTH, head["recent_error"] > head["usual_error"] + STALE
    if is_young:
        head["young_error"] += (error - head["young_error"]) / head["age"]
    if is_stale or (head["age"] % YOUTH == 0 and head["usual_error"] > head["young_error"] + WORN):
        _replant(own)
    return bool(is_stale and not is_young)
