"""A SELECT that is built a working column at a time, and laid out as its engine allows."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

from sqlglot import exp

from kmeans_frames.features.recipe import Name
from kmeans_frames.model.sql.dialects import Dialect
from kmeans_frames.model.sql.expressions import (
    Sql,
    explained,
    identifier,
    in_lines,
    literal,
    may_be_indented,
    snippet,
)

Step = Literal[
    "inputs",  # the table's cells, as doubles or as text
    "codes",  # each level's position among those of the fit
    "checked",  # gaps filled, and null out of range
    "coordinates",  # scaled
    "lengths",  # this and the next, under cosine
    "directions",
    "usable",  # whether the row gets a cluster
    "costs",  # one for each cluster
    "minimum",
    "nearest",  # the chosen cluster's cost without its price, under `sizes`
]
"""In order. Each can read the columns of those before it."""

# Goes before every name that the query makes, to keep it apart from those of the table.
PREFIX = "_km_"
SOURCE, LABELS, GROUPS = "source", f"{PREFIX}labels", f"{PREFIX}groups"
# Keeps each row of constants on one line.
UNBROKEN = 10**9

Columns = Mapping[str, Sequence[Any]]


class Query:
    """The working columns and joins of a SELECT, collected until `text` lays them out."""

    def __init__(self, dialect: Dialect, table: exp.Table) -> None:
        self.dialect = dialect
        self.table = table
        self._steps: dict[Step, dict[str, Sql]] = {step: {} for step in get_args(Step)}
        self._joins: list[tuple[str, Columns, Sql]] = []
        self._groups: dict[str, Sequence[Any]] = {}
        """The columns of a table that has a row for each group."""
        self._comments: set[str] = set()
        self._may_indent = True

    def cell(self, name: Name) -> Sql:
        """Return a column of the table, for the first step or a join to read."""
        return self.dialect.column(str(name), SOURCE)

    def let(self, step: Step, name: str, value: Sql) -> Sql:
        """Return a reference to a new working column, which this step computes."""
        self._steps[step][PREFIX + name] = self._written(value)
        return working(name)

    def look_up(self, name: str, value: Sql, codes: Mapping[Any, int]) -> Sql:
        """Return a value's code, by a join: a CASE would try thousands of groups one by one."""
        columns = {PREFIX + name: list(codes), f"{PREFIX}{name}_code": list(codes.values())}
        self._joins.append((f"{PREFIX}{name}s", columns, self._written(working(name).eq(value))))
        return working(f"{name}_code")

    def join_groups(self, keys: Columns, condition: Sql) -> None:
        """Join the table of groups, which has these columns and those that `by_group` adds."""
        self._groups |= {PREFIX + name: codes for name, codes in keys.items()}
        self._joins.append((GROUPS, self._groups, self._written(condition)))

    def by_group(self, name: str, values: Sequence[Any]) -> Sql:
        """Return a constant; or, if the groups differ in it, a column of their table."""
        if all(value == values[0] for value in values):
            return literal(values[0])
        self._groups[PREFIX + name] = values
        return working(name)

    @property
    def working_columns(self) -> list[str]:
        joined = [name for _, columns, _ in self._joins for name in columns]
        return [*joined, *(name for columns in self._steps.values() for name in columns)]

    def text(self, outputs: Mapping[str, Sql]) -> str:
        """Return the query, which gives the table's own columns and then the outputs."""
        source = exp.Select().from_(exp.alias_(self.table, SOURCE, table=True), copy=False)
        for name, _, condition in self._joins:
            source.join(name, condition, join_type="left", copy=False)
        source.where(self._names_are_free(list(outputs)), copy=False)
        lay_out = {
            "exclude": self._excluding,
            "inline": self._through_inline,
            "lateral": self._lateral,
            "json": self._through_json,
        }[self.dialect.layout]
        query = lay_out(source, {name: self._written(value) for name, value in outputs.items()})
        tables = [self._table(name, columns) for name, columns, _ in self._joins]
        query = _with([*tables, *query.ctes], query)
        pretty = self._may_indent and may_be_indented(query)
        return self.dialect.write(query, comments=True, pretty=pretty, max_text_width=UNBROKEN)

    def _written(self, value: Sql) -> Sql:
        """Return a value as finished text, below those of its comments that are new."""
        lines = []
        for node in value.walk():
            for comment in node.comments or ():
                if comment not in self._comments:
                    self._comments.add(comment)
                    lines.append(f"/* {comment} */")
        if may_be_indented(value):
            lines.append(in_lines(value, self.dialect.name))
        else:
            lines.append(self.dialect.write(value))
            self._may_indent = False
        return exp.Var(this="\n".join(lines))

    def _names_are_free(self, names: Sequence[str]) -> Sql:
        """Return a condition that holds, or fails as ambiguous if the table has one of the names.

        Engines would otherwise rename the new column, and serve the old one in its position.
        """
        ours = exp.select(*_named(dict.fromkeys(names, literal(0))))
        both = exp.select(*(exp.column(identifier(name)) for name in names)).from_(self.table)
        both.join(ours.subquery(f"{PREFIX}pass_a_prefix"), join_type="cross", copy=False)
        always = exp.not_(exp.Exists(this=both.where("1 = 0")))
        explained(always, "Keeps every row, but is ambiguous if the table has one of these names.")
        return self._written(explained(always, "In that case, pass a prefix to to_sql."))

    def _excluding(self, source: exp.Select, outputs: Mapping[str, Sql]) -> exp.Select:
        """Return a query in which each step adds columns, and the last leaves them out."""
        return self._chain(source.select("*", copy=False), [self._own_columns(), *_named(outputs)])

    def _through_inline(self, source: exp.Select, outputs: Mapping[str, Sql]) -> exp.Select:
        """Return the same for Spark, with the outputs behind a generator, which stops filters."""
        struct = exp.Anonymous(this="STRUCT", expressions=_named(outputs))
        labels = exp.Anonymous(this="INLINE", expressions=[exp.Array(expressions=[struct])])
        query = self._chain(source.select("*", copy=False), [self._own_columns(), labels])
        comment = "INLINE keeps Spark from copying every step into a filter on these columns."
        return explained(query, comment)

    def _lateral(self, source: exp.Select, outputs: Mapping[str, Sql]) -> exp.Select:
        """Return a query that takes the steps in a lateral subquery, which gives the outputs."""
        row = self._for_one_row(_named(outputs))
        labels = exp.Lateral(this=row.subquery(LABELS, copy=False))
        source.join(labels, join_type="cross", copy=False)
        return source.select(f"{SOURCE}.*", f"{LABELS}.*", copy=False)

    def _through_json(self, source: exp.Select, outputs: Mapping[str, Sql]) -> exp.Select:
        """Return the same for SQLite, where only a function's argument can read the outer row."""
        packed = exp.Anonymous(this="JSON_ARRAY", expressions=list(outputs.values()))
        row = self._for_one_row([snippet("JSON_ARRAY(x)", x=packed)])
        rows = exp.Anonymous(this="JSON_EACH", expressions=[row.subquery(copy=False)])
        labels = exp.alias_(exp.Table(this=rows), LABELS, table=True)
        source.join(labels, join_type="cross", copy=False)
        value = exp.column("value", LABELS)
        unpacked = {
            name: exp.Anonymous(this="JSON_EXTRACT", expressions=[value, literal(f"$[{position}]")])
            for position, name in enumerate(outputs)
        }
        explained(source, "SQLite has no lateral join, so the labels of a row come back as JSON.")
        return source.select(f"{SOURCE}.*", *_named(unpacked), copy=False)

    def _own_columns(self) -> Sql:
        return exp.Star(except_=[exp.column(name) for name in self.working_columns])

    def _for_one_row(self, results: list[Sql]) -> exp.Select:
        """Return the steps as a subquery that reads one row of the outer query."""
        comment = "LIMIT 1 OFFSET 0 keeps the engine from computing a step again at each use."
        query = self._chain(explained(exp.Select(), comment), results)
        for table in query.ctes:
            table.this.limit(1, copy=False).offset(0, copy=False)
        return query

    def _chain(self, first: exp.Select, results: list[Sql]) -> exp.Select:
        """Return the steps as a chain of common tables, and a last SELECT of the results."""
        tables, query = [], first
        for step, columns in self._steps.items():
            if columns:
                query.select(*map(exp.alias_, columns.values(), columns), copy=False)
                tables.append(_common_table(PREFIX + step, query))
                query = exp.select("*").from_(PREFIX + step)
        return _with(tables, query.select(*results, append=False, copy=False))

    def _table(self, name: str, columns: Columns) -> exp.CTE:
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
    return exp.column(PREFIX + name)


def _named(outputs: Mapping[str, Sql]) -> list[Sql]:
    return [exp.Alias(this=value, alias=identifier(name)) for name, value in outputs.items()]


def _common_table(name: str, query: exp.Select) -> exp.CTE:
    return exp.CTE(this=query, alias=exp.TableAlias(this=exp.to_identifier(name)))


def _with(tables: list[exp.CTE], query: exp.Select) -> exp.Select:
    query.set("with_", exp.With(expressions=tables) if tables else None)
    return query
