"""Traits as the columns of a profile."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kmeans_frames.analysis.profile import Trait
from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.recipe import Name
from kmeans_frames.frames.frame import Eager

AVERAGES = ("Mean", "Median", "OverallMean")
SHARES = ("Share", "OverallShare", "Lift")


class ProfileTable:
    """It has only the columns that some trait fills. Each type of time has averages of its own."""

    def __init__(self, traits: Sequence[Trait], template: Eager) -> None:
        self.has_levels = any(trait.medians is None for trait in traits)
        quantities = dict.fromkeys(trait.name for trait in traits if trait.medians is not None)
        times = {name: time for name in quantities if (time := template.time_type(name))}
        types = {name: str(template.dtype(name)) + str(times[name]) for name in times}
        is_mixed = len({types.get(name) for name in quantities}) > 1
        kinds, suffixes = Counter[str](), {}
        for name, time in times.items():
            if types[name] not in suffixes:
                kinds[time.kind] += 1
                number = f"_{kinds[time.kind]}" * (kinds[time.kind] > 1)
                suffixes[types[name]] = (time.kind.title() + number) * is_mixed
        self.suffixes = {
            name: suffixes[types[name]] if name in times else "" for name in quantities
        }
        self.like: dict[Name, Name] = {
            average + self.suffixes[name]: name for name in times for average in AVERAGES
        }
        """The columns of times, each with a column of the frame that has its type."""

    def rows(self, traits: Sequence[Trait]) -> tuple[Array, dict[Name, Any]]:
        """One group's clusters and columns: each cluster's traits, the most distinctive first."""
        prominence = np.nan_to_num([trait.prominence for trait in traits]).T.round(9)
        differences = np.array([trait.differences for trait in traits]).T
        # Of a level and its opposite, the one that the cluster has comes first.
        is_lack = (differences < 0) & np.array([not trait.is_ordered for trait in traits])
        order = np.lexsort((is_lack, -prominence))
        ranked = [traits[place] for place in order.ravel().tolist()]
        table: dict[Name, Any] = {"Column": [trait.column for trait in ranked]}
        if self.has_levels:
            table["Level"] = [None if x.level is None else str(x.level) for x in ranked]
        names = [x + suffix for suffix in sorted(set(self.suffixes.values())) for x in AVERAGES]
        figures = {
            name: np.full(order.shape, np.nan) for name in (*names, *SHARES * self.has_levels)
        }
        for place, trait in enumerate(traits):
            for name, values in self._figures(trait):
                figures[name][:, place] = values
        for name, matrix in {"Difference": differences, **figures}.items():
            table[name] = np.take_along_axis(matrix, order, axis=1).ravel()
        return np.arange(len(order)).repeat(len(traits)), table

    def _figures(self, trait: Trait) -> Iterator[tuple[str, Any]]:
        if trait.medians is None:
            shares = trait.means, trait.overall, trait.means / trait.overall
            return zip(SHARES, shares, strict=True)
        names = (average + self.suffixes[trait.name] for average in AVERAGES)
        return zip(names, (trait.means, trait.medians, trait.overall), strict=True)
