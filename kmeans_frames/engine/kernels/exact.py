"""Costs in float64, added in column order: the same bits as `passes` gives."""

import numpy as np
from numba.extending import register_jitable

from kmeans_frames.engine.arrays import Array, Index
from kmeans_frames.engine.kernels.compiler import inner, kernel
from kmeans_frames.engine.kernels.lanes import TILE, Lanes, if_less, load, magnitude, splat, store
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import COUNT, MASS


@inner
def unit_scale_of(points: Points, row: Index) -> float:
    return float(points.unit_scale[row]) if len(points.unit_scale) else 1.0


@inner
def weight_of(points: Points, row: Index) -> float:
    return float(points.weights[row]) if len(points.weights) else 1.0


@inner
def level_axis(points: Points, row: Index, span: int) -> Index:
    return np.uint32(points.spans[span, 0] + points.codes[row, span])


@inner
def cost_of(points: Points, row: Index, table: Array, cluster: Index) -> float:
    unit_scale, cost = unit_scale_of(points, row), 0.0
    for column in range(points.values.shape[1]):
        gap = points.values[row, column] * unit_scale - table[cluster, column]
        cost += gap * gap if points.squared else abs(gap)
    for span in range(len(points.spans)):
        cost += table[cluster, level_axis(points, row, span)]
    return cost


@inner
def add_share(points: Points, row: Index, sums: Array, sign: float) -> None:
    weight, unit_scale = sign * weight_of(points, row), unit_scale_of(points, row)
    for column in range(points.values.shape[1]):
        sums[column] += points.values[row, column] * unit_scale * weight
    for span in range(len(points.spans)):
        sums[level_axis(points, row, span)] += points.heights[span] * weight
    sums[MASS] += weight
    sums[COUNT] += sign


@register_jitable
def table_for(points: Points, centroids: Array) -> Array:
    """See `passes.cost_table`."""
    if len(points.spans) == 0:
        return centroids
    table = np.empty(centroids.shape)
    for cluster in range(len(table)):
        for axis in range(points.values.shape[1]):
            table[cluster, axis] = centroids[cluster, axis]
        for span in range(len(points.spans)):
            first, last, whole = points.spans[span, 0], points.spans[span, 1], 0.0
            for axis in range(first, last):
                whole += _term(centroids[cluster, axis], points.squared)
            for axis in range(first, last):
                share = centroids[cluster, axis]
                others = whole - _term(share, points.squared)
                table[cluster, axis] = others + _term(points.heights[span] - share, points.squared)
    return table


@inner
def _term(gap: float, squared: bool) -> float:
    return gap * gap if squared else abs(gap)


@kernel
def add_up(points: Points, labels: Array, sums: Array) -> None:
    for row in range(len(labels)):
        add_share(points, row, sums[np.uint32(labels[row])], 1.0)


@kernel
def own_costs(points: Points, labels: Array, centroids: Array) -> Array:
    costs, table = np.empty(len(labels)), table_for(points, centroids)
    for row in range(len(labels)):
        costs[row] = cost_of(points, row, table, labels[row])
    return costs


@kernel
def measure_rows(
    points: Points, labels: Array, centroids: Array, costs: Array, distances: Array
) -> tuple[Array, Array, Array]:
    k, width = len(centroids), points.values.shape[1]
    tally, sums, squares = np.empty((k, 5)), np.empty((k, centroids.shape[1] + 2)), np.empty(width)
    tally.fill(0.0)
    sums.fill(0.0)
    squares.fill(0.0)
    for row in range(len(labels)):
        cluster, weight = np.uint32(labels[row]), weight_of(points, row)
        add_share(points, row, sums[cluster], 1.0)
        if weight > 0:
            tally[cluster, 0] += weight
            tally[cluster, 1] += 1.0
            tally[cluster, 2] += weight * costs[row]
            tally[cluster, 3] += weight * distances[row]
            tally[cluster, 4] = max(tally[cluster, 4], distances[row])
            unit_scale = unit_scale_of(points, row)
            for column in range(width):
                gap = points.values[row, column] * unit_scale - centroids[cluster, column]
                squares[column] += gap * gap * weight
    return tally, sums, squares


@kernel
def cost_matrix(points: Points, centroids: Array) -> Array:
    size, width = points.values.shape
    costs = np.empty((len(centroids), size))
    tile, spill = np.empty((width + 1, TILE)), np.empty((1, TILE))
    table = table_for(points, centroids)
    for first in range(0, size, TILE):
        filled = _fill(tile, points, first)
        for cluster in range(len(centroids)):
            store(spill, 0, _tile_costs(tile, points, first, table, cluster))
            for lane in range(filled):
                costs[cluster, np.uintp(first + lane)] = spill[0, lane]
    return costs


@kernel
def nearest(points: Points, centroids: Array) -> tuple[Array, Array]:
    size, width = points.values.shape
    labels, own = np.empty(size, np.int64), np.empty(size)
    tile, spill = np.empty((width + 1, TILE)), np.empty((2, TILE))
    table = table_for(points, centroids)
    for first in range(0, size, TILE):
        filled = _fill(tile, points, first)
        best, least = splat(0.0), splat(np.inf)
        for cluster in range(len(centroids)):
            costs = _tile_costs(tile, points, first, table, cluster)
            best = if_less(costs, least, splat(np.float64(cluster)), best)
            least = if_less(costs, least, costs, least)
        store(spill, 0, best)
        store(spill, 1, least)
        for lane in range(filled):
            row = np.uintp(first + lane)
            labels[row], own[row] = spill[0, lane], spill[1, lane]
    return labels, own


@kernel
def alternatives(
    points: Points, labels: Array, centroids: Array, mass: Array
) -> tuple[Array, Array, Array]:
    size, width = points.values.shape
    own, elsewhere, rivals = np.empty(size), np.empty(size), np.empty(size, np.int32)
    tile, spill = np.empty((width + 1, TILE)), np.empty((3, TILE))
    table = table_for(points, centroids)
    for first in range(0, size, TILE):
        filled = _fill(tile, points, first)
        for lane in range(TILE):
            row = min(first + lane, size - 1)
            spill[0, lane], spill[1, lane] = labels[row], weight_of(points, row)
        homes, weights = load(spill, 0), load(spill, 1)
        own_cost = rival = splat(0.0)
        least = never = splat(np.inf)
        for cluster in range(len(centroids)):
            number, heft = splat(np.float64(cluster)), splat(mass[cluster])
            costs = _tile_costs(tile, points, first, table, cluster)
            away = magnitude(homes - number)
            own_cost = if_less(away, splat(0.5), costs, own_cost)
            if points.squared:
                costs = costs * (heft / (heft + weights))
            costs = if_less(away, splat(0.5), never, costs)
            rival = if_less(costs, least, number, rival)
            least = if_less(costs, least, costs, least)
        store(spill, 0, own_cost)
        store(spill, 1, rival)
        store(spill, 2, least)
        for lane in range(filled):
            row = first + lane
            own[row], rivals[row], elsewhere[row] = spill[0, lane], spill[1, lane], spill[2, lane]
    return own, rivals, elsewhere


@inner
def _fill(tile: Array, points: Points, first: int) -> int:
    """Turn the next rows on their side, repeating the last to fill the tile; return how many."""
    size = len(points.values)
    if first + TILE <= size and len(points.unit_scale) == 0:
        for column in range(len(tile) - 1):
            for lane in range(TILE):
                tile[column, lane] = points.values[np.uintp(first + lane), column]
        return TILE
    for lane in range(TILE):
        row = np.uintp(min(first + lane, size - 1))
        unit_scale = unit_scale_of(points, row)
        for column in range(len(tile) - 1):
            tile[column, lane] = points.values[row, column] * unit_scale
    return min(TILE, size - first)


@inner
def _tile_costs(tile: Array, points: Points, first: int, table: Array, cluster: int) -> Lanes:
    """The tile's last row is room for terms that are looked up."""
    costs, spare = splat(0.0), len(tile) - 1
    for column in range(spare):
        gaps = load(tile, column) - splat(table[cluster, column])
        costs = costs + (gaps * gaps if points.squared else magnitude(gaps))
    for span in range(len(points.spans)):
        for lane in range(min(TILE, len(points.values) - first)):
            tile[spare, lane] = table[cluster, level_axis(points, np.uintp(first + lane), span)]
        costs = costs + load(tile, spare)
    return costs
