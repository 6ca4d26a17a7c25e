"""Costs in float64, added in column order: the same bits as `passes` gives."""

import numpy as np

from kmeans_frames.engine.arrays import Array, Index
from kmeans_frames.engine.kernels.compiler import inner, kernel
from kmeans_frames.engine.kernels.lanes import TILE, Lanes, if_less, load, magnitude, splat, store
from kmeans_frames.engine.points import Points


@inner
def unit_scale_of(points: Points, row: Index) -> float:
    return float(points.unit_scale[row]) if len(points.unit_scale) else 1.0


@inner
def weight_of(points: Points, row: Index) -> float:
    return float(points.weights[row]) if len(points.weights) else 1.0


@inner
def cost_of(points: Points, row: Index, centroids: Array, cluster: Index) -> float:
    unit_scale, cost = unit_scale_of(points, row), 0.0
    for column in range(points.values.shape[1]):
        gap = points.values[row, column] * unit_scale - centroids[cluster, column]
        cost += gap * gap if points.squared else abs(gap)
    return cost


@inner
def add_share(points: Points, row: Index, sums: Array, sign: float) -> None:
    width = points.values.shape[1]
    weight, unit_scale = sign * weight_of(points, row), unit_scale_of(points, row)
    for column in range(width):
        sums[column] += points.values[row, column] * unit_scale * weight
    sums[width] += weight
    sums[width + 1] += sign


@kernel
def add_up(points: Points, labels: Array, sums: Array) -> None:
    for row in range(len(labels)):
        add_share(points, row, sums[np.uint32(labels[row])], 1.0)


@kernel
def own_costs(points: Points, labels: Array, centroids: Array) -> Array:
    costs = np.empty(len(labels))
    for row in range(len(labels)):
        costs[row] = cost_of(points, row, centroids, labels[row])
    return costs


@kernel
def measure(
    points: Points, labels: Array, centroids: Array, costs: Array, distances: Array
) -> tuple[Array, Array, Array]:
    k, width = centroids.shape
    tally, sums, squares = np.empty((k, 5)), np.empty((k, width + 2)), np.empty(width)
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
    tile, spill = np.empty((width, TILE)), np.empty((1, TILE))
    for first in range(0, size, TILE):
        filled = _fill(tile, points, first)
        for cluster in range(len(centroids)):
            store(spill, 0, _tile_costs(tile, centroids, cluster, points.squared))
            for lane in range(filled):
                costs[cluster, np.uintp(first + lane)] = spill[0, lane]
    return costs


@kernel
def nearest(points: Points, centroids: Array) -> tuple[Array, Array]:
    size, width = points.values.shape
    labels, own = np.empty(size, np.int64), np.empty(size)
    tile, spill = np.empty((width, TILE)), np.empty((2, TILE))
    for first in range(0, size, TILE):
        filled = _fill(tile, points, first)
        best, least = splat(0.0), splat(np.inf)
        for cluster in range(len(centroids)):
            costs = _tile_costs(tile, centroids, cluster, points.squared)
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
    tile, spill = np.empty((width, TILE)), np.empty((3, TILE))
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
            costs = _tile_costs(tile, centroids, cluster, points.squared)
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
        for column in range(len(tile)):
            for lane in range(TILE):
                tile[column, lane] = points.values[np.uintp(first + lane), column]
        return TILE
    for lane in range(TILE):
        row = np.uintp(min(first + lane, size - 1))
        unit_scale = unit_scale_of(points, row)
        for column in range(len(tile)):
            tile[column, lane] = points.values[row, column] * unit_scale
    return min(TILE, size - first)


@inner
def _tile_costs(tile: Array, centroids: Array, cluster: int, squared: bool) -> Lanes:
    costs = splat(0.0)
    for column in range(len(tile)):
        gaps = load(tile, column) - splat(centroids[cluster, column])
        costs = costs + (gaps * gaps if squared else magnitude(gaps))
    return costs
