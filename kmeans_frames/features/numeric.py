"""Numbers, vectors of them, and times counted in days."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.errors import Fault, KMeansError, quoted
from kmeans_frames.features.column_stats import ColumnStats, Stats, StatsRequest
from kmeans_frames.features.description import Axis
from kmeans_frames.features.feature import Feature, importance_factor
from kmeans_frames.features.recipe import FULL_RANGE, SMALLEST, FeatureSpec, Name, Recipe
from kmeans_frames.features.table import ColumnType, Table, with_fill
from kmeans_frames.features.times import TimeKind, TimeType

if TYPE_CHECKING:
    from kmeans_frames.model.sql.coordinates import SqlRow
    from kmeans_frames.model.sql.expressions import Sql

# A column whose range is under this share of its values is shifted to zero, or sums would blur it.
FAR_FROM_ZERO = 1e-3
# SQL has no log1p. Under a divisor smaller than this, what 1 + x rounds away would show.
FINE_DIVISOR = 1e-3


@dataclass(frozen=True)
class NumericFeature(Feature):
    """Fills gaps, takes the signed log if asked, and gives (x - origin) / divisor by component."""

    kind = "numeric"
    saved_fields: ClassVar[tuple[str, ...]] = (
        "is_vector",
        "log",
        "origin",
        "divisor",
        "fill",
        "time",
        "zone",
    )

    log: bool
    origin: tuple[float, ...]
    divisor: tuple[float, ...]
    fill: tuple[float, ...] | None
    is_vector: bool = False
    time: TimeKind | None = None
    zone: str | None = None

    @classmethod
    def schema_columns(
        cls, pa: Any, spec: FeatureSpec, recipe: Recipe, column_type: ColumnType | None
    ) -> list[Any]:
        nullable = recipe.missing != "raise"
        checks = [pa.Check.all_in_range(*FULL_RANGE)]
        if column_type and column_type.is_vector:
            checks.append(pa.Check.has_length(column_type.width))
        if not nullable and (column_type is None or column_type.is_vector):
            checks.append(pa.Check.no_missing_components())
        return [pa.Column(_dtype(recipe, column_type), checks, nullable=nullable)]

    @staticmethod
    def stats_requests(spec: FeatureSpec, recipe: Recipe) -> list[StatsRequest]:
        imputes = recipe.missing == "impute"
        request = StatsRequest(
            moments=spec.scale in ("standard", "robust", "log"),
            median=imputes,
            quartiles=spec.scale == "robust",
            transform=signed_log if spec.scale == "log" else np.asarray,
            impute=imputes,
            clip=recipe.trim if isinstance(spec.scale, str) else 0.0,
        )
        return [request]

    @classmethod
    def learn(
        cls, spec: FeatureSpec, recipe: Recipe, stats: Stats, column_type: ColumnType
    ) -> Self:
        column = stats[spec.columns[0]]
        low, high = column.low, column.high
        log, spreads = False, [1.0] * len(low)
        if isinstance(spec.scale, str):
            varies = high - low > column.rounding
            log = spec.scale == "log" and bool(varies.any())
            if log:
                _refuse_log_of_early_dates(spec.columns[0], column_type.time, low)
                low, high = signed_log(low), signed_log(high)
            # A constant is divided by its size, so that its rounding is not scaled up to a signal.
            size = np.maximum(np.abs(high), 1.0)
            spreads = np.where(varies, _spread(column, spec.scale), size).tolist()
        elif spec.scale:
            spreads = [spec.scale] * len(low)
        # Distances do not depend on the origin, but directions do.
        is_shifted = (high - low < FAR_FROM_ZERO * np.abs(low)) & (not recipe.metric.spherical)
        origin = np.where(is_shifted, low, 0.0).tolist()
        divisor = [spread / importance_factor(spec, recipe) for spread in spreads]
        fill = tuple(column.median.tolist()) if recipe.missing == "impute" else None
        time, zone = column_type.time or (None, None)
        return cls(
            spec, log, tuple(origin), tuple(divisor), fill, column_type.is_vector, time, zone
        )

    @classmethod
    def identity(cls, spec: FeatureSpec, width: int) -> Self:
        """Return the feature that leaves a column as it stands."""
        return cls(spec, log=False, origin=(0.0,) * width, divisor=(1.0,) * width, fill=None)

    @property
    def column_type(self) -> ColumnType:
        return ColumnType(self.width, self.is_vector, self._time_type)

    @property
    def width(self) -> int:
        return len(self.origin)

    def encode(self, table: Table) -> Array:
        return self._scaled(with_fill(table.side_by_side(self.columns), self.fill))

    @classmethod
    def joined(cls, features: Sequence[Self]) -> Sequence[Self]:
        def end_to_end(run: list[Self], field: str) -> tuple[Any, ...]:
            return tuple(chain.from_iterable(getattr(each, field) or () for each in run))

        def treatment(feature: Self) -> tuple[bool, bool, int]:
            # Vectors stay apart, since a batch in which all are null has only one component.
            return feature.log, feature.fill is None, id(feature) if feature.is_vector else 0

        runs = [list(run) for _, run in groupby(features, treatment)]
        return [
            cls(
                FeatureSpec(end_to_end(run, "columns")),
                log=run[0].log,
                origin=end_to_end(run, "origin"),
                divisor=end_to_end(run, "divisor"),
                fill=end_to_end(run, "fill") or None,
            )
            for run in runs
        ]

    def decode(self, coordinates: Array) -> dict[Name, Array]:
        values = self._unscaled(coordinates)
        return {self.name: values if self.is_vector else values[:, 0]}

    def reencode(self, source: Self, coordinates: Array) -> Array:
        centers = source._unscaled(coordinates)
        ours, theirs = self._time_type, source._time_type
        is_same_type = ours.is_like(theirs) if ours else theirs is None
        if source.width != self.width:
            problem = f"have length {source.width}, but the column has length {self.width}"
        elif not is_same_type:
            problem = f"are {theirs or 'numbers'}, but the column holds {ours or 'numbers'}"
        else:
            return self._scaled(centers)
        problem = f"The centroids given for {quoted(self.name)} {problem}."
        raise KMeansError(Fault(problem, "leave out init, align_to and fixed, to fit afresh."))

    @property
    def is_identity(self) -> bool:
        return self._is_unscaled and self.fill is None

    @property
    def divisors(self) -> tuple[float, ...]:
        return self.divisor

    def suits_float32(self, table: Table) -> bool:
        dtypes = {table.numeric[name].dtype for name in self.columns}
        return all(dtype in (np.float16, np.float32) for dtype in dtypes)

    @classmethod
    def add_sql(cls, by_group: Sequence[Self], row: "SqlRow") -> None:
        first = by_group[0]
        name = first.name
        fills = [feature.fill and feature.fill[0] for feature in by_group]
        value = checked = first._read_sql(row, fills)
        origins = [feature.origin[0] for feature in by_group]
        divisors = [feature.divisor[0] for feature in by_group]
        logs = [int(feature.log) for feature in by_group]
        if any(logs):
            log = "LN(1 + ABS(x))"
            comment = ""
            if min(divisors) < FINE_DIVISOR:
                comment = "-- The term after LN restores what adding 1 rounds away."
                log = f"({log} + (ABS(x) - (1 + ABS(x) - 1)) / (1 + ABS(x)))"
            log = f"SIGN(x) * {log}"
            if not all(logs):
                log = f"CASE is_logged WHEN 1 THEN {log} ELSE x END"
            value = row.formula(log + comment, x=value, is_logged=row.constant(name, "log", logs))
        if any(origins):
            origin = row.constant(name, "origin", origins)
            value = row.formula("x - origin", x=value, origin=origin)
        if set(divisors) != {1.0}:
            divisor = row.constant(name, "divisor", divisors)
            value = row.formula("x / divisor", x=value, divisor=divisor)
        row.add_axis(value, None if value is checked else f"{row.alias(name)}_scaled")

    def shown(self, values: Array) -> Any:
        return self._time_type.of_days(values) if self._time_type else values

    def printed(self, values: Array) -> Any:
        return self._time_type.as_text(values) if self._time_type else self.shown(values)

    @property
    def is_logged(self) -> bool:
        return self.log

    @property
    def may_be_identifier(self) -> bool:
        return not (self.is_vector or self.time)

    def plot_axis(self, name: Name, table: Table, centroids: Array) -> Axis:
        values = table.filled(name, self.fill)[:, 0].astype(float)
        return Axis(str(name), values, centroids, self.log, self._time_type)

    def named_loadings(self, loadings: Array) -> Iterator[tuple[str, float]]:
        # A vector's components have no names that a reader would know.
        loading = float(np.linalg.norm(loadings)) if self.is_vector else loadings[0]
        yield str(self.name), loading

    @property
    def _time_type(self) -> TimeType | None:
        return TimeType(self.time, self.zone) if self.time else None

    @cached_property
    def _is_unscaled(self) -> bool:
        return not (self.log or any(self.origin)) and set(self.divisor) == {1.0}

    def _scaled(self, values: Array) -> Array:
        if self._is_unscaled:
            return values
        if self.log:
            values = signed_log(values.astype(np.float64, copy=False))
        scaled: Array = np.subtract(values, self.origin, dtype=np.float64)
        scaled /= self.divisor
        return scaled

    def _unscaled(self, coordinates: Array) -> Array:
        if self._is_unscaled:
            return coordinates
        values: Array = coordinates * self.divisor + self.origin
        return np.copysign(np.expm1(np.abs(values)), values) if self.log else values

    def _read_sql(self, row: "SqlRow", fills: Sequence[Any]) -> "Sql":
        if self.is_vector:
            problem = f"Column {quoted(self.name)} holds vectors, which the SQL cannot read."
            raise KMeansError(Fault(problem, "fit on a column for each component."))
        return row.number(self.name, fills, time=self._time_type)


def signed_log(values: Array) -> Array:
    """Return sign(x) log(1 + |x|) of each float."""
    logs: Array = np.abs(values)
    np.log1p(logs, out=logs)
    return np.copysign(logs, values, out=logs)


def _refuse_log_of_early_dates(name: Name, time: TimeType | None, low: Array) -> None:
    """Raise if any date is before 1970. The log would stretch the days around that zero."""
    if time and time.kind != "duration" and low[0] < 0:
        problem = f'Column {quoted(name)} has dates before 1970, so "log" cannot scale it.'
        raise KMeansError(Fault(problem, 'give scale as a dict by column, with "standard" for it.'))


def _dtype(recipe: Recipe, column_type: ColumnType | None) -> str:
    """Return the name of the pandera dtype for what a column held, or for what a fit can take."""
    if column_type is None and recipe.metric.spherical:
        # A direction is taken from zero, and a date's zero is only the year 1970.
        return "any number, vector or duration"
    if column_type is None:
        return "any number, vector or time"
    if column_type.time is None:
        return "any vector" if column_type.is_vector else "any number"
    if column_type.time.kind == "duration":
        return "any duration"
    return "any datetime with a time zone" if column_type.time.zone else "any date or datetime"


def _spread(stats: ColumnStats, scale: str) -> Array:
    """Return what a scaling divides by. "robust" falls back on the standard deviation."""
    spread = stats.high - stats.low if scale == "minmax" else stats.deviation
    if scale == "robust":
        between = stats.interquartile
        spread = np.where(between > np.maximum(stats.rounding, SMALLEST), between, spread)
    return np.asarray(np.maximum(spread, SMALLEST))
