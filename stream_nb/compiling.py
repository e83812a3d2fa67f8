"""The one way that kernels are compiled."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from stream_nb.lowering import ShortLoops

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba watches only the kernel's own file, and would miss an edit to what it calls.
        self._cache_file._source_stamp = _digest(Path(function.__code__.co_filename).parent)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load machine code without first importing the whole compiler, a fifth of a small run's time."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel[Function: Callable[..., Any]](
    *, allocates: bool = True, **options: Any
) -> Callable[[Function], Function]:
    """Compile a function with numba, cached on disk and free of the GIL. `options` go to `numba.njit`.

    A kernel that neither makes nor returns an array can do without reference counts: it then compiles
    sooner, and passing it an array costs a fraction.
    """

    def compile_function(function: Function) -> Function:
        compiled = numba.njit(_nrt=allocates, **_OPTIONS | options)(function)
        if compiled is not function:  # It is under NUMBA_DISABLE_JIT.
            with suppress(RuntimeError):  # Neither the package nor the home folder is writable.
                compiled._cache = _Cache(function)
        return cast(Function, compiled)

    return compile_function


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark a part of kernels, which they may call from its folder or from one inside.

    It can neither allocate nor take a negative index.
    """
    options = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True, "pipeline_class": ShortLoops}
    compiled = numba.njit(**_OPTIONS | options)(function)
    if compiled is not function:  # Or numba would compile it anew for each constant that it is called with.
        typed = compiled.get_call_template
        compiled.get_call_template = lambda kinds, named: typed(
            tuple(map(numba.types.unliteral, kinds)), named
        )
    return cast(Function, compiled)


def entry_point[Function: Callable[..., Any]](compiled: Function, *arguments: Any) -> Function:
    """Return a kernel's machine code for arguments like these. Calling it skips every check of types."""
    if not hasattr(compiled, "compile"):
        return compiled
    return cast(Function, compiled.compile(tuple(map(numba.typeof, arguments))))


@cache
def _digest(folder: Path) -> bytes:
    """Fingerprint the files that shape compiled code, in a package's folder and in those around it."""
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    compiled = b"".join(text for text in sources if re.search(b"@kernel|@inlined|numba", text))
    around = _digest(folder.parent) if (folder.parent / "__init__.py").exists() else b""
    return sha256(compiled + around).digest()
