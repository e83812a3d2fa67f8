"""The tables of one feature against the class, and the parts of kernels that read and fill them.

Forgetting never touches the tables: each event is counted with a larger `unit` than the one before, and
a count is read by dividing it by the present unit.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_nb.compiling import inlined, kernel
from stream_nb.learners.batch import Cells, Event, Floats, Integers, Job, Records
from stream_nb.learners.prefetching import prefetch

NUMBER, CATEGORY, TOKENS = 0, 1, 2
WEIGHT, MEAN, SQUARES = 0, 1, 2

LARGEST_NUMBER = 1e120
"""Anything larger counts as missing: weighted sums of its square could overflow."""
LARGEST_UNIT = 2.0**128

HEAD = np.dtype(
    [
        ("alpha", "f8"),
        ("prior_alpha", "f8"),
        ("var_smoothing", "f8"),
        ("growth", "f8"),  # Of the unit, per event.
        ("unit", "f8"),
        ("events", "i8"),
        ("classes", "i8"),
        ("slots", "i8"),  # In use.
        ("max_values", "i8"),
        ("crowded", "i8"),  # Whether some feature has reached `max_values`.
        ("features_open", "i8"),  # The event from which new features are taken again.
        ("slots_open", "i8"),  # The event from which running short of slots is attended to again.
        ("lossy", "i8"),  # Whether anything was dropped for want of room.
    ]
)
FEATURE = np.dtype(
    [
        ("weight", "f8"),
        ("mean", "f8"),
        ("squares", "f8"),
        ("within", "f8"),  # The part of those squares that lies within the classes.
        ("lowest", "f8"),
        ("highest", "f8"),
        ("records", "i8"),  # How often a number lay outside those two.
        ("distinct", "i8"),
        ("uses", "i8"),  # Halved at each eviction, so that old favourites can be overtaken.
        ("elders", "i8"),  # How many classes there were before the feature came.
        ("awaited", "i8"),  # How many of those have not had it yet.
        ("kind", "i8"),
    ]
)
VALUE = np.dtype([("key", "f8"), ("feature", "i8"), ("weight", "f8"), ("uses", "i8")])


class Tables(NamedTuple):
    head: Records
    """[1] of HEAD"""
    priors: Floats
    """[classes]"""
    features: Records
    """[features] of FEATURE"""
    moments: Floats
    """[features, classes, 3]: the weight and, of a number, Welford's mean and sum of squares."""
    values: Records
    """[slots] of VALUE: the categories and tokens of all features."""
    counts: Floats
    """[slots, classes]"""
    buckets: NDArray[np.int32]
    """An open-addressed index of `values`, at most half full. -1 is empty."""


class Extent(NamedTuple):
    """Where the parts of an `Event` end."""

    numbers: int
    categories: int
    cells: int
    novel: bool
    """Whether the row also has a feature that was never learned."""


@inlined
def _bucket(tables: Tables, feature: int, key: float) -> int:
    """Return the bucket that holds a value, or the empty one where it belongs."""
    mask = len(tables.buckets) - 1
    bucket = (int(key) + feature * 0x9E3779B1) & mask
    while tables.buckets[bucket] >= 0:
        value = tables.values[tables.buckets[bucket]]
        if value["key"] == key and value["feature"] == feature:
            break
        bucket = (bucket + 1) & mask
    return bucket


@kernel(allocates=False)
def index_values(tables: Tables) -> None:
    """Fill empty buckets from the values."""
    for slot in range(tables.head[0]["slots"]):
        value = tables.values[slot]
        tables.buckets[_bucket(tables, value["feature"], value["key"])] = slot


@inlined
def _admit(tables: Tables, feature: int, key: float) -> int:
    """Return a value's slot, giving it one if there is room, or else -1."""
    head, about = tables.head[0], tables.features[feature]
    bucket = _bucket(tables, feature, key)
    if tables.buckets[bucket] < 0:
        if head["slots"] == len(tables.values) or about["distinct"] >= head["max_values"]:
            head["lossy"] = 1
            head["crowded"] |= about["distinct"] >= head["max_values"]
            return -1
        value = tables.values[head["slots"]]
        value["key"], value["feature"] = key, feature
        tables.buckets[bucket] = head["slots"]
        head["slots"] += 1
        about["distinct"] += 1
    return int(tables.buckets[bucket])


@kernel(allocates=False)
def admit_values(tables: Tables, features: Integers, keys: Floats, slots: Integers) -> None:
    for at in range(len(keys)):
        slots[at] = _admit(tables, features[at], keys[at])


@inlined
def read_event(tables: Tables, cells: Cells, row: int, event: Event) -> Extent:
    """Gather what a row has of the known features, in an order that its columns do not affect."""
    numbers = categories = size = 0
    novel = False
    for column in range(len(cells.columns)):
        value = cells.values[cells.columns[column, 0], row]
        # The processor does not foresee a dozen columns that are each read so slowly.
        prefetch(cells.values, cells.columns[column, 0], row + 16)
        feature, kind = cells.columns[column, 1], cells.columns[column, 2]
        if not abs(value) <= LARGEST_NUMBER:
            continue
        if feature < 0:
            novel = True
        elif kind == TOKENS:
            at = int(value)
            while not np.isnan(cells.tokens[at]):
                event.feature[size], event.value[size] = feature, cells.tokens[at]
                size, at = size + 1, at + 1
        else:
            event.feature[size], event.value[size] = feature, value
            size = categories = size + 1
            if kind == NUMBER:
                numbers = size
    for cell in range(numbers, size):
        event.slot[cell] = tables.buckets[_bucket(tables, event.feature[cell], event.value[cell])]
    return Extent(numbers, categories, size, novel)


@inlined
def lacks_room(tables: Tables, extent: Extent, label: int) -> bool:
    """Whether `Marginals.make_room` must run before this event is learned."""
    head = tables.head[0]
    short = head["slots"] + extent.cells - extent.numbers > len(tables.values) or head["crowded"] > 0
    return bool(
        label < 0
        or head["unit"] > LARGEST_UNIT
        or (extent.novel and head["events"] >= head["features_open"])
        or (short and head["events"] >= head["slots_open"])
    )


@inlined
def welford(weight: float, mean: float, squares: float, value: float, added: float) -> Any:
    """Return a weight, mean and sum of squared deviations with one more value in them."""
    total = weight + added
    share, deviation = added / total, value - mean
    return total, mean + deviation * share, squares + weight * share * deviation * deviation


@inlined
def count_class(tables: Tables, label: int, weight: float) -> float:
    """Begin to learn an event. Return its weight in stored units."""
    head = tables.head[0]
    head["events"] += 1
    head["unit"] *= head["growth"]
    tables.priors[label] += weight * head["unit"]
    return float(weight * head["unit"])


@inlined
def count_use(about: Any, own: Floats, label: Any) -> None:
    """Note that a class has a feature. `about` is the feature's record and `own` the class's moments."""
    about["uses"] += 1
    if about["awaited"] > 0 and label < about["elders"] and own[WEIGHT] == 0:
        about["awaited"] -= 1


@inlined
def count_number(about: Any, own: Floats, value: float, weight: float) -> None:
    if not about["lowest"] <= value <= about["highest"]:
        about["lowest"], about["highest"] = min(value, about["lowest"]), max(value, about["highest"])
        about["records"] += 1
    own[WEIGHT], own[MEAN], added = welford(own[WEIGHT], own[MEAN], 0.0, value, weight)
    own[SQUARES] += added
    about["within"] += added
    about["weight"], about["mean"], about["squares"] = welford(
        about["weight"], about["mean"], about["squares"], value, weight
    )


@inlined
def count_event(tables: Tables, event: Event, extent: Extent, label: int, weight: float) -> float:
    """Learn an event, and fill in the slots of its new values. Return its weight in stored units."""
    weight = count_class(tables, label, weight)
    for cell in range(extent.cells):
        feature, value = event.feature[cell], event.value[cell]
        about, own = tables.features[feature], tables.moments[feature, label]
        count_use(about, own, label)
        if cell < extent.numbers:
            count_number(about, own, value, weight)
            continue
        own[WEIGHT] += weight
        about["weight"] += weight
        if event.slot[cell] < 0:
            event.slot[cell] = _admit(tables, feature, value)
        if event.slot[cell] >= 0:
            tables.counts[event.slot[cell], label] += weight
            tables.values[event.slot[cell]]["weight"] += weight
            tables.values[event.slot[cell]]["uses"] += 1
    return weight


@inlined
def write_proba(tables: Tables, logs: Floats, job: Job, row: int) -> None:
    """Turn joint log-likelihoods into a row's probabilities. If they rule out all classes, use the prior."""
    classes = tables.head[0]["classes"]
    top, total = -np.inf, 0.0
    for label in range(classes):
        top = max(top, logs[label])
    for label in range(classes):
        if job.in_logs:
            job.proba[row, label] = logs[label]
        elif top == -np.inf:
            job.proba[row, label] = tables.priors[label]
        else:
            job.proba[row, label] = 1.0 if logs[label] == top else np.exp(logs[label] - top)
        total += job.proba[row, label]
    if not job.in_logs:
        for label in range(classes):
            job.proba[row, label] /= total
