"""Adding one model's marginals to another's."""

from typing import NamedTuple

import numpy as np

from stream_nb.learners.batch import Integers
from stream_nb.learners.counting import MEAN, SQUARES, WEIGHT, admit_values
from stream_nb.learners.marginals import Marginals

NO_ROOM = "cannot merge exactly: counts are dropped at these limits; raise max_values or memory_mb"


class Places(NamedTuple):
    """Where the other model's classes, features and slots are in the merged one."""

    classes: Integers
    features: Integers
    slots: Integers


def _pooled(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Combine Welford moments, which are on the last axis, by Chan's formula."""
    total = ours[..., WEIGHT] + theirs[..., WEIGHT]
    share = np.divide(theirs[..., WEIGHT], total, out=np.zeros_like(total), where=total > 0)
    gap = theirs[..., MEAN] - ours[..., MEAN]
    squares = ours[..., SQUARES] + theirs[..., SQUARES] + gap * gap * ours[..., WEIGHT] * share
    return np.stack([total, ours[..., MEAN] + gap * share, squares], axis=-1)


def add_marginals(ours: Marginals, theirs: Marginals) -> Places:
    old_classes, old_features = len(ours.classes), len(ours.features)
    values = theirs.tables.values[: theirs.head["slots"]]
    ours.make_room(list(theirs.classes), list(theirs.features), len(values))
    if ours.head["lossy"] or theirs.head["lossy"]:
        raise ValueError(NO_ROOM)
    tables = ours.tables
    classes = np.array([ours.classes[label] for label in theirs.classes], np.int64)
    features = np.array([ours.features[feature] for feature in theirs.features], np.int64)
    slots = np.empty(len(values), np.int64)
    admit_values(tables, features[values["feature"]], values["key"].copy(), slots)
    if ours.head["lossy"]:
        raise ValueError(NO_ROOM)

    ours.head["events"] += theirs.head["events"]
    tables.priors[classes] += theirs.tables.priors[: len(classes)]
    tables.counts[np.ix_(slots, classes)] += theirs.tables.counts[: len(slots), : len(classes)]
    for field in ("weight", "uses"):
        tables.values[field][slots] += values[field]
    block = np.ix_(features, classes)
    tables.moments[block] = _pooled(
        tables.moments[block], theirs.tables.moments[: len(features), : len(classes)]
    )

    here, there = tables.features[features], theirs.tables.features[: len(features)]
    # A clock's second part lies beyond its first; other parts mostly repeat each other's records.
    records = here["records"], there["records"]
    beyond = (there["mean"] > here["highest"]) | (there["mean"] < here["lowest"])
    here["records"] = np.where(beyond, np.add(*records), np.maximum(*records))
    here["lowest"] = np.minimum(here["lowest"], there["lowest"])
    here["highest"] = np.maximum(here["highest"], there["highest"])
    here["uses"] += there["uses"]
    fields = ("weight", "mean", "squares")
    pooled = _pooled(*(np.stack([side[field] for field in fields], axis=-1) for side in (here, there)))
    here["weight"], here["mean"], here["squares"] = pooled.T
    here["within"] = tables.moments[features, :, SQUARES].sum(axis=1)
    elders = np.maximum.accumulate([old_classes, *(classes + 1)])[there["elders"]]
    here["elders"] = np.where(features < old_features, here["elders"], elders)
    is_elder = np.arange(len(tables.priors)) < here["elders"][:, None]
    here["awaited"] = (is_elder & (tables.moments[features, :, WEIGHT] == 0)).sum(axis=1)
    tables.features[features] = here
    return Places(classes, features, slots)
