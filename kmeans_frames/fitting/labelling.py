"""Rows to clusters and distances. A fit labels its own rows by the rule that predicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from kmeans_frames.engine import backend
from kmeans_frames.engine.assignment.borders import Assignment
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.tally import Tally, distances_and_tally
from kmeans_frames.errors import DataWarning, Fault, listed, refuse, warn
from kmeans_frames.features.levels import groups_of
from kmeans_frames.features.table import Table
from kmeans_frames.fitting.feed import feed_warnings
from kmeans_frames.fitting.members import Members
from kmeans_frames.fitting.sheet import Sheet
from kmeans_frames.frames.frame import Eager, Frame, Labels, Stream
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.options.outputs import Outputs
from kmeans_frames.validation.reading import Batch, Reading
from kmeans_frames.validation.streamed import checked

# One batch of a stream stands for many, when deciding whether kernels would pay.
LIKELY_BATCHES = 20


@dataclass(frozen=True)
class Labeller:
    model: FittedModel
    reading: Reading
    outputs: Outputs
    streamed: bool = False
    watches_feed: bool = False
    """Whether to warn of rows that are mostly imputed or unseen. A fit's own never are news."""

    @property
    def added(self) -> list[str]:
        return self.outputs.names(self.model.recipe, self.model.cluster_ids, self.model.has_names)

    def __call__(self, frame: Eager, faults: Sequence[Fault] = ()) -> Labels:
        batch = checked(frame, self.reading, faults)
        groups = self.groups(batch)
        for message in feed_warnings(groups, batch.report) if self.watches_feed else ():
            warn(message, DataWarning)
        return self.label(frame.size, groups)

    def check_room(self, frame: Frame) -> None:
        refuse(self.outputs.name_faults(frame, self.reading.recipe, self.added))
        refuse(self.outputs.size_faults(frame, len(self.model.cluster_ids)))

    def predict(self, frame: Frame, faults: list[Fault]) -> Any:
        """The labelled frame. The `faults` already known are raised with the frame's own."""
        if isinstance(frame, Stream):
            refuse(faults)
            return self.attach(frame)
        return self.attach(frame, self(frame.template, faults))

    def attach(self, frame: Frame, labels: Labels | None = None) -> Any:
        """The native frame with its labels, which are worked out unless given."""
        dropped = self.outputs.dropped(frame, self.reading.recipe, self.added)
        if kept := self.outputs.doubtful(frame, self.reading.recipe, self.added):
            message = f"Kept {listed(kept)}, which may be your own. Drop what an earlier fit wrote."
            warn(message, DataWarning)
        if labels is not None:
            return frame.template.attach(labels, dropped)
        return frame.labelled(self.reading.names, self, dropped)

    def groups(self, batch: Batch) -> list[Members]:
        """The rows of each group that the model knows. Others were refused, or are skipped."""
        found = ((self.model.find(key), rows) for key, rows in groups_of(batch.table, batch.keys))
        return [Members(group_model, rows) for group_model, rows in found if group_model]

    def label(self, size: int, groups: Sequence[Members]) -> Labels:
        """Output columns for a frame of `size` rows."""
        sheet = self._sheet(size, groups)

        def write(group: GroupModel, table: Table, points: Points, found: Assignment) -> None:
            sheet.write(group, table, points, found, points.metric.distances(found.costs))

        for group in groups:
            group.map(partial(write, group.model))
        return sheet.columns

    def label_and_tally(self, size: int, groups: Sequence[Members]) -> tuple[Labels, list[Tally]]:
        """The same columns, and a tally for each group."""
        sheet = self._sheet(size, groups)

        def write(group: GroupModel, table: Table, points: Points, found: Assignment) -> Tally:
            distances, tally = distances_and_tally(points, found, group.borders.centroids)
            sheet.write(group, table, points, found, distances)
            return tally

        parts = (group.map(partial(write, group.model), weighted=True) for group in groups)
        return sheet.columns, list(map(Tally.merged, parts))

    def _sheet(self, size: int, groups: Sequence[Members]) -> Sheet:
        model, passes = self.model, LIKELY_BATCHES if self.streamed else 1
        backend.expect(size, model.groups[0].encoder.row_width, model.k, passes)
        has_gaps = bool(model.recipe.by) or size > sum(group.table.size for group in groups)
        return Sheet(model, self.outputs, size, has_gaps)
