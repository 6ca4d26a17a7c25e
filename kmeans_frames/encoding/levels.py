"""Category levels and group keys: their order, and when two spellings mean the same."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import datetime, time
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np

from kmeans_frames.encoding.table import Coded, Table

Key = tuple[Any, ...]


def rank(level: Any) -> tuple[Any, ...]:
    """A sort key under which mixed types can be compared, and a null comes last."""
    kind = "" if isinstance(level, Number) else type(level).__name__
    ordered = type(level).__lt__ is not object.__lt__  # type: ignore[operator]
    return level is None, kind, level if ordered else str(level)


def folded(level: Any) -> Hashable:
    """What is left of a level when letter case, stray spaces and storage type are ignored."""
    if level is None:
        return None
    if isinstance(level, tuple):
        return tuple(map(folded, level))
    if isinstance(level, float) and level.is_integer():
        level = int(level)  # pandas stores integer codes as floats once they have a gap
    if isinstance(level, datetime) and level.tzinfo is None and level.time() == time():
        level = level.date()  # pandas stores dates as midnights
    return str(level).strip().casefold()


def lookalikes(levels: Iterable[Any]) -> list[Any]:
    """The first two levels that differ only in what `folded` ignores, if any do."""
    seen: dict[Hashable, Any] = {}
    for level in sorted(levels, key=rank):
        if (other := seen.setdefault(folded(level), level)) is not level:
            return [other, level]
    return []


class Lookup:
    """Finds levels among known ones: as they are, or folded, or as codes read as numbers."""

    def __init__(self, known: Sequence[Any]) -> None:
        self.known = known
        self.exact = {level: place for place, level in enumerate(known)}

    def find(self, level: Any) -> int:
        """The level's position, or one past the last if it is unknown."""
        if level in self.exact:
            return self.exact[level]
        if folded(level) in self._folded:
            return self._folded[folded(level)]
        place, *rivals = self._unpadded.get(_unpadded(folded(level)), [None])
        if place is None or rivals or _types(level) == _types(self.known[place]):
            return len(self.known)
        return place

    @cached_property
    def _folded(self) -> dict[Hashable, int]:
        return {folded(level): place for place, level in enumerate(self.known)}

    @cached_property
    def _unpadded(self) -> dict[Hashable, list[int]]:
        places: dict[Hashable, list[int]] = {}
        for level, place in self._folded.items():
            places.setdefault(_unpadded(level), []).append(place)
        return places


def _unpadded(level: Any) -> Hashable:
    """A folded level as it would be had a file reader taken it for a number."""
    if isinstance(level, tuple):
        return tuple(map(_unpadded, level))
    return {"true": "1", "false": "0"}.get(level, level and re.sub(r"^0+(?=\d+$)", "", level))


def _types(level: Any) -> Any:
    return tuple(map(type, level)) if isinstance(level, tuple) else type(level)


def groups_of(table: Table, keys: Sequence[Coded]) -> Iterator[tuple[Key, Table]]:
    """The table's rows by their keys, in the keys' order. Null is a key like any other."""
    if table.size and not keys:
        yield (), table
    elif table.size:
        group = np.zeros(table.size, np.int64)
        spelt = [(codes, [*levels, None]) for codes, levels in keys]  # GAP indexes the last
        for codes, levels in spelt:
            places = np.argsort(sorted(range(len(levels)), key=list(map(rank, levels)).__getitem__))
            if group.any():  # keeps the combined code far from overflow
                group = np.unique(group, return_inverse=True)[1]
            group = group * len(levels) + places[codes[table.rows]]
        for _, part in table.split(group):
            first = part.positions()[0]
            yield tuple(levels[codes[first]] for codes, levels in spelt), part
