"""Reading a dict from compiled code, through CPython's stable C interface.

Listing a dict's names and types in Python takes several times as long as predicting from it. The kernel
here holds the GIL, and gives up on anything but the expected names with values of the expected types.
"""

from collections.abc import Callable, Hashable, Mapping
from functools import cache
from typing import Any

import numpy as np
from numba import types

from stream_nb.compiling import entry_point, kernel
from stream_nb.learners.batch import Floats, Integers
from stream_nb.learners.counting import CATEGORY, NUMBER
from stream_nb.learners.keys import hash_bytes

_ADDRESS = types.intp
_dict_size = types.ExternalFunction("PyDict_Size", types.intp(_ADDRESS))
_dict_next = types.ExternalFunction("PyDict_Next", types.intc(_ADDRESS, _ADDRESS, _ADDRESS, _ADDRESS))
_compare = types.ExternalFunction("PyObject_RichCompareBool", types.intc(_ADDRESS, _ADDRESS, types.intc))
_type_of = types.ExternalFunction("PyObject_Type", _ADDRESS(_ADDRESS))
_release = types.ExternalFunction("Py_DecRef", types.void(_ADDRESS))
_as_float = types.ExternalFunction("PyFloat_AsDouble", types.float64(_ADDRESS))
_as_utf8 = types.ExternalFunction("PyUnicode_AsUTF8AndSize", types.CPointer(types.uint8)(_ADDRESS, _ADDRESS))
_error = types.ExternalFunction("PyErr_Occurred", _ADDRESS())
_clear_error = types.ExternalFunction("PyErr_Clear", types.void())
_EQUAL = 2

# A plan has a row for each item: the addresses of its name and type, and its kind. Two more rows end it:
# room for what the C functions hand back, and the address of None.
_NAME, _TYPE, _KIND = 0, 1, 2
_POSITION, _KEY, _VALUE, _SIZE = 0, 1, 2, 3
_SCANNED = {(float, NUMBER), (np.float64, NUMBER), (int, NUMBER), (bool, NUMBER), (str, CATEGORY)}


@kernel(allocates=False, nogil=False)
def _scan(x: int, plan: Integers, values: Floats) -> bool:
    if _dict_size(x) != len(values):
        return False
    out, none = plan[len(values)], plan[len(values) + 1, 0]
    address, out[_POSITION] = np.intp(out.ctypes.data), 0
    for at in range(len(values)):
        if not _dict_next(x, address, address + 8 * _KEY, address + 8 * _VALUE):
            return False
        value, of = out[_VALUE], _type_of(out[_VALUE])
        _release(of)
        if value == none:
            values[at, 0] = np.nan
        elif of != plan[at, _TYPE]:
            return False
        elif plan[at, _KIND] == NUMBER:
            values[at, 0] = _as_float(value)
        else:
            out[_SIZE] = 0
            data = _as_utf8(value, address + 8 * _SIZE)
            values[at, 0] = hash_bytes(data, 0, out[_SIZE])
        # An integer may be too large for a float, and a string may have no UTF-8 form.
        failed = (values[at, 0] == -1 or (plan[at, _KIND] != NUMBER and out[_SIZE] <= 0)) and _error() != 0
        if failed or (out[_KEY] != plan[at, _NAME] and _compare(out[_KEY], plan[at, _NAME], _EQUAL) != 1):
            _clear_error()
            return False
    return True


@cache
def scanner() -> Callable[[int, Integers, Floats], bool]:
    """Return what fills `values` from the dict at an address, and says whether it fitted the plan."""
    return entry_point(_scan, 0, np.empty((2, 4), np.int64), np.empty((2, 1)))


def plan_for(x: Mapping[Hashable, Any], kinds: list[int]) -> Integers | None:
    """Return the plan of dicts like this one, if they can be scanned. Its names must be kept alive."""
    items = list(zip(x, map(type, x.values()), kinds, strict=True))
    scannable = all((of, kind) in _SCANNED or of is type(None) for _, of, kind in items)
    if not scannable or np.intp != np.int64 or not hasattr(_scan, "compile"):
        return None
    rows = [(id(name), id(of), kind, 0) for name, of, kind in items]
    return np.array([*rows, (0, 0, 0, 0), (id(None), 0, 0, 0)], np.int64)
