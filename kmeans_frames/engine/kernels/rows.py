"""Reading rows: one at a time, or a tile of them turned on its side."""

import numpy as np

from kmeans_frames.engine.arrays import CACHE_LINE, Array, Index
from kmeans_frames.engine.kernels.internals.allocation import empty
from kmeans_frames.engine.kernels.internals.compiler import (
    inner,
    inner_subroutine,
    step,
)
from kmeans_frames.engine.kernels.internals.lanes import TILE
from kmeans_frames.engine.kernels.internals.memory import (
    SIDE,
    is_by_column,
    load,
    prefetch,
    read,
    store,
    turn,
)
from kmeans_frames.engine.points import Points

# Rows of up to NARROW columns are asked for this many rows early, and wider ones a tile early.
AHEAD, NARROW = 48, 16
# A list of rows is read that far past its last tile.
PADDING = AHEAD + TILE
DOUBLES_IN_LINE = CACHE_LINE // 8


@inner
def unit_scale_of(points: Points, row: Index) -> float:
    return points.unit_scale[row] if len(points.unit_scale) else 1.0


@inner
def weight_of(points: Points, row: Index) -> float:
    return points.weights[row] if len(points.weights) else 1.0


@inner
def level_axis(points: Points, row: Index, span: int) -> Index:
    return np.uint32(points.spans[span, 0] + points.codes[row, span])


@inner
def ask_for(points: Points, row: int) -> None:
    """Start fetching a row."""
    width = points.values.shape[1]
    offset, last = row * width, row * width + width - 1
    while offset < last:
        prefetch(points.values, offset)
        offset += DOUBLES_IN_LINE
    prefetch(points.values, last)


@step
def every_row(points: Points) -> Array:
    size = len(points.values)
    rows = empty(size + PADDING, np.uint32)
    for row in range(size + PADDING):
        rows[row] = row if row < size else 0
    return rows


@step
def new_tile(points: Points) -> Array:
    """Room for each numeric axis of TILE rows, and spare rows after them."""
    return empty((points.values.shape[1] + SIDE, TILE), np.float64)


@inner_subroutine
def fill(tile: Array, points: Points, rows: Array, head: int) -> None:
    """Read the coordinates of the rows that are listed from `head` on."""
    size, width = points.values.shape
    if is_by_column(points.values):  # such points are only ever read in order
        for column in range(width):
            store(tile, column, read(points.values, column * size + head, size - head))
    else:
        for lane in range(0, TILE, SIDE):
            turn(tile, lane, points.values, width, rows, head + lane)
    if len(points.unit_scale):
        for lane in range(TILE):
            tile[width, lane] = points.unit_scale[rows[head + lane]]
        for column in range(width):
            store(tile, column, load(tile, column) * load(tile, width))
