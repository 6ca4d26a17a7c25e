"""Kernels of exact costs and of hashes. Costs are added in column order, as `passes` adds them."""

import numpy as np

from kmeans_frames.engine import hashing
from kmeans_frames.engine.arrays import Array, Index
from kmeans_frames.engine.backend import jittable
from kmeans_frames.engine.hashing import DIRECTION_OFFSET
from kmeans_frames.engine.kernels.jit import helper, inlined, kernel
from kmeans_frames.engine.kernels.rows import (
    NARROW,
    all_rows,
    fill_tile,
    level_axis,
    new_tile,
    or_one,
    prefetch_row,
)
from kmeans_frames.engine.kernels.simd import (
    TILE,
    Lanes,
    absolute,
    sum_lanes,
    to_lanes,
    view_uint64,
    where_less,
)
from kmeans_frames.engine.kernels.simd_memory import is_column_major, load, load_row, store
from kmeans_frames.engine.points import Points

Pair = tuple[Index, Index]
"""A row and a cluster."""

_mix = helper(hashing.mix)


@jittable
def cost_table(points: Points, centroids: Array) -> Array:
    """Return `passes.cost_table`, or the centroids themselves if there is no category."""
    if len(points.spans) == 0:
        return centroids
    table = centroids.copy()
    _cost_table(points.spans, points.heights, points.squared, table)
    return table


@kernel
def _cost_table(spans: Array, heights: Array, squared: bool, table: Array) -> None:
    for cluster in range(len(table)):
        for span in range(len(spans)):
            first, last = spans[span, 0], spans[span, 1]
            if_all_absent = 0.0
            for axis in range(first, last):
                if_all_absent += _term(table[cluster, axis], squared)
            for axis in range(first, last):
                share = table[cluster, axis]
                others = if_all_absent - _term(share, squared)
                table[cluster, axis] = others + _term(heights[span] - share, squared)


@jittable
def own_costs(points: Points, labels: Array, centroids: Array) -> Array:
    costs = np.empty(len(labels), np.float64)
    _own_costs(points, labels, cost_table(points, centroids.copy()), costs)
    return costs


@kernel
def _own_costs(points: Points, labels: Array, table: Array, costs: Array) -> None:
    last = len(labels) - 1
    for first in range(0, len(labels), 2):
        if points.values.shape[1] > NARROW and not is_column_major(points.values):
            prefetch_row(points.values, first + 2)  # a row past the end does no harm
            prefetch_row(points.values, first + 3)
        one, other = np.uintp(first), np.uintp(first + 1 if first < last else last)
        costs[one], costs[other] = two_costs(
            points, table, (one, np.uint32(labels[one])), (other, np.uint32(labels[other]))
        )


def cost_matrix(points: Points, centroids: Array) -> Array:
    costs = np.empty((len(centroids), points.size))
    _cost_matrix(points, cost_table(points, centroids), all_rows(points), new_tile(points), costs)
    return costs


@kernel
def _cost_matrix(points: Points, table: Array, rows: Array, tile: Array, costs: Array) -> None:
    size, width = points.values.shape
    for head in range(0, size, TILE):
        fill_tile(tile, points.values, width, points.unit_scale, rows, head)
        for cluster in range(len(table)):
            lanes = _tile_costs(points, tile, rows, head, table, cluster)
            store(costs, cluster * size + head, size - head, lanes)


def nearest(points: Points, centroids: Array) -> tuple[Array, Array]:
    labels, costs = np.empty(points.size, np.int32), np.empty(points.size)
    table = cost_table(points, centroids)
    _nearest(points, table, all_rows(points), new_tile(points), labels, costs)
    return labels, costs


@kernel
def _nearest(
    points: Points, table: Array, rows: Array, tile: Array, labels: Array, costs: Array
) -> None:
    size, width = points.values.shape
    for head in range(0, size, TILE):
        fill_tile(tile, points.values, width, points.unit_scale, rows, head)
        best, least = to_lanes(0, np.float64), to_lanes(np.inf, np.float64)
        for cluster in range(len(table)):
            lanes = _tile_costs(points, tile, rows, head, table, cluster)
            best = where_less(lanes, least, cluster, best)
            least = where_less(lanes, least, lanes, least)
        store(labels, head, size - head, best)
        store(costs, head, size - head, least)


def hashes(points: Points, salt: np.uint64) -> Array:
    bits = np.empty(points.size, np.uint64)
    _hashes(points, salt, all_rows(points), new_tile(points), bits)
    return bits


@kernel
def _hashes(points: Points, salt: np.uint64, rows: Array, tile: Array, bits: Array) -> None:
    size, width = points.values.shape
    offset = DIRECTION_OFFSET if len(points.unit_scale) else 0.0
    for head in range(0, size, TILE):
        fill_tile(tile, points.values, width, points.unit_scale, rows, head)
        state = to_lanes(salt, np.uint64)
        for column in range(width):
            state = _mix(state ^ view_uint64(load_row(tile, column) + offset))
        for span in range(len(points.spans)):
            for lane in range(TILE):
                tile[width, lane] = points.codes[rows[head + lane], span]
            state = _mix(state ^ view_uint64(load_row(tile, width)))
        store(bits, head, size - head, state)


@helper
def two_costs(points: Points, table: Array, one: Pair, other: Pair) -> tuple[float, float]:
    """Return the costs of two pairs. The sums overlap, so two take no longer than one."""
    (row, cluster), (other_row, other_cluster) = one, other
    scale, other_scale = or_one(points.unit_scale, row), or_one(points.unit_scale, other_row)
    first = second = 0.0
    for column in range(points.values.shape[1]):
        gap = points.values[row, column] * scale - table[cluster, column]
        other_gap = points.values[other_row, column] * other_scale - table[other_cluster, column]
        first += _term(gap, points.squared)
        second += _term(other_gap, points.squared)
    for span in range(len(points.spans)):
        first += table[cluster, level_axis(points.spans, points.codes, row, span)]
        second += table[other_cluster, level_axis(points.spans, points.codes, other_row, span)]
    return first, second


@helper
def exact_cost(points: Points, row: Index, table: Array, cluster: Index) -> float:
    """Return a row's cost in one cluster."""
    return two_costs(points, table, (row, cluster), (row, cluster))[0]


@helper
def rough_cost(one: Array, scale: float, other: Array, squared: bool) -> float:
    """Return the cost from `one * scale` to `other`, on the axes of `one`, added in any order."""
    terms = to_lanes(0, np.float64)
    for first in range(0, len(one), TILE):
        left = len(one) - first
        gaps = to_lanes(load(one, first, left), np.float64) * scale - load(other, first, left)
        terms = terms + (gaps * gaps if squared else absolute(gaps))
    cost: float = sum_lanes(terms)
    return cost


@helper
def _term(gap: float, squared: bool) -> float:
    return gap * gap if squared else abs(gap)


@inlined
def _tile_costs(
    points: Points, tile: Array, rows: Array, head: int, table: Array, cluster: int
) -> Lanes:
    """Return the costs of a tile's rows in one cluster."""
    width = points.values.shape[1]
    costs = to_lanes(0, np.float64)
    for column in range(width):
        gaps = load_row(tile, column) - table[cluster, column]
        costs = costs + (gaps * gaps if points.squared else absolute(gaps))
    for span in range(len(points.spans)):
        for lane in range(TILE):
            axis = level_axis(points.spans, points.codes, np.intp(rows[head + lane]), span)
            tile[width, lane] = table[cluster, axis]
        costs = costs + load_row(tile, width)
    return costs
