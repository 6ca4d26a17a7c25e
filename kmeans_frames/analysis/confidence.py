"""How clearly each row belongs to its own cluster, and not to the next nearest."""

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
from kmeans_frames.frames.frame import InMemoryFrame, OutputColumns
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.options.outputs import free_prefix


def with_margins(state: FitState) -> Any:
    """Return the labelled native frame, with RunnerUp and Margin. A stream stays lazy."""
    frame = state.frame
    labeller = state.labeller
    dropped = labeller.outputs.dropped(frame, state.recipe, labeller.added)
    # The fit's overwrite= did not cover these two names, so it replaces only an earlier fit's.
    names = labeller.outputs.confidence
    if taken := [name for name in names if name in frame.names and name not in dropped]:
        fix = f'fit again, and pass prefix="{free_prefix(frame)}" to keep both.'
        raise KMeansError(Fault(f"The frame already has {listed(taken)}.", fix))
    return frame.labelled(labeller.reader.names, partial(_output_columns, labeller), dropped)


def margins(points: Points, labels: Array, centroids: Array) -> tuple[Array, Array]:
    """Return each row's nearest other cluster and its margin; OUTLIER and NaN if it has none."""
    if len(centroids) == 1:
        return np.full(points.size, OUTLIER), np.full(points.size, np.nan)
    costs = cost_matrix(points, centroids.copy())
    rows = np.arange(points.size)
    to_own = points.metric.distances(costs[labels, rows])
    costs[labels, rows] = np.inf
    runners_up = costs.argmin(axis=0)
    to_runner_up = points.metric.distances(costs[runners_up, rows])
    with np.errstate(divide="ignore", invalid="ignore"):  # size limits can make centroids coincide
        values = np.where(to_own == to_runner_up, 0.0, 1 - to_own / to_runner_up)
    is_outlier = labels == OUTLIER
    runners_up[is_outlier] = OUTLIER
    values[is_outlier] = np.nan
    return runners_up, values


def _output_columns(labeller: Labeller, frame: InMemoryFrame) -> OutputColumns:
    """Return the fit's columns, RunnerUp and Margin, for a frame or one batch of a stream."""
    runner_up_ids = np.zeros(frame.size, np.int64)
    values = np.full(frame.size, np.nan)

    def write(group: GroupModel, block: Table, points: Points, assignment: Assignment) -> None:
        runners_up, values[block.rows] = margins(points, assignment.labels, group.borders.centroids)
        # OUTLIER indexes the appended 0, which becomes a null.
        runner_up_ids[block.rows] = np.append(group.cluster_ids, 0).take(runners_up)

    groups = labeller.read(frame)
    columns = labeller.columns(frame.size, groups)
    for group, table in groups:
        map_assigned(partial(write, group), group, table, labeller.tied_rows)
    runner_up, margin = labeller.outputs.confidence
    return columns | {runner_up: runner_up_ids, margin: values}
