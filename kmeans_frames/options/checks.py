"""Checks on the options of a call. A bad one is noted and replaced, so that the rest are seen."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, TypeVar, get_args

import numpy as np

from kmeans_frames.encoding.recipe import (
    LARGEST,
    SMALLEST,
    MetricName,
    Missing,
    Name,
    Recipe,
    Scaling,
)
from kmeans_frames.engine.metrics import Center
from kmeans_frames.errors import Fault, listed, quoted, refuse
from kmeans_frames.frames.frame import Eager, Frame
from kmeans_frames.options.outputs import Distances, Outputs

Columns = Name | Iterable[Name] | Any
"""Names, or a Polars selector."""
Scale = Scaling | Mapping[Any, Scaling | float | None] | None
Choice = TypeVar("Choice")

MOST_CLUSTERS = 100_000
# What these options are called in other libraries.
SYNONYMS = {
    "random": "sample",
    "drop": "skip",
    "ignore": "skip",
    "fill": "impute",
    "mean": "impute",
    "median": "impute",
    "false": "none",
    "true": "standard",
    "zscore": "standard",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "l2": "euclidean",
}


class Checker:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.faults: list[Fault] = []

    def note(self, problem: str, fix: str, code: str = "") -> None:
        self.faults.append(Fault(problem, fix, code))

    def choice(self, option: str, value: Choice, allowed: Any) -> Choice:
        """The value if it is one of a Literal's, and otherwise the one most likely meant."""
        choices = get_args(allowed)
        if isinstance(value, str) and value in choices:
            return value
        word = str(value).lower()
        near = get_close_matches(word if word in choices else SYNONYMS.get(word, word), choices, 1)
        problem = f"{option}={quoted(value)} is not one of {listed(choices)}."
        self.note(problem, f'pass {option}="{near[0]}".' if near else "pass one, or leave it out.")
        meant: Choice = (near or choices)[0]
        return meant

    def whole(self, option: str, value: Any, example: int, least: int = 1) -> int:
        if isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least:
            return int(value)
        if meant := re.fullmatch(r"([1-9]\d{0,8})(\.0)?", str(value)):
            example = int(meant[1])
        kind = "a positive integer" if least else "an integer, zero or more"
        self.note(f"{option} must be {kind}, not {quoted(value)}.", f"pass {option}={example}.")
        return example

    def flag(self, option: str, value: Any) -> bool:
        if not isinstance(value, bool | np.bool_):
            self.note(
                f"{option} must be True or False, not {quoted(value)}.", f"pass {option}=True."
            )
        return bool(value)

    def clusters(self, k: Any) -> int:
        before = len(self.faults)
        if k is None:
            self.note("k, the number of clusters, is missing.", "pass k=3, or see choose_k.")
        elif (k := self.whole("k", k, example=3)) > MOST_CLUSTERS:
            self.note(f"k={k:,} is over the limit of {MOST_CLUSTERS:,}.", "pass a smaller k.")
        return int(k) if len(self.faults) == before else 1

    def names(self, option: str, choice: Any) -> tuple[Name, ...]:
        """The columns that a name, a selector or a collection of those stands for."""
        header = self.frame.template
        names = [] if choice is None else header.expand(choice)
        if names is None:
            is_collection = isinstance(choice, Iterable) and getattr(choice, "ndim", 1) == 1
            items = list(choice) if is_collection else [choice]
            if _is_a_column(choice, option, items, header):
                problem = f"{option} takes column names, not a column's values."
                self.note(problem, "put the values in the frame, and pass their column's name.")
                refuse(self.faults)
            if isinstance(choice, set | frozenset):
                items.sort(key=str)  # a set's own order changes from run to run
            expanded = [header.expand(item) for item in items]
            if None in expanded:
                odd = quoted(items[expanded.index(None)])
                example = header.names[:1]
                self.note(
                    f"{option} takes column names, not {odd}.", f"pass names, like {example}."
                )
                refuse(self.faults)
            names = [name for part in expanded for name in part or ()]
        if twice := [name for name, times in Counter(names).items() if times > 1]:
            self.note(f"{option} names {listed(twice)} more than once.", "name each column once.")
        return tuple(dict.fromkeys(names))

    def outputs(self, distances: Distances, prefix: Any, overwrite: Any) -> Outputs:
        if not isinstance(prefix, str):
            self.note(f"prefix must be text, not {quoted(prefix)}.", 'pass prefix="km_".')
        distances = self.choice("distances", distances, Distances)
        return Outputs(distances, str(prefix), self.flag("overwrite", overwrite))

    def room_for(self, outputs: Outputs, recipe: Recipe, numbers: Sequence[int]) -> None:
        """Check that the outputs fit in the frame. Too many are refused before any is read."""
        self.faults.extend(outputs.name_faults(self.frame, recipe, numbers))
        if too_many := list(outputs.size_faults(self.frame, len(numbers))):
            refuse([*self.faults, *too_many])

    def recipe(
        self,
        columns: Any,
        scale: Scale,
        categorical: Any,
        metric: MetricName,
        center: Center | None,
        missing: Missing,
        weights: Any,
        by: Any,
    ) -> Recipe:
        columns, by = self.names("columns", columns), self.names("by", by)
        if not columns:
            self.note("No columns were chosen.", f"name some of {listed(self.frame.names)}.")
            refuse(self.faults)
        if both := [name for name in by if name in columns]:
            problem = f"{listed(both)} is in both columns and by, but cannot vary within a group."
            self.note(problem, "leave it out of the columns.")
        categorical = self._among(columns, "categorical", self.names("categorical", categorical))
        weight, *more = self.names("weights", weights)[:2] or (None,)
        if more:
            self.note("weights takes the name of one column.", "multiply them into one.")
        metric = self.choice("metric", metric, MetricName)
        own_center: Center = "median" if metric == "manhattan" else "mean"
        if center is not None and self.choice("center", center, Center) not in (own_center, "mean"):
            problem = f"Medians do not minimise {metric} distance, so the fit could not settle."
            self.note(problem, 'pass metric="manhattan".')
        if metric == "cosine" and categorical:
            problem = "Cosine distance compares directions, which categories do not have."
            self.note(problem, 'pass metric="euclidean".')
        scales = self._scales(scale, columns, categorical)
        if metric == "cosine" and any(isinstance(each, str) for each in scales):
            problem = "Cosine distance compares directions from zero, which this scale= would move."
            self.note(problem, "pass a divisor for each column, or scale the frame beforehand.")
        return Recipe(
            columns,
            scales,
            tuple(name for name in columns if name in categorical),
            metric,
            "mean" if center == "mean" else own_center,
            self.choice("missing", missing, Missing),
            weight,
            by,
        )

    def _among(self, columns: Sequence[Name], option: str, names: Iterable[Name]) -> list[Name]:
        if strays := [name for name in names if name not in columns]:
            problem = f"{option} names {listed(strays)}, which is not among the columns clustered."
            self.note(problem, f"add it to the columns, or choose from {listed(columns)}.")
        return [name for name in names if name in columns]

    def _scales(
        self, scale: Scale, columns: Sequence[Name], categorical: Sequence[Name]
    ) -> tuple[Scaling | float | None, ...]:
        if not isinstance(scale, Mapping):
            scale = None if scale is None else self.choice("scale", scale, Scaling)
            return tuple(None if name in categorical else scale for name in columns)
        scales: dict[Name, Scaling | float | None] = {}
        for name in self._among(columns, "scale", scale):
            value: Any = scale[name]
            option = f"scale[{name!r}]"
            if value is not None and name in categorical:
                problem = f"{option} is given, but a mismatch of categories always costs 1."
                self.note(problem, "leave it out of scale, and scale the numbers against it.")
            elif isinstance(value, Real) and not isinstance(value, bool):
                if not SMALLEST <= float(value) <= LARGEST:
                    problem = f"{option}={value} is no divisor from {SMALLEST:g} to {LARGEST:g}."
                    self.note(problem, 'pass a positive number, or "standard".')
                else:
                    scales[name] = float(value)
            elif value is not None:
                scales[name] = self.choice(option, value, Scaling)
        return tuple(scales.get(name) for name in columns)


def _is_a_column(choice: Any, option: str, items: list[Any], header: Eager) -> bool:
    """Whether values were passed in place of a name, as other libraries allow."""
    likely = hasattr(choice, "dtype") or option == "weights"
    return likely and len(items) == header.size > 0 and str(items[0]) not in map(str, header.names)
