"""SIMD loads and stores, between contiguous arrays and lanes. Offsets are flat."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from kmeans_frames.engine.kernels.simd import (
    INT32,
    INT64,
    TILE,
    LanesType,
    broadcast,
    call_llvm,
    convert,
    indices,
)
from kmeans_frames.engine.kernels.undocumented import CPU_FEATURES, data_pointer

SIDE = 4  # of the squares that are transposed
SMALL_TABLE = 16

_ALIGNMENT = 4
_REGISTER = 8  # int32s, under AVX2


@intrinsic
def load_row(_: Any, array: Any, row: Any) -> Any:
    """Return one row of an (m, TILE) array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = _address(context, builder, array, values[0], builder.mul(values[1], INT64(TILE)))
        vector = context.get_value_type(signature.return_type)
        return builder.load(source, align=_ALIGNMENT, typ=vector)

    return LanesType(array.dtype)(array, types.intp), emit


@intrinsic
def store_row(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    """Write one row of an (m, TILE) array, in the array's own type."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        target = _address(context, builder, array, values[0], builder.mul(values[1], INT64(TILE)))
        vector = convert(context, builder, values[2], lanes, array.dtype)
        builder.store(vector, target, align=_ALIGNMENT)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def load(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """Return consecutive numbers. No more than `count` are read, and any other lanes are zero."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = _address(context, builder, array, values[0], values[1])
        vector = context.get_value_type(signature.return_type)
        is_whole = builder.icmp_signed(">=", values[2], INT64(TILE))
        return _load_up_to(builder, vector, [source], values[2], is_whole)[0]

    return LanesType(array.dtype)(array, types.intp, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, count: Any, lanes: Any) -> Any:
    """Write no more than `count` of the lanes consecutively, in the array's own type."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        target = _address(context, builder, array, values[0], values[1])
        vector = convert(context, builder, values[3], lanes, array.dtype)
        # Some processors are very slow at masked stores.
        with builder.if_else(builder.icmp_signed("<", values[2], INT64(TILE))) as (some, every):
            with some:
                name = _masked("store", vector.type)
                mask = _first_lanes(builder, TILE, values[2])
                call_llvm(builder, name, ir.VoidType(), vector, target, INT32(_ALIGNMENT), mask)
            with every:
                builder.store(vector, target, align=_ALIGNMENT)

    return types.void(array, types.intp, types.intp, lanes), emit


@intrinsic
def gather(_: Any, table: Any, offsets: Any) -> Any:
    """Return `table[offsets]`, of a table of int32."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = _address(context, builder, table, values[0], INT64(0))
        return _gather_one_by_one(builder, first, values[1])

    return LanesType(types.int32)(table, offsets), emit


@intrinsic
def gather_small(_: Any, table: Any, offsets: Any) -> Any:
    """Return `table[offsets]` faster, where the table has SMALL_TABLE entries."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = _address(context, builder, table, values[0], INT64(0))
        if "+avx2" in CPU_FEATURES:
            return _gather_in_registers(builder, first, values[1])
        return _gather_one_by_one(builder, first, values[1])

    return LanesType(types.int32)(table, offsets), emit


@intrinsic
def append_masked(_: Any, array: Any, length: Any, first: Any, mask: Any) -> Any:
    """Append `first` plus each lane whose bit is set to a uint32 list, and return its new length.

    It takes no branch, and may write as many entries as there are lanes.
    """

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        rows, end, first_row, bits = values
        table, entry_type = _set_bits_table(builder.module), ir.VectorType(ir.IntType(8), 8)
        for lane in range(0, TILE, 8):
            byte = builder.and_(builder.lshr(bits, INT64(lane)), INT64(255))
            entry = _advance(builder, table, byte, INT64)
            lanes = builder.load(entry, align=1, typ=entry_type)
            start = builder.trunc(builder.add(first_row, INT64(lane)), INT32)
            lanes = builder.zext(lanes, ir.VectorType(INT32, 8))
            target = _address(context, builder, array, rows, end)
            builder.store(builder.add(lanes, broadcast(builder, start, 8)), target, _ALIGNMENT)
            end = builder.add(end, builder.ctpop(byte))
        return end

    return types.intp(array, types.intp, types.intp, types.int64), emit


@intrinsic
def is_column_major(_: Any, matrix: Any) -> Any:
    """Return whether a matrix is in Fortran order, as a constant of its type."""
    return types.boolean(matrix), lambda *_: ir.IntType(1)(matrix.layout == "F")


@intrinsic
def transpose_square(
    _: Any, tile: Any, corner: Any, matrix: Any, offsets: Any, count: Any, is_whole: Any
) -> Any:
    """Write SIDE numbers from each of SIDE offsets of a matrix down the columns of a tile.

    Unless `is_whole`, no more than `count` are read from each.
    """

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        starts = [builder.extract_value(values[3], row) for row in range(SIDE)]
        sources = [_address(context, builder, matrix, values[2], start) for start in starts]
        strip = ir.VectorType(context.get_value_type(matrix.dtype), SIDE)
        strips = _load_up_to(builder, strip, sources, values[4], values[5])
        if matrix.dtype != tile.dtype:
            strips = [builder.fpext(each, ir.VectorType(ir.DoubleType(), SIDE)) for each in strips]
        for down, column in enumerate(_transposed(builder, *strips)):
            offset = builder.add(values[1], INT64(down * TILE))
            builder.store(column, _address(context, builder, tile, values[0], offset), _ALIGNMENT)

    starts = types.UniTuple(types.intp, SIDE)
    return types.void(tile, types.intp, matrix, starts, types.intp, types.boolean), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start fetching a number's cache line."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _address(context, builder, array, *values)
        for_reading, keep_close, as_data = INT32(0), INT32(3), INT32(1)
        name = "llvm.prefetch.p0"
        call_llvm(builder, name, ir.VoidType(), address, for_reading, keep_close, as_data)

    return types.void(array, types.intp), emit


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = data_pointer(context, builder, array_type, array)
    return _advance(builder, data, offset, context.get_data_type(array_type.dtype))


def _advance(builder: Any, pointer: Any, offset: Any, element: Any) -> Any:
    """Emit `pointer + offset` as an opaque pointer, through which any vector can be stored."""
    address = builder.gep(pointer, [offset], source_etype=element)
    address.type = ir.PointerType()  # llvmlite would carry over the typed pointer that Numba has
    return address


def _first_lanes(builder: Any, lanes: int, count: Any) -> Any:
    """Emit a mask of the first `count` lanes."""
    count = builder.select(builder.icmp_signed("<", count, INT64(lanes)), count, INT64(lanes))
    counts = broadcast(builder, builder.trunc(count, INT32), lanes)
    return builder.icmp_signed("<", indices(range(lanes)), counts)


def _masked(verb: str, vector: Any) -> str:
    return f"llvm.masked.{verb}.v{vector.count}{vector.element.intrinsic_name}.p0"


def _load_up_to(builder: Any, vector: Any, sources: list[Any], count: Any, is_whole: Any) -> Any:
    """Emit a vector from each address, cut at `count` unless whole. Masks defeat prefetchers."""
    with builder.if_else(is_whole, likely=True) as (every, some):
        with every:
            whole_block = builder.block
            wholes = [builder.load(source, align=_ALIGNMENT, typ=vector) for source in sources]
        with some:
            part_block, name = builder.block, _masked("load", vector)
            how = INT32(_ALIGNMENT), _first_lanes(builder, vector.count, count), vector(None)
            parts = [call_llvm(builder, name, vector, source, *how) for source in sources]
    results = [builder.phi(vector) for _ in sources]
    for result, whole, part in zip(results, wholes, parts, strict=True):
        result.add_incoming(whole, whole_block)
        result.add_incoming(part, part_block)
    return results


def _set_bits_table(module: Any) -> Any:
    """Return a constant that has, for each byte, the positions of its bits, set ones first."""
    if "set_bits" not in module.globals:
        entries = (sorted(range(8), key=lambda bit: ~byte >> bit & 1) for byte in range(256))
        content = bytearray(bit for entry in entries for bit in entry)
        table = ir.GlobalVariable(module, ir.ArrayType(ir.IntType(8), len(content)), "set_bits")
        table.initializer = table.value_type(content)
        table.linkage, table.global_constant = "internal", True
    return module.globals["set_bits"]


def _gather_one_by_one(builder: Any, table: Any, offsets: Any) -> Any:
    found = ir.VectorType(INT32, TILE)(ir.Undefined)
    for lane in map(INT32, range(TILE)):
        offset = builder.zext(builder.extract_element(offsets, lane), INT64)
        number = builder.load(_advance(builder, table, offset, INT32), typ=INT32)
        found = builder.insert_element(found, number, lane)
    return found


def _gather_in_registers(builder: Any, table: Any, offsets: Any) -> Any:
    def registers(vector: Any) -> list[Any]:
        firsts = range(0, vector.type.count, _REGISTER)
        parts = (indices(range(first, first + _REGISTER)) for first in firsts)
        return [builder.shuffle_vector(vector, vector, part) for part in parts]

    halves = registers(builder.load(table, align=_ALIGNMENT, typ=ir.VectorType(INT32, SMALL_TABLE)))
    found = []
    for part in registers(offsets):
        low, high = (call_llvm(builder, "llvm.x86.avx2.permd", x.type, x, part) for x in halves)
        is_low = builder.icmp_signed("<", part, indices([_REGISTER] * _REGISTER))
        found.append(builder.select(is_low, low, high))
    while len(found) > 1:
        left, right, *found = found
        found.append(builder.shuffle_vector(left, right, indices(range(2 * left.type.count))))
    return found[0]


def _transposed(builder: Any, a: Any, b: Any, c: Any, d: Any) -> list[Any]:
    def shuffle(left: Any, right: Any, *order: int) -> Any:
        return builder.shuffle_vector(left, right, indices(list(order)))

    evens = shuffle(a, b, 0, 4, 2, 6), shuffle(c, d, 0, 4, 2, 6)
    odds = shuffle(a, b, 1, 5, 3, 7), shuffle(c, d, 1, 5, 3, 7)
    halves = (0, 1, 4, 5), (2, 3, 6, 7)
    return [shuffle(*pair, *half) for half in halves for pair in (evens, odds)]
