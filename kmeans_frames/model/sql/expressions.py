"""Short ways to build sqlglot's trees. Its own operators copy their operands at every step."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache, reduce

import sqlglot
from sqlglot import exp

from kmeans_frames.errors import Fault, KMeansError, quoted

Sql = exp.Expr

# SQLite takes no more than 127.
MOST_ARGUMENTS = 100
LINE_WIDTH = 80


def literal(value: str | float) -> Sql:
    if isinstance(value, str):
        return exp.Literal(this=_sendable(value), is_string=True)
    if isinstance(value, int):
        return exp.Literal(this=str(value), is_string=False)
    digits = repr(float(value))
    if abs(Fraction(digits) - Fraction(value)) > 0.4 * math.ulp(value):
        digits = f"{value:.17g}"  # so near halfway between two floats, SQLite may round amiss
    # Without an exponent, DuckDB would take it for a decimal.
    return exp.Literal(
        this=digits if "e" in digits else f"{digits.removesuffix('.0')}e0", is_string=False
    )


def identifier(name: str) -> exp.Identifier:
    """A name from outside, which may hold anything."""
    return exp.Identifier(this=_sendable(name), quoted=True)


def snippet(text: str, dialect: str = "", /, **values: Sql) -> Sql:
    """Our own SQL, with trees in the place of the columns that `values` names."""

    def filled(node: Sql) -> Sql:
        return values[node.name].copy() if type(node) is exp.Column else node

    return _parsed(text, dialect).transform(filled)


def plus(one: Sql, other: Sql) -> Sql:
    return exp.Add(this=one, expression=other)


def minus(one: Sql, other: Sql) -> Sql:
    return exp.Sub(this=one, expression=other)


def times(one: Sql, other: Sql) -> Sql:
    return exp.Mul(this=_grouped(one), expression=_grouped(other))


def over(one: Sql, other: Sql) -> Sql:
    """Of floats, which no dialect needs to cast."""
    return exp.Div(this=_grouped(one), expression=_grouped(other), typed=True)


def total(terms: Iterable[Sql]) -> Sql:
    """Added from left to right, as the engine adds them."""
    return reduce(plus, terms)


def all_of(conditions: Iterable[Sql]) -> Sql:
    return exp.and_(*conditions, copy=False)


def least(function: str, values: Sequence[Sql]) -> Sql:
    """Either all are null or none is, so it does not matter that engines differ over nulls."""
    if len(values) > MOST_ARGUMENTS:
        firsts = range(0, len(values), MOST_ARGUMENTS)
        values = [least(function, values[first : first + MOST_ARGUMENTS]) for first in firsts]
    return exp.Anonymous(this=function, expressions=list(values)) if len(values) > 1 else values[0]


def case(
    subject: Sql | None, branches: Iterable[tuple[Sql, Sql]], otherwise: Sql | None = None
) -> Sql:
    """The first branch that equals the subject or, if there is none, that is true."""
    ifs = [exp.If(this=when, true=then) for when, then in branches]
    return exp.Case(this=subject, ifs=ifs, default=otherwise) if ifs else otherwise or exp.null()


def provided(condition: Sql, value: Sql) -> Sql:
    return case(None, [(condition, value)])


def first_of(values: Sequence[Sql]) -> Sql:
    """The first that is not null."""
    first, *others = values
    return exp.Coalesce(this=first, expressions=others) if others else first


def compact(value: Sql, dialect: str) -> Sql:
    """Written out with a line for each term or branch, which reads better than sqlglot's layout."""
    return exp.Var(this=_lines(value, dialect)) if may_be_indented(value) else value


def may_be_indented(value: Sql) -> bool:
    """Indenting would change a name or a level that has a line break."""
    return not any("\n" in node.this for node in value.find_all(exp.Literal, exp.Identifier))


def _lines(value: Sql, dialect: str) -> str:
    if isinstance(value, exp.Case):
        subject, branches, otherwise = (value.args.get(x) for x in ("this", "ifs", "default"))
        start, end = f"CASE {subject.sql(dialect)}" if subject else "CASE", ["END"]
        parts = [
            f"WHEN {_lines(each.this, dialect)} THEN {_lines(each.args['true'], dialect)}"
            for each in branches or ()
        ]
        parts += [f"ELSE {_lines(otherwise, dialect)}"] if otherwise else []
    elif isinstance(value, exp.Add | exp.And):
        sign, end = "+" if isinstance(value, exp.Add) else "AND", []
        start, *terms = (_lines(term, dialect) for term in value.flatten(unnest=False))
        parts = [f"{sign} {term}" for term in terms]
    else:
        return value.sql(dialect)
    if len(line := " ".join([start, *parts, *end])) <= LINE_WIDTH:
        return line
    return "\n".join([start, *("  " + part.replace("\n", "\n  ") for part in parts), *end])


def _grouped(operand: Sql) -> Sql:
    return exp.Paren(this=operand) if isinstance(operand, exp.Binary) else operand


@cache
def _parsed(text: str, dialect: str) -> Sql:
    return sqlglot.parse_one(text, dialect=dialect)


def _sendable(text: str) -> str:
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in text):
        problem = f"{quoted(text)} holds a character that SQL cannot."
        raise KMeansError(Fault(problem, "rename it, and fit again."))
    return text
