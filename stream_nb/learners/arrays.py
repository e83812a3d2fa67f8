"""Growing, shrinking and checking tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def resized(array: NDArray[Any], *shape: int, fill: Any = None) -> NDArray[Any]:
    """Return an array whose first axes are cut or padded to `shape`."""
    shape += array.shape[len(shape) :]
    if shape == array.shape:
        return array
    result = np.zeros(shape, array.dtype) if fill is None else np.full(shape, fill, array.dtype)
    common = tuple(slice(min(sizes)) for sizes in zip(shape, array.shape, strict=True))
    result[common] = array[common]
    return result


def grown(capacity: int, needed: int) -> int:
    """Return a capacity that holds `needed`, in steps that keep the cost of copying constant per item."""
    return capacity if needed <= capacity else max(needed, capacity + capacity // 2)


def checked(state: Mapping[str, Any], name: str, dtype: Any, *shape: int) -> NDArray[Any]:
    """Return a copy of a stored array. Kernels check no bounds, so it must be just as they expect."""
    array = state[name]
    if array.dtype != dtype or array.shape != shape:
        raise ValueError(f"{name} is {array.dtype}{list(array.shape)}, not {np.dtype(dtype)}{list(shape)}")
    return np.array(array, order="C")


def check_range(name: str, values: Any, low: int, high: int) -> None:
    """Refuse stored indices outside low..high, both included."""
    if not np.all((low <= values) & (values <= high)):
        raise ValueError(f"{name} is outside {low}..{high}")
