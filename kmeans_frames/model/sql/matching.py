"""Levels and group keys, matched by value as `levels.Lookup` matches them.

A query cannot know its table's types. So a value is read in each of the forms that a known level
could take, and the `Lookup` itself says what each spelling in that form stands for.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
from sqlglot import exp

from kmeans_frames.errors import Fault, KMeansError, quoted
from kmeans_frames.features.levels import BOOLEANS, Lookup, rank, time_value
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import GAP
from kmeans_frames.model.sql.dialects import Dialect
from kmeans_frames.model.sql.expressions import (
    Sql,
    all_of,
    case,
    first_of,
    literal,
    provided,
    snippet,
)
from kmeans_frames.model.sql.query import GROUPS, OURS, Query, working

# Beyond this, neighbouring integers are one double.
EXACT_INTEGERS = 2**53
TEXT = "CAST(x AS TEXT)"
TRIMMED = f"TRIM({TEXT}, ' ' || CHR(9) || CHR(10) || CHR(13) || CHR(160))"


class Comparison(NamedTuple):
    """A cell read in one form, such as a number or lowered text, and what it may equal."""

    name: str
    value: Sql
    codes: dict[Any, int]
    """The position of the known level that each spelling stands for."""


def distinct(levels: Sequence[Any]) -> list[Any]:
    """Return each level once, in order, and without the null."""
    by_rank = {rank(level): level for level in levels if level is not None}
    return [by_rank[key] for key in sorted(by_rank)]


def code_of(query: Query, name: Name, alias: str, levels: Sequence[Any]) -> Sql:
    """Return a cell's position in the levels; or one past the last if it is unknown; or GAP."""
    cell = query.cell(name)
    comparisons = _comparisons(query.dialect, cell, Lookup(levels))
    is_blank = snippet(f"COALESCE({TRIMMED}, '') = ''", x=cell)
    is_gap = query.let("inputs", f"{alias}_gap", _or_nan(query.dialect, is_blank, comparisons))
    found = [
        case(
            query.let("inputs", f"{alias}_{column_type}", value),
            [(literal(spelling), literal(code)) for spelling, code in codes.items()],
        )
        for column_type, value, codes in comparisons
    ]
    code = case(None, [(is_gap, literal(GAP))], first_of([*found, literal(len(levels))]))
    return query.let("codes", f"{alias}_code", code)


def join_groups(query: Query, by: Sequence[Name], keys: Sequence[tuple[Any, ...]]) -> Sql:
    """Join each row to its group's constants, and return whether it has a group."""
    conditions = []
    for position, name in enumerate(by):
        alias = f"key{position + 1}"
        levels = [key[position] for key in keys]
        lookup = Lookup(distinct(levels), cased=True)
        cell = query.cell(name)
        comparisons = _comparisons(query.dialect, cell, lookup)
        found = [_joined(query, alias, comparison) for comparison in comparisons]
        is_null = _or_nan(query.dialect, snippet("x IS NULL", x=cell), comparisons)
        code = first_of([*found, provided(is_null, literal(GAP))])
        codes = [GAP if level is None else lookup.find(level) for level in levels]
        query.groups[OURS + alias] = codes
        conditions.append(working(alias).eq(code))
    query.joins.append((GROUPS, query.groups, all_of(conditions)))
    return snippet("x IS NOT NULL", x=working("key1"))


def _joined(query: Query, alias: str, comparison: Comparison) -> Sql:
    """Return a key's code, by a join: a CASE would try thousands of groups one by one."""
    column_type, value, codes = comparison
    name = f"{alias}_{column_type}"
    columns = {OURS + name: list(codes), f"{OURS}{name}_code": list(codes.values())}
    query.joins.append((f"{OURS}{name}s", columns, working(name).eq(value)))
    return working(f"{name}_code")


def _or_nan(dialect: Dialect, is_null: Sql, comparisons: Sequence[Comparison]) -> Sql:
    return dialect.or_nan(
        is_null, *(value for column_type, value, _ in comparisons if column_type == "number")
    )


def _comparisons(dialect: Dialect, cell: Sql, lookup: Lookup) -> list[Comparison]:
    """Return the comparisons that these levels need, in the order in which to try them."""
    texts = [level for level in lookup.known if isinstance(level, str)]
    others = [level for level in lookup.known if not isinstance(level, str)]
    if odd := [level for level in others if isinstance(level, tuple | bytes)]:
        problem = f"The model has the level {quoted(odd[0])}, which SQL cannot compare."
        raise KMeansError(Fault(problem, "turn that column into text, and fit again."))
    comparisons = []

    def add(name: str, value: Sql, spellings: dict[Any, Any]) -> None:
        found = {spelling: lookup.find(meaning) for spelling, meaning in spellings.items()}
        codes = {spelling: code for spelling, code in found.items() if code < len(lookup.known)}
        if codes:
            comparisons.append(Comparison(name, value, codes))

    number = dialect.read(dialect.code, cell)
    add("number", number, _numbers(others))
    # Two texts are never compared as numbers.
    numeral = provided(exp.not_(dialect.read(dialect.is_text, cell)), number)
    add("numeral", numeral, _numbers(texts))

    by_sort: dict[Any, dict[float, Any]] = {}
    words = {}
    for level in others:
        if isinstance(level, date | timedelta):
            sort, nanoseconds = time_value(level)
            microseconds = by_sort.setdefault(sort, {})
            if nanoseconds % 1000 == 0:
                microseconds[float(nanoseconds // 1000)] = level
        elif not _numbers([level]):
            words[str(level).strip()] = level
    for sort, microseconds in by_sort.items():
        add(sort, dialect.time(sort, cell), microseconds)

    words |= {text.strip(): text.strip() for text in texts}
    padded = {text: text for text in texts if lookup.find(text) != lookup.find(text.strip())}
    add("exact", snippet(TEXT, x=cell), padded)
    by_case = Counter(word.casefold() for word in words)
    as_spelt: dict[str, Any] = {}
    lowered: dict[str, Any] = {}
    for word, level in words.items():
        ignores_case = by_case[word.casefold()] == 1 and not lookup.cased
        if ignores_case:
            lowered |= dict.fromkeys(_lowered(word), level)
        # Engines differ in which letters beyond ASCII they can lower.
        if not (ignores_case and word.isascii()):
            as_spelt[word] = level
    add("text", snippet(TRIMMED, x=cell), as_spelt)
    add("lowered", snippet(f"LOWER({TRIMMED})", x=cell), lowered)
    return comparisons


def _numbers(levels: Sequence[Any]) -> dict[float, float]:
    """Return each double that a level may be stored as, for those that a double tells apart."""
    numbers = []
    for word in (str(level).strip().lower() for level in levels):
        with suppress(ValueError):
            numbers.append(float(BOOLEANS.get(word, word)))
    numbers = [number for number in numbers if abs(number) < EXACT_INTEGERS]
    singles = (np.float32(number) for number in numbers if float(np.float32(number)) == number)
    numbers += [float(str(single)) for single in singles]
    return {number: number for number in numbers}


def _lowered(word: str) -> list[str]:
    """Return what LOWER may make of the word's usual spellings. SQLite's lowers only ASCII."""
    found = []
    for spelling in (word, word.lower(), word.upper(), word.title(), word.capitalize()):
        found += [spelling.lower(), spelling.encode().lower().decode()]
    return [lowered for lowered in dict.fromkeys(found) if lowered.casefold() == word.casefold()]
