"""A table's row in SQL, to which each feature adds its coordinates."""

from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from kmeans_frames.features.recipe import FULL_RANGE, SMALLEST, Name, Recipe
from kmeans_frames.features.table import GAP
from kmeans_frames.features.times import DAY, TimeType
from kmeans_frames.model.sql.dialects import TimeSort
from kmeans_frames.model.sql.expressions import (
    Sql,
    all_of,
    arithmetic,
    case,
    explained,
    literal,
    null_unless,
    over,
    snippet,
    times,
    total,
)
from kmeans_frames.model.sql.matching import code_of, distinct
from kmeans_frames.model.sql.query import Query


class SqlRow:
    """Collects a row's numeric axes and its categories' codes. `Feature.add_sql` writes to it.

    Wherever it takes several values of one thing, such as `fills`, there is one for each group.
    """

    def __init__(self, query: Query, recipe: Recipe) -> None:
        self.axes: list[Sql] = []
        """Null where `predict` would refuse the value."""
        self.categories: list[tuple[Sql, list[Any]]] = []
        """Each one's code, with the levels of all the groups that it counts among."""
        self._query = query
        self._imputes = recipe.missing == "impute"
        self._aliases = {name: f"x{number}" for number, name in enumerate(recipe.columns, 1)}
        self._gaps: list[Sql] = []

    def alias(self, name: Name) -> str:
        """Return the short name, such as x1, that a column's working columns start with."""
        return self._aliases[name]

    def number(
        self,
        name: Name,
        fills: Sequence[Any],
        bounds: tuple[float, float] = FULL_RANGE,
        time: TimeType | None = None,
    ) -> Sql:
        """Return a column as a double, with times in days: filled in a gap, null out of bounds."""
        query, dialect = self._query, self._query.dialect
        cell = query.cell(name)
        if time is None:
            value = dialect.read(dialect.number, cell)
        else:
            microseconds = dialect.time(sort_of(time), cell)
            value = over(microseconds, literal(float(DAY)))
        value = query.let("inputs", f"{self.alias(name)}_input", value)
        is_gap = dialect.or_nan(snippet("x IS NULL", x=value), value)
        checked = self._checked(name, value, is_gap, fills, bounds)
        return query.let("checked", self.alias(name), checked)

    def rank(self, name: Name, fills: Sequence[Any], levels: Sequence[Any]) -> Sql:
        """Return a value's position in `levels` as a double: filled in a gap, null if unknown."""
        code = code_of(self._query, name, self.alias(name), levels)
        checked = self._checked(name, code, code.eq(literal(GAP)), fills, (0, len(levels) - 1))
        return self._query.let("checked", self.alias(name), exp.cast(checked, "DOUBLE"))

    def constant(self, name: Name, what: str, values: Sequence[Any]) -> Sql:
        """Return something that a column's feature has learnt, which may differ between groups."""
        return self._query.by_group(f"{self.alias(name)}_{what}", values)

    def formula(self, text: str, **values: Sql | float) -> Sql:
        """Return arithmetic on doubles, written in SQL in terms of these values."""
        trees = {
            name: value if isinstance(value, Sql) else literal(value)
            for name, value in values.items()
        }
        return arithmetic(text, **trees)

    def add_axis(self, value: Sql, alias: str | None) -> None:
        """Add the next coordinate. One with an alias is computed once, in a working column."""
        self.axes.append(self._query.let("coordinates", alias, value) if alias else value)

    def add_category(self, name: Name, levels: Sequence[Any]) -> None:
        """Add a column's code among these levels, which may repeat."""
        known = distinct(levels)
        code = code_of(self._query, name, self.alias(name), known)
        self.categories.append((code, known))
        self._gaps.append(code.eq(literal(GAP)))

    def normalise(self) -> None:
        """Take the axes to unit length, or to null if they have no direction."""
        squares = total(times(axis, axis) for axis in self.axes)
        length = self._query.let("lengths", "length", exp.Sqrt(this=squares))
        has_direction = length >= literal(SMALLEST**2)
        shrink = null_unless(has_direction, over(literal(1.0), length))
        explained(shrink, "A row of zeros has no direction, and gets no cluster.")
        self.axes = [
            self._query.let("directions", f"unit{number}", times(axis, shrink))
            for number, axis in enumerate(self.axes, 1)
        ]

    def conditions(self) -> list[Sql]:
        """Return what must hold for the row to get a cluster."""
        measured = [snippet("x IS NOT NULL", x=axis) for axis in self.axes]
        if self._imputes:
            has_value = exp.not_(all_of(self._gaps))
            return [*measured, explained(has_value, "A row of gaps alone gets no cluster.")]
        return measured + [code.neq(literal(GAP)) for code, _ in self.categories]

    def _checked(
        self, name: Name, value: Sql, is_gap: Sql, fills: Sequence[Any], bounds: tuple[float, float]
    ) -> Sql:
        """Return the value if it is in bounds, or its fill, and note when it is a gap."""
        least, most = bounds
        is_within: Sql = value.between(literal(float(least)), literal(float(most)))
        branches = [(is_within, value)]
        if self._imputes:
            branches.append((is_gap, self.constant(name, "fill", fills)))
        self._gaps.append(is_gap)
        comment = "A value out of range, such as an infinity, becomes null and gets no cluster."
        return explained(case(None, branches), comment)


def sort_of(time: TimeType) -> TimeSort:
    """Return which of a dialect's snippets reads a column of these times."""
    if time.kind == "duration":
        return "duration"
    return "instant" if time.zone else "datetime"
