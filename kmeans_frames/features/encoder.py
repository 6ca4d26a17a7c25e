"""The encoder, which takes tables into the space in which distances are measured, and back."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, groupby, pairwise
from typing import Any, NamedTuple, Self, cast

import numpy as np

from kmeans_frames.engine.arrays import Array, aligned_matrix
from kmeans_frames.engine.metrics import Metric
from kmeans_frames.engine.numbering import by_position
from kmeans_frames.engine.points import NO_CATEGORIES, Categories, Points
from kmeans_frames.engine.rows.in_memory import Summary
from kmeans_frames.engine.sparse import SparsePoints
from kmeans_frames.engine.threads import block_slices, fold, parallel_map
from kmeans_frames.errors import Fault, KMeansError, quoted
from kmeans_frames.features.caching import PicklesFieldsOnly
from kmeans_frames.features.categorical import CategoricalFeature, commonest
from kmeans_frames.features.column_stats import Stats
from kmeans_frames.features.feature import Feature
from kmeans_frames.features.kinds import KINDS
from kmeans_frames.features.numeric import NumericFeature
from kmeans_frames.features.recipe import SMALLEST, FeatureSpec, Name, Recipe
from kmeans_frames.features.sparse import SparseFeature
from kmeans_frames.features.table import ColumnType, Table, Tables

# With more, it is quicker to join features, and to stack any that stay apart, than to write each.
FEW_COLUMNS = 8
# What a sparse row is taken to store, in sizing blocks and foreseeing work.
SPARSE_ROW_WIDTH = 32


@dataclass(frozen=True)
class Encoder(PicklesFieldsOnly):
    """A fit's features side by side. The numeric axes come first, and then the categories'."""

    features: tuple[Feature, ...]
    """In the order of the columns."""
    metric: Metric

    @classmethod
    def learn(cls, recipe: Recipe, stats: Stats, column_types: Mapping[Name, ColumnType]) -> Self:
        """Return the encoder fitted to columns with these statistics."""
        features = (
            KINDS[spec.kind].learn(
                spec, recipe, stats, column_types.get(spec.columns[0], ColumnType())
            )
            for spec in recipe.specs
        )
        return cls(tuple(features), recipe.metric)

    @classmethod
    def identity(cls, recipe: Recipe, table: Table) -> Self | None:
        """Return the encoder that changes no column, or None if the recipe could not give it."""
        are_plain = all(spec == FeatureSpec(spec.columns) for spec in recipe.specs)
        if recipe.missing == "impute" or not are_plain:
            return None
        widths = (table.numeric[name].shape[1] for name in recipe.columns)
        return cls(tuple(map(NumericFeature.identity, recipe.specs, widths)), recipe.metric)

    @cached_property
    def by_column(self) -> dict[Name, Feature]:
        """Each clustered column's feature, in order."""
        return {name: feature for feature in self.features for name in feature.columns}

    @cached_property
    def spans(self) -> list[tuple[Feature, slice]]:
        """Each feature with its axes, in the order of the columns."""
        ordered = sorted(self.features, key=lambda feature: feature.is_coded)
        axes = {feature.name: axes for feature, axes in _with_axes(ordered)}
        return [(feature, axes[feature.name]) for feature in self.features]

    @cached_property
    def numeric(self) -> list[tuple[Feature, slice]]:
        """The spans of the features that give coordinates."""
        return [(feature, axes) for feature, axes in self.spans if not feature.is_coded]

    @cached_property
    def categories(self) -> list[tuple[CategoricalFeature, slice]]:
        """The spans of those that give codes."""
        coded = [(feature, axes) for feature, axes in self.spans if feature.is_coded]
        return cast(list[tuple[CategoricalFeature, slice]], coded)

    @cached_property
    def width(self) -> int:
        """The number of axes."""
        return sum(feature.width for feature in self.features)

    @cached_property
    def row_width(self) -> int:
        """The numbers that a row is held as: a category takes one, however many its levels."""
        if self.is_sparse:
            return min(self.width, SPARSE_ROW_WIDTH)
        return sum(feature.width for feature, _ in self.numeric) + len(self.categories)

    @cached_property
    def is_identity(self) -> bool:
        """Whether the columns are their own coordinates."""
        return all(feature.is_identity for feature in self.features)

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.features[0], SparseFeature)

    @cached_property
    def terms(self) -> list[tuple[Name, ...]]:
        """The columns behind each term of a cost: those of a feature, or one sparse column."""
        if self.is_sparse:
            return [(name,) for name in self.by_column]
        return [feature.columns for feature in self.features]

    def costs_by_term(self, gaps: Array) -> Array:
        """Return (n, terms): what each of the `terms` adds to the cost of (n, width) gaps."""
        costs: Array = np.square(gaps) if self.metric.squared else np.abs(gaps)
        if self.is_sparse:
            return costs
        return np.column_stack([costs[:, axes].sum(axis=1) for _, axes in self.spans])

    def points(self, table: Table) -> Points:
        """Return the table's rows as the engine takes them."""
        if self.is_sparse:
            matrix: Any = self.features[0].encode(table)
            return SparsePoints.of_matrix(matrix, table.weights, self.metric)
        points = Points.of(self._values(table), table.weights, self.metric, self._codes(table))
        if len(points.unit_scale) and not points.unit_scale.all():
            problem = "A row is all zeros once its gaps are filled, so it has no direction."
            raise KMeansError(Fault(problem, 'pass missing="skip".'))
        return points

    def points_by_column(self, table: Table) -> Points:
        """Return the same without weights or a transpose. It does not suit a spherical metric."""
        columns = self._columns(table, self._dtype(table))
        return Points.by_column(columns, self.metric, self._codes(table))

    def decode(self, centers: Array) -> dict[Name, Array]:
        """Return the centres by column, as a table would hold them."""
        divisors = [divisor for feature in self.features for divisor in feature.divisors]
        if self.metric.spherical and set(divisors) - {1.0}:
            centers = centers / np.linalg.norm(centers * divisors, axis=1, keepdims=True)
        decoded = (feature.decode(centers[:, axes]) for feature, axes in self.spans)
        return {name: values for columns in decoded for name, values in columns.items()}

    def modes(self, sums: Array) -> Array:
        """Return (k, categories): each cluster's commonest level, from its summed coordinates."""
        modes = [commonest(sums[:, axes]) for _, axes in self.categories]
        return np.array(modes, np.int64).reshape(len(modes), len(sums)).T

    def number(self, centers: Array) -> Array:
        """Return numbers from 1 to k, in the order of the centres as the user sees them."""
        if self.is_identity:
            return by_position(centers)
        seen = self.decode(centers)
        for feature, axes in self.spans:
            # These keep the order, and the precision that adding an origin back would lose.
            if feature.divisors and not self.metric.spherical:
                seen[feature.name] = centers[:, axes]
        return by_position(np.column_stack([*seen.values(), centers]))

    def reencode(self, other: "Encoder", centers: Array) -> Array:
        """Return centres that another encoder of the same columns gave, as this one would."""
        if self.is_sparse or other.is_sparse:  # their features need not pair off, but columns do
            columns = other.decode(centers)
            centers = np.column_stack([columns[name] for name in self.by_column])
            unscaled = (NumericFeature.identity(FeatureSpec((name,)), 1) for name in self.by_column)
            other = self if self.is_sparse else Encoder(tuple(unscaled), self.metric)
        sources = {feature.name: (feature, centers[:, axes]) for feature, axes in other.spans}
        encoded = np.zeros((len(centers), self.width))
        for feature, axes in self.spans:
            encoded[:, axes] = feature.reencode(*sources[feature.name])
        return Points.of(encoded, None, self.metric).coordinates().copy()

    def renamed(self, new: Mapping[Name, Name]) -> Self:
        """Return the same encoder for columns of new names."""
        features = (replace(feature, spec=feature.spec.renamed(new)) for feature in self.features)
        return replace(self, features=tuple(features))

    @cached_property
    def _joined_spans(self) -> list[tuple[Feature, slice]]:
        """The `numeric` spans; or if they are many, the fewest that give the same coordinates."""
        if len(self.numeric) <= FEW_COLUMNS:
            return self.numeric
        runs = [list(run) for _, run in groupby((feature for feature, _ in self.numeric), type)]
        return _with_axes([feature for run in runs for feature in run[0].joined(run)])

    def _values(self, table: Table) -> Array:
        """Return the numeric coordinates. Rows that need no change are not copied."""
        dtype = self._dtype(table)
        whole = table.shared_matrix(self._names) if self.is_identity else None
        if whole is not None and (len(self.features) == 1 or whole.flags.c_contiguous):
            return np.require(whole, dtype, ["C", "A"])
        width = self.row_width - len(self.categories)
        matrix = aligned_matrix(table.size, width, dtype)

        def fill(rows: slice) -> None:
            block = table.block(rows)
            if len(self._joined_spans) > FEW_COLUMNS:
                matrix[rows] = self._columns(block, dtype).T
                return
            for feature, axes in self._joined_spans:
                matrix[rows, axes] = feature.encode(block)

        # A block must stay in the cache while it is transposed.
        parallel_map(fill, block_slices(table.size, min(16 * self.row_width, max(width, 128))))
        return matrix

    def _columns(self, table: Table, dtype: type) -> Array:
        """Return the numeric coordinates as (axes, n)."""
        parts = [feature.encode(table).T for feature, _ in self._joined_spans]
        columns: Array = np.concatenate(parts, dtype=dtype)
        return columns

    @cached_property
    def _names(self) -> tuple[Name, ...]:
        return tuple(self.by_column)

    def _codes(self, table: Table) -> Categories:
        if not self.categories:
            return NO_CATEGORIES
        return Categories(
            np.column_stack([category.encode(table) for category, _ in self.categories]),
            np.array([(axes.start, axes.stop) for _, axes in self.categories], np.int32),
            np.array([category.height for category, _ in self.categories]),
        )

    def _dtype(self, table: Table) -> type:
        """Return float32 where that loses nothing, and for vectors of it, which are large."""
        if self.categories or not all(each.suits_float32(table) for each, _ in self._joined_spans):
            return np.float64
        return np.float32 if self.is_identity or self.width > len(self.features) else np.float64


class Encoded(NamedTuple):
    """Tables as a source of points for the engine, encoded a block at a time."""

    tables: Tables
    encoder: Encoder

    def fold(
        self, summarise: Callable[[Points], Summary], merge: Callable[[list[Summary]], Summary]
    ) -> Summary:
        return self.tables.fold(partial(_fold_points, self.encoder, summarise, merge), merge)


def stats_faults(stats: Stats, where: str) -> Iterator[Fault]:
    """Yield why no encoder can be learnt from some rows. `where` names their group, if any."""
    for name, column in stats.items():
        spans = (column.high - column.low).tolist()
        is_empty = not column.levels if column.is_categorical else any(map(math.isnan, spans))
        if is_empty:
            problem = f"Column {quoted(name)} has no value to impute from{where}."
            alternative = ', or pass missing="skip"' if where else ""
            yield Fault(problem, f"leave it out of the columns{alternative}.")
        elif 0 < max(spans, default=0) < SMALLEST:
            yield Fault(
                f"Column {quoted(name)} varies by only {max(spans):.3g}{where}; "
                f"the limit is {SMALLEST:g}.",
                "multiply it into smaller units, or leave it out of the columns.",
            )


def _with_axes(features: list[Feature]) -> list[tuple[Feature, slice]]:
    """Return each feature with its axes, when they stand side by side in this order."""
    edges = pairwise(accumulate((feature.width for feature in features), initial=0))
    return [(feature, slice(*edge)) for feature, edge in zip(features, edges, strict=True)]


def _fold_points(
    encoder: Encoder,
    summarise: Callable[[Points], Summary],
    merge: Callable[[list[Summary]], Summary],
    table: Table,
) -> Summary:
    blocks = table.blocks(encoder.row_width)
    return fold(lambda block: summarise(encoder.points(block)), merge, blocks)
