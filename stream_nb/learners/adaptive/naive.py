"""The naive Bayes expert, which weighs each category and each stretch of a number by a *lift*.

A lift is (count * v + 1) / (expected * v + 1): the ratio of a class's count to the expected one, drawn
towards 1 unless such ratios have shown a variance v beyond chance. A category is expected as often as in
all classes, so ids and rare values say nothing. A strip of a number is expected as the Gaussians have it,
so they hold where they fit, and bend where they do not, as for an hour of the day.
"""

import math
from typing import Any

from stream_nb.compiling import inlined
from stream_nb.learners.adaptive.lanes import filled, load, most, store, total
from stream_nb.learners.adaptive.tables import STRIPS, Counting
from stream_nb.learners.batch import Event
from stream_nb.learners.counting import MEAN, SQUARES, WEIGHT, Extent, Tables
from stream_nb.learners.likelihood import fit_gaussians, naive_logs, times, times_value

STRIP_WIDTH = 5 / STRIPS
"""In standard scores. The outer strips take in all that lies beyond."""
LEAST_LIFT = 1e-3
FADING = 0.999
"""Of the sums that give a category's variance, at each event of the class."""


@inlined
def _locate_cells(tables: Tables, own: Counting, event: Event, extent: Extent) -> None:
    """Note what all classes have in common: a number's strip, and a category's share of its feature."""
    work = own.work[0]
    for cell in range(extent.categories):
        feature, slot = event.feature[cell], event.slot[cell]
        if feature >= len(own.features):
            continue
        if cell < extent.numbers:
            strip = work["standard"][1 + feature] * (1 / STRIP_WIDTH) + STRIPS / 2
            work["strip"][feature] = int(min(max(strip, 0.0), STRIPS - 1.0))
        elif slot >= 0:
            weight = tables.features[feature]["weight"] + 1e-300
            work["usual"][feature] = tables.values[slot]["weight"] / weight


@inlined
def _expected(tables: Tables, own: Counting, feature: int, label: int) -> Any:
    return own.work[0]["usual"][feature] * tables.moments[feature, label, WEIGHT]


@inlined
def _lift_class(tables: Tables, own: Counting, event: Event, extent: Extent, label: int) -> None:
    unit, tracked = tables.head[0]["unit"], len(own.features)
    product, logs = event.peaks[label, 0], event.peaks[label, 1]
    for cell in range(extent.numbers):
        feature = event.feature[cell]
        if feature < tracked and event.spread[cell] > 0:
            lift = 1.0 + own.lifts[feature, label, own.work[0]["strip"][feature]]
            product, logs = times(product, logs, lift * lift)
    for cell in range(extent.numbers, extent.cells):
        feature, slot = event.feature[cell], event.slot[cell]
        if feature >= tracked or cell >= extent.categories:
            product, logs = times_value(product, logs, tables, event, cell, label)
        elif slot >= 0:
            surplus = max(own.surpluses[feature, label, 0], 0.0) + 1
            chance = (own.surpluses[feature, label, 1] + 1) * unit
            expected = _expected(tables, own, feature, label) * surplus + chance
            lift = (tables.counts[slot, label] * surplus + chance) / expected
            product, logs = times(product, logs, lift * lift)
    event.peaks[label, 0], event.peaks[label, 1] = product, logs


@inlined
def score_naive(tables: Tables, own: Counting, event: Event, extent: Extent, classes: int) -> None:
    """Fill `event.logs` for a placed event. Tokens and untracked features count as in `NaiveBayes`."""
    _locate_cells(tables, own, event, extent)
    fit_gaussians(tables, event, extent, classes)
    for label in range(classes):
        _lift_class(tables, own, event, extent, label)
    naive_logs(tables, event, Extent(extent.numbers, extent.numbers, extent.numbers, False), classes)


@inlined
def learn_naive(
    tables: Tables, own: Counting, event: Event, extent: Extent, label: int, weight: float
) -> None:
    """Call before the event is counted: chance alone does not bring a class back to its earlier values."""
    for cell in range(extent.categories):
        feature, slot = event.feature[cell], event.slot[cell]
        if feature >= len(own.features):
            continue
        if cell < extent.numbers:
            if event.spread[cell] > 0:
                own.strips[feature, label, own.work[0]["strip"][feature]] += weight
        elif slot >= 0:
            sums, expected = own.surpluses[feature, label], _expected(tables, own, feature, label)
            share = 1 / (tables.head[0]["unit"] + expected)  # Or frequent values would have all the say.
            sums[0] = sums[0] * FADING + (tables.counts[slot, label] - expected) * share
            sums[1] = sums[1] * FADING + expected * share


@inlined
def _gaussian_counts(tables: Tables, own: Counting, feature: int, label: int) -> None:
    """Spread a class's events over the strips as its Gaussian does, and leave that in `lifts`."""
    about, moments, below = own.features[feature], tables.moments[feature, label], 0.0
    events = total(load(STRIPS, own.strips, feature, label)) + 1e-6
    width = math.sqrt(2 * moments[SQUARES] / (moments[WEIGHT] + 1e-300)) + 1e-150
    for strip in range(STRIPS):
        edge = about["centre"] + about["scale"] * STRIP_WIDTH * (strip + 1 - STRIPS / 2)
        upto = math.erfc((moments[MEAN] - edge) / width) / 2 if strip < STRIPS - 1 else 1.0
        own.lifts[feature, label, strip], below = max(upto - below, 1e-9) * events, upto


@inlined
def fit_lifts(tables: Tables, own: Counting, feature: int, fading: float) -> None:
    """Work out a number's lifts, then fade its counts. A misfit that all classes share is no lift."""
    found, fitted = filled(STRIPS, 0.0), filled(STRIPS, 0.0)
    for label in range(tables.head[0]["classes"]):
        _gaussian_counts(tables, own, feature, label)
        found += load(STRIPS, own.strips, feature, label)
        fitted += load(STRIPS, own.lifts, feature, label)
    for label in range(tables.head[0]["classes"]):
        count = load(STRIPS, own.strips, feature, label)
        expected = load(STRIPS, own.lifts, feature, label) / fitted * found
        misfit = total(((count - expected) * (count - expected) - count) / (expected + 1))
        variance = max(misfit, 0.0) / (total(expected * expected / (expected + 1)) + 1)
        lifts = (count * variance + 1) / (expected * variance + 1)
        store(most(lifts, LEAST_LIFT) - 1, own.lifts, feature, label)
        store(most(count * fading, 1e-9), own.strips, feature, label)


@inlined
def forget_strips(own: Counting, feature: int) -> None:
    for label in range(len(own.priors)):
        store(filled(STRIPS, 0.0), own.strips, feature, label)
        store(filled(STRIPS, 0.0), own.lifts, feature, label)
