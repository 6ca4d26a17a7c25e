"""SIMD arithmetic for Numba: a vector type with one lane for each row of a tile.

LLVM splits it into whatever registers the processor has. Beside lanes, a plain number stands for
that number in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from kmeans_frames.engine.kernels.undocumented import CPU_FEATURES

TILE = 32 if "+avx512f" in CPU_FEATURES else 16  # two registers of float32s
INT32, INT64 = ir.IntType(32), ir.IntType(64)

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


@intrinsic
def to_lanes(_: Any, value: Any, kind: Any) -> Any:
    """Return a number in every lane, or other lanes, as a NumPy type such as `np.float32`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return convert(context, builder, values[0], value, kind.dtype)

    return LanesType(kind.dtype)(value, kind), emit


@intrinsic
def where_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Return `np.where(left < right, then, otherwise)`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _convert_all(context, builder, signature, values, left.dtype)
        return builder.select(builder.fcmp_ordered("<", *lanes[:2]), *lanes[2:])

    return left(left, right, then, otherwise), emit


@intrinsic
def mask_not_above(_: Any, left: Any, right: Any) -> Any:
    """Return an integer with a bit set for each lane where left <= right, or either is NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _convert_all(context, builder, signature, values, left.dtype)
        is_integer = isinstance(left.dtype, types.Integer)
        compare = builder.icmp_signed if is_integer else builder.fcmp_unordered
        return builder.zext(builder.bitcast(compare("<=", *lanes), ir.IntType(TILE)), INT64)

    return types.int64(left, right), emit


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    """Return the position of the lowest bit that is set, in a mask that has one."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(True))

    return types.intp(types.int64), emit


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """Return left * right + addend. It may be fused, so its last bit depends on the processor."""
    return left(left, right, addend), _llvm_function("fmuladd", left.dtype)


@intrinsic
def absolute(_: Any, lanes: Any) -> Any:
    return lanes(lanes), _llvm_function("fabs", lanes.dtype)


@intrinsic
def sqrt(_: Any, lanes: Any) -> Any:
    return lanes(lanes), _llvm_function("sqrt", lanes.dtype)


@intrinsic
def rint(_: Any, lanes: Any) -> Any:
    return lanes(lanes), _llvm_function("rint", lanes.dtype)


@intrinsic
def add_pair_products(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """Return addend + the dot product of the two int16 that each int32 of left and right holds.

    LLVM knows this shape, and uses the one instruction that most processors have for it.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        *factors, total = _convert_all(context, builder, signature, values, types.int32)
        halves = [
            builder.bitcast(each, ir.VectorType(ir.IntType(16), 2 * TILE)) for each in factors
        ]
        products = builder.mul(
            *(builder.sext(each, ir.VectorType(INT32, 2 * TILE)) for each in halves)
        )
        evens = builder.shuffle_vector(products, products, indices(range(0, 2 * TILE, 2)))
        odds = builder.shuffle_vector(products, products, indices(range(1, 2 * TILE, 2)))
        return builder.add(builder.add(evens, odds), total)

    return left(left, right, addend), emit


@intrinsic
def sum_lanes(_: Any, lanes: Any) -> Any:
    """Return the sum of all the lanes, added in no set order."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        (vector,) = values
        add = builder.add if isinstance(lanes.dtype, types.Integer) else builder.fadd
        while vector.type.count > 1:
            half = vector.type.count // 2
            low = builder.shuffle_vector(vector, vector, indices(range(half)))
            high = builder.shuffle_vector(vector, vector, indices(range(half, 2 * half)))
            vector = add(low, high)
        return builder.extract_element(vector, INT32(0))

    return lanes.dtype(lanes), emit


@intrinsic
def least_lane(_: Any, lanes: Any) -> Any:
    """Return the least of the lanes."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.fmin.v{TILE}f{lanes.dtype.bitwidth}"
        return call_llvm(builder, name, values[0].type.element, *values)

    return lanes.dtype(lanes), emit


@intrinsic
def view_uint64(_: Any, lanes: Any) -> Any:
    """Return the bits of float64 lanes."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.bitcast(values[0], ir.VectorType(INT64, TILE))

    return LanesType(types.uint64)(lanes), emit


@intrinsic
def high_bits(_: Any, number: Any) -> Any:
    """Return the upper half of a float64, or of lanes of them, as int32. Positives keep order."""
    is_lanes = isinstance(number, LanesType)
    result = LanesType(types.int32) if is_lanes else types.int32

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        words = ir.VectorType(INT64, TILE) if is_lanes else INT64
        halves = builder.lshr(builder.bitcast(values[0], words), words(32))
        return builder.trunc(halves, context.get_value_type(result))

    return result(number), emit


@intrinsic
def from_high_bits(_: Any, half: Any) -> Any:
    """Return the least float64 that has this upper half."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.bitcast(builder.shl(values[0], INT64(32)), ir.DoubleType())

    return types.float64(types.int64), emit


def indices(numbers: range | list[int]) -> Any:
    """Return a constant vector of int32."""
    return ir.VectorType(INT32, len(numbers))(list(numbers))


def broadcast(builder: Any, scalar: Any, count: int = TILE) -> Any:
    """Emit lanes that all hold one number."""
    blank = ir.VectorType(scalar.type, count)(ir.Undefined)
    first = builder.insert_element(blank, scalar, INT32(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(INT32, count)(None))


def convert(context: Any, builder: Any, value: Any, given: Any, dtype: Any) -> Any:
    """Emit lanes of this dtype, from a number or from other lanes."""
    if not isinstance(given, LanesType):
        return broadcast(builder, context.cast(builder, value, given, dtype))
    wanted = context.get_value_type(LanesType(dtype))
    if given.dtype == dtype:
        return value
    if isinstance(given.dtype, types.Integer):
        narrows = isinstance(dtype, types.Integer)
        return (builder.trunc if narrows else builder.sitofp)(value, wanted)
    if isinstance(dtype, types.Integer):
        return builder.fptosi(value, wanted)
    return (builder.fpext if dtype == types.float64 else builder.fptrunc)(value, wanted)


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Emit a call of one of LLVM's own intrinsics."""
    function_type = ir.FunctionType(result, [value.type for value in values])
    return builder.call(builder.module.declare_intrinsic(name, fnty=function_type), values)


def _convert_all(context: Any, builder: Any, signature: Any, values: Any, dtype: Any) -> list[Any]:
    pairs = zip(values, signature.args, strict=True)
    return [convert(context, builder, value, given, dtype) for value, given in pairs]


def _llvm_function(name: str, dtype: Any) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _convert_all(context, builder, signature, values, dtype)
        return call_llvm(builder, f"llvm.{name}.v{TILE}f{dtype.bitwidth}", lanes[0].type, *lanes)

    return emit


def _define_operator(symbol: Callable[..., Any], for_floats: str = "", for_ints: str = "") -> None:
    """Give lanes an operator, by the names of LLVM's instructions."""

    def result_type(left: Any, right: Any) -> Any:
        return left if isinstance(left, LanesType) else None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        dtype = signature.return_type.dtype
        instruction = getattr(builder, for_floats if isinstance(dtype, types.Float) else for_ints)
        return instruction(*_convert_all(context, builder, signature, values, dtype))

    type_callable(symbol)(lambda _: result_type)
    lower_builtin(symbol, LanesType, types.Any)(emit)


_define_operator(operator.add, for_floats="fadd")
_define_operator(operator.sub, for_floats="fsub")
_define_operator(operator.mul, for_floats="fmul", for_ints="mul")
_define_operator(operator.truediv, for_floats="fdiv")
_define_operator(operator.xor, for_ints="xor")
_define_operator(operator.rshift, for_ints="lshr")
