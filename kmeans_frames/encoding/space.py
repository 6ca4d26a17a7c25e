"""The space in which distances are measured."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from kmeans_frames.encoding.features import Category, Quantity, commonest
from kmeans_frames.encoding.recipe import MOST_CELLS, SMALLEST, Name, Recipe
from kmeans_frames.encoding.survey import Survey, Wanted
from kmeans_frames.encoding.table import Table, Tables
from kmeans_frames.engine import backend
from kmeans_frames.engine.arrays import Array, aligned_matrix
from kmeans_frames.engine.metrics import Metric
from kmeans_frames.engine.numbering import by_position
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.held import Summary
from kmeans_frames.engine.threads import block_slices, fold, parallel_map
from kmeans_frames.errors import Fault, KMeansError, quoted

Feature = Quantity | Category


@dataclass(frozen=True)
class Space:
    features: tuple[Feature, ...]
    metric: Metric

    @classmethod
    def learn(cls, recipe: Recipe, survey: Survey, vectors: Collection[Name]) -> Self:
        features = (
            Category.learn(name, survey.levels[name], recipe)
            if name in recipe.categorical
            else Quantity.learn(name, survey.stats[name], scale, recipe, name in vectors)
            for name, scale in zip(recipe.columns, recipe.scales, strict=True)
        )
        return cls(tuple(features), recipe.measure)

    @cached_property
    def spans(self) -> list[tuple[Feature, slice]]:
        """Each feature with its axes."""
        edges = pairwise(accumulate((feature.width for feature in self.features), initial=0))
        return [(feature, slice(*edge)) for feature, edge in zip(self.features, edges, strict=True)]

    @property
    def width(self) -> int:
        return int(self.spans[-1][1].stop)

    @cached_property
    def is_unchanged(self) -> bool:
        """Whether the columns are their own coordinates."""
        return all(
            isinstance(feature, Quantity) and feature.is_unchanged and feature.fill is None
            for feature in self.features
        )

    def points(self, table: Table) -> Points:
        points = Points.of(self.encode(table), table.weights, self.metric)
        if len(points.unit_scale) and not points.unit_scale.all():
            problem = "A row is all zeros once its gaps are filled, so it has no direction."
            raise KMeansError(Fault(problem, 'pass missing="skip".'))
        return points._replace(
            spans=self._category_spans, heights=np.full(len(self._category_spans), 0.5)
        )

    def points_by_column(self, table: Table) -> Points:
        """Quicker to make than `points`, but unweighted and not for cosine."""
        parts = [feature.encode(table).T for feature in self.features]
        columns: Array = np.concatenate(parts, dtype=self._dtype(table))
        return Points.by_column(columns, self.metric)

    def encode(self, table: Table) -> Array:
        """(n, width) coordinates. A lone vector column that needs no change is not copied."""
        dtype = self._dtype(table)
        if len(self.features) == 1 and self.is_unchanged:
            return np.require(self.features[0].encode(table), dtype, ["C", "A"])
        matrix = aligned_matrix(table.size, self.width, dtype)

        def fill(rows: slice) -> None:
            block = table.block(rows)
            for feature, axes in self.spans:
                matrix[rows, axes] = feature.encode(block)

        # Each column is written with a stride, so a block must stay in the cache between them.
        parallel_map(fill, block_slices(table.size, min(16 * self.width, max(self.width, 128))))
        return matrix

    def decode(self, centers: Array, modes: Array) -> dict[Name, Any]:
        """The centres by column, in original units. `modes` is as the method gives it."""
        columns: dict[Name, Any] = {}
        commonest_levels = iter(modes.T.tolist())
        if self.metric.spherical and not self.is_unchanged:
            divisors = [
                x for part in self.features if isinstance(part, Quantity) for x in part.divisor
            ]
            centers = centers / np.linalg.norm(centers * divisors, axis=1, keepdims=True)
        for feature, axes in self.spans:
            if isinstance(feature, Category):
                columns[feature.name] = [feature.levels[mode] for mode in next(commonest_levels)]
            else:
                values = feature.decode(centers[:, axes])
                columns[feature.name] = values if feature.is_vector else values[:, 0]
        return columns

    def modes(self, sums: Array) -> Array:
        """(k, categorical columns) each cluster's commonest level, from its summed coordinates."""
        modes = [commonest(sums[:, first:last]) for first, last in self._category_spans]
        return np.array(modes, np.int64).reshape(len(modes), len(sums)).T

    def number(self, centers: Array) -> Array:
        """1..k in the order of the centres as the user sees them."""
        if self.is_unchanged:
            return by_position(centers)
        visible = [
            commonest(centers[:, axes])[:, None] if isinstance(part, Category) else centers[:, axes]
            for part, axes in self.spans
        ]
        return by_position(np.hstack([*visible, centers]))

    def adopt(self, other: "Space", centers: Array) -> Array:
        """Centres of another space over the same columns, as coordinates of this one."""
        theirs = {feature.name: (feature, centers[:, axes]) for feature, axes in other.spans}
        adopted = np.zeros((len(centers), self.width))
        for feature, axes in self.spans:
            source, coordinates = theirs[feature.name]
            if isinstance(feature, Category) and isinstance(source, Category):
                targets = [*feature.axes(list(source.levels)), feature.width - 1]
                heights = coordinates * (feature.height / source.height)
                np.add.at(adopted[:, axes].T, targets, heights.T)
            elif isinstance(feature, Quantity) and isinstance(source, Quantity):
                adopted[:, axes] = feature.adopt(source.decode(coordinates))
        return Points.of(adopted, None, self.metric).coordinates().copy()

    @cached_property
    def _category_spans(self) -> Array:
        spans = [(at.start, at.stop) for part, at in self.spans if isinstance(part, Category)]
        return np.array(spans, np.int32).reshape(-1, 2)

    def _dtype(self, table: Table) -> type:
        """float32 is kept where that loses nothing, and for vectors, which are large."""
        inputs = (table.numeric.get(feature.name) for feature in self.features)
        if any(values is None or values.dtype.char not in "ef" for values in inputs):
            return np.float64
        return np.float32 if self.is_unchanged or self.width > len(self.features) else np.float64


class Encoded(NamedTuple):
    """Tables as a source of points for the engine, encoded a block at a time."""

    tables: Tables
    space: Space

    def fold(
        self, summarise: Callable[[Points], Summary], merge: Callable[[list[Summary]], Summary]
    ) -> Summary:
        work = partial(_fold_points, self.space, summarise, merge)
        return self.tables.fold(work, merge)


def wanted_by(recipe: Recipe) -> dict[Name, Wanted]:
    """What a survey must learn for `Space.learn`."""
    return {
        name: Wanted(
            moments=scale in ("standard", "robust", "log"),
            quantiles=scale == "robust" or recipe.missing == "impute",
            logs=scale == "log",
        )
        for name, scale in zip(recipe.columns, recipe.scales, strict=True)
    }


def survey_faults(survey: Survey, where: str, held: bool) -> Iterator[Fault]:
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
        yield Fault(problem, 'leave it out of the columns, or pass missing="skip".')
    levels = sum(map(len, survey.levels.values()))
    if held and survey.rows * levels > MOST_CELLS:
        yield Fault(
            f"{survey.rows:,} rows by {levels:,} category levels{where} "
            f"is over the limit of {MOST_CELLS:,} cells.",
            "merge the rare levels, or fit a Polars LazyFrame, which is encoded in batches.",
        )


def _fold_points(
    space: Space,
    summarise: Callable[[Points], Summary],
    merge: Callable[[list[Summary]], Summary],
    table: Table,
) -> Summary:
    backend.load_kernels()  # a Dask worker has seen nothing else of the call
    blocks = table.blocks(space.width)
    return fold(lambda block: summarise(space.points(block)), merge, blocks)
