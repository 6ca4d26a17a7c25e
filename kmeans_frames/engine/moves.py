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

    The fixed clusters must come first. The state takes these centroids, and the clusters after the
    removed one shift down by one, which leaves the last slot unused.
    """
    labels, sums = state.labels, state.sums
    masses = with_heavy_fixed(sums, centroids, fixed)[:, MASS]
    own_costs, rivals, rival_costs = _own_and_rival_costs(points, labels, centroids, masses)
    loss = np.minimum(rival_costs, cutoff) - own_costs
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

    This is Hartigan's method. Only the centroids are updated, in place.
    """
    is_spherical, saved = points.metric.spherical, 0.0
    sizes = sums[:, MASS].copy()
    if is_spherical:
        sizes = np.sqrt(np.square(sums[:, :MASS]).cumsum(axis=1)[:, -1])
    # On a sphere this overstates each gain, so it misses no row that has one.
    own_costs, rivals, rival_costs = _own_and_rival_costs(points, labels, centroids, sizes)
    own_sizes = sizes[labels]
    rows = np.flatnonzero(rival_costs * (own_sizes - points.weights) < own_costs * own_sizes)
    for row, position in zip(rows, points.take(rows).coordinates(), strict=True):
        source, target, weight = labels[row], rivals[row], points.weights[row]
        from_source, from_target = position - centroids[source], position - centroids[target]
        own_cost, other_cost = total(from_source * from_source), total(from_target * from_target)
        left = size_after(sizes[source], -weight, own_cost, is_spherical)
        joined = size_after(sizes[target], weight, other_cost, is_spherical)
        gain = cost_per_weight(sizes[source], left, -weight, own_cost)
        loss = cost_per_weight(sizes[target], joined, weight, other_cost)
        if loss < gain * (1 - MIN_GAIN):
            if is_spherical:
                centroids[source] = (centroids[source] * sizes[source] - position * weight) / left
                centroids[target] = (centroids[target] * sizes[target] + position * weight) / joined
            else:
                centroids[source] -= from_source * (weight / left)
                centroids[target] += from_target * (weight / joined)
            sizes[source], sizes[target] = left, joined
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
    """Return the change in a cluster's cost for each unit of that row's weight.

    It is NaN if the cluster would be left with no centre.
    """
    divisor = (size + weight + new_size) / 2
    return cost * size / divisor if min(divisor, new_size) >= MIN_GAIN * abs(weight) else math.nan


def _own_and_rival_costs(
    points: Points, labels: Array, centroids: Array, mass: Array
) -> tuple[Array, Array, Array]:
    """Return each row's own cost, its cheapest other cluster, and the cost there.

    A joining row pulls a mean towards itself, which discounts a squared distance.
    """
    costs, rows = cost_matrix(points, centroids), np.arange(points.size)
    own_costs = costs[labels, rows]
    if points.squared:
        costs *= mass[:, None] / (mass[:, None] + points.weights)
    costs[labels, rows] = np.inf
    rivals = costs.argmin(axis=0)
    return own_costs, rivals, costs[rivals, rows]
