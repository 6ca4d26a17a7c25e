"""Category levels and group keys: their order, and when two of them are the same.

They match by value, however a library or a file has stored them: 101, 101.0 and "101.0" are one
code. Two texts are never read as numbers, since "007" and "7" may be two codes.
"""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.errors import quoted
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import Coded, Table

Key = tuple[Any, ...]

BOOLEANS = {"false": 0, "true": 1}


class Lookup:
    """Finds levels or group keys among known ones, by value. Only keys are `case_sensitive`."""

    def __init__(self, known: Sequence[Any], case_sensitive: bool = False) -> None:
        self.known = known
        self.case_sensitive = case_sensitive
        self._positions = {_exact_key(level): position for position, level in enumerate(known)}

    def find(self, level: Any) -> int:
        """Return the level's position, or one past the last if it is unknown or ambiguous."""
        exact = self._positions.get(_exact_key(level))
        if exact is not None:
            return exact
        near = self._by_loose_key.get(_loose_key(level), [])
        matches = [at for at in near if _are_same(level, self.known[at], self.case_sensitive)]
        if len(matches) > 1:
            matches = [at for at in matches if _plain_text(self.known[at]) == _plain_text(level)]
        return matches[0] if len(matches) == 1 else len(self.known)

    def near(self, level: Any) -> list[Any]:
        """Return the known levels that an unknown one may have been meant for."""
        return [self.known[position] for position in self._by_loose_key.get(_loose_key(level), [])]

    @cached_property
    def _by_loose_key(self) -> dict[Hashable, list[int]]:
        positions: dict[Hashable, list[int]] = {}
        for position, level in enumerate(self.known):
            positions.setdefault(_loose_key(level), []).append(position)
        return positions


def lookalikes(levels: Iterable[Any], case_sensitive: bool = False) -> tuple[Any, ...]:
    """Return the first two levels that a `Lookup` would take for each other, if any."""
    known = list(levels)
    if not any(isinstance(level, str | date | timedelta) for level in known):
        return ()
    pairs: list[tuple[Any, Any]] = []
    for positions in Lookup(known)._by_loose_key.values():
        if len(positions) > 1:
            alike = sorted((known[position] for position in positions), key=sort_key)
            pairs += (pair for pair in combinations(alike, 2) if _are_same(*pair, case_sensitive))
    return min(pairs, key=sort_key, default=())


def sort_key(level: Any) -> tuple[Any, ...]:
    """Return a sort key under which mixed types can be compared, and a null comes last."""
    if isinstance(level, Real | Decimal):
        return False, "", level
    if isinstance(level, tuple):
        return False, "tuple", tuple(map(sort_key, level))
    if isinstance(level, date | timedelta):
        return False, *time_value(level), isinstance(level, datetime)
    unordered = type(level).__lt__ is object.__lt__  # type: ignore[operator]
    order = str(level) if unordered or isinstance(level, complex) else level
    return level is None, type(level).__name__, order


def ranks_of(levels: Sequence[Any]) -> Array:
    """Return each level's position in their order."""
    return np.argsort(sorted(range(len(levels)), key=lambda at: sort_key(levels[at])))


def groups_of(table: Table, keys: Sequence[Coded]) -> Iterator[tuple[Key, Table]]:
    """Yield each key with its rows, in the keys' order. Null is a key like any other."""
    if table.size == 0:
        return
    if not keys:
        yield (), table
        return
    group = np.zeros(table.size, np.int64)
    columns = [(codes, [*levels, None]) for codes, levels in keys]  # GAP indexes the last
    for codes, levels in columns:
        if group.any():  # keeps the combined code far from overflow
            group = np.unique(group, return_inverse=True)[1]
        group = group * len(levels) + ranks_of(levels)[codes[table.rows]]
    for _, part in table.split(group):
        first = part.positions()[0]
        yield tuple(levels[codes[first]] for codes, levels in columns), part


def group_name(by: Sequence[Name], key: Key) -> str:
    """Return a group as messages name it, such as `shop="north", year=2026`."""
    return ", ".join(f"{name}={quoted(value)}" for name, value in zip(by, key, strict=True))


def _exact_key(level: Any) -> Hashable:
    """Return the level itself; or a time's value, as == confuses an hour that a clock repeats."""
    if isinstance(level, tuple):
        return tuple(map(_exact_key, level))
    return time_value(level) if isinstance(level, datetime | timedelta) else level


def _loose_key(level: Any) -> Hashable:
    """Return what is left of a level when its type, letter case and outer spaces are ignored."""
    if level is None or isinstance(level, int):
        return level
    if isinstance(level, tuple):
        return tuple(map(_loose_key, level))
    if isinstance(level, date | timedelta):
        return time_value(level)
    if isinstance(level, float):
        return "nan" if math.isnan(level) else _shortest_number(level)
    text = str(level).strip()
    for read in (int, float, datetime.fromisoformat):
        with suppress(ValueError):
            return _loose_key(read(text))
    return BOOLEANS.get(text.casefold(), text.casefold())


def _shortest_number(number: float) -> float:
    """Return the number; or, of a float32, the shorter decimal that it was made from."""
    if number.is_integer():
        return int(number)
    narrow = np.float32(number)
    return float(str(narrow)) if float(narrow) == number else number


def time_value(level: date | timedelta) -> tuple[str, int]:
    """Return the sort of a time, and its nanoseconds. A date is its own midnight, as in pandas."""
    if isinstance(level, timedelta):
        whole = level // timedelta(microseconds=1)
        return "duration", 1000 * whole + getattr(level, "nanoseconds", 0)
    moment = level if isinstance(level, datetime) else datetime.combine(level, time())
    epoch = datetime(1970, 1, 1, tzinfo=UTC if moment.tzinfo else None)
    _, nanoseconds = time_value(moment - epoch)
    return ("instant" if moment.tzinfo else "datetime"), nanoseconds


def _are_same(one: Any, other: Any, case_sensitive: bool) -> bool:
    """Return whether two levels with one loose key are the same: "7" and "007" are not."""
    if isinstance(one, tuple) and isinstance(other, tuple):
        return all(_are_same(*pair, case_sensitive) for pair in zip(one, other, strict=True))
    if not (isinstance(one, str) and isinstance(other, str)):
        return True
    if not case_sensitive:
        one, other = one.casefold(), other.casefold()
    return bool(one.strip() == other.strip())


def _plain_text(level: Any) -> Hashable:
    """Return a level as it is most plainly written, which settles whether 7 is "7" or "007"."""
    if isinstance(level, tuple):
        return tuple(map(_plain_text, level))
    return str(_shortest_number(level) if isinstance(level, float) else level).strip()
