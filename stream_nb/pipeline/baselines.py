"""The two guesses that a model must beat, made when it makes its own and with the same labels known."""

import numpy as np
from numpy.typing import NDArray

from stream_nb.archive import State
from stream_nb.compiling import kernel
from stream_nb.events import Codes, Indices


class Baselines:
    """The most frequent label so far, and the latest."""

    def __init__(self, state: State | None = None) -> None:
        self._counts: Indices = state["counts"] if state else np.zeros(0, np.int64)
        self._guesses: Codes = state["guesses"] if state else np.full(2, -1, np.int32)

    def state(self) -> State:
        return {"counts": self._counts, "guesses": self._guesses}

    def run(self, row: Indices, predict: NDArray[np.bool_], truth: Codes, classes: int, out: Codes) -> None:
        """Take the learner's steps, and write the guesses into the last two columns of `out`."""
        if classes > len(self._counts):
            self._counts = np.pad(self._counts, (0, classes - len(self._counts)))
        _guess(row, predict, truth, self._counts, self._guesses, out)


@kernel()
def _guess(
    row: Indices, predict: NDArray[np.bool_], truth: Codes, counts: Indices, guesses: Codes, out: Codes
) -> None:
    """row, predict, truth: [step]. counts: [class]. guesses: majority, previous. out: [row, 3]."""
    majority, previous = guesses[0], guesses[1]
    for step in range(len(row)):
        if predict[step]:
            out[row[step], 1] = majority
            out[row[step], 2] = previous
        if truth[step] >= 0:
            previous = truth[step]
            counts[previous] += 1
            if majority < 0 or counts[previous] > counts[majority]:
                majority = previous
    guesses[0] = majority
    guesses[1] = previous
