"""The passes that only the search makes, in NumPy. Its rows always carry weights."""

import math

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.backend import has_kernel, jittable
from kmeans_frames.engine.fixed import with_heavy_fixed
from kmeans_frames.engine.passes import add_up, cost_matrix, total
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import MASS, MIN_GAIN, AssignmentState


@has_kernel
def remove_least_useful(
    points: Points, state: AssignmentState, centroids: Array, cutoff: float, fixed: Array
) -> None:
    """Remove the free cluster whose rows would pay least to join others, or to be set aside.

    The fixed clusters must come first. The later clusters move up in the state, which takes these
    centroids. Its last is then spare.
    """
    labels, sums = state.labels, state.sums
    masses = with_heavy_fixed(sums, centroids, fixed)[:, MASS]
    own, rivals, elsewhere = _alternatives(points, labels, centroids, masses)
    loss = np.minimum(elsewhere, cutoff) - own
    losses = np.bincount(labels, loss * points.weights, len(centroids))
    dropped = len(fixed) + losses[len(fixed) :].argmin()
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
    is_spherical, saved = points.metric.spherical, 0.0
    sizes = sums[:, MASS].copy()
    if is_spherical:
        sizes = np.sqrt(np.square(sums[:, :MASS]).cumsum(axis=1)[:, -1])
    # On a sphere this overstates each gain, so it passes over no row that has one.
    own, rivals, elsewhere = _alternatives(points, labels, centroids, sizes)
    home_sizes = sizes[labels]
    rows = np.flatnonzero(elsewhere * (home_sizes - points.weights) < own * home_sizes)
    for row, position in zip(rows, points.take(rows).coordinates(), strict=True):
        home, away, weight = labels[row], rivals[row], points.weights[row]
        from_home, from_away = position - centroids[home], position - centroids[away]
        own_cost, other_cost = total(from_home * from_home), total(from_away * from_away)
        left = size_after(sizes[home], -weight, own_cost, is_spherical)
        joined = size_after(sizes[away], weight, other_cost, is_spherical)
        gain = cost_per_weight(sizes[home], left, -weight, own_cost)
        loss = cost_per_weight(sizes[away], joined, weight, other_cost)
        if loss < gain * (1 - MIN_GAIN):
            if is_spherical:
                centroids[home] = (centroids[home] * sizes[home] - position * weight) / left
                centroids[away] = (centroids[away] * sizes[away] + position * weight) / joined
            else:
                centroids[home] -= from_home * (weight / left)
                centroids[away] += from_away * (weight / joined)
            sizes[home], sizes[away] = left, joined
            saved += weight * (gain - loss)
    return saved


@jittable
def size_after(size: float, weight: float, cost: float, is_spherical: bool) -> float:
    """Return a cluster's size once a row at this cost has joined; or left, if its weight is < 0.

    A *size* is what divides a cluster's sum to give its centre: its mass, or on a sphere the
    length of the sum.
    """
    plain = size + weight
    return math.sqrt(max(plain * plain - weight * size * cost, 0.0)) if is_spherical else plain


@jittable
def cost_per_weight(size: float, new_size: float, weight: float, cost: float) -> float:
    """Return what that row changes the cluster's cost by; NaN if it would have no centre left."""
    divisor = (size + weight + new_size) / 2
    return cost * size / divisor if min(divisor, new_size) >= MIN_GAIN * abs(weight) else math.nan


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
