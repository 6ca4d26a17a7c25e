"""The output columns, which threads fill a block at a time."""

from bisect import bisect_left

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Assignment
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.points import Points
from kmeans_frames.features.table import GAP, Coded, Table
from kmeans_frames.frames.frame import Labels
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.options.outputs import Outputs


class Sheet:
    """A row that is never written has a null in each column."""

    def __init__(self, model: FittedModel, outputs: Outputs, size: int, has_gaps: bool) -> None:
        self.cluster_ids, self.trim = model.cluster_ids, outputs.trim
        self.clusters = np.zeros(size, np.int64)
        self.columns: Labels = {outputs.cluster: self.clusters}
        self.names: dict[str, int] = {}
        self.name_codes = self.outliers = None
        if model.has_names:
            everyone = dict.fromkeys(x for group in model.groups for x in group.cluster_names)
            self.names = {name: code for code, name in enumerate(everyone)}
            self.name_codes = np.full(size, GAP, np.int32)
            self.columns[outputs.cluster_name] = Coded(self.name_codes, list(everyone))
        if model.recipe.trim:
            self.columns[outputs.outlier] = self.outliers = np.full(size, GAP, np.int8)
        names = outputs.distance_names(model.cluster_ids)
        self.distances = np.empty((len(names), size))
        if has_gaps:
            self.distances.fill(np.nan)
        self.columns.update(zip(names, self.distances, strict=True))

    def write(
        self, group: GroupModel, table: Table, points: Points, found: Assignment, distances: Array
    ) -> None:
        rows, labels = table.rows, found.labels if self.trim else found.clusters
        # OUTLIER takes the last of each list.
        self.clusters[rows] = np.append(group.cluster_ids, 0).take(labels)
        if self.name_codes is not None:
            codes = [*(self.names[name] for name in group.cluster_names), GAP]
            self.name_codes[rows] = np.take(codes, labels)
        if self.outliers is not None:
            self.outliers[rows] = False if found.outliers is None else found.outliers
        self.distances[:1, rows] = distances
        if len(self.distances) > 1:
            to_each = points.metric.distances(cost_matrix(points, group.borders.centroids.copy()))
            for number, values in zip(group.cluster_ids.tolist(), to_each, strict=True):
                self.distances[1 + bisect_left(self.cluster_ids, number), rows] = values
