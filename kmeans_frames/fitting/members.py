"""The rows of one group, given to its clusters a block at a time."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Assignment, TiedRows
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import Block
from kmeans_frames.engine.threads import parallel_map
from kmeans_frames.features.table import Table
from kmeans_frames.model.group_model import GroupModel

Outcome = TypeVar("Outcome")


class Members(NamedTuple):
    model: GroupModel
    table: Table
    tied_rows: TiedRows = TiedRows()
    """By position in the frame."""
    blocks: Sequence[Block] = ()
    """The assignment that a fit ended with, which saves making it again."""

    def map(
        self, work: Callable[[Table, Points, Assignment], Outcome], weighted: bool = False
    ) -> list[Outcome]:
        """`work` on each block of rows, on threads. Its points have weights if that is asked."""
        borders, encoder = self.model.borders, self.model.encoder
        encode = encoder.points if weighted else self.model.points

        def on_block(part: tuple[Table, Block | None]) -> Outcome:
            table, block = part
            if block:
                return work(table, block.points, borders.given(block.points, block.state.labels))
            points = encode(table)
            return work(table, points, self._pin(table, points, borders.assign(points)))

        return parallel_map(on_block, self._parts())

    def labels(self) -> Array:
        """Each row's cluster, by position, or OUTLIER."""
        return np.concatenate(self.map(lambda _, __, assignment: assignment.labels))

    def _parts(self) -> list[tuple[Table, Block | None]]:
        edges = list(accumulate((block.points.size for block in self.blocks), initial=0))
        if edges[-1] == self.table.size:
            tables = (self.table.block(slice(*edge)) for edge in pairwise(edges))
            return list(zip(tables, self.blocks, strict=True))
        width = len(self.model.cluster_ids) + self.model.encoder.row_width
        return [(table, None) for table in self.table.blocks(width)]

    def _pin(self, table: Table, points: Points, assignment: Assignment) -> Assignment:
        if len(self.tied_rows.rows) == 0:
            return assignment
        positions, (rows, homes) = table.positions(), self.tied_rows
        places = rows.searchsorted(positions).clip(max=len(rows) - 1)
        homes = np.where(rows[places] == positions, homes[places], assignment.clusters)
        return self.model.borders.given(points, homes)
