"""The classes, features and values that a model knows, and the upkeep of their tables.

A kernel stops before an event that it has no room for, and `make_room` runs. That happens at the same
event however the stream is cut into batches, so growth and eviction never make results depend on them.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from stream_nb.archive import State
from stream_nb.learners.arrays import check_range, checked, grown, resized
from stream_nb.learners.batch import Feature, Integers
from stream_nb.learners.counting import (
    FEATURE,
    HEAD,
    LARGEST_UNIT,
    MEAN,
    VALUE,
    Tables,
    index_values,
)
from stream_nb.learners.names import from_json, to_json

MAX_FEATURES = 1 << 15
_PAUSE = 256  # Events between evictions that an oversized event would otherwise force every time.
_BUCKET_BYTES = 16  # At most, per slot.


class Change(NamedTuple):
    """What `make_room` did that other tables, indexed alike, must follow."""

    features: Integers | None
    """The former indices of the features that remain, if any were dropped."""
    slots: Integers | None
    scale: float
    """What every stored weight was multiplied by."""


class Marginals:
    def __init__(self, budget: float, **settings: float) -> None:
        """`budget` is in bytes: half for features, half for values. `settings` are fields of HEAD."""
        self.budget = budget
        self.classes: dict[Hashable, int] = {}
        self.features: dict[Feature, int] = {}
        head = np.zeros(1, HEAD)
        for name, value in {"unit": 1, **settings}.items():
            head[name] = value
        features, values = np.zeros(0, FEATURE), np.zeros(0, VALUE)
        buckets = np.full(1, -1, np.int32)
        self.tables = Tables(
            head, np.zeros(0), features, np.zeros((0, 0, 3)), values, np.zeros((0, 0)), buckets
        )

    @property
    def head(self) -> np.void:
        head: np.void = self.tables.head[0]
        return head

    @property
    def nbytes(self) -> int:
        return sum(table.nbytes for table in self.tables)

    def columns(self, features: Sequence[Feature]) -> Integers:
        """Return `Cells.columns` for columns that hold these features."""
        known = self.features.get
        order = sorted([(feature[1], known(feature, -1), at) for at, feature in enumerate(features)])
        return np.ascontiguousarray(np.array(order, np.int64).reshape(-1, 3)[:, ::-1])

    def make_room(self, labels: Sequence[Hashable], features: Sequence[Feature], values: int) -> Change:
        """Take in new classes and features, and free slots for this many new values."""
        elders = len(self.classes)
        for label in labels:
            self.classes.setdefault(label, len(self.classes))
        self.head["classes"] = len(self.classes)
        width = grown(len(self.tables.priors), len(self.classes))
        most_features = min(MAX_FEATURES, int(self.budget / 2 / (FEATURE.itemsize + 24 * width)))
        most_slots = int(self.budget / 2 / (VALUE.itemsize + _BUCKET_BYTES + 8 * width))

        novel = [feature for feature in dict.fromkeys(features) if feature not in self.features]
        if self.head["events"] < self.head["features_open"]:
            novel = []
        kept_features = self._evict_features(most_features, len(novel))
        kept_slots = self._evict_values(most_slots, values)
        novel = sorted(novel, key=repr)[: most_features - len(self.features)]
        self._resize(
            width,
            min(most_features, grown(len(self.tables.features), len(self.features) + len(novel))),
            min(most_slots, grown(len(self.tables.values), int(self.head["slots"]) + values)),
            moved=kept_slots is not None or kept_features is not None,
        )
        for feature in novel:
            about = self.tables.features[self.features.setdefault(feature, len(self.features))]
            about["kind"], about["lowest"], about["highest"] = feature[1], np.inf, -np.inf
            about["elders"] = about["awaited"] = elders
        return Change(kept_features, kept_slots, self._rescale())

    def _evict_features(self, most: int, coming: int) -> Integers | None:
        """If the features would not fit, keep those most used. Values of the others lose their feature."""
        if len(self.features) + coming <= most:
            return None
        tables = self.tables
        self.head["lossy"], self.head["features_open"] = 1, self.head["events"] + _PAUSE
        ranked = np.argsort(-tables.features["uses"][: len(self.features)], kind="stable")
        kept = np.sort(ranked[: most - most // 4])
        renumbered = np.full(len(self.features), -1)
        renumbered[kept] = np.arange(len(kept))
        owners = tables.values["feature"][: self.head["slots"]]
        owners[:] = renumbered[owners]
        names = list(self.features)
        self.features = {names[old]: new for new, old in enumerate(kept.tolist())}
        self.tables = tables._replace(features=tables.features[kept], moments=tables.moments[kept])
        self.tables.features["uses"] //= 2
        return kept

    def _evict_values(self, most: int, coming: int) -> Integers | None:
        """Keep the most used half of a feature that is at its cap, and of the largest if all do not fit."""
        head, tables = self.head, self.tables
        distinct = tables.features["distinct"]
        full = head["slots"] + coming > most
        if not (full or head["crowded"] or distinct.sum() < head["slots"]):
            return None
        quota = np.where(distinct >= head["max_values"], distinct // 2, distinct)
        while full and quota.sum() > most // 2:
            quota = np.minimum(quota, quota.max() * 3 // 4)
        values = tables.values[: head["slots"]]
        owned = np.flatnonzero(values["feature"] >= 0)
        over = (quota < distinct)[values["feature"][owned]]
        rivals = owned[over]
        rivals = rivals[np.lexsort((-values["uses"][rivals], values["feature"][rivals]))]
        owners = values["feature"][rivals]
        rank = np.arange(len(rivals)) - np.searchsorted(owners, owners)
        values["uses"][rivals] //= 2
        kept = np.sort(np.concatenate([owned[~over], rivals[rank < quota[owners]]]))
        distinct[:] = quota
        head["slots"], head["crowded"], head["lossy"] = len(kept), 0, 1
        if len(kept) + coming > most:
            head["slots_open"] = head["events"] + _PAUSE
        room = len(tables.values)
        self.tables = tables._replace(
            values=resized(values[kept], room), counts=resized(tables.counts[kept], room)
        )
        return kept

    def _resize(self, classes: int, features: int, slots: int, *, moved: bool) -> None:
        old = self.tables
        self.tables = old._replace(
            priors=resized(old.priors, classes),
            features=resized(old.features, features),
            moments=resized(old.moments, features, classes),
            values=resized(old.values, slots),
            counts=resized(old.counts, slots, classes),
        )
        if moved or slots != len(old.values):
            self._index()

    def _index(self) -> None:
        size = 1 << (2 * len(self.tables.values)).bit_length()
        self.tables = self.tables._replace(buckets=np.full(size, -1, np.int32))
        index_values(self.tables)

    def _rescale(self) -> float:
        if self.head["unit"] <= LARGEST_UNIT:
            return 1.0
        head, priors, features, moments, values, counts, _ = self.tables
        sums = (
            features["weight"],
            features["squares"],
            features["within"],
            moments[..., :: MEAN + 1],
            values["weight"],
        )
        for weights in (head["unit"], priors, counts, *sums):
            weights /= LARGEST_UNIT
        return 1 / LARGEST_UNIT

    def state(self) -> State:
        tables = {name: table for name, table in self.tables._asdict().items() if name != "buckets"}
        return {"classes": to_json(list(self.classes)), "names": to_json(list(self.features)), **tables}

    def load(self, state: State) -> None:
        self.classes = {label: at for at, label in enumerate(from_json(state["classes"]))}
        self.features = {feature: at for at, feature in enumerate(from_json(state["names"]))}
        classes, features, slots = len(state["priors"]), len(state["features"]), len(state["values"])
        self.tables = self.tables._replace(
            head=checked(state, "head", HEAD, 1),
            priors=checked(state, "priors", float, classes),
            features=checked(state, "features", FEATURE, features),
            moments=checked(state, "moments", float, features, classes, 3),
            values=checked(state, "values", VALUE, slots),
            counts=checked(state, "counts", float, slots, classes),
        )
        check_range("the number of classes", self.head["classes"], len(self.classes), len(self.classes))
        check_range("the number of classes", len(self.classes), 0, classes)
        check_range("the number of features", len(self.features), 0, features)
        check_range("the number of values", self.head["slots"], 0, slots)
        owners = self.tables.values["feature"][: self.head["slots"]]
        check_range("a value's feature", owners, 0, len(self.features) - 1)
        if [kind for _, kind in self.features] != self.tables.features["kind"][: len(self.features)].tolist():
            raise ValueError("the kinds of the features disagree")
        self._index()
