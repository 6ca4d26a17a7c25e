"""Numbers, vectors of them, and times counted in days."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.errors import Fault, KMeansError, quoted
from kmeans_frames.features.column_stats import ColumnStats, Wanted
from kmeans_frames.features.demand import Form
from kmeans_frames.features.feature import Feature, Record, emphasis
from kmeans_frames.features.recipe import LARGEST, SMALLEST, FeatureSpec, Name, Recipe
from kmeans_frames.features.survey import Survey
from kmeans_frames.features.table import Table
from kmeans_frames.features.times import TimeKind, TimeType

# A column whose range is under this share of its values is shifted to zero, or sums would blur it.
FAR_FROM_ZERO = 1e-3


class QuantityRecord(Record, tag="numeric"):
    is_vector: bool
    log: bool
    origin: tuple[float, ...]
    divisor: tuple[float, ...]
    fill: tuple[float, ...] | None
    time: TimeKind | None = None
    zone: str | None = None

    def restored(self, spec: FeatureSpec) -> "NumericFeature":
        time = TimeType(self.time, self.zone) if self.time else None
        scaling = self.log, self.origin, self.divisor, self.fill
        return NumericFeature(spec.columns, *scaling, self.is_vector, time)


@dataclass(frozen=True)
class NumericFeature(Feature):
    """Gaps are filled, the log is taken if any, and the values are shifted and divided."""

    log: bool
    origin: tuple[float, ...]
    divisor: tuple[float, ...]
    fill: tuple[float, ...] | None
    is_vector: bool = False
    time: TimeType | None = None

    @classmethod
    def schema_columns(
        cls, pa: Any, spec: FeatureSpec, recipe: Recipe, form: Form | None
    ) -> list[Any]:
        nullable = recipe.missing != "raise"
        checks = [pa.Check.all_in_range(*cls.ranges(spec)[0])]
        if form and form.is_vector:
            checks.append(pa.Check.has_length(form.width))
        if not nullable and (form is None or form.is_vector):
            checks.append(pa.Check.no_missing_components())
        return [pa.Column(_dtype(recipe, form), checks, nullable=nullable)]

    @staticmethod
    def ranges(spec: FeatureSpec) -> list[tuple[float, float]]:
        return [(0.0 if spec.scale == "log" else -LARGEST, LARGEST)]

    @staticmethod
    def wanted(spec: FeatureSpec, recipe: Recipe) -> list[Wanted]:
        imputes = recipe.missing == "impute"
        return [
            Wanted(
                moments=spec.scale in ("standard", "robust", "log"),
                median=imputes,
                quartiles=spec.scale == "robust",
                through=np.log1p if spec.scale == "log" else None,
                filled=imputes,
                clip=recipe.trim if isinstance(spec.scale, str) else 0.0,
            )
        ]

    @classmethod
    def learn(cls, spec: FeatureSpec, recipe: Recipe, survey: Survey, form: Form) -> Self:
        stats = survey.stats[spec.columns[0]]
        low, high = stats.low, stats.high
        varies = high - low > stats.rounding
        log = spec.scale == "log" and bool(varies.any())
        if log:
            low, high = np.log1p(low), np.log1p(high)
        if isinstance(spec.scale, str):
            muffled = np.maximum(np.abs(high), 1.0)  # rounding must not be scaled up into a signal
            divisors = np.where(varies, _spread(stats, spec.scale), muffled).tolist()
        else:
            divisors = [spec.scale or 1.0] * len(low)
        # Distances do not depend on the origin, but directions do.
        reach = 0.0 if recipe.metric.spherical else FAR_FROM_ZERO
        bounds = zip(low.tolist(), high.tolist(), strict=True)
        origin = [least if most - least < reach * abs(least) else 0.0 for least, most in bounds]
        divisor = tuple(each / emphasis(spec, recipe) for each in divisors)
        fill = tuple(stats.median.tolist()) if recipe.missing == "impute" else None
        return cls(spec.columns, log, tuple(origin), divisor, fill, form.is_vector, form.time)

    @classmethod
    def as_it_stands(cls, name: Name, width: int) -> Self:
        return cls((name,), False, (0.0,) * width, (1.0,) * width, None)

    @property
    def form(self) -> Form:
        return Form(self.width, self.is_vector, self.time)

    @property
    def width(self) -> int:
        return len(self.origin)

    @cached_property
    def is_unchanged(self) -> bool:
        """Whether values are their own coordinates, gaps aside."""
        return not (self.log or any(self.origin)) and set(self.divisor) == {1.0}

    def encode(self, table: Table) -> Array:
        values = table.filled(self.name, self.fill)
        return values if self.is_unchanged else self._scaled(values)

    def decode(self, coordinates: Array) -> dict[Name, Array]:
        values = self._unscaled(coordinates)
        return {self.name: values if self.is_vector else values[:, 0]}

    def shown(self, values: Array) -> Any:
        return self.time.of_days(values) if self.time else values

    def printed(self, values: Array) -> Any:
        return self.time.as_text(values) if self.time else self.shown(values)

    def adopt(self, source: Self, coordinates: Array) -> Array:
        centers = source._unscaled(coordinates)
        if source.width != self.width:
            problem = f"have length {source.width}, but the column has length {self.width}"
        elif not (self.time.is_like(source.time) if self.time else source.time is None):
            problem = (
                f"are {source.time or 'numbers'}, but the column holds {self.time or 'numbers'}"
            )
        elif self.log and centers.min() <= -1:
            problem = 'are negative, so "log" cannot scale them'
        else:
            return self._scaled(centers)
        problem = f"The centroids given for {quoted(self.name)} {problem}."
        raise KMeansError(Fault(problem, "leave out init and align_to, to fit afresh."))

    def record(self) -> Record:
        scaling = self.log, self.origin, self.divisor, self.fill
        return QuantityRecord(self.is_vector, *scaling, *self.time or (None, None))

    def _scaled(self, values: Array) -> Array:
        values = values.astype(np.float64, copy=False)
        scaled: Array = ((np.log1p(values) if self.log else values) - self.origin) / self.divisor
        return scaled

    def _unscaled(self, coordinates: Array) -> Array:
        if self.is_unchanged:
            return coordinates
        values: Array = coordinates * self.divisor + self.origin
        return np.expm1(values) if self.log else values


def _dtype(recipe: Recipe, form: Form | None) -> str:
    """Return the name of the pandera dtype for what a column held, or for what a fit can take."""
    if form is None and recipe.metric.spherical:
        # A direction is taken from zero, and a date's zero is only the year 1970.
        return "any number, vector or duration"
    if form is None:
        return "any number, vector or time"
    if form.time is None:
        return "any vector" if form.is_vector else "any number"
    if form.time.kind == "duration":
        return "any duration"
    return "any datetime with a time zone" if form.time.zone else "any date or datetime"


def _spread(stats: ColumnStats, scale: str) -> Array:
    spread = stats.high - stats.low if scale == "minmax" else stats.deviation
    if scale == "robust":
        between = stats.interquartile
        spread = np.where(between > np.maximum(stats.rounding, SMALLEST), between, spread)
    return np.asarray(np.maximum(spread, SMALLEST))
