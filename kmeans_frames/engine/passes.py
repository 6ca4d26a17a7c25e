"""Every pass over rows, in NumPy. These define the answers; the kernels reproduce them.

A *cost* is a squared distance, or the distance itself under Manhattan. Sums run strictly in
column order and then row order, which a kernel can repeat bit for bit; `np.sum` does not.
After the numeric axes, each category in turn adds one term, which is looked up in `cost_table`.
"""

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.backend import has_kernel
from kmeans_frames.engine.hashing import DIRECTION_OFFSET, mix
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import COUNT, MASS, WEIGHT_ROUNDING, AssignmentState
from kmeans_frames.engine.threads import block_slices


def total(terms: Array) -> float:
    """Return the sum of the terms, added strictly in order."""
    return float(terms.cumsum()[-1]) if len(terms) else 0.0


def cost_table(centroids: Array, spans: Array, heights: Array, squared: bool) -> Array:
    """Return the centroids, with each level's coordinate replaced by that level's cost.

    A categorical column then adds one table entry to a row's cost, however many levels it has.
    """
    magnitude = np.square if squared else np.abs
    table = centroids.copy()
    for (first, last), height in zip(spans.tolist(), heights, strict=True):
        shares = centroids[:, first:last]
        if_absent = magnitude(shares)
        others = if_absent.cumsum(axis=1)[:, -1:] - if_absent
        table[:, first:last] = others + magnitude(height - shares)
    return table


@has_kernel
def cost_matrix(points: Points, centroids: Array) -> Array:
    """Return the (k, n) costs from every centroid to every row."""
    return _costs(points, centroids)


@has_kernel
def rows_maybe_below(points: Points, centroids: Array, caps: Array) -> Array | None:
    """Return a superset of the rows whose cost to some centroid is below their cap.

    None stands for every row. Only the kernel can rule rows out faster than measuring them.
    """
    return None


@has_kernel
def own_costs(points: Points, labels: Array, centroids: Array) -> Array:
    """Return the (n,) costs from each row to its own centroid."""
    return _costs(points, centroids, labels)


@has_kernel
def nearest(points: Points, centroids: Array) -> tuple[Array, Array]:
    """Return each row's nearest centroid, with ties to the first, and its cost."""
    costs = _costs(points, centroids)
    return costs.argmin(axis=0), costs.min(axis=0)


@has_kernel
def nearest_labels(points: Points, centroids: Array) -> Array:
    """Return the labels of `nearest` alone, for row-major points. Its kernel measures few rows."""
    blocks = map(points.take, block_slices(points.size, len(centroids)))
    labels = [_costs(block, centroids).argmin(axis=0) for block in blocks]
    return np.concatenate(labels, dtype=np.int32)


@has_kernel
def tally_rows(
    points: Points, labels: Array, centroids: Array, costs: Array, distances: Array
) -> tuple[Array, Array, Array]:
    """Return `cluster_totals`, each cluster's sums, and its squared gaps by numeric axis.

    Rows of zero weight do not count.
    """
    k, width = centroids.shape
    weights, numeric = points.masses(), points.values.shape[1]
    sums = np.zeros((k, width + 2))
    _add(sums, labels, *_sum_terms(points))
    sums[:, COUNT] = np.bincount(labels, weights > 0, k)
    squares = np.zeros((k, numeric))
    gaps = points.numbers() - centroids[:, :numeric].take(labels, axis=0)
    _add(squares, labels, np.arange(numeric), np.square(gaps) * weights[:, None])
    return cluster_totals(points, labels, k, costs, distances), sums, squares


def cluster_totals(points: Points, labels: Array, k: int, costs: Array, distances: Array) -> Array:
    """Return (k, 3): each cluster's cost, summed distance and greatest distance."""
    weights, totals = points.masses(), np.zeros((k, 3))
    totals[:, 0] = np.bincount(labels, weights * costs, k)
    totals[:, 1] = np.bincount(labels, weights * distances, k)
    np.maximum.at(totals[:, 2], labels, distances * (weights > 0))
    return totals


@has_kernel
def reassign(points: Points, state: AssignmentState, centroids: Array) -> tuple[int, float]:
    """Give each row its nearest centroid, ties to the first; return rows moved and cost saved."""
    state.centroids[:] = centroids
    state.forget_bounds()
    moved, saved = 0, 0.0
    for rows in block_slices(points.size, len(centroids)):
        savings = _reassign(points.take(rows), state.labels[rows], state.sums, centroids)
        moved, saved = moved + len(savings), total(np.append(saved, savings))
    return moved, saved


@has_kernel
def add_up(points: Points, labels: Array, sums: Array) -> None:
    """Add each row to its cluster's sums."""
    _add(sums, labels, *_sum_terms(points))


@has_kernel
def means(points: Points, sums: Array, current: Array) -> Array:
    """Return each cluster's mean, at unit length on a sphere. An empty one keeps its centroid."""
    totals, divisors = sums[:, :MASS], sums[:, MASS:COUNT]
    if points.metric.spherical:
        divisors = np.sqrt(np.square(totals).cumsum(axis=1)[:, -1:])
    defined = np.minimum(divisors, sums[:, COUNT:]) > 0
    result: Array = np.divide(totals, divisors, out=current.copy(), where=defined)
    return result


@has_kernel
def medians(points: Points, labels: Array, mass: Array, first: int, last: int) -> Array:
    """Return each cluster's weighted medians of some columns; midway where two values qualify."""
    ranking, columns = points.ranking[first:last], np.arange(first, last)
    ranked_labels, ranked_weights = labels[ranking], points.masses()[ranking]
    result = np.zeros((len(mass), len(columns)))
    for cluster, half in enumerate(mass / 2):
        reached = np.where(ranked_labels == cluster, ranked_weights, 0.0).cumsum(axis=1)
        past_lower = reached >= half * (1 - WEIGHT_ROUNDING)
        past_upper = reached > half * (1 + WEIGHT_ROUNDING)
        for passed in (past_lower, past_upper):
            rows = ranking[columns - first, passed.argmax(axis=1)]
            result[cluster] += points.values[rows, columns]
    return result / 2


@has_kernel
def hashes(points: Points, salt: np.uint64) -> Array:
    """Return 64 bits for each row that depend only on its coordinates and the salt."""
    state = np.full(points.size, salt)
    offset = DIRECTION_OFFSET if points.metric.spherical else 0.0  # zero turns -0.0 into 0.0
    for column in points.numbers().T:
        state = mix(state ^ (column + offset).view(np.uint64))
    for codes in points.codes.T:
        state = mix(state ^ codes.astype(np.float64).view(np.uint64))
    return state


def _reassign(points: Points, labels: Array, sums: Array, centroids: Array) -> Array:
    """Update the labels and sums, and return the cost saved by each row that moves."""
    costs = _costs(points, centroids)
    chosen = costs.argmin(axis=0)
    (rows,) = (chosen != labels).nonzero()
    if len(rows) == 0:
        return np.zeros(0)
    old, new = labels[rows], chosen[rows]
    labels[rows] = new
    columns, terms = _sum_terms(points.take(rows))
    if old[0] < 0:  # the first assignment
        _add(sums, new, columns, terms)
        return np.zeros(len(rows))
    out_and_in = np.concatenate([-terms, terms], axis=1)
    _add(sums, np.array([old, new]).T, columns.repeat(2, axis=0), out_and_in)
    savings: Array = (costs[old, rows] - costs[new, rows]) * terms[:, MASS]
    return savings


def _sum_terms(points: Points) -> tuple[Array, Array]:
    """Return the columns of its cluster's sums that each row adds to, and the terms it adds."""
    numeric, shape = points.values.shape[1], (points.size, points.cells + 2)
    columns, terms = np.empty(shape, np.intp), np.ones(shape)
    columns[:] = *range(points.cells), points.width, points.width + 1
    terms[:, :numeric] = points.numbers()
    if len(points.spans):
        columns[:, numeric:MASS], terms[:, numeric:MASS] = points.level_axes(), points.heights
    if len(points.weights):
        terms[:, :COUNT] *= points.weights[:, None]
    return columns, terms


def _add(sums: Array, clusters: Array, columns: Array, terms: Array) -> None:
    """Add each row's terms to those columns of its cluster's sums, in row order."""
    cells = clusters.reshape(-1, 1) * sums.shape[1] + columns
    np.add.at(sums.ravel(), cells.ravel(), terms.ravel())


def _costs(points: Points, centroids: Array, labels: Array | None = None) -> Array:
    """Return (k, n) costs to every centroid, or (n,) to those that the labels name."""
    magnitude = np.square if points.squared else np.abs
    table = cost_table(centroids, points.spans, points.heights, points.squared)
    clusters = np.arange(len(table))[:, None] if labels is None else labels
    costs = np.zeros((len(table), points.size) if labels is None else points.size)
    for axis, column in enumerate(np.ascontiguousarray(points.numbers().T)):
        gaps = column - table[:, axis].take(clusters)
        costs += magnitude(gaps, out=gaps)
    for first, codes in zip(points.spans[:, 0], points.codes.T, strict=True):
        costs += table[clusters, first + codes]
    return costs
