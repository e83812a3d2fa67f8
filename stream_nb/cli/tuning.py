"""Settings of the whole process that suit a stream of large batches. The library never touches them."""

import atexit
import ctypes
import gc
import os
import platform
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    """Call before numpy and polars are imported."""
    # One core is the kernel's, and nothing here multiplies matrices.
    os.environ.setdefault("POLARS_MAX_THREADS", str(min(max((os.cpu_count() or 1) - 1, 1), 4)))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A batch of JSON is a flood of short-lived objects with no cycles among them.
    gc.set_threshold(100_000, 20, 20)
    atexit.register(gc.freeze)  # Spares a last search through all that numba has imported.
    # A thread that returns from a kernel should not wait long for the interpreter.
    sys.setswitchinterval(0.0005)
    # Otherwise both allocators hand back each batch's memory, and the next pays to fault it in again.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:10000,oversize_threshold:0")  # polars' own.
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 64 * 2**20)
