"""Costs in float64, added in column order: the same bits as `passes` gives."""

import numpy as np

from kmeans_frames.engine.arrays import Array, Index
from kmeans_frames.engine.kernels.internals.allocation import empty
from kmeans_frames.engine.kernels.internals.compiler import (
    inner,
    inner_subroutine,
    kernel,
    step,
    subroutine,
)
from kmeans_frames.engine.kernels.internals.lanes import (
    TILE,
    Lanes,
    add_across,
    if_less,
    magnitude,
    spread,
)
from kmeans_frames.engine.kernels.internals.memory import SIDE, load, read, store, turn, write
from kmeans_frames.engine.kernels.rows import every_row, fill, level_axis, new_tile, unit_scale_of
from kmeans_frames.engine.points import Points


@inner
def term(gap: float, squared: bool) -> float:
    return gap * gap if squared else abs(gap)


@inner
def cost_of(points: Points, row: Index, table: Array, cluster: Index) -> float:
    unit_scale, cost = unit_scale_of(points, row), 0.0
    for column in range(points.values.shape[1]):
        cost += term(
            points.values[row, column] * unit_scale - table[cluster, column], points.squared
        )
    for span in range(len(points.spans)):
        cost += table[cluster, level_axis(points, row, span)]
    return cost


@inner
def two_costs(
    points: Points, row: Index, table: Array, one: Index, other: Index
) -> tuple[float, float]:
    """Hardly slower than one, since each addition waits for the last."""
    unit_scale, first, second = unit_scale_of(points, row), 0.0, 0.0
    for column in range(points.values.shape[1]):
        value = points.values[row, column] * unit_scale
        first += term(value - table[one, column], points.squared)
        second += term(value - table[other, column], points.squared)
    for span in range(len(points.spans)):
        axis = level_axis(points, row, span)
        first, second = first + table[one, axis], second + table[other, axis]
    return first, second


@inner_subroutine
def rough_cost(one: Array, scale: float, other: Array, squared: bool) -> float:
    """Between `one` times `scale` and `other`, on the axes of `one`. Its last bits are any."""
    terms = spread(0, np.float64)
    for first in range(0, len(one), TILE):
        left = len(one) - first
        gaps = spread(read(one, first, left), np.float64) * scale - read(other, first, left)
        terms = terms + (gaps * gaps if squared else magnitude(gaps))
    return float(add_across(terms))


@subroutine
def table_for(points: Points, centroids: Array) -> Array:
    """See `passes.cost_table`."""
    if len(points.spans) == 0:
        return centroids
    table = centroids.copy()
    for cluster in range(len(table)):
        for span in range(len(points.spans)):
            first, last, whole = points.spans[span, 0], points.spans[span, 1], 0.0
            for axis in range(first, last):
                whole += term(table[cluster, axis], points.squared)
            for axis in range(first, last):
                share = table[cluster, axis]
                others = whole - term(share, points.squared)
                table[cluster, axis] = others + term(points.heights[span] - share, points.squared)
    return table


@step
def own_costs(points: Points, labels: Array, centroids: Array) -> Array:
    costs = np.empty(len(labels))
    _own_costs(points, labels, centroids, costs)
    return costs


@kernel
def _own_costs(points: Points, labels: Array, centroids: Array, costs: Array) -> None:
    size, width = points.values.shape
    table = table_for(points, centroids.copy())  # which `turn` needs to be row-major
    rows, tile = every_row(points), new_tile(points)
    homes, centers = empty(TILE, np.int32), new_tile(points)
    for head in range(0, size, TILE):
        fill(tile, points, rows, head)
        store(homes, 0, read(labels, head, size - head))
        for lane in range(0, TILE, SIDE):
            turn(centers, lane, table, width, homes, lane)
        lanes = spread(0, np.float64)
        for column in range(width):
            gaps = load(tile, column) - load(centers, column)
            lanes = lanes + (gaps * gaps if points.squared else magnitude(gaps))
        write(costs, head, size - head, lanes)
    for span in range(len(points.spans)):
        for row in range(size):
            costs[row] += table[np.uint32(labels[row]), level_axis(points, row, span)]


@step
def cost_matrix(points: Points, centroids: Array) -> Array:
    costs = np.empty((len(centroids), points.size))
    _cost_matrix(points, centroids, costs)
    return costs


@kernel
def _cost_matrix(points: Points, centroids: Array, costs: Array) -> None:
    size, table = len(points.values), table_for(points, centroids)
    rows, tile = every_row(points), new_tile(points)
    for head in range(0, size, TILE):
        fill(tile, points, rows, head)
        for cluster in range(len(table)):
            lanes = _tile_costs(tile, points, rows, head, table, cluster)
            write(costs, cluster * size + head, size - head, lanes)


@step
def nearest(points: Points, centroids: Array) -> tuple[Array, Array]:
    labels, own = np.empty(points.size, np.int32), np.empty(points.size)
    _nearest(points, centroids, labels, own)
    return labels, own


@kernel
def _nearest(points: Points, centroids: Array, labels: Array, own: Array) -> None:
    size, table = len(points.values), table_for(points, centroids)
    rows, tile = every_row(points), new_tile(points)
    for head in range(0, size, TILE):
        fill(tile, points, rows, head)
        best, least = spread(0, np.float64), spread(np.inf, np.float64)
        for cluster in range(len(table)):
            costs = _tile_costs(tile, points, rows, head, table, cluster)
            best, least = if_less(costs, least, cluster, best), if_less(costs, least, costs, least)
        write(labels, head, size - head, best)
        write(own, head, size - head, least)


@inner
def _tile_costs(
    tile: Array, points: Points, rows: Array, head: int, table: Array, cluster: int
) -> Lanes:
    costs, spare = spread(0, np.float64), points.values.shape[1]
    for column in range(spare):
        gaps = load(tile, column) - table[cluster, column]
        costs = costs + (gaps * gaps if points.squared else magnitude(gaps))
    for span in range(len(points.spans)):
        for lane in range(TILE):
            tile[spare, lane] = table[cluster, level_axis(points, rows[head + lane], span)]
        costs = costs + load(tile, spare)
    return costs
