"""The prototype experts: running means of nearby events of one class, for curved boundaries and clusters."""

from typing import Any

import numpy as np

from stream_nb.compiling import inlined
from stream_nb.learners.adaptive.lanes import Singles, find, load, smallest, store, total, unless_equal
from stream_nb.learners.adaptive.tables import NEARBY, PROTOTYPES, Blending

VACANT = 1e5
"""Farther than any prototype can be."""
TOUCHING = 1e-4
"""The least squared distance."""
MISMATCH = 2.0
"""The squared distance between two categories: that between two standard scores, on average."""
BLUR = 0.05
"""Added to squared distances, so that a crowd of prototypes outvotes the one that happens to be nearest."""
CLEARLY_NEARER = 0.75
"""An event joins a prototype whose squared distance is at most this share of any other class's."""
MOST_SUPPORT = 16.0
RELEVANCE_STEP, LEAST_RELEVANCE = 0.05, 0.01
_AT_ONCE = 64  # The sums of more prototypes would not fit in the registers of AVX2.


@inlined
def _list_summands(own: Blending, place: Singles) -> tuple[int, int]:
    """List the event's numbers and its categories apart, so that the loops over them need no branch."""
    numbers = categories = 0
    for feature in range(len(own.axes)):
        if np.isnan(place[feature]):
            continue
        relevance = own.axes[feature]["relevance"]
        if own.axes[feature]["is_number"]:
            part, weight, numbers = own.summands[0, numbers], relevance, numbers + 1
        else:
            part, weight, categories = own.summands[1, categories], MISMATCH * relevance, categories + 1
        part["start"], part["place"], part["weight"] = feature * PROTOTYPES, place[feature], weight
    return numbers, categories


@inlined
def _measure_distances(own: Blending, numbers: int, categories: int, label: int) -> None:
    for first in range(0, PROTOTYPES, _AT_ONCE):
        distances = load(_AT_ONCE, own.classes[label]["vacancy"], first)
        for at in range(numbers):
            part = own.summands[0, at]
            gaps = load(_AT_ONCE, own.prototypes, label, 0, part["start"] + first) - part["place"]
            distances += gaps * gaps * part["weight"]
        for at in range(categories):
            part = own.summands[1, at]
            places = load(_AT_ONCE, own.prototypes, label, 0, part["start"] + first)
            distances += unless_equal(places, part["place"], part["weight"])
        store(distances, own.class_work[label]["distances"], first)


@inlined
def score_prototypes(own: Blending, place: Singles, classes: int) -> None:
    """Score a class by its nearest prototype, and by all its support under a wide and a narrow kernel.

    The scores are positive amounts: the blend takes their logarithms.
    """
    closest, (numbers, categories) = np.inf, _list_summands(own, place)
    for label in range(classes):
        _measure_distances(own, numbers, categories, label)
        own.class_work[label]["nearest"] = smallest(load(PROTOTYPES, own.class_work[label]["distances"]))
        closest = min(closest, own.class_work[label]["nearest"])
    for label in range(classes):
        work = own.class_work[label]
        nearness = (closest + BLUR) / (load(PROTOTYPES, work["distances"]) + BLUR)
        nearness = nearness * nearness
        support = nearness * load(PROTOTYPES, own.classes[label]["support"])
        work["scores"][NEARBY] = max(closest / work["nearest"], 2.5e-3)
        work["scores"][NEARBY + 1] = total(support) + 1e-3
        work["scores"][NEARBY + 2] = total(support * nearness) + 1e-3


@inlined
def _nearest(own: Blending, label: int) -> int:
    return find(load(PROTOTYPES, own.class_work[label]["distances"]), own.class_work[label]["nearest"])


@inlined
def _apart(own: Blending, place: Singles, feature: int, label: int, prototype: int) -> Any:
    gap = own.prototypes[label, feature, prototype] - place[feature]
    return gap * gap if own.axes[feature]["is_number"] else min(gap * gap, MISMATCH)


@inlined
def _learn_relevance(own: Blending, place: Singles, label: int, hit: int, rival: int, miss: int) -> None:
    """Favour the features in which the class's nearest prototype is nearer than the other classes'."""
    per_hit, per_miss = 1.0 / own.class_work[label]["nearest"], 1.0 / own.class_work[rival]["nearest"]
    balance = per_hit / (per_hit + per_miss)
    step, summed = 4 * balance * (1 - balance) * RELEVANCE_STEP, 0.0
    for feature in range(len(own.axes)):
        about = own.axes[feature]
        if not np.isnan(place[feature]):
            gain = _apart(own, place, feature, rival, miss) * per_miss
            gain -= _apart(own, place, feature, label, hit) * per_hit
            about["relevance"] *= 1 + step * min(max(about["relevance"] * gain, -1.0), 1.0)
        summed += about["relevance"]
    for feature in range(len(own.axes)):
        about = own.axes[feature]
        about["relevance"] = max(about["relevance"] * (len(own.axes) / summed), LEAST_RELEVANCE)


@inlined
def learn_prototypes(own: Blending, place: Singles, classes: int, label: int, weight: float) -> None:
    """Move the nearest prototype if it has the right class. If not, replace the one longest unused."""
    rival, rivals_distance = -1, VACANT
    for other in range(classes):
        if other != label and own.class_work[other]["nearest"] < rivals_distance:
            rival, rivals_distance = other, own.class_work[other]["nearest"]
    about, distance = own.classes[label], own.class_work[label]["nearest"]
    hit, last_used = _nearest(own, label), load(PROTOTYPES, about["last_used"]) - 1
    if rival >= 0 and distance < VACANT:
        miss = _nearest(own, rival)
        _learn_relevance(own, place, label, hit, rival, miss)
        if rivals_distance < distance:
            own.classes[rival]["support"][miss] = max(own.classes[rival]["support"][miss] / 2, 1e-3)
    if rival >= 0 and distance < CLEARLY_NEARER * rivals_distance:
        about["support"][hit] = min(about["support"][hit] + weight, MOST_SUPPORT)
        share = min(weight / about["support"][hit], 1.0)
        for feature in range(len(own.axes)):
            if own.axes[feature]["is_number"] and not np.isnan(place[feature]):
                own.prototypes[label, feature, hit] += share * (
                    place[feature] - own.prototypes[label, feature, hit]
                )
    else:
        hit = find(last_used, smallest(last_used))
        about["support"][hit], about["vacancy"][hit] = min(weight, MOST_SUPPORT), TOUCHING
        for feature in range(len(own.axes)):
            own.prototypes[label, feature, hit] = 0 if np.isnan(place[feature]) else place[feature]
    store(last_used, about["last_used"])
    about["last_used"][hit] = 0
