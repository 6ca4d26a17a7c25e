"""The columns of a result's tables, for one group."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kmeans_frames.analysis.scores import score
from kmeans_frames.analysis.silhouette import PinnedRows
from kmeans_frames.encoding.recipe import Name
from kmeans_frames.encoding.space import Encoded
from kmeans_frames.encoding.table import Table
from kmeans_frames.engine import backend
from kmeans_frames.engine.numbering import SAME
from kmeans_frames.engine.passes import own_costs
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.tally import tallies_of
from kmeans_frames.fitting.clustering import adopted
from kmeans_frames.fitting.loading import Group
from kmeans_frames.fitting.state import FitState, GroupFit
from kmeans_frames.model.model import Model


def summary(fit: GroupFit, weighted: bool) -> dict[Name, Any]:
    tally = fit.tally
    return {
        "Size": tally.masses if weighted else tally.rows.astype(np.int64),
        "Share": tally.masses / tally.masses.sum(),
        "Cost": tally.costs,
        "MeanDistance": tally.distances / tally.masses,
        "MaxDistance": tally.farthest,
    }


def histories(fitted: FitState) -> Iterator[dict[Name, Any]]:
    groups = fitted.groups() if not fitted.recipe.metric.squared else []
    for place, (group_model, clustering, tally, _) in enumerate(fitted.fits):
        steps = np.arange(1, len(clustering.moved) + 1)
        if groups:
            _, group = groups[place]
            backend.expect(group.size, group.space.width, len(tally.rows), len(steps))
            source = Encoded(group.rows, group.space)
            costs = np.array([each.cost for each in tallies_of(source, clustering.path)])
        else:
            # Counting back from the final cost keeps its precision, which a poor start would swamp.
            later_savings = np.append(clustering.saved[1:], 0.0)[::-1].cumsum()[::-1]
            costs = tally.cost + group_model.space.metric.objective(later_savings)
        yield {"Iteration": steps, "Cost": costs, "Moved": np.array(clustering.moved, np.int64)}


def drift(fit: GroupFit, earlier: Model) -> dict[Name, Any]:
    now, metric = fit.model, fit.model.space.metric
    moved, radii = np.full(len(now.cluster_ids), np.nan), fit.tally.radii(metric)
    if before := adopted(earlier, now):
        centers, numbers = before
        _, ours, theirs = np.intersect1d(now.cluster_ids, numbers, return_indices=True)
        points = Points.of(now.borders.centroids[ours], None, metric)
        moved[ours] = metric.distances(own_costs(points, theirs, centers))
    moved[moved <= SAME * np.abs(now.borders.centroids).max(axis=1)] = (
        0.0  # the rounding of rescaling
    )
    with np.errstate(divide="ignore"):  # a cluster that has shrunk to a point has no radius
        ratios = moved / np.where(moved > 0, radii, 1.0)
    return {"Moved": moved, "Radius": radii, "Ratio": ratios}


def scores(fitted: FitState, fit: GroupFit, group: Group) -> dict[Name, Any]:
    group_model, clustering, tally, _ = fit
    backend.expect(group.size, group.space.width, len(tally.rows), passes=5)
    problem = group.problem(fitted.options.seed)
    return {
        "k": np.array([len(tally.rows)]),
        **score(problem, [group_model.borders], [tally], _pinned_rows(fit, group)),
        "Iterations": np.array([len(clustering.moved)]),
        "Converged": np.array([not clustering.stopped]),
    }


def _pinned_rows(fit: GroupFit, group: Group) -> PinnedRows | None:
    positions, homes = fit.clustering.pinned
    if not (isinstance(group.rows, Table) and len(positions)):
        return None
    rows = group.rows.take(group.rows.positions().searchsorted(positions))
    return PinnedRows(group.space.points(rows), homes)
