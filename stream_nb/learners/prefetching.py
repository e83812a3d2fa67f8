"""A hint to the processor's cache, for kernels."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from stream_nb.lowering import address_of


def prefetch(array: Any, *index: int) -> None:
    """Ask for an item ahead of its use. It may lie past the end, and indices that are left out are 0."""


@infer_global(prefetch)
class _Typing(AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, _: Any) -> Any:
        return types.none(*arguments)


@lower_builtin(prefetch, types.Array, types.VarArg(types.Integer))  # type: ignore[untyped-decorator]
def _lower_prefetch(context: Any, builder: Any, called: Any, values: Any) -> Any:
    item = address_of(context, builder, called.args, values)
    read, keep, data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
    arguments = builder.bitcast(item, cgutils.voidptr_t), read, keep, data
    kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments)
    return context.get_dummy_value()
