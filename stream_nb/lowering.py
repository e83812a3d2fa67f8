"""A numba pipeline for kernels that are made of many short loops over arrays.

It takes no index to be negative, which spares every access a wrap-around, and keeps LLVM from unrolling:
the set-up of an unrolled loop costs more than two or three turns of it.
"""

from typing import Any

from numba import types
from numba.core import cgutils, codegen, compiler, compiler_machinery, lowering, typed_passes


def address_of(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """Return a pointer to the item that an array and its first indices name. The other indices are 0."""
    index = [context.cast(builder, *pair, types.intp) for pair in zip(values[1:], kinds[1:], strict=True)]
    index += [context.get_constant(types.intp, 0)] * (kinds[0].ndim - len(index))
    array = context.make_array(kinds[0])(context, builder, values[0])
    return cgutils.get_item_pointer(context, builder, kinds[0], array, index)


def _unsigned(signature: Any) -> Any:
    """Return the signature of an array's getitem or setitem, with unsigned integers as its indices."""
    array, index, *value = signature.args
    if isinstance(array, types.Array):
        if isinstance(index, types.Integer):
            index = types.uintp
        elif isinstance(index, types.BaseTuple) and all(isinstance(part, types.Integer) for part in index):
            index = types.UniTuple(types.uintp, len(index))
    return signature.replace(args=(array, index, *value))


class _Lower(lowering.Lower):  # type: ignore[misc]
    def pre_lower(self) -> None:
        super().pre_lower()
        self.function.attributes.add("optsize")

    def lower_getitem(self, result: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        return super().lower_getitem(result, expression, array, index, _unsigned(signature))

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        return super().lower_setitem(array, index, value, _unsigned(signature))


class _Part(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever inlined, and so needs no machine code or optimising of its own."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "short_loop_lowering"
    lowering_class = _Lower

    def run_pass(self, state: Any) -> Any:
        if not state.flags.forceinline:
            return super().run_pass(state)
        state.library = _Part(state.targetctx.codegen(), state.func_id.func_qualname)
        state.flags.no_compile = True
        super().run_pass(state)
        state.cr = state.cr._replace(cfunc=[].copy)  # Never called: a key, which must be a built-in.
        state.targetctx.insert_user_function(state.cr.cfunc, state.cr.fndesc, [state.library])
        return True


class ShortLoops(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, title)
            for step, title in pipeline.passes
        ]
        return [pipeline]
