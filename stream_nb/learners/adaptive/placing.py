"""Where a value lies: its bin for the counts, and its standard score for the lines and prototypes.

Both come from a sample of past values, so units do not matter and an outlier does no lasting harm.
"""

from typing import Any

import numpy as np

from stream_nb.compiling import inlined
from stream_nb.learners.adaptive.naive import fit_lifts, forget_strips
from stream_nb.learners.adaptive.notes import rescale
from stream_nb.learners.adaptive.skew import is_skewed, logarithm, take_logarithms
from stream_nb.learners.adaptive.tables import BINS, MISSING, PROTOTYPES, SAMPLE, Blending, Counting, Page
from stream_nb.learners.batch import Event
from stream_nb.learners.counting import Extent, Tables

FARTHEST = 4.0
"""Standard scores are clipped here."""
MEMORY = 4096
"""About how many of the latest values the sample stands for."""
SURVEY_EVERY = 512
TOLERANCE = 0.3
"""A centre and scale stay until they are out by this share of the scale, since a change jolts the experts."""
SETTLED = 16 * MEMORY
"""After so many values the tolerance doubles, or the sample's noise would pass it once in a million."""


@inlined
def _rank(about: Any, value: float) -> int:
    """Search the edges with no loop or branch, since either would often be mispredicted."""
    edges = about["edges"]
    quarter = 4 * (int(edges[3] < value) + int(edges[7] < value) + int(edges[11] < value))
    return (
        quarter
        + int(edges[quarter] < value)
        + int(edges[quarter + 1] < value)
        + int(edges[quarter + 2] < value)
    )


@inlined
def _standard(about: Any, value: float) -> Any:
    if about["scale"] == 0:
        return 0.0
    return min(max((value - about["centre"]) / about["scale"], -FARTHEST), FARTHEST)


@inlined
def place_event(tables: Tables, own: Counting, event: Event, extent: Extent) -> None:
    """Fill in the bins, standard scores and place of the event. What is no evidence counts as missing."""
    work, tracked = own.work[0], own.head[0]["tracked"]
    work["standard"][0] = 1
    for feature in range(tracked):
        work["bin"][feature], work["standard"][1 + feature], work["place"][feature] = MISSING, 0, np.nan
    for cell in range(extent.categories):
        feature = event.feature[cell]
        if feature >= tracked:
            continue
        if cell >= extent.numbers:
            if event.slot[cell] < 0 or own.value_bins[event.slot[cell]] == 0:
                continue
            work["bin"][feature] = own.value_bins[event.slot[cell]] - 1
            place = 2.0 * own.value_bins[event.slot[cell]]
        elif event.spread[cell] > 0:
            about = own.features[feature]
            work["bin"][feature] = about["bins"][_rank(about, event.value[cell])]
            place = work["standard"][1 + feature] = _standard(about, event.value[cell])
        else:
            continue
        # A feature that some class has yet to meet would put all that class's prototypes far away.
        if tables.features[feature]["awaited"] == 0:
            work["place"][feature] = place


@inlined
def _insert(ordered: Any, hole: int, size: int, value: float) -> None:
    """Put a value among `size` ordered items, in place of the one at `hole`."""
    while hole > 0 and ordered[hole - 1] > value:
        ordered[hole] = ordered[hole - 1]
        hole -= 1
    while hole < size - 1 and ordered[hole + 1] < value:
        ordered[hole] = ordered[hole + 1]
        hole += 1
    ordered[hole] = value


@inlined
def _add_bin(about: Any, value: float) -> None:
    """Give a new value its own bin, which also takes the unseen values nearest to it."""
    values, bins, rank = about["values"], about["bins"], about["distinct"]
    while rank > 0 and values[rank - 1] > value:
        values[rank], bins[rank] = values[rank - 1], bins[rank - 1]
        rank -= 1
    values[rank], bins[rank] = value, about["distinct"]
    for rank in range(about["distinct"]):
        about["edges"][rank] = (values[rank] + values[rank + 1]) / 2


@inlined
def _cut_evenly(about: Any, size: int) -> None:
    """Cut the sample into equal ranks. A frequent value fills just one, and leaves the others to the rest."""
    sample, taken = about["sample"], 0
    for rank in range(BINS - 1):
        if taken == size:
            about["edges"][rank] = np.inf
            continue
        taken += max(1, int((size - taken) / (BINS - rank) + 0.5))
        while taken < size and sample[taken] == sample[taken - 1]:
            taken += 1
        about["edges"][rank] = (sample[taken - 1] + sample[min(taken, size - 1)]) / 2


@inlined
def _standardise(own: Counting, page: Page, feature: int, size: int) -> None:
    """Take the sample's winsorised mean and deviation."""
    about, tail = own.features[feature], size // 100
    sample, centre, squares = about["sample"], 0.0, 0.0
    for at in range(size):
        centre += sample[min(max(at, tail), size - 1 - tail)] - sample[tail]
    centre = sample[tail] + centre / size
    for at in range(size):
        gap = sample[min(max(at, tail), size - 1 - tail)] - centre
        squares += gap * gap
    old_centre, old_scale, scale = about["centre"], about["scale"], np.sqrt(squares / size)
    tolerance = 2 * TOLERANCE if about["seen"] > SETTLED else TOLERANCE
    if max(abs(centre - old_centre), abs(scale - old_scale)) < tolerance * old_scale:
        return
    rescale(own, page, feature, centre, scale)
    forget_strips(own, feature)


@inlined
def move_prototypes(own: Blending, move: Any) -> None:
    """Restate the prototypes in a number's new scale."""
    for label in range(len(own.classes)):
        places = own.prototypes[label, move["feature"]]
        for at in range(PROTOTYPES):
            value = move["old_centre"] + float(places[at]) * move["old_scale"]
            places[at] = logarithm(move, value) if move["step"] > 0 else _standard(move, value)


@inlined
def learn_places(tables: Tables, own: Counting, page: Page, event: Event, extent: Extent) -> None:
    """Take in the event's values, and bring its bins, standard scores and place up to date."""
    head, work = own.head[0], own.work[0]
    head["random"] = head["random"] * 48271 % 0x7FFFFFFF
    for cell in range(extent.categories):
        feature, value, slot = event.feature[cell], event.value[cell], event.slot[cell]
        if feature >= head["tracked"]:
            continue
        about = own.features[feature]
        if cell >= extent.numbers:
            if slot >= 0:
                if own.value_bins[slot] == 0:  # Categories past the last bin share the bins in turn.
                    own.value_bins[slot] = 1 + about["distinct"] % BINS
                    about["distinct"] += 1
                work["bin"][feature] = own.value_bins[slot] - 1
                work["place"][feature] = 2 * own.value_bins[slot]
            continue
        seen = about["seen"] = about["seen"] + 1
        size, changed = min(seen, SAMPLE), work["bin"][feature] == MISSING
        hole = seen - 1 if seen <= SAMPLE else head["random"] * min(seen, MEMORY) >> 31
        if hole < SAMPLE:
            _insert(about["sample"], hole, size, value)
        if about["distinct"] <= BINS and about["values"][_rank(about, value)] != value:
            if about["distinct"] < BINS:
                _add_bin(about, value)
            about["distinct"] += 1
            about["due"] = seen
        if seen >= about["due"]:
            about["due"], changed = seen + min(1 + seen // 4, SURVEY_EVERY), True
            if is_skewed(about, size):
                value = take_logarithms(tables, own, page, feature, size, value)
            _standardise(own, page, feature, size)
            if about["distinct"] > BINS:
                _cut_evenly(about, size)
                fit_lifts(tables, own, feature, head["growths"][0] ** float(seen - about["due"]))
        if changed:
            work["bin"][feature] = about["bins"][_rank(about, value)]
        if event.spread[cell] > 0 or seen <= 2:
            work["place"][feature] = work["standard"][1 + feature] = _standard(about, value)
