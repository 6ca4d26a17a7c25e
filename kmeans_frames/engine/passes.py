"""Every pass over rows, in NumPy. These define the answers; the kernels reproduce them.

A *cost* is a squared distance, or the distance itself under Manhattan. Sums run strictly in
column order and then row order, which a kernel can repeat bit for bit; `np.sum` does not.
"""

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.backend import has_kernel, jittable
from kmeans_frames.engine.hashing import DIRECTION_OFFSET, mix
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import BALANCE, COUNT, MASS, AssignmentState


@jittable
def total(terms: Array) -> float:
    return float(terms.cumsum()[-1]) if len(terms) else 0.0


@has_kernel
def cost_matrix(points: Points, centroids: Array) -> Array:
    """(k, n) costs from every centroid to every row."""
    return _costs(points, centroids.T[:, :, None])


@has_kernel
def own_costs(points: Points, labels: Array, centroids: Array) -> Array:
    """(n,) costs from each row to its own centroid."""
    return _costs(points, centroids.take(labels, axis=0).T)


@has_kernel
def nearest(points: Points, centroids: Array) -> tuple[Array, Array]:
    """Each row's nearest centroid, ties to the first, and its cost. Nothing is remembered."""
    costs = _costs(points, centroids.T[:, :, None])
    return costs.argmin(axis=0), costs.min(axis=0)


@has_kernel
def measure(
    points: Points, labels: Array, centroids: Array, costs: Array, distances: Array
) -> tuple[Array, Array, Array]:
    """A (k, 5) tally of the clusters, their (k, d + 2) sums, and (d,) weighted squared gaps.

    A tally holds mass, rows that have weight, cost, summed distance and the greatest distance.
    """
    weights, (k, width) = points.masses(), centroids.shape
    terms = weights, weights > 0, weights * costs, weights * distances
    tally = np.array([*(np.bincount(labels, term, k) for term in terms), np.zeros(k)]).T
    np.maximum.at(tally[:, -1], labels, distances * (weights > 0))
    sums = np.zeros((k, width + 2))
    _add(sums, labels, _shares(points, np.arange(points.size)))
    squares = np.square(points.coordinates() - centroids.take(labels, axis=0)) * weights[:, None]
    return tally, sums, squares.cumsum(axis=0)[-1]


@has_kernel
def reassign(points: Points, state: AssignmentState, centroids: Array) -> tuple[int, float]:
    """Give each row its nearest centroid, ties to the first; return rows moved and cost saved."""
    state.centroids[:] = centroids
    state.due[:], state.horizon[:] = 0.0, -np.inf  # a kernel that takes over must trust no bound
    costs = _costs(points, centroids.T[:, :, None])
    labels = costs.argmin(axis=0)
    (rows,) = (labels != state.labels).nonzero()
    if len(rows) == 0:
        return 0, 0.0
    old, new = state.labels[rows], labels[rows]
    state.labels[rows] = new

    shares = _shares(points, rows)
    if old[0] < 0:
        _add(state.sums, new, shares)
        return len(rows), 0.0
    _add(state.sums, np.array([old, new]).T, np.concatenate([-shares, shares], axis=1))
    return len(rows), total((costs[old, rows] - costs[new, rows]) * shares[:, MASS])


@has_kernel
def add_up(points: Points, labels: Array, sums: Array) -> None:
    """Add each row to its cluster's sums."""
    _add(sums, labels, _shares(points, np.arange(points.size)))


@has_kernel
def alternatives(
    points: Points, labels: Array, centroids: Array, mass: Array
) -> tuple[Array, Array, Array]:
    """Each row's own cost, the other cluster that is cheapest to join, and the cost there.

    A joining row pulls a mean towards itself, which discounts a squared distance.
    """
    costs = _costs(points, centroids.T[:, :, None])
    rows = np.arange(points.size)
    own = costs[labels, rows]
    if points.squared:
        costs *= mass[:, None] / (mass[:, None] + points.masses())
    costs[labels, rows] = np.inf
    rivals = costs.argmin(axis=0)
    return own, rivals, costs[rivals, rows]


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
    for column in points.coordinates().T:
        state = mix(state ^ (column + offset).view(np.uint64))
    return state


def _shares(points: Points, rows: Array) -> Array:
    """(rows, d + 2) what each row brings to its cluster's sums."""
    shares = np.ones((len(rows), points.width + 2))
    shares[:, :MASS] = points.coordinates().take(rows, axis=0)
    if len(points.weights):
        shares[:, :COUNT] *= points.weights[rows, None]
    return shares


def _add(sums: Array, clusters: Array, shares: Array) -> None:
    cells = clusters.reshape(-1, 1) * sums.shape[1] + np.arange(sums.shape[1])
    np.add.at(sums.ravel(), cells.ravel(), shares.ravel())


def _costs(points: Points, targets: Array) -> Array:
    """Costs to `targets`, which has one entry per column that broadcasts against the rows."""
    magnitude = np.square if points.squared else np.abs
    columns = np.ascontiguousarray(points.coordinates().T)
    costs: Array = magnitude(columns[0] - targets[0])
    for column in range(1, len(columns)):
        gaps = columns[column] - targets[column]
        costs += magnitude(gaps, out=gaps)
    return costs
