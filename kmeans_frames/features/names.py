"""Column names as people type them, and as files spell them."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from kmeans_frames.features.recipe import Name

LATITUDES = {"lat", "latitude"}
LONGITUDES = {"lon", "lng", "long", "longitude"}


def spellings_of(names: Sequence[Name], present: Sequence[Name]) -> dict[Name, list[Name]]:
    """Return each name if it is present, or else those that differ only in case or outer spaces."""
    known = set(present)
    by_fold = defaultdict(list)
    for other in dict.fromkeys(present):
        by_fold[_folded(other)].append(other)
    return {name: [name] if name in known else by_fold[_folded(name)] for name in names}


def respelt(names: Sequence[Name], present: Sequence[Name]) -> dict[Name, Name]:
    """Return each name as `present` spells it. One with no single match stays as it is."""
    if set(present).issuperset(names):
        return {name: name for name in names}
    found = spellings_of(names, present)
    claimed = Counter(other for others in found.values() for other in others)
    return {
        name: others[0] if len(others) == 1 and claimed[others[0]] == 1 else name
        for name, others in found.items()
    }


def _folded(name: Name) -> Name:
    if isinstance(name, tuple):
        return tuple(map(_folded, name))
    # The year 2024 in a pivot's header is "2024" in a file, and in Polars.
    return str(name).strip().casefold() if isinstance(name, str | int) else name


def look_swapped(latitude: Name, longitude: Name) -> bool:
    """Return whether the names suggest that the two are swapped, which values may not show."""
    return _is_named_as_longitude(latitude) and not _is_named_as_longitude(longitude)


def _is_named_as_longitude(name: Name) -> bool:
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", str(name))}
    return bool(words & LONGITUDES) and not words & LATITUDES
