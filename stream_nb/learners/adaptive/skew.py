"""Putting a number with a long upper tail, such as an amount, on a log scale for good.

Every expert then sees only the logarithm, the Gaussians of naive Bayes too.
"""

from typing import Any

import numpy as np

from stream_nb.compiling import inlined
from stream_nb.learners.adaptive.naive import forget_strips
from stream_nb.learners.adaptive.notes import rescale
from stream_nb.learners.adaptive.tables import BINS, Counting, Page
from stream_nb.learners.batch import Event
from stream_nb.learners.counting import MEAN, SQUARES, WEIGHT, Extent, Tables

LEAST_SAMPLE = 100


@inlined
def logarithm(about: Any, value: float) -> Any:
    """Return ln(1 + steps above the origin), mirrored below it."""
    steps = (value - about["origin"]) / about["step"]
    return np.copysign(np.log(1 + min(abs(steps), 1e300)), steps)


@inlined
def unskew_event(own: Counting, event: Event, extent: Extent) -> None:
    for cell in range(extent.numbers):
        if event.feature[cell] < len(own.features) and own.features[event.feature[cell]]["step"] > 0:
            event.value[cell] = logarithm(own.features[event.feature[cell]], event.value[cell])


@inlined
def is_skewed(about: Any, size: int) -> bool:
    """Whether the quantiles spread out upwards as those of an exponential do, or faster.

    The quartiles must show it too, so that a small class far out is not taken for a tail.
    """
    if about["step"] > 0 or about["distinct"] <= BINS or size < LEAST_SAMPLE:
        return False
    sample, median = about["sample"], about["sample"][size // 2]
    low, high = median - sample[size // 4], sample[size * 3 // 4] - median
    lowest, highest = median - sample[size // 20], sample[size * 19 // 20] - median
    return bool(high > 1.5 * low > 0 and highest > 3.5 * lowest and highest > 3 * high)


@inlined
def _restate_gaussians(tables: Tables, about: Any, feature: int) -> None:
    """Give each class the moments of the logarithm, as if its values had been lognormal."""
    overall, mean, within = tables.features[feature], 0.0, 0.0
    for label in range(tables.head[0]["classes"]):
        moments = tables.moments[feature, label]
        if moments[WEIGHT] > 0:
            height = about["step"] + abs(moments[MEAN] - about["origin"])
            variance = 2 * np.log(np.hypot(1.0, np.sqrt(moments[SQUARES] / moments[WEIGHT]) / height))
            moments[MEAN] = logarithm(about, moments[MEAN]) - variance / 2
            moments[SQUARES] = variance * moments[WEIGHT]
            mean, within = (
                mean + moments[MEAN] * moments[WEIGHT] / overall["weight"],
                within + moments[SQUARES],
            )
    overall["mean"], overall["within"], overall["squares"] = mean, within, within
    for label in range(tables.head[0]["classes"]):
        gap = tables.moments[feature, label, MEAN] - mean
        overall["squares"] += tables.moments[feature, label, WEIGHT] * gap * gap
    overall["lowest"], overall["highest"] = (
        logarithm(about, overall["lowest"]),
        logarithm(about, overall["highest"]),
    )


@inlined
def take_logarithms(tables: Tables, own: Counting, page: Page, feature: int, size: int, value: float) -> Any:
    """Choose the scale and restate what is known of the feature. Return `value` on that scale."""
    about, sample = own.features[feature], own.features[feature]["sample"]
    lowest, median = sample[0], sample[size // 2]
    if 0 < lowest < median / 2:  # An amount starts at 0, and a small sample tells that start less well.
        about["origin"], about["step"] = 0, median / 100
    else:
        about["origin"] = lowest
        about["step"] = max((sample[size // 20] - lowest) / 2, (median - lowest) / 100, 1e-300)
    for at in range(size):
        sample[at] = logarithm(about, sample[at])
    move = rescale(own, page, feature, 0.0, 1.0)
    move["origin"], move["step"] = about["origin"], about["step"]
    forget_strips(own, feature)
    _restate_gaussians(tables, about, feature)
    return logarithm(about, value)
