"""Rows to clusters and distances. A fit labels its own rows with the code that predicts."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.engine.block import Block, assigned
from kmeans_frames.engine.forms import worth_compiling
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.points import distances_from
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


class Members(NamedTuple):
    """The rows of one group."""

    segmentation: Segmentation
    table: Table
    blocks: Sequence[Block] = ()
    """The assignment that a fit ended with, which saves making it again."""

    def parts(self) -> list[tuple[Table, Block | None]]:
        k, width = self.segmentation.centers.shape
        if sum(block.points.size for block in self.blocks) == self.table.size:
            return list(zip(self.table.blocks(width), self.blocks, strict=True))
        return [(part, None) for part in self.table.blocks(width + k)]


@dataclass(frozen=True)
class Labeller:
    model: Model
    reading: Reading
    outputs: Outputs
    streamed: bool = False

    def __call__(self, frame: Eager) -> Labels:
        return self.label(frame.size, self.groups(checked(frame, self.reading)))[0]

    def predict(self, frame: Frame, faults: list[Fault]) -> Any:
        """The labelled frame. The `faults` already known are raised with the frame's own."""
        if isinstance(frame, Stream):
            refuse(faults)
            # Only the other columns can tell a blank row from a row of gaps.
            return self.attach(
                frame if self.reading.recipe.missing == "skip" else frame.seeing_all()
            )
        batch = checked(frame.header, self.reading, faults)
        return self.attach(frame, self.label(batch.report.size, self.groups(batch))[0])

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

    def label(self, size: int, groups: Sequence[Members]) -> tuple[Labels, list[Tally]]:
        """Output columns for a frame of `size` rows, and a tally for each group."""
        model, names = self.model, self.outputs.names(self.model.numbers)
        clusters, distances = np.zeros(size, np.int64), np.empty((len(names) - 1, size))
        if model.recipe.by or size > sum(group.table.size for group in groups):
            distances.fill(np.nan)
        passes = LIKELY_BATCHES if self.streamed else 1
        compiled = worth_compiling(size, sum(model.widths.values()), model.k, passes)

        def label_block(segmentation: Segmentation, part: tuple[Table, Block | None]) -> Tally:
            table, block = part
            if block is None:
                points = segmentation.space.points(table, compiled)
                block = assigned(points, segmentation.centers.copy())
            own, tally = measured(block)
            clusters[table.rows] = segmentation.numbers.take(block.ledger.labels)
            distances[:1, table.rows] = own
            if len(distances) > 1:
                costs = cost_matrix(block.points, block.ledger.centroids)
                to_each = distances_from(costs, block.points.metric)
                for number, values in zip(segmentation.numbers.tolist(), to_each, strict=True):
                    distances[1 + bisect_left(model.numbers, number), table.rows] = values
            return tally

        tallies = [
            Tally.merged(spread(partial(label_block, group.segmentation), group.parts()))
            for group in groups
        ]
        return dict(zip(names, [clusters, *distances], strict=True)), tallies
