"""Rows to clusters and distances. A fit labels its own rows by the rule that predicts."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.encoding.levels import groups_of
from kmeans_frames.encoding.table import Table
from kmeans_frames.engine import backend
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import Block
from kmeans_frames.engine.tally import Tally, measured
from kmeans_frames.engine.threads import parallel_map
from kmeans_frames.errors import Fault, KMeansError, counted, refuse
from kmeans_frames.frames.frame import Eager, Frame, Labels, Stream
from kmeans_frames.model.group_model import GroupModel, group_name
from kmeans_frames.model.model import Model
from kmeans_frames.options.outputs import Outputs
from kmeans_frames.validation.findings import Finding
from kmeans_frames.validation.reading import Batch, Reading
from kmeans_frames.validation.streamed import checked

# One batch of a stream stands for many, when deciding whether kernels would pay.
LIKELY_BATCHES = 20


class Members(NamedTuple):
    """The rows of one group."""

    model: GroupModel
    table: Table
    blocks: Sequence[Block] = ()
    """The assignment that a fit ended with, which saves making it again."""

    def tables(self) -> list[Table]:
        return self.table.blocks(sum(self.model.borders.centroids.shape))

    def parts(self) -> list[tuple[Table, Block | None]]:
        width = self.model.space.width
        if sum(block.points.size for block in self.blocks) == self.table.size:
            return list(zip(self.table.blocks(width), self.blocks, strict=True))
        return [(part, None) for part in self.tables()]


@dataclass(frozen=True)
class Labeller:
    model: Model
    reading: Reading
    outputs: Outputs
    streamed: bool = False

    def __call__(self, frame: Eager, faults: Sequence[Fault] = ()) -> Labels:
        return self.label(frame.size, self.groups(checked(frame, self.reading, faults)))

    def predict(self, frame: Frame, faults: list[Fault]) -> Any:
        """The labelled frame. The `faults` already known are raised with the frame's own."""
        if isinstance(frame, Stream):
            refuse(faults)
            # Only the other columns can tell a blank row from a row of gaps.
            return self.attach(
                frame if self.reading.recipe.missing == "skip" else frame.seeing_all()
            )
        return self.attach(frame, self(frame.template, faults))

    def attach(self, frame: Frame, labels: Labels | None = None) -> Any:
        """The native frame with its labels, which are worked out unless given."""
        dropped = self.outputs.dropped(frame, self.reading.recipe, self.model.cluster_ids)
        if labels is not None:
            return frame.template.attach(labels, dropped)
        return frame.labelled(self.reading.names, self, dropped)

    def groups(self, batch: Batch) -> list[Members]:
        """The rows of each group that the model knows. Others are refused, unless skipped."""
        known, unknown = [], []
        for key, table in groups_of(batch.table, batch.keys):
            if group_model := self.model.find(key):
                known.append(Members(group_model, table))
            else:
                unknown.append((key, table.positions()))
        if unknown and self.reading.recipe.missing != "skip":
            rows = Finding.of(np.bincount(np.concatenate([rows for _, rows in unknown])))
            example = group_name(self.model.recipe.by, unknown[0][0])
            problem = (
                f"The model has no clusters for {counted(len(unknown), 'group')}, "
                f"such as {example}, in {rows}."
            )
            raise KMeansError(Fault(problem, 'pass missing="skip" to leave those rows out.'))
        return known

    def label(self, size: int, groups: Sequence[Members]) -> Labels:
        """Output columns for a frame of `size` rows."""
        sheet = self._sheet(size, groups)

        def label_block(group_model: GroupModel, table: Table) -> None:
            points = group_model.points(table)
            labels, costs, _ = group_model.borders.assign(points)
            sheet.write(group_model, table, points, labels, points.metric.distances(costs))

        for group in groups:
            parallel_map(partial(label_block, group.model), group.tables())
        return sheet.columns

    def label_and_tally(self, size: int, groups: Sequence[Members]) -> tuple[Labels, list[Tally]]:
        """The same columns, and a tally for each group."""
        sheet = self._sheet(size, groups)

        def label_block(group_model: GroupModel, part: tuple[Table, Block | None]) -> Tally:
            table, block = part
            borders = group_model.borders
            points = block.points if block else group_model.space.points(table)
            found = borders.given(points, block.state.labels) if block else borders.assign(points)
            own, tally = measured(points, found, borders.centroids)
            sheet.write(group_model, table, points, found.homes, own)
            return tally

        tallies = [
            Tally.merged(parallel_map(partial(label_block, group.model), group.parts()))
            for group in groups
        ]
        return sheet.columns, tallies

    def _sheet(self, size: int, groups: Sequence[Members]) -> "Sheet":
        model, passes = self.model, LIKELY_BATCHES if self.streamed else 1
        has_gaps = bool(model.recipe.by) or size > sum(group.table.size for group in groups)
        sheet = Sheet(self.outputs.names(model.cluster_ids), model.cluster_ids, size, has_gaps)
        backend.expect(size, sum(model.widths.values()), model.k, passes)
        return sheet


class Sheet:
    """The output columns, which threads fill a block at a time. Cluster 0 stands for null."""

    def __init__(self, names: list[str], numbers: Sequence[int], size: int, has_gaps: bool) -> None:
        self.cluster_ids = numbers
        self.clusters, self.distances = np.zeros(size, np.int64), np.empty((len(names) - 1, size))
        if has_gaps:
            self.distances.fill(np.nan)
        self.columns = dict(zip(names, [self.clusters, *self.distances], strict=True))

    def write(
        self, group_model: GroupModel, table: Table, points: Points, labels: Array, own: Array
    ) -> None:
        self.clusters[table.rows] = group_model.cluster_ids.take(labels)
        self.distances[:1, table.rows] = own
        if len(self.distances) > 1:
            to_each = points.metric.distances(
                cost_matrix(points, group_model.borders.centroids.copy())
            )
            for number, values in zip(group_model.cluster_ids.tolist(), to_each, strict=True):
                self.distances[1 + bisect_left(self.cluster_ids, number), table.rows] = values
