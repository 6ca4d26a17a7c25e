"""Checks on plain values. A bad one is noted and replaced, so that the rest are seen."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, TypeVar, get_args

import numpy as np

from kmeans_frames.errors import Fault, KMeansError, listed, quoted
from kmeans_frames.features.names import respelt
from kmeans_frames.features.recipe import Name
from kmeans_frames.frames.frame import Eager, Frame

Choice = TypeVar("Choice")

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
    "geodesic": "haversine",
}


class Checker:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.faults: list[Fault] = []

    def note(self, problem: str, fix: str, code: str = "") -> None:
        self.faults.append(Fault(problem, fix, code))

    def fatal(self, problem: str, fix: str) -> KMeansError:
        """All that has been noted, with a fault past which nothing can be checked."""
        return KMeansError(*self.faults, Fault(problem, fix))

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
        if meant := re.fullmatch(r"'?([1-9]\d{0,8})(\.0)?'?", quoted(value)):
            example = int(meant[1])
        kind = "a positive integer" if least else "an integer, zero or more"
        self.note(f"{option} must be {kind}, not {quoted(value)}.", f"pass {option}={example}.")
        return example

    def number(self, option: str, value: Any, least: float, most: float, example: float) -> float:
        if is_number(value) and least <= value <= most:
            return float(value)
        problem = f"{option} must be a number from {least:g} to {most:g}, not {quoted(value)}."
        self.note(problem, f"pass one such as {example:g}.")
        return example

    def flag(self, option: str, value: Any) -> bool:
        if not isinstance(value, bool | np.bool_):
            problem = f"{option} must be True or False, not {quoted(value)}."
            self.note(problem, f"pass {option}=True.")
            return False
        return bool(value)

    def text(self, option: str, value: Any, example: str) -> str:
        if not isinstance(value, str):
            self.note(f"{option} must be text, not {quoted(value)}.", f'pass {option}="{example}".')
        return str(value)

    def names(self, option: str, choice: Any) -> tuple[Name, ...]:
        """The columns that a name, a selector or a collection of those stands for."""
        template = self.frame.template
        names = [] if choice is None else template.expand(choice)
        if names is None:
            is_collection = isinstance(choice, Iterable) and getattr(choice, "ndim", 1) == 1
            items = list(choice) if is_collection else [choice]
            if _is_a_column(choice, option, items, template):
                problem = f"{option} takes column names, not a column's values."
                raise self.fatal(problem, "put the values in the frame, and pass their name.")
            if isinstance(choice, set | frozenset):
                items.sort(key=str)  # a set's own order changes from run to run
            expanded = [template.expand(item) for item in items]
            if None in expanded:
                problem = f"{option} takes column names, not {quoted(items[expanded.index(None)])}."
                raise self.fatal(problem, f"pass names, like {template.names[:1]}.")
            names = [name for part in expanded for name in part or ()]
        if twice := [name for name, times in Counter(names).items() if times > 1]:
            self.note(f"{option} names {listed(twice)} more than once.", "name each column once.")
        return tuple(respelt(names, template.names).values()) if names else ()

    def by_column(self, option: str, given: Any, example: str) -> dict[Name, Any]:
        """A dict whose keys are names or selectors, with an entry for each of their columns."""
        if not isinstance(given, Mapping):
            if given is not None:
                problem = f"{option} takes a dict by column, not {quoted(given)}."
                self.note(problem, f"pass {option}={example}.")
            return {}
        entries = [(name, given[key]) for key in given for name in self.names(option, [key])]
        if twice := [name for name, times in Counter(x for x, _ in entries).items() if times > 1]:
            self.note(f"{option} names {listed(twice)} more than once.", "name each column once.")
        return dict(entries)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _is_a_column(choice: Any, option: str, items: list[Any], template: Eager) -> bool:
    """Whether values were passed in place of a name, as other libraries allow."""
    likely = (hasattr(choice, "dtype") or option == "weights") and len(items) == template.size > 0
    return likely and str(items[0]) not in map(str, template.names)
