"""The columns of a result's tables, for one group."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kmeans_frames.analysis.scores import score
from kmeans_frames.engine.forms import worth_compiling
from kmeans_frames.engine.numbering import SAME
from kmeans_frames.engine.passes import own_costs
from kmeans_frames.engine.points import Points, distances_from, objective
from kmeans_frames.engine.tally import tallies_of
from kmeans_frames.fitting import Fit, Fitted, adopted
from kmeans_frames.loading import Group
from kmeans_frames.model import Model
from kmeans_frames.space.recipe import Name
from kmeans_frames.space.space import Encoded


def summary(fit: Fit, weighted: bool) -> dict[Name, Any]:
    tally = fit.tally
    return {
        "Size": tally.masses if weighted else tally.rows.astype(np.int64),
        "Share": tally.masses / tally.masses.sum(),
        "Cost": tally.costs,
        "MeanDistance": tally.distances / tally.masses,
        "MaxDistance": tally.farthest,
    }


def histories(fitted: Fitted) -> Iterator[dict[Name, Any]]:
    groups = fitted.groups() if fitted.recipe.metric == "manhattan" else []
    for place, (segmentation, clustering, tally) in enumerate(fitted.fits):
        steps = np.arange(1, len(clustering.moved) + 1)
        if groups:
            _, group = groups[place]
            compiled = worth_compiling(group.size, group.space.width, len(tally.rows), len(steps))
            source = Encoded(group.rows, group.space, compiled)
            costs = np.array([each.cost for each in tallies_of(source, clustering.path)])
        else:
            # Counting back from the final cost keeps its precision, which a poor start would swamp.
            later_savings = np.append(clustering.saved[1:], 0.0)[::-1].cumsum()[::-1]
            costs = tally.cost + objective(later_savings, segmentation.space.metric)
        yield {"Iteration": steps, "Cost": costs, "Moved": np.array(clustering.moved, np.int64)}


def drift(fit: Fit, earlier: Model) -> dict[Name, Any]:
    now, metric = fit.segmentation, fit.segmentation.space.metric
    moved, radii = np.full(len(now.numbers), np.nan), fit.tally.radii(metric)
    if before := adopted(earlier, now):
        centers, numbers = before
        _, ours, theirs = np.intersect1d(now.numbers, numbers, return_indices=True)
        points = Points.of(now.centers[ours], None, metric, compiled=False)
        moved[ours] = distances_from(own_costs(points, theirs, centers), metric)
    moved[moved <= SAME * np.abs(now.centers).max(axis=1)] = 0.0  # the rounding of rescaling
    with np.errstate(divide="ignore"):  # a cluster that has shrunk to a point has no radius
        ratios = moved / np.where(moved > 0, radii, 1.0)
    return {"Moved": moved, "Radius": radii, "Ratio": ratios}


def scores(fitted: Fitted, fit: Fit, group: Group) -> dict[Name, Any]:
    segmentation, clustering, tally = fit
    compiled = worth_compiling(group.size, group.space.width, len(tally.rows), passes=5)
    problem = group.problem(fitted.recipe, fitted.request.seed, compiled)
    return {
        "k": np.array([len(tally.rows)]),
        **score(problem, [segmentation.centers.copy()], [tally]),
        "Iterations": np.array([len(clustering.moved)]),
        "Converged": np.array([not clustering.stopped]),
    }
