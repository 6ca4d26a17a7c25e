"""Rows to clusters and distances. A fit labels its own rows with the code that predicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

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

    def groups(self, batch: Batch) -> list[tuple[Segmentation, Table]]:
        """The rows of each group that the model knows. Others are refused, unless skipped."""
        known, unknown = [], []
        for key, table in groups_of(batch.table, batch.keys):
            if segmentation := self.model.find(key):
                known.append((segmentation, table))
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

    def label(
        self, size: int, groups: Sequence[tuple[Segmentation, Table]]
    ) -> tuple[Labels, list[Tally]]:
        """Output columns for a frame of `size` rows, and a tally for each group."""
        numbers, width = np.array(self.model.numbers), sum(self.model.widths.values())
        names = self.outputs.names(self.model.numbers)
        clusters, distances = np.zeros(size, np.int64), np.empty((len(names) - 1, size))
        if self.model.recipe.by or size > sum(table.size for _, table in groups):
            distances.fill(np.nan)
        passes = LIKELY_BATCHES if self.streamed else 1
        compiled = worth_compiling(size, width, self.model.k, passes)

        def label_group(segmentation: Segmentation, table: Table) -> Tally:
            centers, places = (
                segmentation.centers.copy(),
                numbers.searchsorted(segmentation.numbers),
            )

            def label_block(block: Table) -> Tally:
                points = segmentation.space.points(block, compiled)
                nearest, own, tally = measured(points, centers)
                clusters[block.rows] = segmentation.numbers.take(nearest)
                distances[:1, block.rows] = own
                if len(distances) > 1:
                    to_each = distances_from(cost_matrix(points, centers), points.metric)
                    for place, values in zip(places, to_each, strict=True):
                        distances[1 + place, block.rows] = values
                return tally

            return Tally.merged(spread(label_block, table.blocks(sum(centers.shape))))

        tallies = [label_group(*group) for group in groups]
        return dict(zip(names, [clusters, *distances], strict=True)), tallies
