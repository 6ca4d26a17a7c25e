"""The mean silhouette: exact on small tables, and from a sample of every cluster on large ones."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from kmeans_frames.engine import backend
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.problem import Problem
from kmeans_frames.engine.rows.block import assigned
from kmeans_frames.engine.sampling import Sample, draw_sample
from kmeans_frames.engine.tally import Tally

EXACT_ROWS = 10_000
SAMPLED_ROWS, SAMPLED_PER_CLUSTER = 5000, 20
STRIPE_CELLS = 2**18


def silhouettes(problem: Problem, clusterings: Sequence[Array], tallies: Sequence[Tally]) -> Array:
    """One for each set of centroids. They share a sample, and its distances."""
    points, own_weights = _sample(problem, clusterings, tallies)
    backend.expect(points.size, points.width, points.size, passes=1)
    labels = [assigned(points, centroids).state.labels for centroids in clusterings]
    # Times the distances, this gives each row's weighted sum of distances to every cluster.
    members = [each[:, None] == np.unique(each) for each in labels]
    weighted = np.hstack(members) * points.weights[:, None]

    def summed_distances(rows: slice) -> Array:
        costs = cost_matrix(points, points.take(rows).coordinates().copy())
        sums: Array = points.metric.distances(costs) @ weighted
        return sums

    step = max(STRIPE_CELLS // points.size, 1)
    sums = np.vstack([summed_distances(slice(at, at + step)) for at in range(0, points.size, step)])
    sums_by_clustering = np.hsplit(
        sums, np.cumsum([each.shape[1] for each in members[:-1]], dtype=int)
    )

    # A sampled row stands for others, which are not at distance zero from it as its copies are.
    one_row = tallies[0].masses.sum() / tallies[0].size
    itself = points.weights - own_weights + np.minimum(own_weights, one_row)
    means = map(partial(_mean, points.weights, itself), members, sums_by_clustering)
    defined = [1 < len(tally.rows) < tally.size for tally in tallies]
    return np.where(defined, list(means), np.nan)


def _mean(weights: Array, itself: Array, members: Array, sums: Array) -> float:
    masses = weights @ members
    companions = members @ masses - itself
    alone = companions <= 1e-12 * itself
    inside = sums[members] / np.where(alone, 1.0, companions)
    outside = np.where(members, np.inf, sums / masses).min(axis=1)
    with np.errstate(invalid="ignore"):  # one cluster has no outside
        each = np.where(alone, 0.0, (outside - inside) / np.maximum(inside, outside))
    return float(np.average(each, weights=weights))


def _sample(problem: Problem, clusterings: Sequence[Array], tallies: Sequence[Tally]) -> Sample:
    if tallies[0].rows.sum() <= EXACT_ROWS:
        distinct = problem.sample(1)
        return Sample(distinct, distinct.weights)
    size = max(SAMPLED_ROWS, SAMPLED_PER_CLUSTER * max(map(len, clusterings)))
    chances = partial(_by_rarity, clusterings, [tally.rows for tally in tallies])
    return draw_sample(problem.source, problem.census, chances, size, problem.salt)


def _by_rarity(clusterings: Sequence[Array], sizes: Sequence[Array], points: Points) -> list[Array]:
    """Chances under which a small cluster is given as many rows as a large one."""
    labels = (assigned(points, centroids).state.labels for centroids in clusterings)
    return [1 / reduce(np.minimum, map(np.take, sizes, labels))]
