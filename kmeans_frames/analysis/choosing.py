"""Whether rows have clusters, and which k serves best. docs/choosing-k.md explains the method."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from kmeans_frames.analysis.density import observation_weight
from kmeans_frames.analysis.fits_by_k import FitsByK, fit_each_k, quality
from kmeans_frames.analysis.reference import beats_unimodal, gap_statistic
from kmeans_frames.analysis.valleys import is_minor
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER
from kmeans_frames.engine.finish import TooFewRows
from kmeans_frames.engine.numbering import Numbering
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.problem import InMemoryProblem, Problem

Verdict = Literal["separate", "overlapping", "none"]

# In standard errors: what each of several tests must reach, and what one must reach alone.
Z_FOR_ALL = 3.0
Z_FOR_ANY = 4.0
# The k at which rows are compared with unimodal tables.
TESTED_KS = range(2, 6)
# Fewer rows make no cluster, and may be strays.
FEWEST_ROWS = 5
# One stray can hide a nearer one, but a long tail has no end of them.
STRAY_ROUNDS = 3
# The cost curve must sag below its chord by this share of its fall to have an elbow.
LEAST_SAG = 0.05


class Strays(NamedTuple):
    """Far rows that would take clusters to themselves."""

    points: Points
    middle: Array
    """(d,) the centre of the other rows."""


class Recommendation(NamedTuple):
    """What `choose_k` found. The first five fields are those of `KChoice`."""

    table: dict[str, Array]
    verdict: Verdict
    k: int
    runners_up: tuple[int, ...]
    elbow: int | None
    separate_groups: int
    """The most groups that clear valleys part at any k. Each may hold several clusters."""
    strays: Strays | None
    """They count in the table and the elbow, and in nothing else."""
    max_k: int | None
    """The number of distinct rows, if k can go no higher."""


def recommend_k(
    problem: Problem, ks: Sequence[int], number: Numbering, weighted: bool, circles: Sequence[int]
) -> Recommendation:
    """Return the best of `ks`, which ascend. Those above the distinct rows are left out.

    `circles` are as for `DensitySample.of`.
    """
    distinct = problem.sample(ks[-1]).size
    if distinct < ks[0]:
        raise TooFewRows(distinct)
    max_k = distinct if distinct <= ks[-1] else None
    ks = [k for k in ks if k <= distinct]
    one_row = observation_weight(problem.sample(ks[-1]), weighted)
    on_all_rows = fit_each_k(problem, ks, number, one_row, circles)

    fits = on_all_rows
    strays = []
    for _ in range(STRAY_ROUNDS):
        points = fits.sample.points
        is_stray = _find_strays(fits)
        possible_ks = [k for k in ks if k <= np.count_nonzero(~is_stray)]
        if not (is_stray.any() and possible_ks):
            break
        strays.append(points.take(np.flatnonzero(is_stray)))
        rest = InMemoryProblem(points.take(np.flatnonzero(~is_stray)), problem.seed, problem.rule)
        fits = fit_each_k(rest, possible_ks, number, one_row, circles)

    verdict, k = _verdict_and_k(fits, np.random.default_rng(problem.seed))
    return Recommendation(
        table=_table_with_gap(on_all_rows, np.random.default_rng(problem.seed)),
        verdict=verdict,
        k=k,
        runners_up=() if verdict == "none" else _runners_up(fits, k),
        elbow=elbow(on_all_rows.table["k"], on_all_rows.table["Cost"]),
        separate_groups=_separate_groups(fits),
        strays=Strays(Points.join(*strays), fits.clusterings[1].centroids[0]) if strays else None,
        max_k=max_k,
    )


def elbow(ks: Array, costs: Array) -> int | None:
    """Return the k at which the cost curve lies farthest below the line between its ends.

    >>> elbow(np.arange(1, 5), np.array([900, 400, 10, 9]))
    3
    >>> elbow(np.arange(1, 5), np.array([900, 800, 700, 600])) is None
    True
    """
    if len(ks) < 3 or costs[0] <= costs[-1]:
        return None
    sag = (ks[-1] - ks) / (ks[-1] - ks[0]) - (costs - costs[-1]) / (costs[0] - costs[-1])
    return int(ks[sag.argmax()]) if sag.max() > LEAST_SAG else None


def _verdict_and_k(fits: FitsByK, random: np.random.Generator) -> tuple[Verdict, int]:
    """Return the most separate clusters, unless they hold structure and a larger k does better."""
    separate = _largest_separate_k(fits)
    best = _best_by_merit(fits)
    if best > separate and _has_inner_structure(fits, separate, random):
        return "overlapping", best
    if separate > 1:
        return "separate", separate
    return "none", 1


def _largest_separate_k(fits: FitsByK) -> int:
    """Return the largest k with a valley between all neighbouring clusters, or 1."""
    return int(fits.table["k"][fits.table["Separation"] > Z_FOR_ALL].max(initial=1))


def _ranked(fits: FitsByK, scores: Array) -> list[int]:
    """Return the k that have rows enough and divide the bulk of them, highest score first.

    Cutting off a thin tail earns a high silhouette, but leaves the table all but whole.
    """
    ks = fits.table["k"]
    eligible = np.isfinite(scores) & (ks * FEWEST_ROWS <= fits.sample.observations.sum())
    eligible &= [np.count_nonzero(~is_minor(fits.tallies[k].masses)) > 1 for k in ks]
    return [int(k) for k in ks[eligible][np.argsort(-scores[eligible], kind="stable")]]


def _best_by_merit(fits: FitsByK) -> int:
    """Return the k of most merit that has a cluster for each group that valleys part."""
    separate = _largest_separate_k(fits)
    least = max(separate, _separate_groups(fits))
    return next((k for k in _ranked(fits, fits.table["Merit"]) if k >= least), separate)


def _runners_up(fits: FitsByK, k: int) -> tuple[int, ...]:
    """Return the two next best k by quality. The bend says little once the sharpest is taken."""
    return tuple(other for other in _ranked(fits, quality(fits.table)) if other != k)[:2]


def _separate_groups(fits: FitsByK) -> int:
    """Return the most groups that clear valleys part at any k."""
    return 1 + max(int((depths > Z_FOR_ANY).sum()) for depths in fits.dividing_depths)


def _has_inner_structure(fits: FitsByK, k: int, random: np.random.Generator) -> bool:
    """Return whether any of k clusters has a valley through it, or is not unimodal."""
    if _separate_groups(fits) > k:
        return True
    labels = fits.clusterings[k].assign(fits.sample.points).labels
    for cluster in range(k):
        members = fits.sample.take(np.flatnonzero(labels == cluster))
        ks = [tested for tested in TESTED_KS if tested * FEWEST_ROWS <= members.points.size]
        if ks and beats_unimodal(members, ks, Z_FOR_ANY, random):
            return True
    return False


def _find_strays(fits: FitsByK) -> Array:
    """Return a mask of the sample's rows that take a tiny, far cluster at the k of most merit.

    Far means that no other row is as near to it as a typical row is to the middle of the table.
    """
    k = _best_by_merit(fits)
    points = fits.sample.points
    borders = fits.clusterings[k]
    labels = borders.assign(points).labels
    kept = labels != OUTLIER
    has_few_rows = np.bincount(labels[kept], fits.sample.observations[kept], k) < FEWEST_ROWS
    tiny = np.flatnonzero(has_few_rows & is_minor(fits.tallies[k].masses))
    others = kept & ~np.isin(labels, tiny)
    typical_cost = fits.tallies[1].cost / fits.tallies[1].masses.sum()
    is_stray = np.zeros(points.size, bool)
    for cluster in tiny:
        nearest = cost_matrix(points, borders.centroids[[cluster]])[0, others].min()
        if points.metric.objective(nearest) > typical_cost:
            is_stray |= labels == cluster
    return is_stray


def _table_with_gap(fits: FitsByK, random: np.random.Generator) -> dict[str, Array]:
    """Return the table with the gap statistic's columns, which go before Separation."""
    points = fits.sample.points
    ks = fits.table["k"].tolist()
    kept = points.take(np.flatnonzero(fits.clusterings[1].assign(points).labels != OUTLIER))
    mean_costs = fits.table["Cost"] / [fits.tallies[k].masses.sum() for k in ks]
    gap = gap_statistic(kept, fits.tallies[1].rows.sum(), ks, mean_costs, random)
    columns = list(fits.table.items())
    index = list(fits.table).index("Separation")
    return dict([*columns[:index], *gap.items(), *columns[index:]])
