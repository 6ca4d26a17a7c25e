"""Vector instructions that carry numbers between arrays and lanes. Offsets are flat."""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kmeans_frames.engine.kernels.internals.lanes import (
    HAS_AVX2,
    TILE,
    LanesType,
    broadcast,
    call_llvm,
    convert,
)

SIDE = 4  # of the squares that are transposed
FEW = 16

_INDEX = ir.IntType(32)
_ALIGNMENT = 4
_REGISTER = 8  # int32s, under AVX2
# For each byte, the places of its bits, with those that are set first.
_SET_BITS = ir.Constant.literal_array(
    [
        cgutils.make_bytearray(bytes(sorted(range(8), key=lambda bit: ~byte >> bit & 1)))
        for byte in range(256)
    ]
)


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """One row of a contiguous (m, TILE) array."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_row(context, builder, array, *values), align=_ALIGNMENT)

    return LanesType(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    """Write one row of a contiguous (m, TILE) array, in the array's own type."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        converted = convert(context, builder, values[2], lanes, array.dtype)
        builder.store(converted, _row(context, builder, array, *values[:2]), align=_ALIGNMENT)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def read(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """Consecutive numbers. No more than `count` are read, and any other lanes are zero."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first, count = _pointer(context, builder, array, *values[:2]), values[2]
        is_whole = builder.icmp_signed(">=", count, count.type(TILE))
        return _read(builder, [first], TILE, count, is_whole)[0]

    return LanesType(array.dtype)(array, types.intp, types.intp), emit


@intrinsic
def write(_: Any, array: Any, offset: Any, count: Any, lanes: Any) -> Any:
    """Write no more than `count` of the lanes in a run, in the array's own type."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        target = _vector_at(builder, _pointer(context, builder, array, *values[:2]), TILE)
        vector, count = convert(context, builder, values[3], lanes, array.dtype), values[2]
        # Some processors are very slow at masked stores.
        with builder.if_else(builder.icmp_signed("<", count, count.type(TILE))) as (some, every):
            with some:
                name, wanted = _masked("store", vector.type), _first_lanes(builder, TILE, count)
                call_llvm(builder, name, ir.VoidType(), vector, target, _INDEX(_ALIGNMENT), wanted)
            with every:
                builder.store(vector, target, align=_ALIGNMENT)

    return types.void(array, types.intp, types.intp, lanes), emit


@intrinsic
def look_up(_: Any, table: Any, offsets: Any) -> Any:
    """The number at each lane's offset."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = _pointer(context, builder, table, values[0], cgutils.intp_t(0))
        return _one_by_one(builder, first, values[1])

    return LanesType(table.dtype)(table, offsets), emit


@intrinsic
def look_up_few(_: Any, table: Any, offsets: Any) -> Any:
    """The same, and faster, in a table of int32 that has FEW entries."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = _pointer(context, builder, table, values[0], cgutils.intp_t(0))
        return (_in_registers if HAS_AVX2 else _one_by_one)(builder, first, values[1])

    return LanesType(table.dtype)(table, offsets), emit


@intrinsic
def list_lanes(_: Any, array: Any, count: Any, first: Any, bits: Any) -> Any:
    """Add `first` plus each lane whose bit is set to a uint32 list, and return its new length.

    It takes no branch, and may write as many entries as there are lanes.
    """

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        array_, count_, first_, bits_ = values
        number, eight = count_.type, ir.VectorType(_INDEX, 8)
        table = context.insert_unique_const(builder.module, "set_bits", _SET_BITS)
        for lane in range(0, TILE, 8):
            byte = builder.and_(builder.lshr(bits_, number(lane)), number(255))
            entry = _vector_at(builder, builder.gep(table, [number(0), byte, number(0)]), 8)
            start = broadcast(builder, builder.trunc(builder.add(first_, number(lane)), _INDEX), 8)
            places = builder.add(builder.zext(builder.load(entry, align=1), eight), start)
            end = _vector_at(builder, _pointer(context, builder, array, array_, count_), 8)
            builder.store(places, end, align=_ALIGNMENT)
            count_ = builder.add(count_, builder.ctpop(byte))
        return count_

    return types.intp(array, types.intp, types.intp, types.int64), emit


@intrinsic
def is_by_column(_: Any, matrix: Any) -> Any:
    """A constant of the matrix's type, where `flags` would be an allocation."""
    return types.boolean(matrix), lambda *_: cgutils.bool_t(matrix.layout == "F")


@intrinsic
def turn(_: Any, tile: Any, lane: Any, matrix: Any, columns: Any, rows: Any, place: Any) -> Any:
    """Copy the SIDE rows that are listed from `place` on into lanes of a float64 tile.

    The tile must have room for their first `columns`, rounded up to a multiple of SIDE.
    """

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        tile_, lane_, matrix_, columns_, rows_, place_ = values
        number, array = lane_.type, context.make_array(matrix)(context, builder, matrix_)
        width, starts = builder.extract_value(array.shape, 1), []
        last = builder.sub(builder.sub(array.nitems, width), number(SIDE))
        has_room = cgutils.true_bit
        for ahead in range(SIDE):
            listed = _pointer(context, builder, rows, rows_, builder.add(place_, number(ahead)))
            offset = builder.mul(builder.zext(builder.load(listed), number), width)
            starts.append(builder.gep(array.data, [offset]))
            has_room = builder.and_(has_room, builder.icmp_signed("<", offset, last))
        corner = _pointer(context, builder, tile, tile_, lane_)
        with cgutils.for_range_slice(builder, number(0), columns_, number(SIDE)) as (column, _):
            # A strip may run on into the next row, but not past the matrix.
            cells = [builder.gep(start, [column]) for start in starts]
            strips = _read(builder, cells, SIDE, builder.sub(width, column), has_room)
            doubles = ir.VectorType(ir.DoubleType(), SIDE)
            turned = _transposed(builder, *(builder.fpext(strip, doubles) for strip in strips))
            for down, strip in enumerate(turned):
                offset = builder.mul(builder.add(column, number(down)), number(TILE))
                target = _vector_at(builder, builder.gep(corner, [offset]), SIDE)
                builder.store(strip, target, align=_ALIGNMENT)

    return types.void(tile, types.intp, matrix, types.intp, rows, types.intp), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start fetching a number's cache line."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = builder.bitcast(_pointer(context, builder, array, *values), cgutils.voidptr_t)
        for_reading, keep_close, as_data = _INDEX(0), _INDEX(3), _INDEX(1)
        name = "llvm.prefetch.p0"
        call_llvm(builder, name, ir.VoidType(), address, for_reading, keep_close, as_data)

    return types.void(array, types.intp), emit


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.data_model_manager[array_type].get(builder, array, "data")
    return builder.gep(data, [offset])


def _vector_at(builder: Any, pointer: Any, lanes: int) -> Any:
    return builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, lanes).as_pointer())


def _row(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    offset = builder.mul(row, row.type(TILE))
    return _vector_at(builder, _pointer(context, builder, array_type, array, offset), TILE)


def _indices(numbers: Iterable[int]) -> Any:
    listed = list(numbers)
    return ir.VectorType(_INDEX, len(listed))(listed)


def _first_lanes(builder: Any, lanes: int, count: Any) -> Any:
    whole = count.type(lanes)
    count = builder.select(builder.icmp_signed("<", count, whole), count, whole)
    counts = broadcast(builder, builder.trunc(count, _INDEX), lanes)
    return builder.icmp_signed("<", _indices(range(lanes)), counts)


def _masked(verb: str, vector: Any) -> str:
    return f"llvm.masked.{verb}.v{vector.count}{vector.element.intrinsic_name}.p0"


def _read(builder: Any, pointers: list[Any], lanes: int, count: Any, is_whole: Any) -> list[Any]:
    """A vector from each pointer, cut at `count` unless whole. Masks defeat some prefetchers."""
    sources = [_vector_at(builder, pointer, lanes) for pointer in pointers]
    vector = sources[0].type.pointee
    slots = [cgutils.alloca_once(builder, vector) for _ in sources]
    with builder.if_else(is_whole, likely=True) as (every, some):
        with every:
            for source, slot in zip(sources, slots, strict=True):
                builder.store(builder.load(source, align=_ALIGNMENT), slot)
        with some:
            how = _INDEX(_ALIGNMENT), _first_lanes(builder, lanes, count), vector(None)
            for source, slot in zip(sources, slots, strict=True):
                builder.store(
                    call_llvm(builder, _masked("load", vector), vector, source, *how), slot
                )
    return [builder.load(slot) for slot in slots]


def _one_by_one(builder: Any, table: Any, places: Any) -> Any:
    found = ir.VectorType(table.type.pointee, TILE)(ir.Undefined)
    for lane in map(_INDEX, range(TILE)):
        place = builder.zext(builder.extract_element(places, lane), cgutils.intp_t)
        number = builder.load(builder.gep(table, [place]))
        found = builder.insert_element(found, number, lane)
    return found


def _in_registers(builder: Any, table: Any, places: Any) -> Any:
    def registers(vector: Any) -> list[Any]:
        firsts = range(0, vector.type.count, _REGISTER)
        parts = (_indices(range(first, first + _REGISTER)) for first in firsts)
        return [builder.shuffle_vector(vector, vector, part) for part in parts]

    halves, found = registers(builder.load(_vector_at(builder, table, FEW), align=_ALIGNMENT)), []
    for part in registers(places):
        low, high = (call_llvm(builder, "llvm.x86.avx2.permd", x.type, x, part) for x in halves)
        is_low = builder.icmp_signed("<", part, _indices([_REGISTER] * _REGISTER))
        found.append(builder.select(is_low, low, high))
    while len(found) > 1:
        left, right, *found = found
        found.append(builder.shuffle_vector(left, right, _indices(range(2 * left.type.count))))
    return found[0]


def _transposed(builder: Any, a: Any, b: Any, c: Any, d: Any) -> list[Any]:
    def mixed(left: Any, right: Any, *order: int) -> Any:
        return builder.shuffle_vector(left, right, _indices(order))

    evens = mixed(a, b, 0, 4, 2, 6), mixed(c, d, 0, 4, 2, 6)
    odds = mixed(a, b, 1, 5, 3, 7), mixed(c, d, 1, 5, 3, 7)
    return [mixed(*pair, *half) for half in ((0, 1, 4, 5), (2, 3, 6, 7)) for pair in (evens, odds)]
