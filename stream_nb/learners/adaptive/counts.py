"""The count experts: a one-dependence estimator at each speed of forgetting.

The geometric mean of all SPODEs is naive Bayes times a power of each pair's lift, P(a, b | class) over
P(a | class) P(b | class). So a class's score is a weighted sum of *terms*: the log prior, each feature's
log likelihood and each pair's log lift. The weights start near that mean, and are learned.
"""

import numpy as np

from stream_nb.compiling import inlined
from stream_nb.learners.adaptive.kalman import NEGLIGIBLE
from stream_nb.learners.adaptive.lanes import (
    Lanes,
    Singles,
    filled,
    half,
    inverse_root,
    join,
    least,
    load,
    log_ratio,
    most,
    store,
)
from stream_nb.learners.adaptive.scores import clip, softmax
from stream_nb.learners.adaptive.tables import (
    BINS,
    CELLS,
    COUPLE,
    MISSING,
    MOST_PAIRED,
    MOST_TRACKED,
    PRESENT,
    SPEEDS,
    WIDE,
    Counting,
    padded,
    pair_cells,
)
from stream_nb.learners.batch import Event
from stream_nb.learners.counting import Extent, Tables
from stream_nb.learners.prefetching import prefetch

HALF_LIVES = (200_000, 200_000, 800, 25)
"""In events. The first expert counts every event in full, the others by their errors."""
SMOOTHING = 3.0
"""Events' worth that a feature's values share, in each class."""
LEAST_SMOOTHING = 0.15
"""For each value, where there are very many."""
PAIR_SMOOTHING = 0.5
STEP_DECAY = 0.001
STEPS = np.tile([0.03, 0.06, 0.06, 0.06], WIDE // SPEEDS).astype(np.float32)
"""AdaGrad's, by speed."""
_FIRST_ROWS = np.array([pair_cells(feature) for feature in range(MOST_PAIRED)])
_ROW_FLOATS = np.array([padded(terms, 4) * SPEEDS for terms in range(MOST_TRACKED + 2)])
_RANGE = 2.0**80  # Units stay between its inverse and it.


@inlined
def _twice(lanes: Lanes) -> Lanes:
    return join(lanes, lanes)


@inlined
def _fourfold(lanes: Lanes) -> Lanes:
    return _twice(_twice(lanes))


@inlined
def _weighed(own: Counting, label: int, at: int, terms: Lanes) -> Lanes:
    """Keep a couple's terms for learning, `at` floats into their rows, and return them times their weight."""
    store(half(0, terms), own.terms, label, 0, at)
    store(half(1, terms), own.terms, label + 1, 0, at)
    return _twice(load(SPEEDS, own.weights, 0, 0, at)) * terms


@inlined
def _log_likelihood(
    own: Counting, feature: int, label: int, count: Lanes, distinct: int, unit: Lanes
) -> Lanes:
    values = filled(COUPLE, max(distinct, 1))
    each = unit * most(SMOOTHING / values, LEAST_SMOOTHING)
    return log_ratio(count + each, load(COUPLE, own.singles, feature, PRESENT, label) + each * values)


@inlined
def _score_singles(
    tables: Tables, own: Counting, event: Event, extent: Extent, label: int, unit: Lanes
) -> Lanes:
    tracked, bins = len(own.features), own.work[0]["bin"]
    for at in range(0, (1 + tracked) * SPEEDS, WIDE):
        store(filled(WIDE, 0.0), own.terms, label, 0, at)
        store(filled(WIDE, 0.0), own.terms, label + 1, 0, at)
    score = _weighed(own, label, 0, log_ratio(load(COUPLE, own.priors, label) + unit * SMOOTHING, unit))
    for cell in range(extent.numbers):
        feature = event.feature[cell]
        if feature < tracked and bins[feature] != MISSING:
            count = load(COUPLE, own.singles, feature, bins[feature], label)
            distinct = min(own.features[feature]["distinct"], BINS)
            terms = _log_likelihood(own, feature, label, count, distinct, unit)
            score += _weighed(own, label, (1 + feature) * SPEEDS, terms)
    last, terms, weighed = -1, filled(COUPLE, 0.0), filled(COUPLE, 0.0)
    for cell in range(extent.numbers, extent.cells):
        feature, slot = event.feature[cell], event.slot[cell]
        if feature < tracked and slot >= 0:
            if feature != last:  # A feature's tokens share a term.
                last, terms, score = feature, filled(COUPLE, 0.0), score + weighed
            count = load(COUPLE, own.values, slot, label)
            terms += _log_likelihood(own, feature, label, count, tables.features[feature]["distinct"], unit)
            weighed = _weighed(own, label, (1 + feature) * SPEEDS, terms)
    return score + weighed


@inlined
def _locate(own: Counting, feature: int, listed: int) -> None:
    """List where a feature's bin is in `pairs`: its own row, and its column in those of later features."""
    work, at = own.work[0], own.work[0]["bin"][feature]
    work["row"][listed] = _FIRST_ROWS[feature] + CELLS * feature * at
    work["column"][listed] = (feature * CELLS + at) * len(own.priors) * SPEEDS


@inlined
def locate_pairs(own: Counting) -> None:
    """Find a placed event's cells of `pairs`, and have them fetched while naive Bayes is worked out."""
    for feature in range(own.head[0]["paired"]):
        _locate(own, feature, feature)
        row = own.pairs[own.work[0]["row"][feature]]
        for other in range(feature):
            prefetch(row, 0, own.work[0]["column"][other])


@inlined
def _score_pairs(own: Counting, label: int, unit: Lanes) -> Lanes:
    work, paired = own.work[0], own.head[0]["paired"]
    column, counts, shares = work["column"], work["counts"], work["shares"]
    for feature in range(paired):
        count = load(COUPLE, own.singles, feature, work["bin"][feature], label)
        store(count, counts, feature)
        store(count / (load(COUPLE, own.singles, feature, PRESENT, label) + unit * 1e-3), shares, feature)
    score, smoothing = filled(COUPLE, 0.0), unit * PAIR_SMOOTHING
    start = _ROW_FLOATS[1 + len(own.features)]
    for feature in range(1, paired):
        row, count, share = work["row"][feature], load(COUPLE, counts, feature), load(COUPLE, shares, feature)
        for other in range(feature):
            found = load(COUPLE, own.pairs, row, label, column[other])
            # The lesser is right when the events that have one feature all have the other.
            expected = least(count * load(COUPLE, shares, other), share * load(COUPLE, counts, other))
            terms = log_ratio(found + smoothing, expected + smoothing)
            score += _weighed(own, label, start + other * SPEEDS, terms)
        start += _ROW_FLOATS[feature]
    return score


@inlined
def score_counts(tables: Tables, own: Counting, event: Event, extent: Extent, classes: int) -> None:
    """Score the classes in couples, since their counts lie side by side. One class alone needs no score."""
    for speed in range(SPEEDS):
        own.work[0]["unit"][speed] = own.head[0]["units"][speed]
    unit = _twice(load(SPEEDS, own.work[0]["unit"]))
    for couple in range(0, classes if classes > 1 else 0, 2):
        label = min(couple, classes - 2)  # A class left over goes with the one before it.
        score = _score_singles(tables, own, event, extent, label, unit) + _score_pairs(own, label, unit)
        store(_fourfold(half(0, score)), own.count_work[label]["scores"])
        store(_fourfold(half(1, score)), own.count_work[label + 1]["scores"])


@inlined
def find_proba(own: Counting, classes: int) -> None:
    """Turn the scores into the probabilities that `learn_counts` needs."""
    clip(own.count_work, classes)
    for label in range(classes):
        store(load(WIDE, own.count_work[label]["scores"]), own.count_work[label]["proba"])
    softmax(own.count_work, classes)


@inlined
def _learn_weights(own: Counting, classes: int, label: int, weight: float) -> None:
    """Take an AdaGrad step, whose memory fades so that it never stops. No weight goes below 0."""
    for other in range(classes):
        work = own.count_work[other]
        store((1.0 * (other == label) - load(WIDE, work["proba"])) * weight, work["errors"])
    # There is no error without two classes, and theirs stay in registers.
    first = _fourfold(load(SPEEDS, own.count_work[0]["errors"]))
    second = _fourfold(load(SPEEDS, own.count_work[1]["errors"]))
    for at in range(0, own.terms.shape[1] * SPEEDS, WIDE):
        gradient = first * load(WIDE, own.terms, 0, 0, at) + second * load(WIDE, own.terms, 1, 0, at)
        for other in range(2, classes):
            gradient += load(WIDE, own.count_work[other]["errors"]) * load(WIDE, own.terms, other, 0, at)
        squares = load(WIDE, own.weights, 1, 0, at) * (1 - STEP_DECAY) + (gradient * gradient + STEP_DECAY)
        moved = load(WIDE, own.weights, 0, 0, at) + gradient * load(WIDE, STEPS) * inverse_root(squares)
        store(most(moved, 0.0), own.weights, 0, 0, at)
        store(squares, own.weights, 1, 0, at)


@inlined
def _shrink(counts: Singles, speed: int) -> None:
    """Divide by the whole range of the unit, and flush what would be a denormal, which is slow."""
    for at in range(len(counts)):
        for label in range(counts.shape[1]):
            count = float(counts[at, label, speed]) / _RANGE**2
            counts[at, label, speed] = count if count > 1e-36 else 0.0


@inlined
def _age(own: Counting) -> None:
    """Make the next event count for more than this one."""
    head = own.head[0]
    for speed in range(SPEEDS):
        head["units"][speed] *= head["growths"][speed]
        if head["units"][speed] > _RANGE:
            head["units"][speed] /= _RANGE**2
            for feature in range(len(own.singles)):
                _shrink(own.singles[feature], speed)
            _shrink(own.values, speed)
            _shrink(own.pairs, speed)
            for label in range(len(own.priors)):
                own.priors[label, speed] = float(own.priors[label, speed]) / _RANGE**2


@inlined
def _add(added: Lanes, counts: Singles) -> None:
    store(load(SPEEDS, counts) + added, counts)


@inlined
def _list_binned(own: Counting) -> int:
    """List the rows and columns of the paired features that have a bin, which learning may have changed."""
    work, binned = own.work[0], 0
    for feature in range(own.head[0]["paired"]):
        if work["bin"][feature] != MISSING:
            _locate(own, feature, binned)
            binned += 1
    return binned


@inlined
def learn_counts(
    own: Counting, event: Event, extent: Extent, classes: int, label: int, weight: float
) -> None:
    """Count the event: in full at the first speed, and at each other by how wrong that expert was."""
    head, work, worst = own.head[0], own.work[0], 0.0
    binned = _list_binned(own)  # Well ahead of its use: reading an index just written stalls the processor.
    for speed in range(SPEEDS):
        error = 1.0 - own.count_work[label]["proba"][speed]
        work["added"][speed] = weight * head["units"][speed] * (error if speed else 1.0)
        worst = max(worst, error)
    added, tracked = load(SPEEDS, work["added"]), len(own.features)
    _add(added, own.priors[label])
    for cell in range(extent.cells):
        feature, slot = event.feature[cell], event.slot[cell]
        if feature < tracked:
            _add(added, own.singles[feature, PRESENT, label])
            if cell >= extent.numbers and slot >= 0:
                _add(added, own.values[slot, label])
    for feature in range(tracked):
        if work["bin"][feature] != MISSING:
            _add(added, own.singles[feature, work["bin"][feature], label])
    for later in range(1, binned):
        row = work["row"][later]
        for earlier in range(later):
            column = work["column"][earlier]
            store(load(SPEEDS, own.pairs, row, label, column) + added, own.pairs, row, label, column)
    if worst > NEGLIGIBLE:
        _learn_weights(own, classes, label, weight)
    _age(own)
