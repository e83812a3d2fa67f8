"""Short float32 vectors that kernels keep in SIMD registers.

numba vectorises only long, simple loops, and the adaptive learner's are short. Each function here is plain
numpy, which is what runs under NUMBA_DISABLE_JIT; `simd` compiles it. Lanes also take +, -, * and /, with
each other or with a number. No operation is fused or reordered, so every processor gives the same bits.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Lanes = Any
type Singles = NDArray[np.float32]

INVERSE_ROOT_BITS = 0x5F37642F  # One and a half times the bits of 1.0, less what centres the error.


def _run_of(width: int, array: Singles, index: tuple[int, ...]) -> Singles:
    start = sum(int(at) * stride for at, stride in zip(index, array.strides, strict=False)) // array.itemsize
    return array.reshape(-1)[start : start + width].reshape(width)


def load(width: int, array: Singles, *index: int) -> Lanes:
    """Return `width` (a constant) consecutive items from `index` on.

    Indices that are left out are 0, and the last may run past the end of its axis.
    """
    return _run_of(width, array, index).copy()


def store(lanes: Lanes, array: Singles, *index: int) -> None:
    _run_of(len(lanes), array, index)[:] = lanes


def filled(width: int, value: float) -> Lanes:
    return np.full(width, value, np.float32)


def join(first: Lanes, second: Lanes) -> Lanes:
    return np.concatenate([first, second])


def half(which: int, lanes: Lanes) -> Lanes:
    """Return the first (0) or the second (1) half. `which` is a constant."""
    return np.split(lanes, 2)[which]


def total(lanes: Lanes) -> float:
    return float(lanes.sum())


def smallest(lanes: Lanes) -> float:
    return float(lanes.min())


def find(lanes: Lanes, value: float) -> int:
    """Return the first lane that holds a value, or 0."""
    return int(np.argmax(lanes == value))


def least(lanes: Lanes, other: Lanes | float) -> Lanes:
    return np.fmin(lanes, other, dtype=np.float32)


def most(lanes: Lanes, other: Lanes | float) -> Lanes:
    return np.fmax(lanes, other, dtype=np.float32)


def unless_equal(lanes: Lanes, value: float, amount: float) -> Lanes:
    """Return `amount` in the lanes that do not hold a value, and 0 in those that do."""
    return np.where(lanes == value, 0, amount).astype(np.float32)


def inverse_root(lanes: Lanes) -> Lanes:
    """Return 1 / sqrt(x) within 3.5%, by halving and negating the logarithm that `log_ratio` takes."""
    return (INVERSE_ROOT_BITS - (np.asarray(lanes, np.float32).view(np.int32) >> 1)).view(np.float32)


def log(lanes: Lanes) -> Lanes:
    """Return the logarithms of positive, normal numbers."""
    return np.log(lanes)


def log_ratio(above: Lanes, below: Lanes) -> Lanes:
    """Return ln(above / below) within 0.06, taking the logarithm as straight between powers of two."""
    bits = [np.asarray(lanes, np.float32).view(np.int32) for lanes in (above, below)]
    return (bits[0] - bits[1]).astype(np.float32) * np.float32(np.log(2) / 2**23)


def exp(lanes: Lanes) -> Lanes:
    """Return the exponentials of numbers from -80 to 80."""
    return np.exp(lanes)
