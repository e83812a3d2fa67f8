"""From probabilities to a class: the likeliest, the one of least expected cost, or by a threshold."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from stream_nb.compiling import kernel
from stream_nb.learners.arguments import check_number
from stream_nb.learners.batch import Floats
from stream_nb.learners.kinds import spelling

type Costs = Mapping[Hashable, Mapping[Hashable, float]]


@kernel(allocates=False)
def _decide(proba: Floats, extra: Floats, positive: int, threshold: float, chosen: NDArray[np.int32]) -> None:
    """`extra` is [entries, 3]: a true class, a predicted class, and that cost less the usual 0 or 1."""
    for row in range(len(proba)):
        chosen[row], least = -1, np.inf
        for label in range(proba.shape[1]):
            risk = -proba[row, label]
            if np.isnan(risk):
                break
            for entry in range(len(extra)):
                if extra[entry, 1] == label and proba[row, int(extra[entry, 0])] > 0:
                    risk += proba[row, int(extra[entry, 0])] * extra[entry, 2]
            if label == positive:
                risk = -np.inf if proba[row, label] >= threshold else 1.0
            if risk < least:
                chosen[row], least = label, risk


class Decisions:
    """Classes are matched by their spelling, so that 1 in a setting finds the class "1"."""

    def __init__(self, costs: Costs | None, threshold: float | None, positive: Hashable) -> None:
        if threshold is not None:
            check_number("threshold", threshold, 0, 1)
            if costs is not None:
                raise ValueError("give either costs or a threshold, not both")
        if (threshold is None) != (positive is None):
            raise ValueError(
                "threshold and positive go together: give the class, and the probability it needs"
            )
        if costs is not None and not (
            isinstance(costs, Mapping) and all(isinstance(row, Mapping) for row in costs.values())
        ):
            raise TypeError(f"costs must be {{true class: {{predicted class: cost}}}}, not {costs!r}")
        self._costs = {}
        for true, row in (costs or {}).items():
            for predicted, cost in row.items():
                check_number(f"costs[{true!r}][{predicted!r}]", cost, -1e100, 1e100)
                self._costs[spelling(true), spelling(predicted)] = cost
        self._threshold, self._positive = float(threshold or 0), spelling(positive)
        self.plain = not self._costs and threshold is None

    def decide(self, proba: Floats, classes: Sequence[Hashable]) -> NDArray[np.int32]:
        index = {} if self.plain else {spelling(label): at for at, label in enumerate(classes)}
        extra = [
            (index[true], index[predicted], cost - (true != predicted))
            for (true, predicted), cost in self._costs.items()
            if true in index and predicted in index
        ]
        positive = -1 if self._positive is None else index.get(self._positive, -1)
        chosen = np.empty(len(proba), np.int32)
        _decide(proba, np.array(extra, float).reshape(-1, 3), positive, self._threshold, chosen)
        return chosen
