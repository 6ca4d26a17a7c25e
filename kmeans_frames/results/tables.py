"""The columns of a result's tables, for one group."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kmeans_frames.analysis.rules.rules import Rule
from kmeans_frames.analysis.scores import score
from kmeans_frames.engine import backend
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.labelled import to_lengths
from kmeans_frames.engine.numbering import SAME
from kmeans_frames.engine.passes import own_costs
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.tally import tallies_of
from kmeans_frames.features.encoder import Encoded
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import Table
from kmeans_frames.fitting.loading import Group
from kmeans_frames.fitting.state import FitState, GroupFit
from kmeans_frames.model.fitted import FittedModel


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
    groups = fitted.groups() if any(fit.clustering.path for fit in fitted.fits) else []
    for place, (group_model, clustering, tally, _) in enumerate(fitted.fits):
        steps = np.arange(1, len(clustering.moved) + 1)
        if clustering.path:
            _, group = groups[place]
            backend.expect(group.size, group.encoder.row_width, len(tally.rows), len(steps))
            source = Encoded(group.rows, group.encoder)
            costs = np.array([each.cost for each in tallies_of(source, clustering.path)])
        else:
            # Counting back from the final cost keeps its precision, which a poor start would swamp.
            later_savings = np.append(clustering.saved[1:], 0.0)[::-1].cumsum()[::-1]
            costs = tally.cost + group_model.encoder.metric.objective(later_savings)
        yield {"Iteration": steps, "Cost": costs, "Moved": np.array(clustering.moved, np.int64)}


def drift(fit: GroupFit, earlier: FittedModel) -> dict[Name, Any]:
    now, metric = fit.model, fit.model.encoder.metric
    centroids, radii = now.borders.centroids, fit.tally.radii(metric)
    moved, shares_before = np.full((2, len(centroids)), np.nan)
    if before := earlier.find(now.key):
        _, ours, theirs = np.intersect1d(now.cluster_ids, before.cluster_ids, return_indices=True)
        adopted = now.encoder.adopt(before.encoder, before.borders.centroids)
        points = Points.of(centroids[ours], None, metric)
        costs = own_costs(points, theirs, adopted)
        rounding = SAME * np.abs(centroids[ours]).max(axis=1)  # of rescaling
        costs[to_lengths(points, costs) <= rounding] = 0.0
        moved[ours] = metric.distances(costs)
        if before.shares is not None:
            shares_before[ours] = before.shares[theirs]
    with np.errstate(divide="ignore"):  # a cluster that has shrunk to a point has no radius
        ratios = moved / np.where(moved > 0, radii, 1.0)
    return {
        "Moved": moved,
        "Radius": radii,
        "Ratio": ratios,
        "ShareBefore": shares_before,
        "ShareAfter": fit.tally.masses / fit.tally.masses.sum(),
    }


def rules(fit: GroupFit, found: list[Rule], weighted: bool) -> dict[Name, Any]:
    clusters, texts, sizes, hits = zip(*found, strict=True)
    return {
        "Rule": list(texts),
        "Size": np.array(sizes, float if weighted else np.int64),
        "Purity": np.minimum(np.divide(hits, sizes), 1.0),
        "Coverage": np.minimum(hits / fit.tally.masses[list(clusters)], 1.0),
    }


def scores(fitted: FitState, fit: GroupFit, group: Group) -> dict[Name, Any]:
    group_model, clustering, tally, _ = fit
    backend.expect(group.size, group.encoder.row_width, len(tally.rows), passes=5)
    problem = group.problem(fitted.options.seed)
    return {
        "k": np.array([len(tally.rows)]),
        **score(problem, [group_model.borders], [tally], _pinned_rows(fit, group)),
        "Iterations": np.array([len(clustering.moved)]),
        "Converged": np.array([not clustering.stopped]),
    }


def _pinned_rows(fit: GroupFit, group: Group) -> tuple[Points, Array] | None:
    positions, homes = fit.clustering.tied_rows
    if not (isinstance(group.rows, Table) and len(positions)):
        return None
    rows = group.rows.take(group.rows.positions().searchsorted(positions))
    return group.encoder.points(rows), homes
