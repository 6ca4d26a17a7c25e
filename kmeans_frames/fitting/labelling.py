"""The last step of a fit: give each row its cluster and distances, as columns of the frame.

A fit labels its own rows by the same rule as `predict`.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import Any, TypeVar, cast

import numpy as np

from kmeans_frames.engine import backend
from kmeans_frames.engine.arrays import ABSENT, Array
from kmeans_frames.engine.assignment.borders import Assignment, TiedRows
from kmeans_frames.engine.finish import Clustering
from kmeans_frames.engine.passes import cost_matrix
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.tally import Tally, distances_and_tally, tallies_of
from kmeans_frames.engine.threads import block_slices, parallel_map
from kmeans_frames.errors import DataWarning, listed, refuse, warn
from kmeans_frames.features.encoder import Encoded
from kmeans_frames.features.levels import groups_of
from kmeans_frames.features.table import GAP, Coded, Table
from kmeans_frames.fitting.loading import Loaded
from kmeans_frames.frames.frame import Frame, InMemoryFrame, OutputColumns
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.options.outputs import Outputs
from kmeans_frames.validation.reader import Batch, Reader
from kmeans_frames.validation.value_faults import checked

Outcome = TypeVar("Outcome")
GroupTables = Sequence[tuple[GroupModel, Table]]
"""Each group's clusters, with that group's rows of one frame or batch."""


def label(
    loaded: Loaded, model: FittedModel, clusterings: Sequence[Clustering], outputs: Outputs
) -> tuple[Any, "Labeller", list[Tally]]:
    """Return the labelled native frame, its labeller, and each group's tally. Streams stay lazy.

    The labeller's model has gained its radii, which are worked out from the tallies.
    """
    frame = loaded.frame
    labeller = Labeller(
        model,
        Reader(model.recipe, model.column_types),
        outputs,
        tied_rows=_all_tied_rows(clusterings),
    )
    labeller.check_outputs(frame)
    groups = list(zip(model.groups, (group.rows for group in loaded.groups), strict=True))
    if isinstance(frame, InMemoryFrame):
        columns, tallies = labeller.columns_and_tallies(
            frame.size, cast(GroupTables, groups), clusterings
        )
        labelled = labeller.attach(frame, columns)
    else:
        tallies = [
            tallies_of(Encoded(rows, group.encoder), [group.borders])[0] for group, rows in groups
        ]
        labelled = labeller.attach_by_batch(frame, labeller.columns_of)
    model = replace(model, groups=tuple(map(GroupModel.with_spread, model.groups, tallies)))
    return labelled, replace(labeller, model=model), tallies


@dataclass(frozen=True)
class Labeller:
    """Makes the output columns for any rows under one model, and adds them to a frame.

    It holds no rows, so it can be sent to a stream's workers.
    """

    model: FittedModel
    reader: Reader
    outputs: Outputs
    tied_rows: TiedRows = field(default_factory=TiedRows)
    """Rows of the fit's own frame, by position, whose clusters the model alone cannot tell."""

    @property
    def added(self) -> list[str]:
        """The names of the output columns, in order."""
        return self.outputs.names(self.model.recipe, self.model.cluster_ids, self.model.has_names)

    def check_outputs(self, frame: Frame) -> None:
        """Raise if the output columns would clash with the frame's, or be too large."""
        refuse(self.outputs.name_faults(frame, self.reader.recipe, self.added))
        refuse(self.outputs.size_faults(frame, len(self.model.cluster_ids)))

    def read(self, frame: InMemoryFrame) -> GroupTables:
        """Check a frame in memory, and return its rows by group."""
        return self.split(checked(frame, self.reader))

    def split(self, batch: Batch) -> GroupTables:
        """Return checked rows by group, less those of groups that the model has not seen."""
        groups = []
        for key, table in groups_of(batch.table, batch.keys):
            if group := self.model.find(key):
                groups.append((group, table))
        return groups

    def columns_of(self, frame: InMemoryFrame) -> OutputColumns:
        """Return the output columns for a frame in memory, or for one batch of a stream."""
        return self.columns(frame.size, self.read(frame))

    def columns(self, size: int, groups: GroupTables) -> OutputColumns:
        """Return the output columns for a frame of `size` rows. Rows in no group get nulls."""
        arrays = self._allocate(size, groups)
        with_costs = self.outputs.distances != "none"

        def write(group: GroupModel, block: Table, points: Points, assignment: Assignment) -> None:
            distances = points.metric.distances(assignment.costs) if with_costs else ABSENT
            self._write(arrays, group, block, points, assignment, distances)

        for group, table in groups:
            map_assigned(partial(write, group), group, table, self.tied_rows, with_costs=with_costs)
        return self._with_names(arrays)

    def columns_and_tallies(
        self, size: int, groups: GroupTables, clusterings: Sequence[Clustering | None]
    ) -> tuple[OutputColumns, list[Tally]]:
        """Return the same columns, and a tally of each group, from one pass over the rows.

        A group's clustering, if these are its own rows, saves assigning them again.
        """
        arrays = self._allocate(size, groups)

        def write(group: GroupModel, block: Table, points: Points, assignment: Assignment) -> Tally:
            distances, tally = distances_and_tally(points, assignment, group.borders.centroids)
            self._write(arrays, group, block, points, assignment, distances)
            return tally

        tallies = []
        for (group, table), clustering in zip(groups, clusterings, strict=True):
            work = partial(write, group)
            if clustering and _size_of(clustering) == table.size:
                parts = _map_already_assigned(work, group, table, clustering)
            else:  # the fit left out rows of no weight
                parts = map_assigned(work, group, table, self.tied_rows, weighted=True)
            tallies.append(Tally.merged(parts))
        return self._with_names(arrays), tallies

    def attach(self, frame: InMemoryFrame, columns: OutputColumns) -> Any:
        """Return the native frame with these columns."""
        return frame.attach(columns, self._dropped(frame))

    def attach_by_batch(
        self, frame: Frame, columns_of: Callable[[InMemoryFrame], OutputColumns]
    ) -> Any:
        """Return the native frame with the columns of each of its batches. Streams stay lazy."""
        return frame.labelled(self.reader.names, columns_of, self._dropped(frame))

    def _dropped(self, frame: Frame) -> Collection[Any]:
        """Return the columns that make way for the output, and warn of stale ones that stay."""
        if kept := self.outputs.maybe_stale(frame, self.reader.recipe, self.added):
            message = f"Kept {listed(kept)}, which may be your own. Drop what an earlier fit wrote."
            warn(message, DataWarning)
        return self.outputs.dropped(frame, self.reader.recipe, self.added)

    @cached_property
    def _name_codes(self) -> dict[str, int]:
        """A code for each distinct cluster name, over all groups."""
        names = dict.fromkeys(name for group in self.model.groups for name in group.cluster_names)
        return {name: code for code, name in enumerate(names)}

    def _allocate(self, size: int, groups: GroupTables) -> dict[str, Array]:
        """Return an array for each output column, with a null for any row that is not written."""
        model, outputs = self.model, self.outputs
        backend.expect(size, model.groups[0].encoder.row_width, model.k, passes=1)

        arrays: dict[str, Array] = {outputs.cluster: np.zeros(size, np.int64)}
        if model.has_names:
            arrays[outputs.cluster_name] = np.full(size, GAP, np.int32)
        if model.recipe.trim:
            arrays[outputs.outlier] = np.full(size, GAP, np.int8)
        names = outputs.distance_names(model.cluster_ids)
        distances = np.empty((len(names), size))
        # A group may lack some of the clusters, and so leave their columns unwritten.
        if model.recipe.by or sum(table.size for _, table in groups) < size:
            distances.fill(np.nan)
        arrays.update(zip(names, distances, strict=True))
        return arrays

    def _write(
        self,
        arrays: dict[str, Array],
        group: GroupModel,
        block: Table,
        points: Points,
        assignment: Assignment,
        distances: Array,
    ) -> None:
        """Fill in one block's rows. Blocks share no row, so threads can do this at once."""
        outputs, rows = self.outputs, block.rows
        labels = assignment.labels if outputs.trim else assignment.clusters
        # OUTLIER is -1, so it takes the null at the end of each list.
        arrays[outputs.cluster][rows] = np.append(group.cluster_ids, 0).take(labels)
        if self.model.has_names:
            codes = [self._name_codes[name] for name in group.cluster_names]
            arrays[outputs.cluster_name][rows] = np.take([*codes, GAP], labels)
        if self.model.recipe.trim:
            outliers = assignment.outliers
            arrays[outputs.outlier][rows] = False if outliers is None else outliers
        if outputs.distances != "none":
            arrays[outputs.distance][rows] = distances
        if outputs.distances == "all":
            to_each = points.metric.distances(cost_matrix(points, group.borders.centroids.copy()))
            for number, values in zip(group.cluster_ids.tolist(), to_each, strict=True):
                arrays[outputs.distance_to(number)][rows] = values

    def _with_names(self, arrays: dict[str, Array]) -> OutputColumns:
        """Return the filled arrays, with the cluster names that their codes stand for."""
        columns: OutputColumns = {**arrays}
        if self.model.has_names:
            name = self.outputs.cluster_name
            columns[name] = Coded(arrays[name], list(self._name_codes))
        return columns


def map_assigned(
    work: Callable[[Table, Points, Assignment], Outcome],
    group: GroupModel,
    table: Table,
    tied_rows: TiedRows,
    weighted: bool = False,
    with_costs: bool = True,
) -> list[Outcome]:
    """Return `work` of each block of a group's rows, with its points and their assignment.

    The points may lack weights unless `weighted`, and the assignment costs unless `with_costs`.
    """
    encode = group.encoder.points if weighted else group.points

    def on_block(block: Table) -> Outcome:
        points = encode(block)
        assignment = group.borders.assign(points, with_costs)
        if len(tied_rows.rows):
            clusters = _with_ties(assignment.clusters, block.positions(), tied_rows)
            assignment = group.borders.given(points, clusters)
        return work(block, points, assignment)

    return parallel_map(on_block, table.blocks(len(group.cluster_ids) + group.encoder.row_width))


def _map_already_assigned(
    work: Callable[[Table, Points, Assignment], Outcome],
    group: GroupModel,
    table: Table,
    clustering: Clustering,
) -> list[Outcome]:
    """Return what `map_assigned` does, from a fit's last labels: in one array, or by block."""
    blocks, labels = clustering.blocks, clustering.labels
    if labels is None:
        edges = accumulate((block.points.size for block in blocks), initial=0)
        slices = [slice(start, stop) for start, stop in pairwise(edges)]
    else:
        slices = block_slices(table.size, len(group.cluster_ids) + group.encoder.row_width)

    def on_block(at: int) -> Outcome:
        rows = table.block(slices[at])
        if labels is None:
            points, clusters = blocks[at].points, blocks[at].state.labels
        else:
            points, clusters = group.encoder.points(rows), labels[slices[at]]
        return work(rows, points, group.borders.given(points, clusters))

    return parallel_map(on_block, range(len(slices)))


def _size_of(clustering: Clustering) -> int:
    """Return the number of rows whose labels a clustering holds."""
    if clustering.labels is None:
        return sum(block.points.size for block in clustering.blocks)
    return len(clustering.labels)


def _with_ties(clusters: Array, positions: Array, tied: TiedRows) -> Array:
    """Return the clusters of the rows at these positions, with the fit's own for any that tie."""
    nearest = tied.rows.searchsorted(positions).clip(max=len(tied.rows) - 1)
    return np.where(tied.rows[nearest] == positions, tied.labels[nearest], clusters)


def _all_tied_rows(clusterings: Sequence[Clustering]) -> TiedRows:
    """Return the tied rows of all the groups, in the frame's order."""
    rows = np.concatenate([clustering.tied_rows.rows for clustering in clusterings])
    labels = np.concatenate([clustering.tied_rows.labels for clustering in clusterings])
    order = rows.argsort()
    return TiedRows(rows[order], labels[order])
