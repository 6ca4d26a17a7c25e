"""A few sums by which to tell whether a second pass read the same rows, in whatever order.

They are compared with a tolerance, and not hashed, because a query that adds up floats gives
slightly different ones on each run.
"""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.recipe import Name, Recipe
from kmeans_frames.features.table import Table

TOLERANCE = 1e-9
FLOAT32_TOLERANCE = 1e-6


class Fingerprint(NamedTuple):
    rows: int
    sums: Array
    """(3, columns) of each column, its square, and its product with the column before."""
    tolerance: float

    @classmethod
    def of(cls, recipe: Recipe, table: Table) -> Self:
        return table.fold(partial(cls._of_block, recipe), cls.merged)

    @classmethod
    def _of_block(cls, recipe: Recipe, table: Table) -> Self:
        columns = [_as_numbers(table, name) for name in recipe.columns]
        if table.weights is not None:
            columns.append(table.weights)
        sums = [
            [column.sum() for column in columns],
            [np.einsum("i,i", column, column) for column in columns],
            [np.einsum("i,i", column, columns[place - 1]) for place, column in enumerate(columns)],
        ]
        numeric = (table.numeric[name] for name in recipe.columns if name in table.numeric)
        is_coarse = any(values.dtype == np.float32 for values in numeric)
        return cls(table.size, np.array(sums), FLOAT32_TOLERANCE if is_coarse else TOLERANCE)

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        rows, sums, tolerances = zip(*parts, strict=True)
        return cls(sum(rows), np.sum(sums, axis=0), max(tolerances))

    def matches(self, other: "Fingerprint") -> bool:
        """Return whether both are of the same rows, to within rounding."""
        norms = np.sqrt(self.sums[1])
        # By Cauchy-Schwarz, no sum can be larger than this.
        greatest = norms * [np.full_like(norms, self.rows**0.5), norms, np.roll(norms, 1)]
        is_near = np.abs(self.sums - other.sums) <= self.tolerance * greatest
        return self.rows == other.rows and bool(is_near.all())


def _as_numbers(table: Table, name: Name) -> Array:
    """Return one number that stands for each row's value, gaps included."""
    if name in table.categorical:
        return table.coded(name).checksums()
    values = table.numbers(name)
    if np.isnan(values.min()):
        values = np.nan_to_num(values)
    if values.shape[1] > 1:
        return np.asarray(np.einsum("ij,j", values, np.linspace(1, 2, values.shape[1])))
    return values[:, 0].astype(np.float64, copy=False)
