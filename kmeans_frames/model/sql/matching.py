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
from kmeans_frames.features.levels import BOOLEANS, Lookup, rank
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


class Form(NamedTuple):
    """One way to read a value."""

    name: str
    value: Sql
    places: dict[Any, int]
    """The known level that each spelling stands for."""


def distinct(levels: Sequence[Any]) -> list[Any]:
    """In order, and without the null."""
    return [level for _, level in sorted({rank(x): x for x in levels if x is not None}.items())]


def code_of(query: Query, name: Name, label: str, levels: Sequence[Any]) -> Sql:
    """A level's position, or one past the last if it is unknown, or GAP."""
    cell, lookup = query.cell(name), Lookup(levels)
    forms = list(_forms(query.dialect, cell, lookup))
    is_blank = snippet(f"COALESCE({TRIMMED}, '') = ''", x=cell)
    is_gap = query.let("inputs", f"{label}_gap", _or_nan(query.dialect, is_blank, forms))
    found = [
        case(
            query.let("inputs", f"{label}_{form.name}", form.value),
            [(literal(spelling), literal(place)) for spelling, place in form.places.items()],
        )
        for form in forms
    ]
    code = case(None, [(is_gap, literal(GAP))], first_of([*found, literal(len(levels))]))
    return query.let("codes", f"{label}_code", code)


def join_groups(query: Query, by: Sequence[Name], keys: Sequence[tuple[Any, ...]]) -> Sql:
    """Join each row to its group's constants, and say whether it has a group."""
    conditions = []
    for number, (name, parts) in enumerate(zip(by, zip(*keys, strict=True), strict=True), 1):
        cell, lookup = query.cell(name), Lookup(distinct(parts), cased=True)
        forms = list(_forms(query.dialect, cell, lookup))
        found = [_joined(query, f"key{number}_{form.name}", form) for form in forms]
        is_null = _or_nan(query.dialect, snippet("x IS NULL", x=cell), forms)
        code = first_of([*found, provided(is_null, literal(GAP))])
        query.groups[f"{OURS}key{number}"] = [GAP if x is None else lookup.find(x) for x in parts]
        conditions.append(working(f"key{number}").eq(code))
    query.joins.append((GROUPS, query.groups, all_of(conditions)))
    return snippet("x IS NOT NULL", x=working("key1"))


def _joined(query: Query, name: str, form: Form) -> Sql:
    """There may be thousands of groups, which a CASE would try one by one."""
    columns = {OURS + name: list(form.places), f"{OURS}{name}_code": list(form.places.values())}
    query.joins.append((f"{OURS}{name}s", columns, working(name).eq(form.value)))
    return working(f"{name}_code")


def _or_nan(dialect: Dialect, is_null: Sql, forms: Sequence[Form]) -> Sql:
    return dialect.or_nan(is_null, *(form.value for form in forms if form.name == "number"))


def _forms(dialect: Dialect, cell: Sql, lookup: Lookup) -> Iterator[Form]:
    """Those that are needed, in the order in which they are to be tried."""
    texts = [level for level in lookup.known if isinstance(level, str)]
    others = [level for level in lookup.known if not isinstance(level, str)]
    if odd := [level for level in others if isinstance(level, tuple | bytes)]:
        problem = f"The model has the level {quoted(odd[0])}, which SQL cannot compare."
        raise KMeansError(Fault(problem, "turn that column into text, and fit again."))

    def form(name: str, value: Sql, spellings: dict[Any, Any]) -> Iterator[Form]:
        places = {spelling: lookup.find(meaning) for spelling, meaning in spellings.items()}
        if places := {x: place for x, place in places.items() if place < len(lookup.known)}:
            yield Form(name, value, places)

    number = dialect.read(dialect.code, cell)
    yield from form("number", number, _numbers(others))
    # Two texts are never compared as numbers.
    numeral = provided(exp.not_(dialect.read(dialect.is_text, cell)), number)
    yield from form("numeral", numeral, _numbers(texts))

    times = [(rank(level)[1:3], level) for level in others if isinstance(level, date | timedelta)]
    for sort in dict.fromkeys(sort for (sort, _), _ in times):
        ticks = {float(n // 1000): x for (own, n), x in times if own == sort and n % 1000 == 0}
        yield from form(sort, dialect.time(sort, cell), ticks)

    rest = [x for x in others if not (isinstance(x, date | timedelta) or _numbers([x]))]
    words = {str(level).strip(): level for level in rest} | {x.strip(): x.strip() for x in texts}
    padded = {x: x for x in texts if lookup.find(x) != lookup.find(x.strip())}
    yield from form("exact", snippet(TEXT, x=cell), padded)
    folds = Counter(word.casefold() for word in words)
    foldable = {x: words[x] for x in words if folds[x.casefold()] == 1 and not lookup.cased}
    # Engines differ in which letters beyond ASCII they can lower.
    as_spelt = {x: words[x] for x in words if not (x in foldable and x.isascii())}
    yield from form("text", snippet(TRIMMED, x=cell), as_spelt)
    lowered = {low: foldable[word] for word in foldable for low in _lowered(word)}
    yield from form("lowered", snippet(f"LOWER({TRIMMED})", x=cell), lowered)


def _numbers(levels: Sequence[Any]) -> dict[float, float]:
    """Each double that a level may be stored as, for those that one double can tell apart."""
    numbers = []
    for word in (str(level).strip().lower() for level in levels):
        with suppress(ValueError):
            numbers.append(float(BOOLEANS.get(word, word)))
    numbers = [number for number in numbers if abs(number) < EXACT_INTEGERS]
    narrow = [float(str(np.float32(x))) for x in numbers if float(np.float32(x)) == x]
    return {number: number for number in numbers + narrow}


def _lowered(word: str) -> list[str]:
    """What LOWER may make of the word's usual spellings. SQLite's lowers only ASCII."""
    spellings = word, word.lower(), word.upper(), word.title(), word.capitalize()
    found = (x for each in spellings for x in (each.lower(), each.encode().lower().decode()))
    return [each for each in dict.fromkeys(found) if each.casefold() == word.casefold()]
