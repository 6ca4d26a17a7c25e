"""A vector type for Numba: one number for each row of a tile, held in registers.

LLVM splits it into whatever vectors the processor has. Beside lanes, a plain number stands for
that number in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
HAS_AVX2 = "+avx2" in _FEATURES
TILE = 32 if "+avx512f" in _FEATURES else 16  # two registers of float32s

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


def broadcast(builder: Any, scalar: Any, count: int = TILE) -> Any:
    """Emit lanes that all hold one number."""
    blank = ir.VectorType(scalar.type, count)(ir.Undefined)
    first = builder.insert_element(blank, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), count)(None))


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
    shape = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)


def _alike(context: Any, builder: Any, signature: Any, values: Any, dtype: Any) -> list[Any]:
    pairs = zip(values, signature.args, strict=True)
    return [convert(context, builder, value, given, dtype) for value, given in pairs]


@intrinsic
def spread(_: Any, value: Any, kind: Any) -> Any:
    """A number in every lane, or other lanes, as a NumPy type such as `np.float32`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return convert(context, builder, values[0], value, kind.dtype)

    return LanesType(kind.dtype)(value, kind), emit


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where left < right, and `otherwise` elsewhere, NaN included."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _alike(context, builder, signature, values, left.dtype)
        return builder.select(builder.fcmp_ordered("<", *lanes[:2]), *lanes[2:])

    return left(left, right, then, otherwise), emit


@intrinsic
def not_above(_: Any, left: Any, right: Any) -> Any:
    """A word with a bit set for each lane where left <= right, or either is NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _alike(context, builder, signature, values, left.dtype)
        is_whole = isinstance(left.dtype, types.Integer)
        compare = builder.icmp_signed if is_whole else builder.fcmp_unordered
        bits = builder.bitcast(compare("<=", *lanes), ir.IntType(TILE))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(left, right), emit


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The place of the lowest bit that is set, in a word that has one."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.intp(types.int64), emit


def _function(name: str, dtype: Any) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _alike(context, builder, signature, values, dtype)
        return call_llvm(builder, f"llvm.{name}.v{TILE}f{dtype.bitwidth}", lanes[0].type, *lanes)

    return emit


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend, fused where the processor can: for the screen only."""
    return left(left, right, addend), _function("fmuladd", left.dtype)


@intrinsic
def magnitude(_: Any, lanes: Any) -> Any:
    return lanes(lanes), _function("fabs", lanes.dtype)


@intrinsic
def root(_: Any, lanes: Any) -> Any:
    return lanes(lanes), _function("sqrt", lanes.dtype)


@intrinsic
def add_across(_: Any, lanes: Any) -> Any:
    """The sum of all the lanes, in no set order."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        (vector,) = values
        while (half := vector.type.count // 2) > 0:
            places = ir.VectorType(ir.IntType(32), half)
            low, high = (places(list(range(first, first + half))) for first in (0, half))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, x) for x in (low, high)))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return lanes.dtype(lanes), emit


@intrinsic
def bits_of(_: Any, lanes: Any) -> Any:
    """Lanes of float64, seen as uint64."""
    words = LanesType(types.uint64)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(words))

    return words(lanes), emit


@intrinsic
def shortened(_: Any, number: Any) -> Any:
    """The upper half of a float64, or of lanes of them, as int32. It keeps positives in order."""
    result = LanesType(types.int32) if isinstance(number, LanesType) else types.int32

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        word = ir.IntType(64)
        words = ir.VectorType(word, TILE) if isinstance(number, LanesType) else word
        halves = builder.lshr(builder.bitcast(values[0], words), words(32))
        return builder.trunc(halves, context.get_value_type(result))

    return result(number), emit


@intrinsic
def lengthened(_: Any, half: Any) -> Any:
    """The least float64 that has this upper half."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.bitcast(builder.shl(values[0], values[0].type(32)), ir.DoubleType())

    return types.float64(types.int64), emit


def _define_operator(symbol: Callable[..., Any], for_floats: str, for_words: str) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return left if isinstance(left, LanesType) else None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        dtype = signature.return_type.dtype
        instruction = for_floats if isinstance(dtype, types.Float) else for_words
        return getattr(builder, instruction)(*_alike(context, builder, signature, values, dtype))

    type_callable(symbol)(lambda _: result_type)
    lower_builtin(symbol, LanesType, types.Any)(emit)


_define_operator(operator.add, "fadd", "")
_define_operator(operator.sub, "fsub", "")
_define_operator(operator.mul, "fmul", "mul")
_define_operator(operator.truediv, "fdiv", "")
_define_operator(operator.xor, "", "xor")
_define_operator(operator.rshift, "", "lshr")
