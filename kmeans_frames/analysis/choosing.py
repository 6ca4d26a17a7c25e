"""Whether rows have clusters, and which k serves best. docs/choosing-k.md explains the method."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from kmeans_frames.analysis.reference import beats_one_mode, gap_statistic
from kmeans_frames.analysis.sweep import Sweep, quality, sweep
from kmeans_frames.analysis.terrain import DensitySample, one_observation
from kmeans_frames.analysis.valleys import slight
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER
from kmeans_frames.engine.finish import TooFewRows
from kmeans_frames.engine.numbering import Numbering
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.problem import InMemoryProblem, Problem

Verdict = Literal["separate", "overlapping", "none"]

# In standard errors: what each of several signs must reach, and what one must reach alone.
ALL_CLEAR, ANY_CLEAR = 3.0, 4.0
# The k at which rows are compared with tables that have one mode.
TESTED_KS = range(2, 6)
# Fewer rows make no cluster, and may be strays.
FEWEST_ROWS = 5
# One stray can hide a nearer one, but a long tail has no end of them.
STRAY_ROUNDS = 3
# The cost curve must sag below its chord by this share of its fall to have an elbow.
LEAST_SAG = 0.05


class Strays(NamedTuple):
    """Rows that would take clusters to themselves."""

    points: Points
    middle: Array
    """(d,) the centre of the other rows."""


class Evidence(NamedTuple):
    table: dict[str, Array]
    verdict: Verdict
    k: int
    runners_up: tuple[int, ...]
    elbow: int | None
    groups: int
    """The most groups that clear valleys part at any k, which may each hold several clusters."""
    strays: Strays | None
    """They count in the table and the elbow, and in nothing else."""
    cap: int | None
    """The number of distinct rows, if k can go no higher."""


def gather_evidence(
    problem: Problem, ks: Sequence[int], number: Numbering, weighted: bool, circles: Sequence[int]
) -> Evidence:
    """`ks` ascend. Those above the distinct rows are left out. `circles` are as for a Terrain."""
    distinct = problem.sample(ks[-1]).size
    if distinct < ks[0]:
        raise TooFewRows(distinct)
    cap, ks = distinct if distinct <= ks[-1] else None, [k for k in ks if k <= distinct]
    one_row = one_observation(problem.sample(ks[-1]), weighted)
    terrain_of = partial(DensitySample.of, one_row=one_row, circles=circles)
    whole = judged = sweep(problem, ks, number, terrain_of)

    strays: list[Points] = []
    while len(strays) < STRAY_ROUNDS and (astray := _astray(judged)).any():
        points = judged.terrain.points
        rest = InMemoryProblem(points.take(np.flatnonzero(~astray)), problem.seed, problem.rule)
        if not (possible := [k for k in ks if k <= rest.source.points.size]):
            break
        strays.append(points.take(np.flatnonzero(astray)))
        judged = sweep(rest, possible, number, terrain_of)

    verdict, k = _decide(judged, np.random.default_rng(problem.seed))
    return Evidence(
        _with_gap(whole, np.random.default_rng(problem.seed)),
        verdict,
        k,
        () if verdict == "none" else _runners_up(judged, k),
        elbow(whole.table["k"], whole.table["Cost"]),
        _groups(judged),
        Strays(Points.join(*strays), judged.clusterings[1].centroids[0]) if strays else None,
        cap,
    )


def elbow(ks: Array, costs: Array) -> int | None:
    """The k at which the cost curve lies farthest below the line between its ends."""
    if len(ks) < 3 or costs[0] <= costs[-1]:
        return None
    sag = (ks[-1] - ks) / (ks[-1] - ks[0]) - (costs - costs[-1]) / (costs[0] - costs[-1])
    return int(ks[sag.argmax()]) if sag.max() > LEAST_SAG else None


def _decide(found: Sweep, random: np.random.Generator) -> tuple[Verdict, int]:
    """The finest separate clusters stand, unless they hold structure and more of them do better."""
    separate, favourite = _finest_separate(found), _favourite(found)
    if favourite > separate and _holds_structure(found, separate, random):
        return "overlapping", favourite
    return "separate" if separate > 1 else "none", separate


def _finest_separate(found: Sweep) -> int:
    """The largest k with a valley between all neighbours, or 1."""
    return int(found.table["k"][found.table["Separation"] > ALL_CLEAR].max(initial=1))


def _ranked(found: Sweep, figures: Array) -> list[int]:
    """The k that have rows enough and divide the bulk of them, highest figure first.

    Cutting off a slight tail earns a high silhouette, but leaves the table all but whole.
    """
    ks = found.table["k"]
    fair = np.isfinite(figures) & (ks * FEWEST_ROWS <= found.terrain.observations.sum())
    fair &= [np.count_nonzero(~slight(found.tallies[k].masses)) > 1 for k in ks]
    return [int(k) for k in ks[fair][np.argsort(-figures[fair], kind="stable")]]


def _favourite(found: Sweep) -> int:
    """The k of most merit that has a cluster for each group that valleys part."""
    separate = _finest_separate(found)
    least = max(separate, _groups(found))
    return next((k for k in _ranked(found, found.table["Merit"]) if k >= least), separate)


def _runners_up(found: Sweep, k: int) -> tuple[int, ...]:
    """By merit without the bend, which says little once the sharpest has been taken."""
    return tuple(other for other in _ranked(found, quality(found.table)) if other != k)[:2]


def _groups(found: Sweep) -> int:
    return 1 + max(int((depths > ANY_CLEAR).sum()) for depths in found.dividing)


def _holds_structure(found: Sweep, k: int, random: np.random.Generator) -> bool:
    """Whether any of k clusters has a valley through it, or clusters better than one mode would."""
    if _groups(found) > k:
        return True
    labels = found.clusterings[k].assign(found.terrain.points).labels
    for cluster in range(k):
        inside = found.terrain.take(np.flatnonzero(labels == cluster))
        ks = [each for each in TESTED_KS if each * FEWEST_ROWS <= inside.points.size]
        if ks and beats_one_mode(inside, ks, ANY_CLEAR, random):
            return True
    return False


def _astray(found: Sweep) -> Array:
    """Which of the terrain's rows take a tiny cluster, far from the rest, at the favourite k.

    Far means that no other row is as near to it as a typical row is to the middle of the table.
    """
    k, points = _favourite(found), found.terrain.points
    borders, whole = found.clusterings[k], found.tallies[1]
    labels = borders.assign(points).labels
    kept, astray = labels != OUTLIER, np.zeros(points.size, bool)
    few = np.bincount(labels[kept], found.terrain.observations[kept], k) < FEWEST_ROWS
    tiny = np.flatnonzero(few & slight(found.tallies[k].masses))
    others = kept & ~np.isin(labels, tiny)
    for cluster in tiny:
        nearest = cost_matrix(points, borders.centroids[[cluster]])[0, others].min()
        if points.metric.objective(nearest) > whole.cost / whole.masses.sum():
            astray |= labels == cluster
    return astray


def _with_gap(found: Sweep, random: np.random.Generator) -> dict[str, Array]:
    table, points, ks = found.table, found.terrain.points, found.table["k"].tolist()
    kept = points.take(np.flatnonzero(found.clusterings[1].assign(points).labels != OUTLIER))
    per_row = table["Cost"] / [found.tallies[k].masses.sum() for k in ks]
    gap = gap_statistic(kept, found.tallies[1].rows.sum(), ks, per_row, random)
    columns = list(table.items())
    place = list(table).index("Separation")
    return dict([*columns[:place], *gap.items(), *columns[place:]])
