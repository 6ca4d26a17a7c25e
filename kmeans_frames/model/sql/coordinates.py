"""Each kind of column on its way into the clustering space, as `encoding.kinds` takes it."""

import math
from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from kmeans_frames.errors import Fault, KMeansError, quoted
from kmeans_frames.features.categorical import CategoricalFeature
from kmeans_frames.features.cyclic import CyclicFeature
from kmeans_frames.features.kinds import KINDS
from kmeans_frames.features.numeric import NumericFeature
from kmeans_frames.features.place import PlaceFeature
from kmeans_frames.features.recipe import SMALLEST, Name, Recipe
from kmeans_frames.features.table import GAP
from kmeans_frames.features.times import DAY, TimeType
from kmeans_frames.model.sql.expressions import (
    Sql,
    all_of,
    case,
    literal,
    minus,
    over,
    provided,
    snippet,
    times,
    total,
)
from kmeans_frames.model.sql.matching import code_of, distinct
from kmeans_frames.model.sql.query import Query

# SQL has no log1p. Under a divisor smaller than this, what 1 + x rounds away would show.
FINE_DIVISOR = 1e-3


class Coordinates:
    """A row's numeric axes and its categories' codes. Features come as one for each group."""

    def __init__(self, query: Query, recipe: Recipe, features: Sequence[Sequence[Any]]) -> None:
        self.query, self.imputes = query, recipe.missing == "impute"
        ranges = [span for spec in recipe.specs for span in KINDS[spec.kind].ranges(spec)]
        self.ranges = dict(zip(recipe.columns, ranges, strict=True))
        self.ordinals = recipe.of_kind("ordinal")
        self.labels = {name: f"x{number}" for number, name in enumerate(recipe.columns, 1)}
        self.axes: list[Sql] = []
        """Null where `predict` would refuse the value."""
        self.categories: list[tuple[Sql, list[Any]]] = []
        """Each one's code, with the levels of all the groups that it counts among."""
        self.gaps: list[Sql] = []
        for parts in features:
            match parts[0]:
                case NumericFeature():
                    self._quantity(parts)
                case CategoricalFeature():
                    self._category(parts)
                case CyclicFeature():
                    self._cyclic(parts)
                case PlaceFeature():
                    self._place(parts)
        if recipe.metric.spherical:
            self._to_unit_length()

    def conditions(self) -> list[Sql]:
        """What must hold for a row to get a cluster."""
        measured = [snippet("x IS NOT NULL", x=axis) for axis in self.axes]
        if self.imputes:
            return [*measured, exp.not_(all_of(self.gaps))]
        return measured + [code.neq(literal(GAP)) for code, _ in self.categories]

    def _quantity(self, parts: Sequence[NumericFeature]) -> None:
        name, constant = parts[0].name, self.query.by_group
        if parts[0].is_vector:
            problem = f"Column {quoted(name)} holds vectors, which the SQL cannot read."
            raise KMeansError(Fault(problem, "fit on a column for each component."))
        label = self.labels[name]
        value = checked = self._checked(name, [x.fill and x.fill[0] for x in parts], parts[0].time)
        origins, divisors = [x.origin[0] for x in parts], [x.divisor[0] for x in parts]
        if any(logs := [int(part.log) for part in parts]):
            lost = " + (x - (1 + x - 1)) / (1 + x)" * (min(divisors) < FINE_DIVISOR)
            value = snippet(f"LN(1 + x){lost}", x=checked)
            if not all(logs):
                value = case(constant(f"{label}_log", logs), [(literal(1), value)], checked)
        if any(origins):
            value = minus(value, constant(f"{label}_origin", origins))
        if set(divisors) != {1.0}:
            value = over(value, constant(f"{label}_divisor", divisors))
        if value is not checked:
            value = self.query.let("coordinates", f"{label}_scaled", value)
        self.axes.append(value)

    def _cyclic(self, parts: Sequence[CyclicFeature]) -> None:
        name, period = parts[0].name, float(parts[0].period)
        label, value = self.labels[name], self._checked(name, [part.fill for part in parts])
        # PostgreSQL has no remainder of floats.
        turns = snippet("FLOOR(x)", x=over(value, literal(period)))
        angle = times(minus(value, times(literal(period), turns)), literal(math.tau / period))
        radius = self.query.by_group(f"{label}_radius", [part.radius for part in parts])
        for wave in ("cos", "sin"):
            axis = times(radius, exp.func(wave, angle))
            self.axes.append(self.query.let("coordinates", f"{label}_{wave}", axis))

    def _place(self, parts: Sequence[PlaceFeature]) -> None:
        north, east = (
            times(
                self._checked(name, [x.fill and x.fill[at] for x in parts]), literal(math.pi / 180)
            )
            for at, name in enumerate(parts[0].columns)
        )
        axes = {"x": "COS(north) * COS(east)", "y": "COS(north) * SIN(east)", "z": "SIN(north)"}
        for label, text in axes.items():
            axis = snippet(text, north=north, east=east)
            self.axes.append(self.query.let("coordinates", f"globe_{label}", axis))

    def _category(self, parts: Sequence[CategoricalFeature]) -> None:
        name, levels = parts[0].name, distinct([level for x in parts for level in x.levels])
        code = code_of(self.query, name, self.labels[name], levels)
        self.categories.append((code, levels))
        self.gaps.append(code.eq(literal(GAP)))

    def _checked(self, name: Name, fills: Sequence[Any], time: TimeType | None = None) -> Sql:
        """The column's value if it is within its range, and any fill in a gap."""
        label = self.labels[name]
        value, is_gap, (least, most) = self._read(name, time)
        is_within: Sql = value.between(literal(float(least)), literal(float(most)))
        branches = [(is_within, value)]
        if self.imputes:
            branches.append((is_gap, self.query.by_group(f"{label}_fill", fills)))
        self.gaps.append(is_gap)
        checked = case(None, branches)
        return self.query.let(
            "checked", label, exp.cast(checked, "DOUBLE") if name in self.ordinals else checked
        )

    def _read(self, name: Name, time: TimeType | None) -> tuple[Sql, Sql, tuple[float, float]]:
        """The column as a number, whether that is a gap, and the range that it must be in."""
        query, dialect, label = self.query, self.query.dialect, self.labels[name]
        if name in self.ordinals:
            code = code_of(query, name, label, self.ordinals[name])
            return code, code.eq(literal(GAP)), (0, len(self.ordinals[name]) - 1)
        cell = query.cell(name)
        if time is None:
            value = dialect.read(dialect.number, cell)
        elif time.kind == "duration":
            value = over(dialect.time("duration", cell), literal(float(DAY)))
        else:
            ticks = dialect.time("instant" if time.zone else "datetime", cell)
            value = over(ticks, literal(float(DAY)))
        value = query.let("inputs", f"{label}_input", value)
        is_gap = dialect.or_nan(snippet("x IS NULL", x=value), value)
        return value, is_gap, self.ranges[name]

    def _to_unit_length(self) -> None:
        squares = total(times(axis, axis) for axis in self.axes)
        length = self.query.let("lengths", "length", exp.Sqrt(this=squares))
        has_direction = length >= literal(SMALLEST**2)
        shrink = provided(has_direction, over(literal(1.0), length))
        self.axes = [
            self.query.let("directions", f"unit{number}", times(axis, shrink))
            for number, axis in enumerate(self.axes, 1)
        ]
