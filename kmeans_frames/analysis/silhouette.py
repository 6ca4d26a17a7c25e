"""The mean silhouette: exact on small tables, and from a sample of every cluster on large ones."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from kmeans_frames.engine import backend
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER, Borders
from kmeans_frames.engine.interrupts import import_module
from kmeans_frames.engine.passes import cost_matrix, hashes
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.problem import Problem
from kmeans_frames.engine.sampling import priority_sample, systematic_sample
from kmeans_frames.engine.tally import Tally
from kmeans_frames.engine.threads import parallel_map

EXACT_ROWS = 10_000
SAMPLED_ROWS = 5000
SAMPLED_PER_CLUSTER = 20
# Many clusters need a large sample to measure against, but the mean needs only this many rows.
SCORED_ROWS = 2000
# The most pairwise distances that a thread holds at once.
CHUNK_CELLS = 2**18


def silhouettes(
    problem: Problem,
    clusterings: Sequence[Borders],
    tallies: Sequence[Tally],
    tied: tuple[Points, Array] | None,
) -> Array:
    """Return each clustering's mean silhouette, without its outliers; NaN where it has none.

    They share one sample, and its distances. `tied` holds any rows, with their labels, that a sized
    fit put elsewhere than its borders would.
    """
    is_exact = tallies[0].rows_with_outliers <= EXACT_ROWS
    if is_exact:
        points = problem.sample(1)
        copy_weights = points.weights
    else:
        points, copy_weights = _stratified_sample(problem, clusterings, tallies)
    labels = np.array([borders.assign(points).labels for borders in clusterings])
    if tied:
        points, copy_weights, labels = _split_tied(points, copy_weights, labels, tied, problem.salt)
    # A row is compared with its copies, at distance 0, but not with itself or those it stands for.
    one_row = tallies[0].masses.sum() / tallies[0].size
    self_weights = points.weights - copy_weights + np.minimum(copy_weights, one_row)

    if points.size > EXACT_ROWS and not is_exact:
        drawn = systematic_sample(points.weights, SCORED_ROWS)
        scored, scored_weights = np.unique(drawn, return_counts=True)
    else:
        scored = np.arange(points.size)
        scored_weights = points.weights
    backend.expect(points.size, points.cells, len(scored), passes=1)
    scorers = [_row_scorer(labelling, points.weights, self_weights) for labelling in labels]

    def score_chunk(rows: Array) -> Array:
        costs = cost_matrix(points, points.take(rows).coordinates().copy())
        distances = np.ascontiguousarray(points.metric.distances(costs).T)
        return np.array([scorer(rows, distances) for scorer in scorers])

    cells = max(points.size, points.width) * len(scored)  # sparse rows may be far wider than many
    chunks = np.array_split(scored, min(1 + cells // CHUNK_CELLS, len(scored)))
    by_row = np.hstack(parallel_map(score_chunk, chunks, rows=points.size))
    weights = (labels[:, scored] != OUTLIER) * scored_weights
    means = (by_row * weights).sum(axis=1) / weights.sum(axis=1)
    return np.where([1 < len(tally.rows) < tally.size for tally in tallies], means, np.nan)


def _row_scorer(
    labels: Array, weights: Array, self_weights: Array
) -> Callable[[Array, Array], Array]:
    """Return a function from some rows, and the (n, rows) distances to them, to silhouettes."""
    csr_array = import_module("scipy.sparse").csr_array
    (kept,) = (labels != OUTLIER).nonzero()
    clusters = np.zeros_like(labels)  # renumbered, since the sample may lack some
    clusters[kept] = np.unique(labels[kept], return_inverse=True)[1]
    masses = np.bincount(clusters[kept], weights[kept])
    shares = weights[kept] / masses[clusters[kept]]
    averaging = csr_array((shares, (clusters[kept], kept)), shape=(len(masses), len(labels)))

    def score_rows(rows: Array, distances: Array) -> Array:
        mean_distances = averaging @ distances
        own_cluster = clusters[rows], np.arange(len(rows))
        share_of_others = 1 - self_weights[rows] / masses[clusters[rows]]
        with np.errstate(divide="ignore", invalid="ignore"):
            inside = mean_distances[own_cluster] / share_of_others
            mean_distances[own_cluster] = np.inf
            outside = mean_distances.min(axis=0)
            scores = (outside - inside) / np.maximum(inside, outside)
        # As Rousseeuw defines it, a row that is alone in its cluster scores zero.
        return np.where((share_of_others > 1e-12) & np.isfinite(scores), scores, 0.0)

    return score_rows


def _stratified_sample(
    problem: Problem, clusterings: Sequence[Borders], tallies: Sequence[Tally]
) -> tuple[Points, Array]:
    """Return a priority sample in which a small cluster has as many rows as a large one."""
    size = max(SAMPLED_ROWS, SAMPLED_PER_CLUSTER * max(len(tally.rows) for tally in tallies))
    importances = partial(_inverse_cluster_sizes, clusterings, [tally.rows for tally in tallies])
    return priority_sample(problem.source, problem.pilot_sample, importances, size, problem.salt)


def _inverse_cluster_sizes(
    clusterings: Sequence[Borders], sizes: Sequence[Array], points: Points
) -> list[Array]:
    """Return 1 over the size of the smallest cluster that each row is in, in any clustering."""
    labels = (borders.assign(points).clusters for borders in clusterings)
    return [1 / reduce(np.minimum, map(np.take, sizes, labels))]


def _split_tied(
    points: Points, copy_weights: Array, labels: Array, tied: tuple[Points, Array], salt: np.uint64
) -> tuple[Points, Array, Array]:
    """Return the points, weights and labels, with tied rows split from their copies."""
    tied_points, tied_labels = tied
    sample_hashes = hashes(points, salt)
    tied_hashes = hashes(tied_points, salt)
    is_sampled = np.isin(tied_hashes, sample_hashes)
    copies = np.searchsorted(sample_hashes, tied_hashes[is_sampled])
    tied_weights = tied_points.masses()[is_sampled]

    rows = np.append(np.arange(points.size), copies)
    weights = np.append(copy_weights - np.bincount(copies, tied_weights, points.size), tied_weights)
    labels = np.array([np.append(labelling, tied_labels[is_sampled]) for labelling in labels])
    has_weight = weights > 1e-9 * copy_weights[rows]
    rows = rows[has_weight]
    weights = weights[has_weight]
    split = points.take(rows)._replace(weights=weights * (points.weights / copy_weights)[rows])
    return split, weights, labels[:, has_weight]
