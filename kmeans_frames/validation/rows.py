"""Rows that are at fault by several columns together."""

from collections.abc import Sequence

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.levels import Key, Lookup, groups_of
from kmeans_frames.features.recipe import SMALLEST, Name
from kmeans_frames.features.table import MATRIX, Coded, Table


def zero_rows(table: Table, names: Sequence[Name]) -> Array:
    """Return the positions of the rows that are zero in all of these columns."""
    if MATRIX in table.numeric:
        is_nonzero = abs(table.numbers(MATRIX)) >= SMALLEST
        return table.positions()[np.flatnonzero(is_nonzero.sum(axis=1) == 0)]
    for name in names:
        if table.size == 0:
            break
        is_zero = [
            (np.abs(block.numbers(name), dtype=np.float64) < SMALLEST).all(axis=1)
            for block in table.blocks(table.numeric[name].shape[1])
        ]
        table = table.take(np.flatnonzero(np.concatenate(is_zero)))
    return table.positions()


def rows_by_unknown_key(table: Table, keys: Sequence[Coded], groups: Lookup) -> dict[Key, Array]:
    """Return the positions of the rows of each key that is not among the groups."""
    return {
        key: rows.positions()
        for key, rows in groups_of(table, keys)
        if groups.find(key) == len(groups.known)
    }
