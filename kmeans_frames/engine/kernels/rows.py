"""How kernels read rows: one at a time, or as a *tile*, which is TILE rows transposed.

A tile is filled from a list of rows, starting at the position `head`.
"""

import numpy as np

from kmeans_frames.engine.arrays import CACHE_LINE, Array, Index
from kmeans_frames.engine.backend import jittable
from kmeans_frames.engine.kernels.jit import helper
from kmeans_frames.engine.kernels.simd import TILE
from kmeans_frames.engine.kernels.simd_memory import (
    SIDE,
    is_column_major,
    load,
    load_row,
    prefetch,
    store_row,
    transpose_square,
)
from kmeans_frames.engine.points import Points

# Rows of up to NARROW columns are prefetched this many rows early, and wider ones a tile early.
AHEAD, NARROW = 48, 16
# A list of rows is read this far past its end, so it is followed by zeros.
PADDING = AHEAD + TILE


@jittable
def all_rows(points: Points) -> Array:
    """Return the padded list of every row."""
    rows = np.arange(len(points.values) + PADDING, dtype=np.uint32)
    rows[len(points.values) :] = 0
    return rows


@jittable
def new_tile(points: Points) -> Array:
    """Return room for each numeric axis of TILE rows, and for spare axes after them."""
    return np.empty((points.values.shape[1] + SIDE, TILE), np.float64)


@helper
def or_one(factors: Array, row: Index) -> float:
    """Return a row's weight or unit scale, which is 1 if the points have none."""
    return factors[row] if len(factors) else 1.0


@helper
def level_axis(spans: Array, codes: Array, row: Index, span: int) -> Index:
    """Return the axis of a row's level in one categorical column."""
    return np.uint32(spans[span, 0] + codes[row, span])


@helper
def prefetch_row(values: Array, row: Index) -> None:
    offset = row * values.shape[1]
    last = offset + values.shape[1] - 1
    while offset < last:
        prefetch(values, offset)
        offset += CACHE_LINE // values.itemsize
    prefetch(values, last)


@helper
def prefetch_share(values: Array, rows: Array, head: int, share: int, shares: int) -> None:
    """Ask for one share of a tile's rows. A few at a time, they arrive while another is scored."""
    lane = share
    while lane < TILE:
        prefetch_row(values, rows[np.uintp(head + lane)])
        lane += shares


@helper
def fill_tile(
    tile: Array, values: Array, width: int, unit_scale: Array, rows: Array, head: Index
) -> None:
    """Read the first `width` columns of the rows that are listed from `head` on."""
    size, stride = values.shape
    if is_column_major(values):  # such points are only ever read in order
        for column in range(width):
            store_row(tile, column, load(values, column * size + head, size - head))
    else:
        last_safe = (size - 1) * stride - SIDE
        for lane in range(0, TILE, SIDE):
            first = np.uint32(head + lane)
            a, b = rows[first] * stride, rows[first + 1] * stride
            c, d = rows[first + 2] * stride, rows[first + 3] * stride
            # A square may run on into the next row, but not past the matrix.
            is_safe = (a < last_safe) & (b < last_safe) & (c < last_safe) & (d < last_safe)
            for column in range(0, width, SIDE):
                starts = a + column, b + column, c + column, d + column
                transpose_square(
                    tile, column * TILE + lane, values, starts, width - column, is_safe
                )
    if len(unit_scale):
        for lane in range(TILE):
            tile[width, lane] = unit_scale[rows[head + lane]]
        for column in range(width):
            store_row(tile, column, load_row(tile, column) * load_row(tile, width))
