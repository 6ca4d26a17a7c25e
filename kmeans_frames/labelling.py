"""Rows to clusters and distances. A fit labels its own rows by the rule that predicts."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.engine.block import Block, assigned
from kmeans_frames.engine.forms import worth_compiling
from kmeans_frames.engine.passes import cost_matrix, nearest
from kmeans_frames.engine.points import COSINE, Array, Points, distances_from
from kmeans_frames.engine.tally import Tally, measured
from kmeans_frames.engine.threads import spread
from kmeans_frames.errors import Fault, KMeansError, counted, refuse
from kmeans_frames.frames.findings import Finding
from kmeans_frames.frames.frame import Eager, Frame, Labels, Stream
from kmeans_frames.frames.reading import Batch, Reading
from kmeans_frames.frames.streamed import checked
from kmeans_frames.model import Model
from kmeans_frames.outputs import Outputs
from kmeans_frames.space.levels import groups_of
from kmeans_frames.space.segmentation import Segmentation, group_name
from kmeans_frames.space.table import Table

# One batch of a stream stands for many, when deciding whether kernels would pay.
LIKELY_BATCHES = 20
# With no more in all the centroids, measuring every distance is quicker than screening them.
FEW_COORDINATES = 256


class Members(NamedTuple):
    """The rows of one group."""

    segmentation: Segmentation
    table: Table
    blocks: Sequence[Block] = ()
    """The assignment that a fit ended with, which saves making it again."""

    def tables(self) -> list[Table]:
        return self.table.blocks(sum(self.segmentation.centers.shape))

    def parts(self) -> list[tuple[Table, Block | None]]:
        width = self.segmentation.space.width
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
        return self.attach(frame, self(frame.header, faults))

    def attach(self, frame: Frame, labels: Labels | None = None) -> Any:
        """The native frame with its labels, which are worked out unless given."""
        dropped = self.outputs.dropped(frame, self.reading.recipe, self.model.numbers)
        if labels is not None:
            return frame.header.attach(labels, dropped)
        return frame.labelled(self.reading.names, self, dropped)

    def groups(self, batch: Batch) -> list[Members]:
        """The rows of each group that the model knows. Others are refused, unless skipped."""
        known, unknown = [], []
        for key, table in groups_of(batch.table, batch.keys):
            if segmentation := self.model.find(key):
                known.append(Members(segmentation, table))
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
        sheet, compiled = self._sheet(size, groups)

        def label_block(segmentation: Segmentation, table: Table) -> None:
            space, centers = segmentation.space, segmentation.centers.copy()
            if centers.size <= FEW_COORDINATES and space.metric != COSINE:
                points = space.points_by_column(table, compiled)
                labels, costs = nearest(points, centers)
            else:
                block = assigned(points := space.points(table, compiled), centers)
                labels, costs = block.ledger.labels, block.costs()
            sheet.write(segmentation, table, points, labels, distances_from(costs, space.metric))

        for group in groups:
            spread(partial(label_block, group.segmentation), group.tables())
        return sheet.columns

    def label_and_tally(self, size: int, groups: Sequence[Members]) -> tuple[Labels, list[Tally]]:
        """The same columns, and a tally for each group."""
        sheet, compiled = self._sheet(size, groups)

        def label_block(segmentation: Segmentation, part: tuple[Table, Block | None]) -> Tally:
            table, block = part
            if block is None:
                points = segmentation.space.points(table, compiled)
                block = assigned(points, segmentation.centers.copy())
            own, tally = measured(block)
            sheet.write(segmentation, table, block.points, block.ledger.labels, own)
            return tally

        tallies = [
            Tally.merged(spread(partial(label_block, group.segmentation), group.parts()))
            for group in groups
        ]
        return sheet.columns, tallies

    def _sheet(self, size: int, groups: Sequence[Members]) -> tuple["Sheet", bool]:
        """Empty output columns, and whether kernels should fill them."""
        model, passes = self.model, LIKELY_BATCHES if self.streamed else 1
        has_gaps = bool(model.recipe.by) or size > sum(group.table.size for group in groups)
        sheet = Sheet(self.outputs.names(model.numbers), model.numbers, size, has_gaps)
        return sheet, worth_compiling(size, sum(model.widths.values()), model.k, passes)


class Sheet:
    """The output columns, which threads fill a block at a time. Cluster 0 stands for null."""

    def __init__(self, names: list[str], numbers: Sequence[int], size: int, has_gaps: bool) -> None:
        self.numbers = numbers
        self.clusters, self.distances = np.zeros(size, np.int64), np.empty((len(names) - 1, size))
        if has_gaps:
            self.distances.fill(np.nan)
        self.columns = dict(zip(names, [self.clusters, *self.distances], strict=True))

    def write(
        self, segmentation: Segmentation, table: Table, points: Points, labels: Array, own: Array
    ) -> None:
        self.clusters[table.rows] = segmentation.numbers.take(labels)
        self.distances[:1, table.rows] = own
        if len(self.distances) > 1:
            to_each = distances_from(
                cost_matrix(points, segmentation.centers.copy()), points.metric
            )
            for number, values in zip(segmentation.numbers.tolist(), to_each, strict=True):
                self.distances[1 + bisect_left(self.numbers, number), table.rows] = values
