"""New arrays. Numba compiles `np.empty` for each shape and type, and aligns it less strictly."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from kmeans_frames.engine.arrays import CACHE_LINE, Array

Allocator = Callable[[int | tuple[int, ...], type], Array]

empty: Allocator = intrinsic(lambda _, shape, kind: _allocation(shape, kind, is_zeroed=False))
zeros: Allocator = intrinsic(lambda _, shape, kind: _allocation(shape, kind, is_zeroed=True))


def _allocation(shape: Any, kind: Any, is_zeroed: bool) -> Any:
    is_flat = isinstance(shape, types.Integer)
    result = types.Array(kind.dtype, 1 if is_flat else len(shape), "C")

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        lengths = [values[0]] if is_flat else cgutils.unpack_tuple(builder, values[0])
        strides = [item := cgutils.intp_t(kind.dtype.bitwidth // 8)]
        for length in reversed(lengths):
            strides.insert(0, builder.mul(strides[0], length))
        size, array = strides.pop(0), context.make_array(result)(context, builder)
        memory = context.nrt.meminfo_alloc_aligned(builder, size, CACHE_LINE)
        data = context.nrt.meminfo_data(builder, memory)
        if is_zeroed:
            cgutils.memset(builder, data, size, 0)
        populate_array(
            array, builder.bitcast(data, array.data.type), lengths, strides, item, memory
        )
        return array._getvalue()

    return result(types.intp if is_flat else types.UniTuple(types.intp, len(shape)), kind), emit
