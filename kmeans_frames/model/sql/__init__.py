"""A model as one SELECT, which labels a table as `predict` labels a frame.

`select` is the place to start. Each feature adds its coordinates to a `SqlRow`, `SqlClusters` turns
them into labels, and a `Query` collects the working columns of both and lays them out.
"""

import re

from sqlglot import exp

from kmeans_frames.errors import Fault, KMeansError, listed, quoted
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.model.sql.clusters import SqlClusters
from kmeans_frames.model.sql.coordinates import SqlRow
from kmeans_frames.model.sql.dialects import Dialect, dialect_named
from kmeans_frames.model.sql.expressions import identifier
from kmeans_frames.model.sql.matching import join_groups
from kmeans_frames.model.sql.query import Query

# A query with more takes an engine minutes to plan, and gigabytes.
MOST_TERMS = 50_000
MOST_CONSTANTS = 1_000_000
NAME_PART = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|[\w$-]+'
SPACED_NAME = r"[\w$-]+( [\w$-]+)+"
QUERY_WORDS = {"select", "from", "as", "join", "where", "limit"}


def select(model: FittedModel, table: str, dialect: str, prefix: str) -> str:
    """Return the text of a query that gives a table's rows with their labels."""
    if not (isinstance(table, str) and table and isinstance(prefix, str)):
        problem = f"table and prefix must be text, not {quoted(table)} and {quoted(prefix)}."
        raise KMeansError(Fault(problem, 'pass the name of a table, such as "shop.customers".'))
    engine = dialect_named(dialect)
    recipe, groups = model.recipe, model.groups
    engine.check_distinct([*recipe.columns, *recipe.by])
    k = max(len(group.cluster_ids) for group in groups)
    widths = [group.encoder.width for group in groups]
    _check_limit("axes", groups[0].encoder.row_width, engine.most_axes, engine)
    _check_limit("terms", k * max(widths), MOST_TERMS, engine)
    _check_limit("constants", k * sum(widths), MOST_CONSTANTS, engine)

    query = Query(engine, _table_named(table, engine))
    conditions = []
    if recipe.by:
        conditions.append(join_groups(query, recipe.by, [group.key for group in groups]))
    row = SqlRow(query, recipe)
    for by_group in zip(*(group.encoder.features for group in groups), strict=True):
        by_group[0].add_sql(by_group, row)
    if recipe.metric.spherical:
        row.normalise()
    labels = SqlClusters(query, groups, recipe).outputs(row, conditions + row.conditions())
    outputs = {prefix + name: value for name, value in labels.items()}
    added = {name.lower() for name in outputs}
    if taken := [name for name in recipe.names if str(name).lower() in added]:
        problem = f"The query would add {listed(taken)}, which the table already has."
        raise KMeansError(Fault(problem, f'pass prefix="km_{prefix}".'))
    _check_limit("working columns", len(query.working_columns), engine.most_columns, engine)
    text = query.text(outputs)
    _check_limit("characters", len(text), engine.most_characters, engine)
    return text


def _check_limit(what: str, count: int, limit: int, dialect: Dialect) -> None:
    if count > limit:
        problem = (
            f"The model is too large for {dialect.name}: "
            f"its query needs {count:,} {what}, and the limit is {limit:,}."
        )
        fix = "fit fewer clusters, columns, levels or groups; or label the rows with predict."
        raise KMeansError(Fault(problem, fix))


def _table_named(name: str, dialect: Dialect) -> exp.Table:
    """Return the table that a name stands for in SQL. A name with spaces may go unquoted."""

    def unquoted(part: str) -> str:
        quote = part[0]
        if quote in '"`':
            return part[1:-1].replace(2 * quote, quote)
        return dialect.fold_case(part.encode()).decode()

    if re.fullmatch(rf"({NAME_PART})(\.({NAME_PART})){{0,2}}", name):
        parts = list(map(unquoted, re.findall(NAME_PART, name)))
    elif re.fullmatch(SPACED_NAME, name) and QUERY_WORDS.isdisjoint(name.lower().split()):
        parts = [name]
    else:
        problem = f"table={quoted(name)} is not the name of a table or view."
        fix = "put a name in double quotes. Give a query, a file or a dbt ref a name, like this:"
        code = "f\"WITH src AS (SELECT ...) SELECT * FROM ({model.to_sql('src')}) AS labelled\""
        raise KMeansError(Fault(problem, fix, code))
    named_parts = zip(("this", "db", "catalog"), map(identifier, reversed(parts)), strict=False)
    return exp.Table(**dict(named_parts))
