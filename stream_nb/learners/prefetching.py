"""A hint to the processor's cache, for kernels."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable


def prefetch(array: Any, first: int, second: int) -> None:
    """Ask for `array[first, second]` ahead of its use. It may lie past the end."""


@type_callable(prefetch)  # type: ignore[untyped-decorator]
def _type_prefetch(_: Any) -> Any:
    return lambda array, first, second: types.none


@lower_builtin(prefetch, types.Array, types.Integer, types.Integer)  # type: ignore[untyped-decorator]
def _lower_prefetch(context: Any, builder: Any, called: Any, values: Any) -> Any:
    array = context.make_array(called.args[0])(context, builder, values[0])
    item = cgutils.get_item_pointer(context, builder, called.args[0], array, values[1:])
    read, keep, data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
    arguments = builder.bitcast(item, cgutils.voidptr_t), read, keep, data
    kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments)
    return context.get_dummy_value()
