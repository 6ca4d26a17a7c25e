"""Vector instructions that carry scattered rows into a tile, where they lie by column."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kmeans_frames.engine.kernels.lanes import TILE, broadcast

STRIP = 8  # columns read at once, and the side of the squares that are transposed

_INDEX = ir.IntType(32)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])


def _as_vector(builder: Any, pointer: Any, element: Any, count: int) -> Any:
    return builder.bitcast(pointer, ir.VectorType(element, count).as_pointer())


def _indices(numbers: Any) -> Any:
    numbers = list(numbers)
    return ir.VectorType(_INDEX, len(numbers))(numbers)


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start fetching the cache line at a flat offset."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address = builder.bitcast(_pointer(context, builder, array, *arguments), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for_reading, keep_close, as_data = _INDEX(0), _INDEX(3), _INDEX(1)
        builder.call(function, [address, for_reading, keep_close, as_data])

    return types.void(array, types.intp), emit


@intrinsic
def copy_strip(
    _: Any, strips: Any, slot: Any, values: Any, offset: Any, origin: Any, column: Any, by: Any
) -> Any:
    """Write (values * by[0] - origin) * by[1], for one strip of a row, to a slot of `strips`.

    `offset` is where the row starts in `values`. Columns past the row's end are not read.
    """

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        strips_, slot_, values_, offset_, origin_, column_, by_ = arguments
        width = context.make_array(origin)(context, builder, origin_).nitems
        left = broadcast(builder, builder.trunc(builder.sub(width, column_), _INDEX), STRIP)
        inside = builder.icmp_signed("<", _indices(range(STRIP)), left)

        def read(array_type: Any, array: Any, start: Any) -> Any:
            element = context.get_value_type(array_type.dtype)
            vector = ir.VectorType(element, STRIP)
            pointer = _pointer(context, builder, array_type, array, start)
            pointer = _as_vector(builder, pointer, element, STRIP)
            shape = ir.FunctionType(vector, [pointer.type, _INDEX, inside.type, vector])
            name = f"llvm.masked.load.v{STRIP}f{array_type.dtype.bitwidth}.p0"
            function = cgutils.get_or_insert_function(builder.module, shape, name)
            numbers = builder.call(function, [pointer, _INDEX(4), inside, vector(None)])
            return builder.fpext(numbers, ir.VectorType(ir.DoubleType(), STRIP))

        unit_scale, unit = (
            broadcast(builder, x, STRIP) for x in cgutils.unpack_tuple(builder, by_)
        )
        strip = builder.fmul(read(values, values_, builder.add(offset_, column_)), unit_scale)
        strip = builder.fmul(builder.fsub(strip, read(origin, origin_, column_)), unit)
        target = _pointer(context, builder, strips, strips_, builder.mul(slot_, slot_.type(STRIP)))
        strip = builder.fptrunc(strip, ir.VectorType(ir.FloatType(), STRIP))
        builder.store(strip, _as_vector(builder, target, ir.FloatType(), STRIP), align=4)

    return types.void(strips, types.intp, values, types.intp, origin, types.intp, by), emit


@intrinsic
def turn(_: Any, tile: Any, strips: Any, square: Any) -> Any:
    """Transpose one square of float32 `strips` (m, TILE, STRIP) into `tile` (m * STRIP, TILE)."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        tile_, strips_, square_ = arguments
        number, single = square_.type, ir.FloatType()
        start = builder.mul(square_, number(STRIP**2))
        source = _pointer(context, builder, strips, strips_, start)
        rows = builder.load(_as_vector(builder, source, single, STRIP**2), align=4)
        within = builder.urem(start, number(TILE * STRIP))
        corner = builder.add(builder.sub(start, within), builder.udiv(within, number(STRIP)))
        by_column = [row * STRIP + column for column in range(STRIP) for row in range(STRIP)]
        turned = builder.shuffle_vector(rows, rows, _indices(by_column))
        for column in range(STRIP):
            part = _indices(range(column * STRIP, (column + 1) * STRIP))
            place = builder.add(corner, number(column * TILE))
            target = _as_vector(
                builder, _pointer(context, builder, tile, tile_, place), single, STRIP
            )
            builder.store(builder.shuffle_vector(turned, turned, part), target, align=4)

    return types.void(tile, strips, types.intp), emit
