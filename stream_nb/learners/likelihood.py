"""The parts of kernels that estimate P(feature | class).

A likelihood is carried as a `product` and a sum of `logs`, and stands for sqrt(product * exp(logs)). So
a Gaussian factor needs no root, and a logarithm is taken only when the product nears the end of its range.
"""

import numpy as np

from stream_nb.compiling import inlined
from stream_nb.learners.batch import Event
from stream_nb.learners.counting import LARGEST_NUMBER, MEAN, SQUARES, WEIGHT, Extent, Tables

type Likelihood = tuple[float, float]

# A stationary feature sets about 2 ln(n) records, high or low, in n events. A clock sets them all the time.
_CLOCK_RECORDS = 50
_NARROWEST = 1e-18  # A class's variance, as a share of its feature's.
FARTHEST = 1e290  # A squared distance, such that thousands still add up to a finite one.


@inlined
def times(product: float, logs: float, factor: float) -> Likelihood:
    product *= factor
    if 1e-100 < product < 1e100:
        return product, logs
    return 1.0, logs + np.log(product)


@inlined
def times_gaussian(product: float, logs: float, gap: float, precision: float, scale: float) -> Likelihood:
    """Multiply by a density, in units whose square is `scale`."""
    return times(product, logs - min(gap * gap * precision, FARTHEST), precision * scale)


@inlined
def spread_of(tables: Tables, feature: int) -> float:
    """Return a number's variance over all classes, or 0 if it is constant."""
    spread: float = tables.features[feature]["squares"] / tables.features[feature]["weight"]
    return spread if spread > 1e-280 else 0.0


@inlined
def usual_range(tables: Tables, feature: int, spread: float) -> tuple[float, float]:
    """Return the bounds within which a number is surely neither missing nor the next tick of a clock."""
    about = tables.features[feature]
    if about["records"] < _CLOCK_RECORDS:
        return -LARGEST_NUMBER, LARGEST_NUMBER
    jitter = 0.02 * np.sqrt(spread)
    return about["lowest"] + jitter, about["highest"] - jitter


@inlined
def _is_next_tick(tables: Tables, feature: int, value: float, spread: float) -> bool:
    """Whether a number only continues a clock or a counter that does not tell the classes apart.

    Its Gaussians would be extrapolated, and the widest would win whatever the other features say.
    """
    about, (low, high) = tables.features[feature], usual_range(tables, feature, spread)
    return bool(not low <= value <= high and about["within"] > 0.5 * about["squares"])


@inlined
def weigh_numbers(tables: Tables, event: Event, extent: Extent) -> None:
    """Fill `event.spread`, with 0 for a constant and for the next tick of a clock."""
    watch_clocks = tables.head[0]["var_smoothing"] > 0 and extent.cells > 1
    for cell in range(extent.numbers):
        feature = event.feature[cell]
        spread = spread_of(tables, feature)
        if watch_clocks and _is_next_tick(tables, feature, event.value[cell], spread):
            spread = 0.0
        event.spread[cell] = spread


@inlined
def _typical_variance(tables: Tables, feature: int, spread: float, classes: int) -> float:
    """Return a number's variance within classes, with one event's worth of the gap between them."""
    head, about = tables.head[0], tables.features[feature]
    gap = spread / (classes * classes)
    return float((about["within"] + head["unit"] * gap) / (about["weight"] + head["unit"]))


@inlined
def _class_gaussian(
    tables: Tables, feature: int, label: int, spread: float, typical: float
) -> tuple[float, float]:
    """Return the mean and precision of a number in a class; of all classes, if this one never had it."""
    head, own = tables.head[0], tables.moments[feature, label]
    borrowed = head["var_smoothing"] * head["unit"]
    mean, weight, squares = own[MEAN], own[WEIGHT] + borrowed, own[SQUARES] + borrowed * typical
    if own[WEIGHT] < 1e-100 * head["unit"]:
        mean, weight, squares = tables.features[feature]["mean"], 1.0, spread
    if not weight * (spread * _NARROWEST) < squares:
        weight, squares = 1.0, spread * _NARROWEST
    return mean, weight / squares  # Divided last, or the compiler would divide for every case.


@inlined
def class_frequency(tables: Tables, feature: int, slot: int, label: int) -> float:
    """Return P(value | class); over all classes, if the feature is newer than this one and new to it."""
    head, about = tables.head[0], tables.features[feature]
    alpha = head["alpha"] * head["unit"]
    count, total = tables.counts[slot, label], tables.moments[feature, label, WEIGHT]
    if total == 0 and (label < about["elders"] or alpha == 0):
        count, total = tables.values[slot]["weight"], about["weight"]
        if total + alpha == 0:
            return 1.0
    return float((count + alpha) / (total + alpha * about["distinct"]))


@inlined
def times_value(
    product: float, logs: float, tables: Tables, event: Event, cell: int, label: int
) -> Likelihood:
    """Multiply by P(value | class) for a category or token, unless it was never learned."""
    if event.slot[cell] < 0:
        return product, logs
    frequency = class_frequency(tables, event.feature[cell], event.slot[cell], label)
    return times(product, logs, frequency * frequency)


@inlined
def fit_gaussians(tables: Tables, event: Event, extent: Extent, classes: int) -> None:
    """Fill `event.gaussians` and `event.peaks` for weighed numbers. Neither depends on their values."""
    head = tables.head[0]
    for label in range(classes):
        prior = tables.priors[label] / head["unit"] + head["prior_alpha"]
        event.peaks[label, 0], event.peaks[label, 1] = times(1.0, 0.0, prior * prior)
    for cell in range(extent.numbers):
        feature, spread = event.feature[cell], event.spread[cell]
        typical = _typical_variance(tables, feature, spread, classes)
        for label in range(classes):
            mean = precision = 0.0
            if spread > 0:
                mean, precision = _class_gaussian(tables, feature, label, spread, typical)
                peak = event.peaks[label]
                peak[0], peak[1] = times(peak[0], peak[1], precision * spread)
            event.gaussians[label, cell, 0], event.gaussians[label, cell, 1] = mean, precision


@inlined
def naive_logs(tables: Tables, event: Event, extent: Extent, classes: int) -> None:
    """Fill `event.logs` with each class's joint log-likelihood, up to a constant, from fitted Gaussians."""
    for label in range(classes):
        distance = 0.0
        for cell in range(extent.numbers):
            gap = event.value[cell] - event.gaussians[label, cell, 0]
            distance += gap * gap * event.gaussians[label, cell, 1]
        product, logs = event.peaks[label, 0], event.peaks[label, 1] - min(distance, FARTHEST)
        for cell in range(extent.numbers, extent.cells):
            product, logs = times_value(product, logs, tables, event, cell, label)
        event.logs[label] = 0.5 * (logs + np.log(product))
