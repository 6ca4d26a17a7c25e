"""Traits as the columns of a profile."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kmeans_frames.analysis.profile import Trait
from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.recipe import Name
from kmeans_frames.frames.frame import InMemoryFrame

AVERAGES = ("Mean", "Median", "OverallMean")
SHARES = ("Share", "OverallShare", "Lift")


class ProfileTable:
    """Lays traits out as a table, with only the columns that some trait fills."""

    def __init__(self, traits: Sequence[Trait], template: InMemoryFrame) -> None:
        self._has_levels = any(trait.medians is None for trait in traits)
        numeric = list(dict.fromkeys(trait.name for trait in traits if trait.medians is not None))
        self._suffixes = _suffixes(numeric, template)
        self.like: dict[Name, Name] = {
            average + self._suffixes[name]: name
            for name in numeric
            if template.time_type(name)
            for average in AVERAGES
        }
        """The table's columns of times, each with a column of the frame that has its type."""

    def rows(self, traits: Sequence[Trait]) -> tuple[Array, dict[Name, Any]]:
        """Return each row's cluster and the columns, with the most distinctive traits first."""
        prominence = np.nan_to_num([trait.prominence for trait in traits]).T.round(9)
        differences = np.array([trait.differences for trait in traits]).T
        # Of a level and its opposite, the one that the cluster has comes first.
        is_lack = (differences < 0) & np.array([not trait.is_ordered for trait in traits])
        order = np.lexsort((is_lack, -prominence))
        ranked = [traits[position] for position in order.ravel().tolist()]

        table: dict[Name, Any] = {"Column": [trait.column for trait in ranked]}
        suffixes = sorted(set(self._suffixes.values()))
        names = [average + suffix for suffix in suffixes for average in AVERAGES]
        if self._has_levels:
            table["Level"] = [None if trait.level is None else str(trait.level) for trait in ranked]
            names += SHARES
        figures = {name: np.full(order.shape, np.nan) for name in names}
        for position, trait in enumerate(traits):
            for name, values in self._figures(trait):
                figures[name][:, position] = values
        for name, matrix in {"Difference": differences, **figures}.items():
            table[name] = np.take_along_axis(matrix, order, axis=1).ravel()
        return np.arange(len(order)).repeat(len(traits)), table

    def _figures(self, trait: Trait) -> Iterator[tuple[str, Any]]:
        """Return the columns that a trait fills, each with its values."""
        if trait.medians is None:
            shares = trait.means, trait.overall, trait.means / trait.overall
            return zip(SHARES, shares, strict=True)
        names = (average + self._suffixes[trait.name] for average in AVERAGES)
        return zip(names, (trait.means, trait.medians, trait.overall), strict=True)


def _suffixes(names: Sequence[Name], template: InMemoryFrame) -> dict[Name, str]:
    """Return what ends the names of each column's averages, such as "Date" in MeanDate.

    A column of the table has one type, so where types are mixed each type of time has its own.
    """
    by_type: dict[tuple[str, str], str] = {}
    counts = Counter[str]()
    suffixes = dict.fromkeys(names, "")
    for name in names:
        if time := template.time_type(name):
            key = str(template.dtype(name)), str(time)
            if key not in by_type:
                counts[time.kind] += 1
                number = f"_{counts[time.kind]}" if counts[time.kind] > 1 else ""
                by_type[key] = time.kind.title() + number
            suffixes[name] = by_type[key]
    is_mixed = len(set(suffixes.values())) > 1
    return suffixes if is_mixed else dict.fromkeys(names, "")
