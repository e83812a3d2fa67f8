"""Accuracy along the whole run, in a fixed number of points."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stream_nb.monitoring.tally import BLOCK, LABELLED, LOSS, MAJORITY_RIGHT, PREVIOUS_RIGHT, RIGHT, Array

MOST_POINTS = 128
_SERIES = {
    "accuracy": RIGHT,
    "majority_accuracy": MAJORITY_RIGHT,
    "no_change_accuracy": PREVIOUS_RIGHT,
    "log_loss": LOSS,
}


@dataclass
class History:
    """The totals after every `stride` labelled events. When full, it drops every other point."""

    stride: int = 2 * BLOCK
    points: list[list[float]] = field(default_factory=list)
    alarms: list[int] = field(default_factory=list)
    """Where the first drift alarm between each two points came."""

    def extend(self, marks: Array, alarms: Iterable[int] = ()) -> None:
        """Take consecutive marks, and the labelled counts at which alarms came among them."""
        stride = self.stride
        while marks[-1, LABELLED] // self.stride > MOST_POINTS:
            self.stride *= 2
            self.points = self.points[1::2]
        first = -int(marks[0, LABELLED]) % self.stride // BLOCK
        self.points += marks[first :: self.stride // BLOCK].tolist()
        if alarms or stride != self.stride:
            firsts = {(at - 1) // self.stride: at for at in reversed([*self.alarms, *alarms])}
            self.alarms = sorted(firsts.values())

    def figures(self, totals: Array) -> dict[str, Any]:
        """Return the rates between each point and the one before, up to the present totals."""
        points = self.points
        # A short last stretch would be mostly noise, so it joins the one before it.
        if totals[LABELLED] % self.stride < self.stride / 2:
            points = points[:-1]
        ends = np.array([*points, totals]) if totals[LABELLED] else np.zeros((0, len(totals)))
        spans = np.diff(ends, axis=0, prepend=0)
        return {
            "labelled": ends[:, LABELLED].astype(int).tolist(),
            **{name: (spans[:, i] / spans[:, LABELLED]).round(6).tolist() for name, i in _SERIES.items()},
            "alarms": list(self.alarms),
        }
