"""The space in which distances are measured."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np

from kmeans_frames.engine.arrays import Array, aligned_matrix
from kmeans_frames.engine.metrics import Metric
from kmeans_frames.engine.numbering import by_position
from kmeans_frames.engine.points import NO_CATEGORIES, Categories, Points
from kmeans_frames.engine.rows.in_memory import Summary
from kmeans_frames.engine.threads import block_slices, fold, parallel_map
from kmeans_frames.errors import Fault, KMeansError, quoted
from kmeans_frames.features.categorical import CategoricalFeature, commonest
from kmeans_frames.features.demand import Form
from kmeans_frames.features.feature import Feature
from kmeans_frames.features.kinds import KINDS
from kmeans_frames.features.numeric import NumericFeature
from kmeans_frames.features.recipe import SMALLEST, FeatureSpec, Name, Recipe
from kmeans_frames.features.survey import Survey
from kmeans_frames.features.table import Table, Tables

# With more, it is quicker to stack the columns and turn them at once than to write each apart.
FEW_COLUMNS = 8


@dataclass(frozen=True)
class Encoder:
    """Its axes are those of the numeric features, and then those of the categories."""

    features: tuple[Feature, ...]
    """In the order of the columns."""
    metric: Metric

    @classmethod
    def learn(cls, recipe: Recipe, survey: Survey, forms: Mapping[Name, Form]) -> Self:
        features = (
            KINDS[spec.kind].learn(spec, recipe, survey, forms.get(spec.columns[0], Form()))
            for spec in recipe.specs
        )
        return cls(tuple(features), recipe.metric)

    @classmethod
    def as_it_stands(cls, recipe: Recipe, table: Table) -> Self | None:
        """The space in which columns are their own coordinates, if the recipe might give that."""
        if recipe.missing == "impute" or any(
            spec != FeatureSpec(spec.columns) for spec in recipe.specs
        ):
            return None
        widths = {name: table.numeric[name].shape[1] for name in recipe.columns}
        return cls(tuple(map(NumericFeature.as_it_stands, widths, widths.values())), recipe.metric)

    @cached_property
    def spans(self) -> list[tuple[Feature, slice]]:
        """Each feature with its axes, in the order of the columns."""
        ordered = sorted(self.features, key=lambda feature: isinstance(feature, CategoricalFeature))
        edges = pairwise(accumulate((feature.width for feature in ordered), initial=0))
        axes = {feature.name: slice(*edge) for feature, edge in zip(ordered, edges, strict=True)}
        return [(feature, axes[feature.name]) for feature in self.features]

    @cached_property
    def numeric(self) -> list[tuple[Feature, slice]]:
        return [
            (part, axes) for part, axes in self.spans if not isinstance(part, CategoricalFeature)
        ]

    @cached_property
    def categories(self) -> list[tuple[CategoricalFeature, slice]]:
        return [(part, axes) for part, axes in self.spans if isinstance(part, CategoricalFeature)]

    @cached_property
    def width(self) -> int:
        return sum(feature.width for feature in self.features)

    @cached_property
    def row_width(self) -> int:
        """The numbers that a row is held as: a category takes one, however many its levels."""
        return sum(feature.width for feature, _ in self.numeric) + len(self.categories)

    @cached_property
    def is_unchanged(self) -> bool:
        """Whether the columns are their own coordinates."""
        return all(
            isinstance(feature, NumericFeature) and feature.is_unchanged and feature.fill is None
            for feature in self.features
        )

    def points(self, table: Table) -> Points:
        points = Points.of(self._values(table), table.weights, self.metric, self._codes(table))
        if len(points.unit_scale) and not points.unit_scale.all():
            problem = "A row is all zeros once its gaps are filled, so it has no direction."
            raise KMeansError(Fault(problem, 'pass missing="skip".'))
        return points

    def points_by_column(self, table: Table) -> Points:
        """Quicker to make than `points`, but unweighted, and only for numbers off a sphere."""
        columns = self._columns(table, self._dtype(table))
        return Points.by_column(columns, self.metric, self._codes(table))

    def decode(self, centers: Array) -> dict[Name, Array]:
        """The centres by column, as a table would hold them."""
        divisors = [
            x for part in self.features if isinstance(part, NumericFeature) for x in part.divisor
        ]
        if self.metric.spherical and set(divisors) - {1.0}:
            centers = centers / np.linalg.norm(centers * divisors, axis=1, keepdims=True)
        decoded = (feature.decode(centers[:, axes]) for feature, axes in self.spans)
        return {name: values for columns in decoded for name, values in columns.items()}

    def modes(self, sums: Array) -> Array:
        """(k, categories) each cluster's commonest level, from its summed coordinates."""
        modes = [commonest(sums[:, axes]) for _, axes in self.categories]
        return np.array(modes, np.int64).reshape(len(modes), len(sums)).T

    def number(self, centers: Array) -> Array:
        """1..k in the order of the centres as the user sees them."""
        if self.is_unchanged:
            return by_position(centers)
        seen = self.decode(centers)
        for feature, axes in self.spans:
            # These keep the order, and the precision that adding an origin back would lose.
            if isinstance(feature, NumericFeature) and not self.metric.spherical:
                seen[feature.name] = centers[:, axes]
        return by_position(np.column_stack([*seen.values(), centers]))

    def adopt(self, other: "Encoder", centers: Array) -> Array:
        """Centres of another space over the same columns, as coordinates of this one."""
        theirs = {feature.name: (feature, centers[:, axes]) for feature, axes in other.spans}
        adopted = np.zeros((len(centers), self.width))
        for feature, axes in self.spans:
            adopted[:, axes] = feature.adopt(*theirs[feature.name])
        return Points.of(adopted, None, self.metric).coordinates().copy()

    def renamed(self, new: Mapping[Name, Name]) -> Self:
        features = (replace(x, columns=tuple(map(new.get, x.columns))) for x in self.features)
        return replace(self, features=tuple(features))

    def _values(self, table: Table) -> Array:
        """The numeric coordinates. A lone vector column that needs no change is not copied."""
        dtype, width = self._dtype(table), self.row_width - len(self.categories)
        if len(self.features) == 1 and self.is_unchanged:
            return np.require(self.features[0].encode(table), dtype, ["C", "A"])
        matrix = aligned_matrix(table.size, width, dtype)

        def fill(rows: slice) -> None:
            block = table.block(rows)
            if len(self.numeric) > FEW_COLUMNS:
                matrix[rows] = self._columns(block, dtype).T
                return
            for feature, axes in self.numeric:
                matrix[rows, axes] = feature.encode(block)

        # A block must stay in the cache while it is turned on its side.
        parallel_map(fill, block_slices(table.size, min(16 * self.row_width, max(width, 128))))
        return matrix

    def _columns(self, table: Table, dtype: type) -> Array:
        parts = [feature.encode(table).T for feature, _ in self.numeric]
        columns: Array = np.concatenate(parts, dtype=dtype)
        return columns

    def _codes(self, table: Table) -> Categories:
        if not self.categories:
            return NO_CATEGORIES
        return Categories(
            np.column_stack([category.encode(table) for category, _ in self.categories]),
            np.array([(axes.start, axes.stop) for _, axes in self.categories], np.int32),
            np.array([category.height for category, _ in self.categories]),
        )

    def _dtype(self, table: Table) -> type:
        """float32 is kept where that loses nothing, and for vectors, which are large."""
        if not all(
            type(feature) is NumericFeature and table.numeric[feature.name].dtype.char in "ef"
            for feature in self.features
        ):
            return np.float64
        return np.float32 if self.is_unchanged or self.width > len(self.features) else np.float64


class Encoded(NamedTuple):
    """Tables as a source of points for the engine, encoded a block at a time."""

    tables: Tables
    encoder: Encoder

    def fold(
        self, summarise: Callable[[Points], Summary], merge: Callable[[list[Summary]], Summary]
    ) -> Summary:
        return self.tables.fold(partial(_fold_points, self.encoder, summarise, merge), merge)


def survey_faults(survey: Survey, where: str) -> Iterator[Fault]:
    """Why no space can be learnt from these rows. `where` names their group, if any."""
    empty = [name for name, masses in survey.levels.items() if not masses]
    for name, column in survey.stats.items():
        spans = (column.high - column.low).tolist()
        if any(map(math.isnan, spans)):
            empty.append(name)
        elif 0 < max(spans) < SMALLEST:
            yield Fault(
                f"Column {quoted(name)} varies by only {max(spans):.3g}{where}; "
                f"the limit is {SMALLEST:g}.",
                "multiply it into smaller units, or leave it out of the columns.",
            )
    for name in empty:
        problem = f"Column {quoted(name)} has no value to impute from{where}."
        yield Fault(
            problem, "leave it out of the columns" + ', or pass missing="skip"' * bool(where) + "."
        )


def _fold_points(
    encoder: Encoder,
    summarise: Callable[[Points], Summary],
    merge: Callable[[list[Summary]], Summary],
    table: Table,
) -> Summary:
    blocks = table.blocks(encoder.row_width)
    return fold(lambda block: summarise(encoder.points(block)), merge, blocks)
