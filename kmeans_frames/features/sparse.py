"""Columns that are mostly zeros, such as the terms of a text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.column_stats import Stats
from kmeans_frames.features.feature import Feature
from kmeans_frames.features.recipe import FeatureSpec, Name, Recipe
from kmeans_frames.features.table import MATRIX, ColumnType, Table

if TYPE_CHECKING:
    from kmeans_frames.model.sql.coordinates import SqlRow


@dataclass(frozen=True)
class SparseFeature(Feature):
    """Gives all of a fit's columns as they stand, in one CSR array. It is then the only feature."""

    kind = "sparse"
    saved_fields = ()

    @classmethod
    def learn(
        cls, spec: FeatureSpec, recipe: Recipe, stats: Stats, column_type: ColumnType
    ) -> Self:
        return cls(spec)

    @property
    def width(self) -> int:
        return len(self.columns)

    def encode(self, table: Table) -> Array:
        return table.numbers(MATRIX)

    def decode(self, coordinates: Array) -> dict[Name, Array]:
        return dict(zip(self.columns, coordinates.T, strict=True))

    @property
    def is_identity(self) -> bool:
        return True

    @classmethod
    def add_sql(cls, by_group: Sequence[Self], row: "SqlRow") -> None:
        for name in by_group[0].columns:
            row.add_axis(row.number(name, [None] * len(by_group)), None)

    def named_loadings(self, loadings: Array) -> Iterator[tuple[str, float]]:
        return zip(map(str, self.columns), loadings.tolist(), strict=True)
