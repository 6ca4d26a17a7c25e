"""Apply a model to a bare matrix of numbers, without the time that a frame takes to read.

Each function is for a group that `takes_matrices`. It returns None if any value may be a gap or a
fault, or if many rows seem far: the caller then reads a frame, which says what is wrong.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from kmeans_frames.engine import backend
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.threads import Outcome, block_slices, parallel_map, thread_pool
from kmeans_frames.features.recipe import LARGEST, SMALLEST
from kmeans_frames.features.table import ColumnType
from kmeans_frames.fitting.feed_checks import seems_far
from kmeans_frames.model.group_model import GroupModel


class _BadValue(Exception):
    """A block has a value that may be a gap or a fault."""


def takes_matrices(group: GroupModel) -> bool:
    """Return whether the group's columns are dense plain numbers, each its own coordinate."""
    return group.encoder.is_identity and all(
        feature.kind == "numeric" and feature.column_type == ColumnType()
        for feature in group.encoder.features
    )


def matrix_labels(values: Array, group: GroupModel) -> Array | None:
    """Return each row's cluster by position, or OUTLIER."""
    labels = np.empty(len(values), np.int32)

    def write(rows: slice, points: Points) -> None:
        labels[rows] = group.borders.assign(points, with_costs=False).labels

    return labels if _map_blocks(write, values, group) else None


def matrix_distances(values: Array, group: GroupModel, dtype: type) -> Array | None:
    """Return the (n, k) distances from each row to each centroid."""
    centroids = group.borders.centroids.copy()
    distances: Array = np.empty((len(values), len(centroids)), dtype)

    def write(rows: slice, points: Points) -> None:
        distances[rows] = points.metric.distances(cost_matrix(points, centroids)).T

    return distances if _map_blocks(write, values, group) else None


def matrix_cost(values: Array, group: GroupModel) -> float | None:
    """Return the rows' total cost. It ignores any cutoff."""
    costs = _map_blocks(lambda _, points: group.borders.assign(points).costs.sum(), values, group)
    return float(group.encoder.metric.objective(np.sum(costs))) if costs else None


def _map_blocks(
    work: Callable[[slice, Points], Outcome], values: Array, group: GroupModel
) -> list[Outcome] | None:
    """Return `work` of each block's rows and points, or None if the values need a closer look."""
    size, width = values.shape
    k, metric = len(group.cluster_ids), group.encoder.metric
    by_column = group.reads_by_column and not values.flags.c_contiguous

    def on_block(rows: slice) -> Outcome:
        block = values[rows]
        points = Points.by_column(block.T, metric) if by_column else Points.of(block, None, metric)
        if not _is_valid(points):
            raise _BadValue
        return work(rows, points)

    with thread_pool(), suppress(_BadValue):
        backend.expect(size, width, k, passes=1)
        outcomes = parallel_map(on_block, block_slices(size, k + width))
        if not seems_far(group, values):
            return outcomes
    return None


def _is_valid(points: Points) -> bool:
    """Return whether every value is within the limits, and on a sphere, no row is near zero."""
    if not -LARGEST <= float(points.values.min()) <= float(points.values.max()) <= LARGEST:
        return False
    scales = points.unit_scale
    return bool(((scales > 0) & (scales < 1 / (SMALLEST * points.width))).all())
