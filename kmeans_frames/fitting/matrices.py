"""Label a bare matrix of numbers, without the time that reading it as a frame would take."""

import numpy as np

from kmeans_frames.engine import backend
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.threads import block_slices, parallel_map, thread_pool
from kmeans_frames.features.recipe import LARGEST, SMALLEST
from kmeans_frames.features.table import ColumnType
from kmeans_frames.fitting.feed_checks import seems_far
from kmeans_frames.model.group_model import GroupModel


def takes_matrices(group: GroupModel) -> bool:
    """Return whether the group's columns are dense plain numbers, each its own coordinate."""
    return group.encoder.is_identity and all(
        feature.kind == "numeric" and feature.column_type == ColumnType()
        for feature in group.encoder.features
    )


def label_matrix(values: Array, group: GroupModel) -> Array | None:
    """Return each row's cluster by position, or OUTLIER, in a group that `takes_matrices`.

    Return None if any value may be a gap or a fault, or many rows seem far: `predict` says more.
    """
    size, width = values.shape
    k, metric = len(group.cluster_ids), group.encoder.metric
    by_column = group.reads_by_column and not values.flags.c_contiguous
    labels = np.empty(size, np.int32)

    def label(rows: slice) -> bool:
        block = values[rows]
        points = Points.by_column(block.T, metric) if by_column else Points.of(block, None, metric)
        if not _is_valid(points):
            return False
        labels[rows] = group.borders.assign(points, with_costs=False).labels
        return True

    with thread_pool():
        backend.expect(size, width, k, passes=1)
        is_valid = all(parallel_map(label, block_slices(size, k + width)))
        return labels if is_valid and not seems_far(group, values) else None


def _is_valid(points: Points) -> bool:
    """Return whether every value is within the limits, and on a sphere, no row is near zero."""
    if not -LARGEST <= float(points.values.min()) <= float(points.values.max()) <= LARGEST:
        return False
    scales = points.unit_scale
    return bool(((scales > 0) & (scales < 1 / (SMALLEST * points.width))).all())
