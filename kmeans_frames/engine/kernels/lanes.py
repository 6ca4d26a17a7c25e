"""A vector type for Numba: one number for each row of a tile, held in registers.

LLVM splits it into whatever vectors the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# The screen keeps four vectors of sums in registers: AVX-512 has room for four times the rows.
TILE = 64 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 16

Lanes = Any


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, TILE))


def broadcast(builder: Any, scalar: Any, count: int) -> Any:
    """Emit a vector of `count` copies."""
    blank = ir.VectorType(scalar.type, count)(ir.Undefined)
    first = builder.insert_element(blank, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), count)(None))


def _row_pointer(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    vector = context.get_value_type(LanesType(array_type.dtype))
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [row])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """One row of a contiguous (m, TILE) array."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_row_pointer(context, builder, array, *arguments), align=4)

    return LanesType(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    """Write one row of a contiguous (m, TILE) array."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_pointer(context, builder, array, *arguments[:2]), align=4)

    return types.void(array, types.intp, LanesType(array.dtype)), emit


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """The same number in every lane."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return broadcast(builder, arguments[0], TILE)

    return LanesType(number)(number), emit


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where left < right, and `otherwise` elsewhere, NaN included."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return then(left, left, then, then), emit


def _call_llvm(name: str, lanes: LanesType) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        vector = arguments[0].type
        shape = ir.FunctionType(vector, [vector] * len(arguments))
        full_name = f"llvm.{name}.v{TILE}f{lanes.dtype.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, shape, full_name)
        return builder.call(function, arguments)

    return emit


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend, fused where the processor can: for the screen only."""
    return left(left, left, left), _call_llvm("fmuladd", left)


@intrinsic
def magnitude(_: Any, lanes: Any) -> Any:
    return lanes(lanes), _call_llvm("fabs", lanes)


@intrinsic
def root(_: Any, lanes: Any) -> Any:
    return lanes(lanes), _call_llvm("sqrt", lanes)


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return left if isinstance(left, LanesType) and left == right else None

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)

    type_callable(symbol)(lambda _: result_type)
    lower_builtin(symbol, LanesType, LanesType)(emit)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
