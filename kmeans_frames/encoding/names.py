"""Column names as people type them, and as files spell them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from kmeans_frames.encoding.recipe import Name


def spellings_of(name: Name, present: Sequence[Name]) -> list[Name]:
    """The name itself if it is present, or else those that differ only in case or outer spaces."""
    if name in present:
        return [name]
    return [other for other in dict.fromkeys(present) if _folded(other) == _folded(name)]


def respelt(names: Sequence[Name], present: Sequence[Name]) -> dict[Name, Name]:
    """Each name as the frame spells it. One that is in any doubt stays, to be refused as absent."""
    known, by_fold = set(present), defaultdict(list)
    for other in () if known.issuperset(names) else dict.fromkeys(present):
        by_fold[_folded(other)].append(other)
    found = {name: [name] if name in known else by_fold[_folded(name)] for name in names}
    claimed = Counter(other for others in found.values() for other in others)
    return {
        name: others[0] if name not in known and _is_clear(others, claimed) else name
        for name, others in found.items()
    }


def _is_clear(spellings: list[Name], claimed: Counter[Name]) -> bool:
    return len(spellings) == 1 and claimed[spellings[0]] == 1


def _folded(name: Name) -> Name:
    if isinstance(name, tuple):
        return tuple(map(_folded, name))
    # The year 2024 in a pivot's header is "2024" in a file, and in Polars.
    return str(name).strip().casefold() if isinstance(name, str | int) else name
