"""The upkeep of the pair table: growing it, keeping it within its memory, and reviewing bins and seats."""

from collections.abc import Hashable
from typing import Self

import numpy as np

from stream_nb.archive import State
from stream_nb.learners.arrays import check_range, checked, resized
from stream_nb.learners.batch import Integers, Records
from stream_nb.learners.bins import BINS, SAMPLE, cut
from stream_nb.learners.counting import CATEGORY, MEAN, NUMBER
from stream_nb.learners.engine import Engine
from stream_nb.learners.explaining import information
from stream_nb.learners.frames import Encoded
from stream_nb.learners.marginals import Change, Marginals
from stream_nb.learners.merging import NO_ROOM, add_marginals
from stream_nb.learners.pair_counting import PAIR_HEAD, ROLE, SEAT, Pairs
from stream_nb.learners.pair_kernel import run_pairs

MARGINALS_SHARE = 0.3
"""Of the memory. Roles and seats add up to a third of that, and the table takes almost all the rest."""
_TABLE_SHARE = 0.59
_MOST_SEATS, _FEWEST_SEATS = 256, 32
_FIRST_REVIEW, _LONGEST_WAIT = 8, 8192
_NO_SEAT = np.array((-1, -1), SEAT)
_NO_ROLE = np.array((-1, -1, 0, 0, 0, _FIRST_REVIEW, 0), ROLE)


class PairEngine(Engine):
    kernel = run_pairs
    own: Pairs

    def __init__(
        self, marginals: Marginals, parent: Hashable, min_parent_count: float, *, choosing: bool
    ) -> None:
        """With a `parent`, no other feature is one."""
        super().__init__(marginals)
        self._parent = parent
        self._budget = marginals.budget / MARGINALS_SHARE * _TABLE_SHARE
        head = np.zeros(1, PAIR_HEAD)
        head["min_parent_count"], head["choosing"], head["max_seats"] = (
            min_parent_count,
            choosing,
            _MOST_SEATS,
        )
        sample = np.zeros((0, SAMPLE // BINS))
        self.own = Pairs(head, np.zeros(0, ROLE), np.zeros(0, SEAT), np.zeros((0, 0, 0)), np.zeros(0), sample)

    def follow(self, change: Change, arrivals: Encoded) -> None:
        self._align(change)
        if change.scale != 1:
            self._rescale(change.scale)
        if self.own.head["review"]:
            self._review()
        known = self.marginals.features
        self._fit(np.array([known[feature] for feature in arrivals.features if feature in known], np.int64))

    def _align(self, change: Change) -> None:
        """Keep a role for each feature and a seat record for each slot."""
        tables, roles, seats = self.marginals.tables, self.own.roles, self.own.seats
        roles = roles if change.features is None else roles[change.features]
        seats = seats if change.slots is None else seats[change.slots]
        roles = resized(roles, len(tables.features), fill=_NO_ROLE)
        self.own = self.own._replace(roles=roles, seats=resized(seats, len(tables.values), fill=_NO_SEAT))
        for (name, _), feature in reversed(self.marginals.features.items()):
            if tables.features["weight"][feature] > 0 or roles["column"][feature] >= 0:
                break
            roles["is_parent"][feature] = self._parent is None or name == self._parent
        if change.slots is not None:
            self._count_seats()

    def _count_seats(self) -> None:
        owners = self.marginals.tables.values["feature"][self.own.seats["column"] >= 0]
        self.own.roles["seats"] = np.bincount(owners, minlength=len(self.own.roles))

    def _numbers(self) -> np.ndarray:
        return np.asarray(self.marginals.tables.features["kind"] == NUMBER)

    def _rescale(self, scale: float) -> None:
        roles, table = self.own.roles, self.own.table
        scales = np.full(table.shape[2], scale)
        scales[roles["column"][self._numbers() & (roles["column"] >= 0)] + MEAN] = 1
        table *= scales
        roles["record"] *= scale

    def _review(self) -> None:
        roles = self.own.roles
        due = roles["seen"] >= roles["due"]
        binned = roles[due & (roles["row"] >= 0)]
        cut(self.own.edges, self.own.sample, binned["row"], binned["seen"])
        for feature in np.flatnonzero(due & ~self._numbers()).tolist():
            self._reseat(feature)
        roles["due"][due] = roles["seen"][due] + np.minimum(roles["seen"][due], _LONGEST_WAIT)
        self.own.head["review"] = 0

    def _reseat(self, feature: int) -> None:
        """Hand the seats of rare values to values that have become more than twice as frequent."""
        values, seats = self.marginals.tables.values, self.own.seats
        slots = np.flatnonzero(values["feature"][: self.marginals.head["slots"]] == feature)
        weights, is_seated = values["weight"], seats["column"][slots] >= 0
        seated, standing = slots[is_seated], slots[~is_seated]
        standing = standing[weights[standing] > 2 * weights[seated].min(initial=np.inf)]
        seated = seated[np.argsort(weights[seated], kind="stable")][: len(standing)]
        standing = standing[np.argsort(-weights[standing], kind="stable")][: len(seated)]
        swap = weights[standing] > 2 * weights[seated]
        freed = seats[seated[swap]]
        seats[standing[swap]], seats[seated[swap]] = freed, _NO_SEAT
        self.own.table[freed["row"][freed["row"] >= 0]] = 0
        self.own.table[:, :, freed["column"]] = 0

    def _wanted(self, coming: Integers) -> tuple[Integers, int]:
        """Return the rows, by feature, and the columns that a new value of each of these would take."""
        roles, kinds = self.own.roles[coming], self.marginals.tables.features["kind"][coming]
        unplaced = roles["column"] < 0
        numbers = (kinds == NUMBER) & unplaced
        categories = (kinds == CATEGORY) & (roles["seats"] < self.own.head["max_seats"])
        rows = roles["is_parent"] * (BINS * numbers + categories)
        return rows, int((3 * numbers + categories * (1 + unplaced)).sum())

    def _fit(self, coming: Integers) -> None:
        """Make room for a new value of each of these features, giving up seats and parents if need be."""
        head, (height, classes, width) = self.own.head[0], self.own.table.shape
        rows, columns = self._wanted(coming)
        fits = head["rows"] + rows.sum() <= height and head["columns"] + columns <= width
        if fits and classes == len(self.marginals.tables.priors):
            return
        rows, columns = self._demand(coming)
        if rows.sum() * self._row_bytes(columns) > 0.8 * self._budget:
            self._shed(coming)
            rows, columns = self._demand(coming)
        slack = min(1.25, np.sqrt(self._budget / max(int(rows.sum()) * self._row_bytes(columns), 1)))
        self._rebuild(int(rows.sum() * slack), int(columns * max(slack, 1)))

    def _row_bytes(self, columns: int) -> int:
        return 8 * (len(self.marginals.tables.priors) * columns + 1 + SAMPLE // BINS)

    def _demand(self, coming: Integers) -> tuple[Integers, int]:
        """Return the rows, by feature, and the columns that are held or wanted."""
        roles = self.own.roles
        wanted, columns = self._wanted(coming)
        rows = BINS * (roles["row"] >= 0) + roles["seats"] * roles["is_parent"]
        np.add.at(rows, coming, wanted)
        return rows, columns + len(self._held("column", 3))

    def _shed(self, coming: Integers) -> None:
        """Halve the seats of the largest features, and then retire the least informative parents."""
        head, roles, seats = self.own.head, self.own.roles, self.own.seats
        values, target = self.marginals.tables.values, 0.6 * self._budget
        head["lossy"] = 1
        rows, columns = self._demand(coming)
        while rows.sum() * self._row_bytes(columns) > target and roles["seats"].max() > _FEWEST_SEATS:
            head["max_seats"] = most = max(_FEWEST_SEATS, roles["seats"].max() // 2)
            for feature in np.flatnonzero(roles["seats"] > most):
                seated = np.flatnonzero((seats["column"] >= 0) & (values["feature"] == feature))
                seats[seated[np.argsort(-values["weight"][seated], kind="stable")[most:]]] = _NO_SEAT
            self._count_seats()
            rows, columns = self._demand(coming)
        nats = information(self.marginals)
        ranked = np.argsort([-nats[name] for name, _ in self.marginals.features], kind="stable")
        retired = ranked[np.cumsum(rows[ranked]) * self._row_bytes(columns) > target]
        roles["is_parent"][retired], roles["row"][retired] = 0, -1
        seats["row"][np.isin(values["feature"], retired)] = -1

    def _held(self, axis: str, number_size: int) -> Integers:
        """Return the rows or the columns that are in use, in order."""
        numbers, starts = self._numbers(), self.own.roles[axis]
        blocks = starts[numbers & (starts >= 0), None] + np.arange(number_size)
        held = np.concatenate([blocks.ravel(), starts[~numbers], self.own.seats[axis]])
        return np.sort(held[held >= 0])

    def _rebuild(self, height: int, width: int) -> None:
        """Move what is in use to the corner of a new table."""
        old, rows, columns = self.own, self._held("row", BINS), self._held("column", 3)
        table = np.zeros((height, len(self.marginals.tables.priors), width))
        for new, row in enumerate(rows.tolist()):
            table[new, : old.table.shape[1], : len(columns)] = old.table[row].take(columns, axis=1)
        for axis, held in (("row", rows), ("column", columns)):
            for places in (old.roles[axis], old.seats[axis]):
                places[places >= 0] = np.searchsorted(held, places[places >= 0])
        old.head["rows"], old.head["columns"] = len(rows), len(columns)
        edges, sample = resized(old.edges[rows], height), resized(old.sample[rows], height)
        self.own = old._replace(table=table, edges=edges, sample=sample)

    def merge(self, other: Self) -> None:
        if self.own.head["choosing"]:
            raise ValueError(
                "cannot merge: a super-parent's record depends on the order of events; name a parent"
            )
        if any(kind == NUMBER for side in (self, other) for _, kind in side.marginals.features):
            raise ValueError(
                "cannot merge: each model cuts its own bins for numbers; declare them categorical"
            )
        places = add_marginals(self.marginals, other.marginals)
        self._align(Change(None, None, 1))
        roles, seats = other.own.roles[: len(places.features)], other.own.seats[: len(places.slots)]
        self.own.roles["is_parent"][places.features] = roles["is_parent"]
        rows = self._adopt("row", other, (self.own.seats, places.slots, seats))
        columns = self._adopt(
            "column", other, (self.own.seats, places.slots, seats), (self.own.roles, places.features, roles)
        )
        self._count_seats()
        height, width = self.own.head[0]["rows"], self.own.head[0]["columns"]
        crowded = self.own.roles["seats"].max(initial=0) > _MOST_SEATS
        if crowded or any(side.own.roles["seen"].any() for side in (self, other)):
            raise ValueError(
                f"cannot merge exactly: pairs are counted for only {_MOST_SEATS} values of a feature"
            )
        if (
            self.own.head["lossy"]
            or other.own.head["lossy"]
            or height * self._row_bytes(width) > self._budget
        ):
            raise ValueError(NO_ROOM)
        table = resized(self.own.table, height, len(self.marginals.tables.priors), width)
        theirs = other.own.table[: len(rows), : len(places.classes), : len(columns)]
        table[np.ix_(rows, places.classes, columns)] += theirs
        edges, sample = resized(self.own.edges, height), resized(self.own.sample, height)
        self.own = self.own._replace(table=table, edges=edges, sample=sample)

    def _adopt(self, axis: str, other: Self, *holders: tuple[Records, Integers, Records]) -> Integers:
        """Return our row or column for each of the other's, taking new ones where we have none."""
        head = self.own.head[0]
        places = np.zeros(other.own.head[0][f"{axis}s"], np.int64)
        for ours, index, theirs in holders:
            held = theirs[axis] >= 0
            lacking = index[held & (ours[axis][index] < 0)]
            ours[axis][lacking] = head[f"{axis}s"] + np.arange(len(lacking))
            head[f"{axis}s"] += len(lacking)
            places[theirs[axis][held]] = ours[axis][index[held]]
        return places

    def state(self) -> State:
        return {**super().state(), "pairs": self.own._asdict()}

    def load(self, state: State) -> None:
        super().load(state)
        tables, stored = self.marginals.tables, state["pairs"]
        height, _, width = stored["table"].shape
        self.own = Pairs(
            checked(stored, "head", PAIR_HEAD, 1),
            checked(stored, "roles", ROLE, len(tables.features)),
            checked(stored, "seats", SEAT, len(tables.values)),
            checked(stored, "table", float, height, len(tables.priors), width),
            checked(stored, "edges", float, height),
            checked(stored, "sample", float, height, SAMPLE // BINS),
        )
        for axis, number_size, size in (("row", BINS, height), ("column", 3, width)):
            used = self.own.head[0][f"{axis}s"]
            check_range(f"the number of {axis}s", used, 0, size)
            check_range(f"a {axis}", self._held(axis, number_size), 0, used - 1)
        check_range("a parent's flag", self.own.roles["is_parent"], 0, 1)
        check_range("a sample's size", self.own.roles["seen"], 0, self.marginals.head["events"])
