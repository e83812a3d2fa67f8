"""Teaches numba the functions of `lanes`, as LLVM vector instructions. Importing it is enough."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model

from stream_nb.learners.adaptive import lanes
from stream_nb.lowering import address_of

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes({width})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: _Lanes) -> None:
        super().__init__(manager, numba_type, ir.VectorType(_FLOAT, numba_type.width))


def _teach(function: Any, result: Callable[..., Any], emit: Callable[..., Any], *patterns: Any) -> None:
    """`result` maps the arguments' types to a type, or to None for a mismatch. `emit` writes the code."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        prefer_literal = not patterns

        def generic(self, arguments: Any, _: Any) -> Any:
            returned = result(*arguments)
            return returned and signature(returned, *arguments)

    infer_global(function)(Template)
    for pattern in patterns or [(types.VarArg(types.Any),)]:
        lower_builtin(function, *pattern)(emit)


def _sized(width: Any, *_: Any) -> _Lanes | None:
    return _Lanes(width.literal_value) if isinstance(width, types.IntegerLiteral) else None


def _widest(*arguments: Any) -> _Lanes | None:
    found = {argument for argument in arguments if isinstance(argument, _Lanes)}
    return found.pop() if len(found) == 1 else None


def _pick(builder: Any, first: Any, second: Any, indices: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(indices)), [*indices]))


def _spread(context: Any, builder: Any, value: Any, numba_type: Any, width: int) -> Any:
    if isinstance(numba_type, _Lanes):
        return value
    number = context.cast(builder, value, numba_type, types.float32)
    single = builder.insert_element(ir.VectorType(_FLOAT, 1)(ir.Undefined), number, _INT(0))
    return _pick(builder, single, single, [0] * width)


def _on_lanes(operation: Callable[..., Any]) -> Callable[..., Any]:
    """Return an emitter that calls `operation(builder, *operands)`, with any number spread over the lanes."""

    def emit(context: Any, builder: Any, called: Any, values: Any) -> Any:
        width = next(argument.width for argument in called.args if isinstance(argument, _Lanes))
        pairs = zip(values, called.args, strict=True)
        return operation(builder, *(_spread(context, builder, *pair, width) for pair in pairs))

    return emit


def _address(context: Any, builder: Any, called: Any, values: Any, width: int) -> Any:
    first = address_of(context, builder, called.args[1:], values[1:])
    return builder.bitcast(first, ir.VectorType(_FLOAT, width).as_pointer())


def _load(context: Any, builder: Any, called: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, called, values, called.return_type.width), align=4)


def _store(context: Any, builder: Any, called: Any, values: Any) -> Any:
    builder.store(values[0], _address(context, builder, called, values, called.args[0].width), align=4)
    return context.get_dummy_value()


def _filled(context: Any, builder: Any, called: Any, values: Any) -> Any:
    return _spread(context, builder, values[1], called.args[1], called.return_type.width)


def _choose(comparison: str, builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, first, second), first, second)


def _unless_equal(builder: Any, vector: Any, value: Any, amount: Any) -> Any:
    return builder.select(builder.fcmp_ordered("==", vector, value), vector.type(0.0), amount)


def _reduce(combine: Callable[..., Any], builder: Any, vector: Any) -> Any:
    while (count := vector.type.count) > 1:
        halves = range(count // 2), range(count // 2, count)
        vector = combine(builder, *(_pick(builder, vector, vector, half) for half in halves))
    return builder.extract_element(vector, _INT(0))


def _join(builder: Any, first: Any, second: Any) -> Any:
    return _pick(builder, first, second, range(2 * first.type.count))


def _half(_: Any, builder: Any, called: Any, values: Any) -> Any:
    which, width = called.args[0].literal_value, called.return_type.width
    return _pick(builder, values[1], values[1], range(which * width, (which + 1) * width))


def _find(builder: Any, vector: Any, value: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("==", vector, value), ir.IntType(vector.type.count))
    first = builder.and_(builder.cttz(bits, cgutils.false_bit), bits.type(vector.type.count - 1))
    return (builder.trunc if vector.type.count > 32 else builder.zext)(first, _INT)


def _inverse_root(builder: Any, vector: Any) -> Any:
    ints = ir.VectorType(_INT, vector.type.count)
    halved = builder.ashr(builder.bitcast(vector, ints), ints(1))
    return builder.bitcast(builder.sub(ints(lanes.INVERSE_ROOT_BITS), halved), vector.type)


def _polynomial(builder: Any, vector: Any, coefficients: list[float]) -> Any:
    result = vector.type(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = builder.fadd(builder.fmul(result, vector), vector.type(coefficient))
    return result


def _log(builder: Any, vector: Any) -> Any:
    """With x = m * 2**e and m near 1, ln x = e ln 2 + 2 artanh((m - 1) / (m + 1))."""
    floats, ints = vector.type, ir.VectorType(_INT, vector.type.count)
    bits, root_half = builder.bitcast(vector, ints), ints(0x3F3504F3)
    exponent = builder.ashr(builder.sub(bits, root_half), ints(23))
    mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, ints(23))), floats)
    ratio = builder.fdiv(builder.fsub(mantissa, floats(1.0)), builder.fadd(mantissa, floats(1.0)))
    series = builder.fmul(ratio, _polynomial(builder, builder.fmul(ratio, ratio), [2.0, 2 / 3, 0.4086]))
    return builder.fadd(series, builder.fmul(builder.sitofp(exponent, floats), floats(math.log(2))))


def _log_ratio(builder: Any, above: Any, below: Any) -> Any:
    ints = ir.VectorType(_INT, above.type.count)
    bits = builder.sub(builder.bitcast(above, ints), builder.bitcast(below, ints))
    return builder.fmul(builder.sitofp(bits, above.type), above.type(math.log(2) / 2**23))


def _exp(builder: Any, vector: Any) -> Any:
    """With x = e ln 2 + r and r near 0, exp x = 2**e * exp r."""
    floats, ints = vector.type, ir.VectorType(_INT, vector.type.count)
    rounder = floats(1.5 * 2**23)  # Adding it leaves the nearest integer in the low bits.
    shifted = builder.fadd(builder.fmul(vector, floats(1 / math.log(2))), rounder)
    rest = builder.fsub(vector, builder.fmul(builder.fsub(shifted, rounder), floats(math.log(2))))
    series = _polynomial(builder, rest, [1 / math.factorial(power) for power in range(7)])
    exponent = builder.shl(builder.bitcast(shifted, ints), ints(23))
    return builder.bitcast(builder.add(builder.bitcast(series, ints), exponent), floats)


for _operator, _operation in {
    operator.add: ir.IRBuilder.fadd,
    operator.iadd: ir.IRBuilder.fadd,
    operator.sub: ir.IRBuilder.fsub,
    operator.mul: ir.IRBuilder.fmul,
    operator.truediv: ir.IRBuilder.fdiv,
}.items():
    _teach(_operator, _widest, _on_lanes(_operation), (_Lanes, types.Any), (types.Number, _Lanes))
_teach(lanes.load, _sized, _load)
_teach(lanes.store, lambda *_: types.none, _store)
_teach(lanes.filled, _sized, _filled)
_teach(lanes.join, lambda first, _: _Lanes(2 * first.width), _on_lanes(_join))
_teach(lanes.half, lambda _, whole: _Lanes(whole.width // 2), _half)
_teach(lanes.total, lambda _: types.float32, _on_lanes(partial(_reduce, ir.IRBuilder.fadd)))
_teach(lanes.smallest, lambda _: types.float32, _on_lanes(partial(_reduce, partial(_choose, "<"))))
_teach(lanes.find, lambda *_: types.int32, _on_lanes(_find))
_teach(lanes.least, _widest, _on_lanes(partial(_choose, "<")))
_teach(lanes.most, _widest, _on_lanes(partial(_choose, ">")))
_teach(lanes.unless_equal, _widest, _on_lanes(_unless_equal))
_teach(lanes.inverse_root, _widest, _on_lanes(_inverse_root))
_teach(lanes.log, _widest, _on_lanes(_log))
_teach(lanes.log_ratio, _widest, _on_lanes(_log_ratio))
_teach(lanes.exp, _widest, _on_lanes(_exp))
