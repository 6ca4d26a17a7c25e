"""Short ways to build sqlglot's trees. Its own operators copy their operands at every step."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache, reduce
from typing import LiteralString, TypeVar

import sqlglot
from sqlglot import exp

from kmeans_frames.errors import Fault, KMeansError, quoted

Sql = exp.Expr
Tree = TypeVar("Tree", bound=Sql)

# SQLite takes no more than 127.
MOST_ARGUMENTS = 100
LINE_WIDTH = 80


def literal(value: str | float) -> Sql:
    """Return a constant. A float is written so that every engine reads back the same double."""
    if isinstance(value, str):
        return exp.Literal(this=_checked_text(value), is_string=True)
    if isinstance(value, int):
        return exp.Literal(this=str(value), is_string=False)
    digits = repr(float(value))
    if abs(Fraction(digits) - Fraction(value)) > 0.4 * math.ulp(value):
        digits = f"{value:.17g}"  # so near halfway between two floats, SQLite may round amiss
    # Without an exponent, DuckDB would take it for a decimal.
    if "e" not in digits:
        digits = digits.removesuffix(".0") + "e0"
    return exp.Literal(this=digits, is_string=False)


def identifier(name: str) -> exp.Identifier:
    """Return a name from outside in quotes, since it may hold anything."""
    return exp.Identifier(this=_checked_text(name), quoted=True)


def snippet(text: str, dialect: str = "", /, **values: Sql) -> Sql:
    """Return the tree of a template in SQL, with `values` in place of the columns that they name.

    What follows `--` is a comment for the query, as in `explained`.
    """

    def filled(node: Sql) -> Sql:
        return values[node.name].copy() if type(node) is exp.Column else node

    code, _, comment = text.partition("--")
    tree = _parsed(code, dialect).transform(filled)
    return explained(tree, comment) if comment else tree


def explained(value: Tree, comment: LiteralString) -> Tree:
    """Return the value with a comment, which the query shows once, above its first use.

    A comment is never text from outside. It has no quote, semicolon or parameter mark either,
    since some clients look for those without parsing.
    """
    value.add_comments([" ".join(comment.split())])
    return value


def arithmetic(text: str, /, **values: Sql) -> Sql:
    """Return a snippet on doubles, in which each value is bracketed where it is a factor."""
    tree = snippet(text, **values)
    for node in list(tree.find_all(exp.Mul, exp.Div)):
        node.set("this", _bracketed(node.this))
        node.set("expression", _bracketed(node.expression))
        if isinstance(node, exp.Div):
            node.set("typed", True)  # no dialect needs a cast
    return tree


def plus(one: Sql, other: Sql) -> Sql:
    return exp.Add(this=one, expression=other)


def minus(one: Sql, other: Sql) -> Sql:
    return exp.Sub(this=one, expression=other)


def times(one: Sql, other: Sql) -> Sql:
    return exp.Mul(this=_bracketed(one), expression=_bracketed(other))


def over(one: Sql, other: Sql) -> Sql:
    """Return the quotient of two doubles, which no dialect needs to cast."""
    return exp.Div(this=_bracketed(one), expression=_bracketed(other), typed=True)


def total(terms: Iterable[Sql]) -> Sql:
    """Return the sum from left to right, as the engine adds."""
    return reduce(plus, terms)


def all_of(conditions: Iterable[Sql]) -> Sql:
    return exp.and_(*conditions, copy=False)


def least(function: str, values: Sequence[Sql]) -> Sql:
    """Return the least value. Engines differ over nulls, so all must be null or none."""
    if len(values) > MOST_ARGUMENTS:
        firsts = range(0, len(values), MOST_ARGUMENTS)
        values = [least(function, values[first : first + MOST_ARGUMENTS]) for first in firsts]
    return exp.Anonymous(this=function, expressions=list(values)) if len(values) > 1 else values[0]


def case(
    subject: Sql | None, branches: Iterable[tuple[Sql, Sql]], otherwise: Sql | None = None
) -> Sql:
    """Return the first branch that equals the subject or, if there is none, that is true."""
    ifs = [exp.If(this=when, true=then) for when, then in branches]
    return exp.Case(this=subject, ifs=ifs, default=otherwise) if ifs else otherwise or exp.null()


def null_unless(condition: Sql, value: Sql) -> Sql:
    """Return the value where the condition holds, and otherwise null."""
    return case(None, [(condition, value)])


def first_of(values: Sequence[Sql]) -> Sql:
    """Return the first value that is not null."""
    first, *others = values
    return exp.Coalesce(this=first, expressions=others) if others else first


def may_be_indented(value: Sql) -> bool:
    """Return whether no name or level has a line break, which indenting would change."""
    return not any("\n" in node.this for node in value.find_all(exp.Literal, exp.Identifier))


def in_lines(value: Sql, dialect: str) -> str:
    """Return the text with a line for each term or branch, which reads better than sqlglot's."""
    if isinstance(value, exp.Case):
        subject, branches, otherwise = map(value.args.get, ("this", "ifs", "default"))
        start = f"CASE {in_lines(subject, dialect)}" if subject else "CASE"
        end = ["END"]
        parts = []
        for branch in branches or ():
            when, then = in_lines(branch.this, dialect), in_lines(branch.args["true"], dialect)
            parts.append(f"WHEN {when} THEN {then}")
        if otherwise:
            parts.append(f"ELSE {in_lines(otherwise, dialect)}")
    elif isinstance(value, exp.Add | exp.And):
        sign = "+" if isinstance(value, exp.Add) else "AND"
        end = []
        start, *terms = (in_lines(term, dialect) for term in value.flatten(unnest=False))
        parts = [f"{sign} {term}" for term in terms]
    else:
        return value.sql(dialect, comments=False)
    line = " ".join([start, *parts, *end])
    if len(line) <= LINE_WIDTH:
        return line
    return "\n".join([start, *("  " + part.replace("\n", "\n  ") for part in parts), *end])


def _bracketed(operand: Sql) -> Sql:
    return exp.Paren(this=operand) if isinstance(operand, exp.Binary) else operand


@cache
def _parsed(text: str, dialect: str) -> Sql:
    return sqlglot.parse_one(text, dialect=dialect)


def _checked_text(text: str) -> str:
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in text):
        problem = f"{quoted(text)} holds a character that SQL cannot."
        raise KMeansError(Fault(problem, "rename it, and fit again."))
    return text
