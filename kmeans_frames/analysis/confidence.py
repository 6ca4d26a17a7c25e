"""How clearly each row belongs to its own cluster, and not to the next nearest."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER, Assignment
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.points import Points
from kmeans_frames.errors import Fault, KMeansError, listed
from kmeans_frames.features.table import Table
from kmeans_frames.fitting.labelling import Labeller, map_assigned
from kmeans_frames.fitting.state import FitState
from kmeans_frames.frames.frame import Eager, Labels
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.options.outputs import free_prefix


def with_margins(fitted: FitState) -> Any:
    """The labelled native frame, with RunnerUp and Margin. A stream stays lazy."""
    frame, recipe, labeller = fitted.frame, fitted.recipe, fitted.labeller
    dropped = labeller.outputs.dropped(frame, recipe, labeller.added)
    # The fit's overwrite= was not said of these, so only an earlier fit's make way.
    if taken := [x for x in labeller.outputs.confidence if x in frame.names and x not in dropped]:
        fix = f'fit again, and pass prefix="{free_prefix(frame)}" to keep both.'
        raise KMeansError(Fault(f"The frame already has {listed(taken)}.", fix))
    return frame.labelled(labeller.reading.names, _Judge(labeller), dropped)


def margins(points: Points, labels: Array, centroids: Array) -> tuple[Array, Array]:
    """Each row's nearest other cluster, and its margin. OUTLIER and NaN where there is none."""
    if len(centroids) == 1:
        return np.full(points.size, OUTLIER), np.full(points.size, np.nan)
    costs, rows = cost_matrix(points, centroids.copy()), np.arange(points.size)
    own = points.metric.distances(costs[labels, rows])
    costs[labels, rows] = np.inf
    rivals = costs.argmin(axis=0)
    theirs = points.metric.distances(costs[rivals, rows])
    with np.errstate(divide="ignore", invalid="ignore"):  # size limits can make centroids coincide
        lead = np.where(own == theirs, 0.0, 1 - own / theirs)
    aside = labels == OUTLIER
    rivals[aside], lead[aside] = OUTLIER, np.nan
    return rivals, lead


@dataclass(frozen=True)
class _Judge:
    """Gives the output columns for a frame in memory, or for one batch of a stream."""

    labeller: Labeller

    def __call__(self, frame: Eager) -> Labels:
        runners_up, leads = np.zeros(frame.size, np.int64), np.full(frame.size, np.nan)

        def write(model: GroupModel, block: Table, points: Points, found: Assignment) -> None:
            rivals, leads[block.rows] = margins(points, found.labels, model.borders.centroids)
            runners_up[block.rows] = np.append(model.cluster_ids, 0).take(rivals)

        groups = self.labeller.read(frame)
        labels = self.labeller.columns(frame.size, groups)
        for group, table in groups:
            map_assigned(partial(write, group), group, table, self.labeller.tied_rows)
        added = self.labeller.outputs.confidence
        return labels | dict(zip(added, (runners_up, leads), strict=True))
