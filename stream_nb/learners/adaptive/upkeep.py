"""Growing, cutting, storing and checking the adaptive learner's tables."""

import math
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stream_nb.archive import State
from stream_nb.learners.adaptive import steps
from stream_nb.learners.adaptive.blend import BLEND_DOUBTS
from stream_nb.learners.adaptive.boxes import YOUTH
from stream_nb.learners.adaptive.counts import HALF_LIVES
from stream_nb.learners.adaptive.lines import SLOPE_DOUBT
from stream_nb.learners.adaptive.prototypes import VACANT
from stream_nb.learners.adaptive.relay import Relay
from stream_nb.learners.adaptive.tables import (
    BINS,
    BOXES,
    COUNTS,
    FAST,
    LINEAR,
    MOST_PAIRED,
    MOST_TRACKED,
    NAIVE,
    RECENT,
    SCORES,
    SCRATCH,
    SPEEDS,
    Layout,
    Own,
    aligned,
    layout,
    layout_bytes,
    padded,
    pair_cells,
)
from stream_nb.learners.arrays import check_range, checked
from stream_nb.learners.batch import Cells, Event, Integers, Job
from stream_nb.learners.counting import NUMBER
from stream_nb.learners.engine import Engine, Runner
from stream_nb.learners.frames import Encoded
from stream_nb.learners.marginals import Change, Marginals

# Both bound the time that an event takes when there are many classes.
_MOST_CLASS_FEATURES, _MOST_CLASS_PAIRS = 16_384, 4_096


def _bytes(tracked: int, paired: int, classes: int) -> int:
    return layout_bytes(layout(tracked, paired, classes, slots=0))


def _first_weights(tracked: int, paired: int) -> NDArray[np.float32]:
    """Return `Counting.weights` before any learning."""
    rows = [[1.0] + [0.7] * tracked, *([2 / paired] * row for row in range(paired))]
    weights = np.concatenate([row + [0.0] * (-len(row) % 4) for row in rows])
    return np.stack([weights, np.ones_like(weights)]).repeat(SPEEDS).reshape(2, -1, SPEEDS)


def _check_tree(tree: np.void, paired: int) -> None:
    nodes = np.flatnonzero(tree["children"])
    check_range("the number of splits", tree["splits"], 0, BOXES - 1)
    check_range("a node's box", tree["boxes"], 0, BOXES - 1)
    check_range("a node's feature", tree["tested"][nodes], 0, paired - 1)
    check_range("a node's child", tree["children"], 0, 2 * BOXES - 2)
    check_range("the way to a node's child", tree["children"][nodes] - nodes, 1, 2 * BOXES)


class AdaptiveEngine(Engine):
    kernel = steps.run
    own: Own

    def __init__(self, marginals: Marginals, budget: float, half_life: float | None) -> None:
        """`budget` is in bytes, for all but the tables that have a row for each slot of the marginals."""
        super().__init__(marginals)
        self.budget, self._relay = budget, Relay()
        self._limits = 0, MOST_TRACKED, MOST_PAIRED
        self.own = Own.of({name: aligned(*table) for name, table in layout(0, 0, 0, 0).items()})
        self.own.counting.weights[:] = _first_weights(0, 0)
        head, blend = self.own.counting.head[0], self.own.blending.blend[0]
        head["random"], head["units"] = 1, 1
        head["growths"] = 2 ** (1 / np.clip(half_life or np.inf, min(HALF_LIVES), HALF_LIVES))
        blend["doubts"] = np.multiply.outer(BLEND_DOUBTS, np.eye(SCORES))
        fast, slow = blend["weights"]
        fast[:FAST], slow[:FAST], slow[FAST] = 1 / FAST, 0.02, 0.4
        fast[RECENT:NAIVE] = slow[RECENT:NAIVE] = 0
        slow[[COUNTS, COUNTS + 1, LINEAR]] = 0.12  # The steadiest, which suffer least from late labels.

    @property
    def nbytes(self) -> int:
        return self.marginals.nbytes + sum(table.nbytes for table in self.own.arrays().values())

    def runner(self, cells: Cells, job: Job, event: Event) -> Runner:
        if len(job.row) <= len(self.own.page.places):
            return super().runner(cells, job, event)
        kernel = self.entry(cells, job, event)
        return lambda cells, start, resumed: self._relay.run(
            kernel, self.marginals.tables, self.own, cells, job, event, start, resumed
        )

    @property
    def wait(self) -> Callable[[], None]:
        return self._relay.wait

    def score_width(self, classes: int) -> int:
        return SCORES * max(classes - 1, 0)

    def merge(self, other: Self) -> None:
        raise ValueError("cannot merge AdaptiveAODE models: what they count depends on the order of events")

    def follow(self, change: Change, arrivals: Encoded) -> None:
        counting = self.own.counting
        if change.slots is not None:
            for table in (counting.values, counting.value_bins):
                table[: len(change.slots)] = table[change.slots]
                table[len(change.slots) :] = 0
        logged = np.flatnonzero(counting.features["step"] > 0)
        if change.features is not None:
            # The features after the first that was dropped have new numbers, and start afresh.
            unmoved = int(np.sum(change.features == np.arange(len(change.features))))
            self._forget_numbers(np.flatnonzero(np.isin(change.features, logged[logged >= unmoved])))
            logged = logged[logged < unmoved]
            self._resize(min(unmoved, len(counting.features)), min(unmoved, int(counting.head[0]["paired"])))
            moved = self.marginals.tables.values["feature"] >= unmoved
            self.own.counting.values[moved], self.own.counting.value_bins[moved] = 0, 0
        features = len(self.marginals.features)
        self._resize(*(min(most, features) for most in self._most_features()))
        self._forget_numbers(logged[logged >= len(self.own.counting.features)])

    def _forget_numbers(self, features: Integers) -> None:
        """Empty the Gaussians of features that have lost their log scale."""
        tables = self.marginals.tables
        tables.moments[features] = 0
        for name in ("weight", "mean", "squares", "within", "records"):
            tables.features[name][features] = 0
        tables.features["lowest"][features], tables.features["highest"][features] = np.inf, -np.inf

    def _most_features(self) -> tuple[int, int]:
        """Return how many features can be tracked, and how many paired, with the present classes."""
        classes = len(self.marginals.tables.priors)
        if classes != self._limits[0]:
            counts = range(1, min(MOST_TRACKED, _MOST_CLASS_FEATURES // classes) + 1)
            tracked = bisect_right(counts, self.budget / 2, key=lambda count: _bytes(count, 0, classes))
            counts = range(
                1, min(MOST_PAIRED, tracked, int(math.sqrt(2 * _MOST_CLASS_PAIRS / classes)) + 1) + 1
            )
            paired = bisect_right(counts, self.budget, key=lambda count: _bytes(tracked, count, classes))
            self._limits = classes, tracked, paired
        return self._limits[1:]

    def _layout(self, tracked: int, paired: int) -> Layout:
        return layout(tracked, paired, len(self.marginals.tables.priors), len(self.marginals.tables.values))

    def _resize(self, tracked: int, paired: int) -> None:
        old = self.own
        were_tracked, were_paired = len(old.counting.features), int(old.counting.head[0]["paired"])
        tables = old.arrays()
        for name, (dtype, shape) in self._layout(tracked, paired).items():
            if shape != tables[name].shape:
                tables[name] = aligned(dtype, shape, None if name in SCRATCH else tables[name])
        counting, blending, _ = self.own = Own.of(tables)
        classes = len(old.blending.classes)
        blending.classes["vacancy"][classes:], blending.classes["last_used"][classes:] = VACANT, -np.inf
        blending.doubts[:, 0, 0] = old.blending.doubts[:, 0, 0] if classes else SLOPE_DOUBT
        if (tracked, paired) != (were_tracked, were_paired):
            counting.head["tracked"], counting.head["paired"] = tracked, paired
            if paired < were_paired:  # The tree may cut a feature that is gone.
                blending.tree["children"], blending.tree["boxes"] = 0, 0
                # Young and stale: the next event replants it, and leaves the other experts alone.
                blending.tree["age"], blending.tree["usual_error"] = YOUTH // 2, -1
            self._start_features(min(tracked, were_tracked))
            self._carry_weights(old.counting.weights.copy(), were_tracked)

    def _start_features(self, kept: int) -> None:
        """Reset all that belongs to the features from `kept` on."""
        counting, blending, _ = self.own
        counting.features["edges"][kept:] = counting.features["values"][kept:] = np.inf
        counting.pairs[pair_cells(int(counting.head[0]["paired"])) :] = 0
        blending.axes["is_number"] = self.marginals.tables.features["kind"][: len(blending.axes)] == NUMBER
        blending.axes["relevance"][kept:], blending.ends[:, kept:] = 1, (0, 1)
        doubts, axes = blending.doubts, np.arange(1 + kept, 1 + len(blending.axes))
        blending.classes["slopes"][..., 1 + kept :] = doubts[:, 1 + kept :] = doubts[..., 1 + kept :] = 0
        doubts[:, axes, axes] = SLOPE_DOUBT
        arrays = self.own.arrays()
        for name in SCRATCH:
            arrays[name].view(np.uint8)[:] = 0

    def _carry_weights(self, old: NDArray[np.float32], were_tracked: int) -> None:
        weights, tracked = self.own.counting.weights, len(self.own.counting.features)
        weights[:] = _first_weights(tracked, int(self.own.counting.head[0]["paired"]))
        singles = 1 + min(tracked, were_tracked)
        weights[:, :singles] = old[:, :singles]
        pairs, old_pairs = weights[:, padded(1 + tracked, 4) :], old[:, padded(1 + were_tracked, 4) :]
        pairs[:, : old_pairs.shape[1]] = old_pairs[:, : pairs.shape[1]]

    def state(self) -> State:
        self.wait()
        tables = {name: table for name, table in self.own.arrays().items() if name not in SCRATCH}
        return {**super().state(), **tables}

    def load(self, state: State) -> None:
        super().load(state)
        head = checked(state, "head", self.own.counting.head.dtype, 1)[0]
        check_range("the number of tracked features", head["tracked"], 0, MOST_TRACKED)
        check_range("the number of tracked features", head["tracked"], 0, len(self.marginals.features))
        check_range("the number of paired features", head["paired"], 0, min(head["tracked"], MOST_PAIRED))
        check_range("the state of the sampler", head["random"], 1, 0x7FFFFFFE)
        tables = {
            name: aligned(dtype, shape, None if name in SCRATCH else checked(state, name, dtype, *shape))
            for name, (dtype, shape) in self._layout(int(head["tracked"]), int(head["paired"])).items()
        }
        own = self.own = Own.of(tables)
        _check_tree(own.blending.tree[0], int(head["paired"]))
        check_range("a number's bin", own.counting.features["bins"], 0, BINS - 1)
        check_range("a category's bin", own.counting.value_bins, 0, BINS)
        for name in ("distinct", "seen"):
            check_range(f"a feature's count of {name} values", own.counting.features[name], 0, 2**62)

    def __getstate__(self) -> dict[str, Any]:
        return {"marginals": self.marginals, "budget": self.budget, "state": self.state()}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        AdaptiveEngine.__init__(self, pickled["marginals"], pickled["budget"], None)
        self.load(pickled["state"])
