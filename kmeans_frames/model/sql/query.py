"""A SELECT that is built a working column at a time, and laid out as its engine allows."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

from sqlglot import exp

from kmeans_frames.features.recipe import Name
from kmeans_frames.model.sql.dialects import Dialect
from kmeans_frames.model.sql.expressions import (
    Sql,
    compact,
    identifier,
    literal,
    may_be_indented,
    snippet,
)

Step = Literal[
    "inputs",
    "codes",
    "checked",
    "coordinates",
    "lengths",
    "directions",
    "usable",
    "costs",
    "minimum",
    "nearest",
]
"""In order. Each can read the columns of those before it."""

# Goes before every name of ours, to keep it apart from those of the table.
OURS = "_km_"
SOURCE, LABELS, GROUPS = "source", f"{OURS}labels", f"{OURS}groups"
# Keeps each row of constants on one line.
UNBROKEN = 10**9


class Query:
    """The working columns and joins of a SELECT, collected until `text` lays them out."""

    def __init__(self, dialect: Dialect, table: exp.Table) -> None:
        self.dialect = dialect
        self.table = table
        self.steps: dict[Step, dict[str, Sql]] = {step: {} for step in get_args(Step)}
        self.groups: dict[str, Sequence[Any]] = {}
        """The columns of a table that has a row for each group."""
        self.joins: list[tuple[str, Mapping[str, Sequence[Any]], Sql]] = []

    def cell(self, name: Name) -> Sql:
        """Return a column of the table, for the first step or a join to read."""
        return exp.column(identifier(str(name)), SOURCE)

    def let(self, step: Step, name: str, value: Sql) -> Sql:
        """Add a working column to a step, and return a reference to it."""
        self.steps[step][OURS + name] = compact(value, self.dialect.name)
        return working(name)

    def by_group(self, name: str, values: Sequence[Any]) -> Sql:
        """Return a constant; or, if the groups differ in it, a column of their table."""
        if all(value == values[0] for value in values):
            return literal(values[0])
        self.groups[OURS + name] = values
        return working(name)

    @property
    def working_columns(self) -> list[str]:
        joined = [name for _, columns, _ in self.joins for name in columns]
        return [*joined, *(name for columns in self.steps.values() for name in columns)]

    def text(self, outputs: Mapping[str, Sql]) -> str:
        """Return the query, which gives the table's own columns and then the outputs."""
        dialect = self.dialect.name
        source = exp.Select().from_(exp.alias_(self.table, SOURCE, table=True), copy=False)
        for name, _, condition in self.joins:
            source.join(name, compact(condition, dialect), join_type="left", copy=False)
        source.where(self._has_room(list(outputs)), copy=False)
        outputs = {name: compact(value, dialect) for name, value in outputs.items()}
        lay_out = {"exclude": self._carried, "lateral": self._lateral, "json": self._through_json}
        query = lay_out[self.dialect.layout](source, outputs)
        tables = [self._table(name, columns) for name, columns, _ in self.joins]
        query = _with([*tables, *query.ctes], query)
        return query.sql(dialect, pretty=may_be_indented(query), max_text_width=UNBROKEN)

    def _has_room(self, names: Sequence[str]) -> Sql:
        """Return a condition that holds, or fails as ambiguous if the table has one of the names.

        Engines would otherwise rename the new column, and serve the old one in its place.
        """
        ours = exp.select(*_named(dict.fromkeys(names, literal(0))))
        both = exp.select(*(exp.column(identifier(name)) for name in names)).from_(self.table)
        both.join(ours.subquery(f"{OURS}pass_a_prefix"), join_type="cross", copy=False)
        return compact(exp.not_(exp.Exists(this=both.where("1 = 0"))), self.dialect.name)

    def _carried(self, source: exp.Select, outputs: Mapping[str, Sql]) -> exp.Select:
        """Return a query in which each step adds columns, and the last leaves them out."""
        kept = exp.Star(except_=[exp.column(name) for name in self.working_columns])
        return self._chain(source.select("*", copy=False), [kept, *_named(outputs)], fenced=False)

    def _lateral(self, source: exp.Select, outputs: Mapping[str, Sql]) -> exp.Select:
        """Return a query that takes the steps in a lateral subquery, which gives the outputs."""
        row = self._chain(exp.Select(), _named(outputs), fenced=True)
        labels = exp.Lateral(this=row.subquery(LABELS, copy=False))
        source.join(labels, join_type="cross", copy=False)
        return source.select(f"{SOURCE}.*", f"{LABELS}.*", copy=False)

    def _through_json(self, source: exp.Select, outputs: Mapping[str, Sql]) -> exp.Select:
        """Return the same for SQLite, where only a function's argument can read the outer row."""
        packed = exp.Anonymous(this="JSON_ARRAY", expressions=list(outputs.values()))
        row = self._chain(exp.Select(), [snippet("JSON_ARRAY(x)", x=packed)], fenced=True)
        rows = exp.Anonymous(this="JSON_EACH", expressions=[row.subquery(copy=False)])
        labels = exp.alias_(exp.Table(this=rows), LABELS, table=True)
        source.join(labels, join_type="cross", copy=False)
        value = exp.column("value", LABELS)
        unpacked = {
            name: exp.Anonymous(this="JSON_EXTRACT", expressions=[value, literal(f"$[{place}]")])
            for place, name in enumerate(outputs)
        }
        return source.select(f"{SOURCE}.*", *_named(unpacked), copy=False)

    def _chain(self, first: exp.Select, results: list[Sql], fenced: bool) -> exp.Select:
        """Return the steps as a chain of common tables.

        A fence keeps an engine from writing a step's expressions out at each of their uses.
        """
        tables, query = [], first
        for step, columns in self.steps.items():
            if columns:
                query.select(*map(exp.alias_, columns.values(), columns), copy=False)
                if fenced:
                    query.limit(1, copy=False).offset(0, copy=False)
                tables.append(_common_table(OURS + step, query))
                query = exp.select("*").from_(OURS + step)
        return _with(tables, query.select(*results, append=False, copy=False))

    def _table(self, name: str, columns: Mapping[str, Sequence[Any]]) -> exp.CTE:
        """Return a table of constants."""
        first, *others = zip(*columns.values(), strict=True)
        # A column takes the widest type in it, so one double is enough.
        typed = [
            exp.cast(literal(value), "DOUBLE") if type(value) is float else literal(value)
            for value in first
        ]
        rows = [typed, *(list(map(literal, row)) for row in others)]
        values = exp.Values(expressions=[exp.Tuple(expressions=row) for row in rows])
        if self.dialect.name == "sqlite":  # which cannot name columns in an alias
            named = (f"column{number} AS {column}" for number, column in enumerate(columns, 1))
            return _common_table(name, exp.select(*named).from_(values, copy=False))
        exp.alias_(values, "listed", table=list(columns), copy=False)
        return _common_table(name, exp.select("*").from_(values, copy=False))


def working(name: str) -> Sql:
    """Return a reference to a working column."""
    return exp.column(OURS + name)


def _named(outputs: Mapping[str, Sql]) -> list[Sql]:
    return [exp.Alias(this=value, alias=identifier(name)) for name, value in outputs.items()]


def _common_table(name: str, query: exp.Select) -> exp.CTE:
    return exp.CTE(this=query, alias=exp.TableAlias(this=exp.to_identifier(name)))


def _with(tables: list[exp.CTE], query: exp.Select) -> exp.Select:
    query.set("with_", exp.With(expressions=tables) if tables else None)
    return query
