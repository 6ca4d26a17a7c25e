"""A rule's clauses as a condition, for WHERE or CASE."""

from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from kmeans_frames.errors import Fault, KMeansError, quoted
from kmeans_frames.features.clauses import Among, Clause, IsGap, Threshold, Within
from kmeans_frames.features.levels import Lookup
from kmeans_frames.features.times import DAY
from kmeans_frames.model.sql.coordinates import sort_of
from kmeans_frames.model.sql.dialects import Dialect
from kmeans_frames.model.sql.expressions import Sql, all_of, literal, snippet
from kmeans_frames.model.sql.matching import comparisons_of


def condition(dialect: Dialect, clauses: Sequence[Clause]) -> str:
    """Return the condition that a row meets all the clauses."""
    whole = all_of(part for clause in clauses for part in _parts(dialect, clause))
    # In brackets, it can be joined to other conditions as it stands.
    return dialect.write(exp.Paren(this=whole) if isinstance(whole, exp.Or) else whole)


def _parts(dialect: Dialect, clause: Clause) -> list[Sql]:
    """Return the conditions that together make a clause."""
    cell = dialect.column(str(clause.name))
    if isinstance(clause, Among):
        return [_among(dialect, cell, clause)]
    if clause.component is not None:
        problem = f"Column {quoted(clause.name)} holds vectors, which the SQL cannot read."
        raise KMeansError(Fault(problem, "leave dialect out, for conditions that pandas reads."))
    is_gap = snippet("x IS NULL", x=cell)
    may_hold_nan = dialect.is_nan is not None and clause.dtype.startswith(("float", "double"))
    if may_hold_nan:
        is_gap = dialect.or_nan(is_gap, snippet("CAST(x AS DOUBLE)", x=cell))
    if isinstance(clause, IsGap):
        return [is_gap]
    parts = [_compared(dialect, cell, clause, *each) for each in clause.comparisons()]
    # Some engines take NaN to be greater than any number.
    if not parts or (may_hold_nan and clause.takes_gaps is False and not clause.high):
        parts.append(exp.not_(is_gap))
    return [exp.or_(all_of(parts), is_gap)] if clause.takes_gaps else parts


def _compared(
    dialect: Dialect, cell: Sql, clause: Within, operator: str, threshold: Threshold
) -> Sql:
    """Return a comparison with a threshold, which is written as a person would where it can be."""
    time = clause.time
    if time is None:
        # A float32's value lies to one side of its decimal, and a table may hold either.
        is_above_text = threshold.value > float(threshold.text)
        bound: Sql = (
            literal(threshold.value) if is_above_text else exp.Literal.number(threshold.text)
        )
    elif time.kind == "duration" or dialect.name == "sqlite":  # which holds times as text
        cell = dialect.time(sort_of(time), cell)
        bound = literal(round(threshold.value * DAY))
    else:
        bound = literal(threshold.text)  # which takes the column's own type
    return snippet(f"x {operator} y", x=cell, y=bound)


def _among(dialect: Dialect, cell: Sql, clause: Among) -> Sql:
    """Return whether a cell is among the levels, or if the clause is negated, whether it is not."""
    plain = list(map(_plain_literal, clause.levels))
    if None in plain:
        comparisons = comparisons_of(dialect, cell, Lookup(clause.levels, case_sensitive=True))
        matches = [value.isin(*map(literal, codes)) for _, value, codes in comparisons]
        is_among = snippet("COALESCE(x, FALSE)", x=exp.or_(*matches))
        return exp.not_(is_among) if clause.negated else is_among
    found: Sql
    if len(plain) == 1:
        found = cell.neq(plain[0]) if clause.negated else cell.eq(plain[0])
    else:
        found = exp.not_(cell.isin(*plain)) if clause.negated else cell.isin(*plain)
    return exp.or_(found, snippet("x IS NULL", x=cell)) if clause.takes_gaps else found


def _plain_literal(level: Any) -> Sql | None:
    """Return a level as every engine writes it: text, a Boolean or a whole number; or None."""
    if isinstance(level, bool):
        return exp.Boolean(this=level)
    if isinstance(level, float) and level.is_integer():  # as pandas holds integers with gaps
        return literal(int(level))
    return literal(level) if isinstance(level, str | int) else None
