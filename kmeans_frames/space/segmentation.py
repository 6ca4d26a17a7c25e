"""One group's clusters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kmeans_frames.engine.points import Array
from kmeans_frames.errors import quoted
from kmeans_frames.space.levels import Key
from kmeans_frames.space.recipe import Name
from kmeans_frames.space.space import Space


@dataclass(frozen=True, eq=False)
class Segmentation:
    key: Key
    space: Space
    numbers: Array
    """(k,) ascending."""
    centers: Array
    """(k, width) coordinates in the space."""
    modes: Array
    """(k, categorical columns) as `Space.modes` gives them."""

    def __post_init__(self) -> None:
        for array in (self.numbers, self.centers, self.modes):
            array.flags.writeable = False

    @property
    def centroids(self) -> dict[Name, Any]:
        return self.space.decode(self.centers, self.modes)


def stacked(by: Sequence[Name], parts: Sequence[tuple[Key, dict[Name, Any]]]) -> dict[Name, Any]:
    """Each group's columns end to end, led by the groups' keys."""
    sizes = [len(next(iter(columns.values()))) for _, columns in parts]
    keys = [key for (key, _), size in zip(parts, sizes, strict=True) for _ in range(size)]
    table: dict[Name, Any] = {name: [key[place] for key in keys] for place, name in enumerate(by)}
    for name, first in parts[0][1].items():
        pieces = [columns[name] for _, columns in parts]
        while name in table:  # a key may be called "Size"
            name = f"{name}_"
        is_list = isinstance(first, list)
        table[name] = [x for piece in pieces for x in piece] if is_list else np.concatenate(pieces)
    return table


def group_name(by: Sequence[Name], key: Key) -> str:
    return ", ".join(f"{name}={quoted(value)}" for name, value in zip(by, key, strict=True))
