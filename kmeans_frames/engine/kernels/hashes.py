"""Hashes of rows, a tile at a time."""

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.hashing import DIRECTION_OFFSET, mix
from kmeans_frames.engine.kernels.internals.compiler import inner, kernel, step
from kmeans_frames.engine.kernels.internals.lanes import TILE, bits_of, spread
from kmeans_frames.engine.kernels.internals.memory import load, write
from kmeans_frames.engine.kernels.rows import every_row, fill, new_tile
from kmeans_frames.engine.points import Points

inner(mix)


@step
def hashes(points: Points, salt: np.uint64) -> Array:
    bits = np.empty(points.size, np.uint64)
    _hashes(points, salt, bits)
    return bits


@kernel
def _hashes(points: Points, salt: np.uint64, result: Array) -> None:
    size, width = points.values.shape
    rows, tile = every_row(points), new_tile(points)
    offset = DIRECTION_OFFSET if len(points.unit_scale) else 0.0
    for head in range(0, size, TILE):
        fill(tile, points, rows, head)
        state = spread(salt, np.uint64)
        for column in range(width + len(points.spans)):
            if column >= width:
                for lane in range(TILE):
                    tile[width, lane] = points.codes[rows[head + lane], column - width]
            state = mix(state ^ bits_of(load(tile, column if column < width else width) + offset))
        write(result, head, size - head, state)
