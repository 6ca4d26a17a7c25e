"""The passes that only the search makes, in NumPy. Its rows always carry weights."""

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.backend import has_kernel
from kmeans_frames.engine.passes import add_up, cost_matrix, total
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import MASS, MIN_GAIN, AssignmentState


@has_kernel
def remove_least_useful(
    points: Points, state: AssignmentState, centroids: Array, cutoff: float
) -> None:
    """Remove the cluster whose rows would pay least to join others, or to be set aside.

    The later clusters move up in the state, which takes these centroids. Its last is then spare.
    """
    labels, sums = state.labels, state.sums
    own, rivals, elsewhere = _alternatives(points, labels, centroids, sums[:, MASS])
    loss = np.minimum(elsewhere, cutoff) - own
    dropped = np.bincount(labels, loss * points.weights, len(centroids)).argmin()
    (rows,) = (labels == dropped).nonzero()
    labels[rows] = rivals[rows]
    add_up(points.take(rows), labels[rows], sums)
    labels -= labels > dropped
    kept = np.arange(len(centroids)) != dropped
    sums[:-1], state.centroids[:-1] = sums[kept], centroids[kept]
    state.forget_bounds()


@has_kernel
def hartigan_moves(points: Points, labels: Array, centroids: Array, sums: Array) -> float:
    """Move single rows that gain once both means follow them, and return the cost saved.

    Only the centroids are updated, in place.
    """
    mass, saved = sums[:, MASS].copy(), 0.0
    own, rivals, elsewhere = _alternatives(points, labels, centroids, mass)
    home_mass = mass[labels]
    rows = np.flatnonzero(elsewhere * (home_mass - points.weights) < own * home_mass)
    for row, position in zip(rows, points.take(rows).coordinates(), strict=True):
        home, away, weight = labels[row], rivals[row], points.weights[row]
        left, joined = mass[home] - weight, mass[away] + weight
        if left < MIN_GAIN * weight:
            continue
        from_home, from_away = position - centroids[home], position - centroids[away]
        gain = total(from_home * from_home) * mass[home] / left
        loss = total(from_away * from_away) * mass[away] / joined
        if loss < gain * (1 - MIN_GAIN):
            centroids[home] -= from_home * (weight / left)
            centroids[away] += from_away * (weight / joined)
            mass[home], mass[away] = left, joined
            saved += weight * (gain - loss)
    return saved


def _alternatives(
    points: Points, labels: Array, centroids: Array, mass: Array
) -> tuple[Array, Array, Array]:
    """Return each row's own cost, its cheapest other cluster, and the cost there.

    A joining row pulls a mean towards itself, which discounts a squared distance.
    """
    costs, rows = cost_matrix(points, centroids), np.arange(points.size)
    own = costs[labels, rows]
    if points.squared:
        costs *= mass[:, None] / (mass[:, None] + points.weights)
    costs[labels, rows] = np.inf
    rivals = costs.argmin(axis=0)
    return own, rivals, costs[rivals, rows]
