"""The recursive update of a mean and a covariance that the lines and the blends both learn by."""

import numpy as np

from stream_nb.compiling import inlined
from stream_nb.learners.adaptive.lanes import Singles, filled, load, store, total
from stream_nb.learners.adaptive.tables import WIDE

NEGLIGIBLE = 0.01
"""An error too small to move any weights for."""
LEAST_CURVATURE = 0.1
"""As a share of the error. It bounds the step that a confident mistake causes."""


@inlined
def observe(doubt: Singles, size: int, inputs: Singles, curvature: float, direction: Singles) -> float:
    """Fill `direction`, and return how far to move the weights along it for each unit of error.

    This is the extended Kalman filter of a logistic model whose weights have the covariance `doubt`.
    """
    spread = filled(WIDE, 0.0)
    for block in range(0, size, WIDE):
        sums = filled(WIDE, 0.0)
        for row in range(size):
            sums += load(WIDE, doubt, row, block) * inputs[row]
        store(sums, direction, block)
        spread += sums * load(WIDE, inputs, block)
    return 1 / (1 + curvature * max(total(spread), 0.0))


@inlined
def narrow(doubt: Singles, size: int, direction: Singles, gain: float, prior: float, drift: float) -> None:
    """Take from `doubt` what was observed, then move it back towards `prior` by the share `drift`.

    That return keeps it bounded and positive definite in float32, and the weights able to move for ever.
    """
    for block in range(0, size, WIDE):
        along = load(WIDE, direction, block)
        for row in range(size):
            taken = along * direction[row] * (gain * (1 - drift))  # In this order, it stays symmetric.
            store(load(WIDE, doubt, row, block) * (1 - drift) - taken, doubt, row, block)
    for row in range(size):
        doubt[row, row] += np.float32(drift * prior)


@inlined
def reset(doubt: Singles, size: int, prior: float) -> None:
    for row in range(size):
        for column in range(size):
            doubt[row, column] = prior * (row == column)
