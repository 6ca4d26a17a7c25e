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
from kmeans_frames.engine.state import BALANCE, COUNT, MASS, AssignmentState
from kmeans_frames.engine.threads import block_slices


def total(terms: Array) -> float:
    return float(terms.cumsum()[-1]) if len(terms) else 0.0


def cost_table(centroids: Array, spans: Array, heights: Array, squared: bool) -> Array:
    """(k, width) the centroids, but on each level's axis what that level adds to a row's cost."""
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
    """(k, n) costs from every centroid to every row."""
    return _costs(points, centroids)


@has_kernel
def own_costs(points: Points, labels: Array, centroids: Array) -> Array:
    """(n,) costs from each row to its own centroid."""
    return _costs(points, centroids, labels)


@has_kernel
def nearest(points: Points, centroids: Array) -> tuple[Array, Array]:
    """Each row's nearest centroid, ties to the first, and its cost. Nothing is remembered."""
    costs = _costs(points, centroids)
    return costs.argmin(axis=0), costs.min(axis=0)


def measure(
    points: Points, labels: Array, centroids: Array, costs: Array, distances: Array
) -> tuple[Array, Array, Array]:
    """A (k, 3) tally of the clusters, their (k, width + 2) sums, and weighted squared gaps by axis.

    A tally holds cost, summed distance and the greatest distance. Only rows with weight count.
    """
    tally, sums, by_cluster = measure_rows(points, labels, centroids, costs, distances)
    squares = by_cluster.sum(axis=0)
    for (first, last), height in zip(points.spans, points.heights, strict=True):
        shares, present = centroids[:, first:last], sums[:, first:last] / height
        absent = np.maximum(sums[:, MASS:COUNT] - present, 0.0)
        by_level = present * np.square(height - shares) + absent * np.square(shares)
        squares = np.append(squares, by_level.sum(axis=0))
    return tally, sums, squares


@has_kernel
def measure_rows(
    points: Points, labels: Array, centroids: Array, costs: Array, distances: Array
) -> tuple[Array, Array, Array]:
    """As `measure`, with squared gaps for each cluster, on the numeric axes alone."""
    weights, (k, width) = points.masses(), centroids.shape
    terms = weights * costs, weights * distances
    tally = np.array([*(np.bincount(labels, term, k) for term in terms), np.zeros(k)]).T
    np.maximum.at(tally[:, -1], labels, distances * (weights > 0))
    sums = np.zeros((k, width + 2))
    _add(sums, labels, *_shares(points))
    sums[:, COUNT] = np.bincount(labels, weights > 0, k)
    squares = np.zeros((k, numeric := points.values.shape[1]))
    gaps = points.numbers() - centroids[:, :numeric].take(labels, axis=0)
    _add(squares, labels, np.arange(numeric), np.square(gaps) * weights[:, None])
    return tally, sums, squares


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
    _add(sums, labels, *_shares(points))


@has_kernel
def means(points: Points, sums: Array, current: Array) -> Array:
    """(k, d) each cluster's mean, at unit length on a sphere. One that has none stays put."""
    totals, divisors = sums[:, :MASS], sums[:, MASS:COUNT]
    if points.metric.spherical:
        divisors = np.sqrt(np.square(totals).cumsum(axis=1)[:, -1:])
    defined = np.minimum(divisors, sums[:, COUNT:]) > 0
    result: Array = np.divide(totals, divisors, out=current.copy(), where=defined)
    return result


@has_kernel
def medians(points: Points, labels: Array, mass: Array, first: int, last: int) -> Array:
    """(k, last - first) weighted medians of those columns; midway where two values qualify."""
    ranking, columns = points.ranking[first:last], np.arange(first, last)
    ranked_labels, ranked_weights = labels[ranking], points.masses()[ranking]
    result = np.zeros((len(mass), len(columns)))
    for cluster, half in enumerate(mass / 2):
        reached = np.where(ranked_labels == cluster, ranked_weights, 0.0).cumsum(axis=1)
        for passed in (reached >= half * (1 - BALANCE), reached > half * (1 + BALANCE)):
            rows = ranking[columns - first, passed.argmax(axis=1)]
            result[cluster] += points.values[rows, columns]
    return result / 2


@has_kernel
def hashes(points: Points, salt: np.uint64) -> Array:
    """(n,) 64 random-looking bits that depend only on a row's coordinates and the salt."""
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
    columns, shares = _shares(points.take(rows))
    if old[0] < 0:
        _add(sums, new, columns, shares)
        return np.zeros(len(rows))
    out_and_in = np.concatenate([-shares, shares], axis=1)
    _add(sums, np.array([old, new]).T, columns.repeat(2, axis=0), out_and_in)
    savings: Array = (costs[old, rows] - costs[new, rows]) * shares[:, MASS]
    return savings


def _shares(points: Points) -> tuple[Array, Array]:
    """(n, cells + 2) each: the columns of its cluster's sums that a row adds to, and how much."""
    numeric, shape = points.values.shape[1], (points.size, points.cells + 2)
    columns, shares = np.empty(shape, np.intp), np.ones(shape)
    columns[:] = *range(points.cells), points.width, points.width + 1
    shares[:, :numeric] = points.numbers()
    if len(points.spans):
        columns[:, numeric:MASS], shares[:, numeric:MASS] = points.level_axes(), points.heights
    if len(points.weights):
        shares[:, :COUNT] *= points.weights[:, None]
    return columns, shares


def _add(sums: Array, clusters: Array, columns: Array, shares: Array) -> None:
    cells = clusters.reshape(-1, 1) * sums.shape[1] + columns
    np.add.at(sums.ravel(), cells.ravel(), shares.ravel())


def _costs(points: Points, centroids: Array, labels: Array | None = None) -> Array:
    """(k, n) costs to every centroid, or (n,) to those that the labels name."""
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
