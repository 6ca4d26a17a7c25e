"""The mean silhouette: exact on small tables, and from a sample of every cluster on large ones."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from kmeans_frames.analysis.thinning import systematic_draw
from kmeans_frames.engine import backend
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER, Borders
from kmeans_frames.engine.passes import cost_matrix, hashes
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.problem import Problem
from kmeans_frames.engine.sampling import Sample, draw_sample
from kmeans_frames.engine.tally import Tally
from kmeans_frames.engine.threads import parallel_map

EXACT_ROWS = 10_000
SAMPLED_ROWS, SAMPLED_PER_CLUSTER = 5000, 20
# Many clusters need a large sample to measure against, but the mean needs only this many rows.
JUDGED_ROWS = 2000
STRIPE_CELLS = 2**18


class PinnedRows(NamedTuple):
    """Rows that a sized fit put elsewhere than its borders would."""

    points: Points
    homes: Array


def silhouettes(
    problem: Problem,
    clusterings: Sequence[Borders],
    tallies: Sequence[Tally],
    tied_rows: PinnedRows | None,
) -> Array:
    """One for each clustering, without its outliers. They share a sample, and its distances."""
    sample = _sample(problem, clusterings, tallies)
    labels = [borders.assign(sample.points).labels for borders in clusterings]
    if tied_rows:
        sample, labels = _with_pinned(sample, labels, tied_rows, problem.salt)
    points, own_weights = sample
    # A sampled row stands for others, which are not at distance zero from it as its copies are.
    one_row = tallies[0].masses.sum() / tallies[0].size
    itself = points.weights - own_weights + np.minimum(own_weights, one_row)

    judged, shares = np.arange(points.size), points.weights
    if points.size > EXACT_ROWS and not _is_small(tallies[0]):
        judged, shares = np.unique(systematic_draw(shares, JUDGED_ROWS), return_counts=True)
    backend.expect(points.size, points.cells, len(judged), passes=1)
    measures = [_widths_by(each, points.weights, itself) for each in labels]

    def widths(rows: Array) -> Array:
        costs = cost_matrix(points, points.take(rows).coordinates().copy())
        distances = np.ascontiguousarray(points.metric.distances(costs).T)
        return np.array([measure(rows, distances) for measure in measures])

    stripes = min(1 + points.size * len(judged) // STRIPE_CELLS, len(judged))
    by_row = np.hstack(parallel_map(widths, np.array_split(judged, stripes), rows=points.size))
    counted = (np.array(labels)[:, judged] != OUTLIER) * shares
    means = (by_row * counted).sum(axis=1) / counted.sum(axis=1)
    return np.where([1 < len(tally.rows) < tally.size for tally in tallies], means, np.nan)


def _widths_by(labels: Array, weights: Array, itself: Array) -> Callable[[Array, Array], Array]:
    """What gives some rows their silhouettes, from the (n, rows) distances to them."""
    from scipy.sparse import csr_array

    (kept,) = (labels != OUTLIER).nonzero()
    homes = np.zeros_like(labels)
    homes[kept] = np.unique(labels[kept], return_inverse=True)[1]
    masses = np.bincount(homes[kept], weights[kept])
    shares = weights[kept] / masses[homes[kept]]
    averaging = csr_array((shares, (homes[kept], kept)), shape=(len(masses), len(labels)))

    def widths(rows: Array, distances: Array) -> Array:
        means, own = averaging @ distances, (homes[rows], np.arange(len(rows)))
        others = 1 - itself[rows] / masses[homes[rows]]
        with np.errstate(divide="ignore", invalid="ignore"):
            inside = means[own] / others
            means[own] = np.inf
            outside = means.min(axis=0)
            each = (outside - inside) / np.maximum(inside, outside)
        # As Rousseeuw defines it, a row that is alone in its cluster scores zero.
        return np.where((others > 1e-12) & np.isfinite(each), each, 0.0)

    return widths


def _is_small(tally: Tally) -> bool:
    return tally.rows_with_outliers <= EXACT_ROWS


def _sample(problem: Problem, clusterings: Sequence[Borders], tallies: Sequence[Tally]) -> Sample:
    if _is_small(tallies[0]):
        distinct = problem.sample(1)
        return Sample(distinct, distinct.weights)
    size = max(SAMPLED_ROWS, SAMPLED_PER_CLUSTER * max(len(tally.rows) for tally in tallies))
    chances = partial(_by_rarity, clusterings, [tally.rows for tally in tallies])
    return draw_sample(problem.source, problem.pilot_sample, chances, size, problem.salt)


def _by_rarity(
    clusterings: Sequence[Borders], sizes: Sequence[Array], points: Points
) -> list[Array]:
    """Chances under which a small cluster is given as many rows as a large one."""
    homes = (borders.assign(points).clusters for borders in clusterings)
    return [1 / reduce(np.minimum, map(np.take, sizes, homes))]


def _with_pinned(
    sample: Sample, labels: list[Array], tied_rows: PinnedRows, salt: np.uint64
) -> tuple[Sample, list[Array]]:
    """Part pinned rows from any copies that they were sampled with, to give them their homes."""
    points, own_weights = sample
    sampled, sought = hashes(points, salt), hashes(tied_rows.points, salt)
    found = np.isin(sought, sampled)
    places, weights = np.searchsorted(sampled, sought[found]), tied_rows.points.masses()[found]
    origins = np.append(np.arange(points.size), places)
    own = np.append(own_weights - np.bincount(places, weights, points.size), weights)
    left = own > 1e-9 * own_weights[origins]
    origins, own = origins[left], own[left]
    parted = points.take(origins)._replace(weights=own * (points.weights / own_weights)[origins])
    return Sample(parted, own), [np.append(each, tied_rows.homes[found])[left] for each in labels]
