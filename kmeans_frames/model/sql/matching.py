"""Levels and group keys, matched by value as `levels.Lookup` matches them.

A query cannot know its table's types. So a value is read in each of the forms that a known level
could take, and the `Lookup` itself says what each spelling in that form stands for.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
from sqlglot import exp

from kmeans_frames.errors import Fault, KMeansError, quoted
from kmeans_frames.features.levels import BOOLEANS, Lookup, sort_key, time_value
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import GAP
from kmeans_frames.model.sql.dialects import Dialect
from kmeans_frames.model.sql.expressions import (
    Sql,
    all_of,
    case,
    explained,
    first_of,
    literal,
    null_unless,
    snippet,
)
from kmeans_frames.model.sql.query import Query, working

# Beyond this, neighbouring integers are one double.
EXACT_INTEGERS = 2**53
TEXT = "CAST(x AS TEXT)"
TRIMMED = f"TRIM({TEXT}, ' ' || CHR(9) || CHR(10) || CHR(13) || CHR(160))"
TRIMMING = "Spaces, tabs, line breaks and no-break spaces around a level or key do not count."

Form = tuple[str, Sql, dict[Any, Any]]
"""A form's name, the cell read in it, and the level that each spelling in it stands for."""


class Comparison(NamedTuple):
    """A cell read in one form, such as a number or lowered text, and what it may equal."""

    form: str
    value: Sql
    codes: dict[Any, int]
    """The position of the known level that each spelling stands for."""


def distinct(levels: Sequence[Any]) -> list[Any]:
    """Return each level once, in order, and without the null."""
    by_key = {sort_key(level): level for level in levels if level is not None}
    return [by_key[key] for key in sorted(by_key)]


def code_of(query: Query, name: Name, alias: str, levels: Sequence[Any]) -> Sql:
    """Return a cell's position in the levels; or one past the last if it is unknown; or GAP."""
    cell = query.cell(name)
    comparisons = comparisons_of(query.dialect, cell, Lookup(levels))
    is_blank = snippet(f"COALESCE({TRIMMED}, '') = '' -- {TRIMMING}", x=cell)
    is_gap = query.let("inputs", f"{alias}_gap", _or_nan(query.dialect, is_blank, comparisons))
    found = []
    for form, value, codes in comparisons:
        branches = [(literal(spelling), literal(code)) for spelling, code in codes.items()]
        found.append(case(query.let("inputs", f"{alias}_{form}", value), branches))
    code = case(None, [(is_gap, literal(GAP))], first_of([*found, literal(len(levels))]))
    comment = "Levels are numbered from 0. A gap is -1, and an unseen level comes after the last."
    return query.let("codes", f"{alias}_code", explained(code, comment))


def join_groups(query: Query, by: Sequence[Name], keys: Sequence[tuple[Any, ...]]) -> Sql:
    """Join each row to its group's constants, and return whether it has a group."""
    key_codes, conditions = {}, []
    for position, name in enumerate(by):
        alias = f"key{position + 1}"
        levels = [key[position] for key in keys]
        lookup = Lookup(distinct(levels), case_sensitive=True)
        key_codes[alias] = [GAP if level is None else lookup.find(level) for level in levels]

        cell = query.cell(name)
        comparisons = comparisons_of(query.dialect, cell, lookup)
        found = [
            query.look_up(f"{alias}_{form}", value, codes) for form, value, codes in comparisons
        ]
        is_null = _or_nan(query.dialect, snippet("x IS NULL", x=cell), comparisons)
        conditions.append(working(alias).eq(first_of([*found, null_unless(is_null, literal(GAP))])))
    comment = "Keys are numbered from 0, and a null key is -1. An unseen key joins no group."
    query.join_groups(key_codes, explained(all_of(conditions), comment))
    return snippet("x IS NOT NULL", x=working("key1"))


def _or_nan(dialect: Dialect, is_null: Sql, comparisons: Sequence[Comparison]) -> Sql:
    numbers = [each.value for each in comparisons if each.form == "number"]
    return dialect.or_nan(is_null, *numbers)


def comparisons_of(dialect: Dialect, cell: Sql, lookup: Lookup) -> list[Comparison]:
    """Return the comparisons that these levels need, in the order in which to try them."""
    if odd := [level for level in lookup.known if isinstance(level, tuple | bytes)]:
        problem = f"The model has the level {quoted(odd[0])}, which SQL cannot compare."
        raise KMeansError(Fault(problem, "turn that column into text, and fit again."))
    forms = [
        *_as_numbers(dialect, cell, lookup),
        *_as_times(dialect, cell, lookup),
        *_as_text(cell, lookup),
    ]
    comparisons = []
    for form, value, spellings in forms:
        found = {spelling: lookup.find(level) for spelling, level in spellings.items()}
        codes = {spelling: code for spelling, code in found.items() if code < len(lookup.known)}
        if codes:
            comparisons.append(Comparison(form, value, codes))
    return comparisons


def _as_numbers(dialect: Dialect, cell: Sql, lookup: Lookup) -> Iterator[Form]:
    """Yield the cell as a number, for levels that are numbers and then for those that spell one."""
    number = dialect.read(dialect.level_as_number, cell)
    yield "number", number, _numbers([each for each in lookup.known if not isinstance(each, str)])
    numeral = null_unless(exp.not_(dialect.read(dialect.is_text, cell)), number)
    explained(numeral, "Two texts are never compared as numbers, so 007 is not 7.")
    yield "numeral", numeral, _numbers([each for each in lookup.known if isinstance(each, str)])


def _as_times(dialect: Dialect, cell: Sql, lookup: Lookup) -> Iterator[Form]:
    """Yield the cell in microseconds, for each sort of time among the levels."""
    by_sort: dict[Any, dict[float, Any]] = {}
    for level in lookup.known:
        if isinstance(level, date | timedelta):
            sort, nanoseconds = time_value(level)
            microseconds = by_sort.setdefault(sort, {})
            if nanoseconds % 1000 == 0:
                microseconds[float(nanoseconds // 1000)] = level
    for sort, microseconds in by_sort.items():
        yield sort, dialect.time(sort, cell), microseconds


def _as_text(cell: Sql, lookup: Lookup) -> Iterator[Form]:
    """Yield the cell as text: as it is, then trimmed, and then in lower case."""
    texts = [level for level in lookup.known if isinstance(level, str)]
    padded = {text: text for text in texts if lookup.find(text) != lookup.find(text.strip())}
    yield "exact", snippet(TEXT, x=cell), padded

    # Levels such as huge integers, which no other form can tell apart, also match as text.
    words = {
        str(level).strip(): level
        for level in lookup.known
        if not isinstance(level, str | date | timedelta) and not _numbers([level])
    }
    words |= {text.strip(): text.strip() for text in texts}
    by_case = Counter(word.casefold() for word in words)
    as_spelt: dict[str, Any] = {}
    lowered: dict[str, Any] = {}
    for word, level in words.items():
        ignores_case = by_case[word.casefold()] == 1 and not lookup.case_sensitive
        if ignores_case:
            lowered |= dict.fromkeys(_lowered(word), level)
        # Engines differ in which letters beyond ASCII they can lower.
        if not (ignores_case and word.isascii()):
            as_spelt[word] = level
    yield "text", snippet(f"{TRIMMED} -- {TRIMMING}", x=cell), as_spelt
    yield "lowered", snippet(f"LOWER({TRIMMED})", x=cell), lowered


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
