"""Checks on single arguments, which collect their faults so that one error can list them all."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, get_args

import numpy as np

from kmeans_frames.errors import Fault, KMeansError, listed, quoted
from kmeans_frames.features.names import respelt
from kmeans_frames.features.recipe import Name
from kmeans_frames.frames.frame import Frame

# What other libraries call our options, and their values.
OPTION_SYNONYMS = {"n_clusters": "k", "random_state": "seed", "sample_weight": "weights"}
VALUE_SYNONYMS = {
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
    """Checks the arguments of a call on one frame.

    A check returns the value as it will be used. For a bad value it adds to `faults` and returns a
    stand-in, so that checking can go on.
    """

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.faults: list[Fault] = []

    def fail(self, problem: str, fix: str) -> None:
        """Add a fault, to be raised later with the others."""
        self.faults.append(Fault(problem, fix))

    def fatal(self, problem: str, fix: str) -> KMeansError:
        """Return the error to raise when checking cannot go on: this fault, after any others."""
        return KMeansError(*self.faults, Fault(problem, fix))

    def unknown_options(self, verb: str, unknown: Iterable[str], known: Collection[str]) -> None:
        """Add a fault for each keyword that the verb does not take."""
        for option in unknown:
            if option == "by" and verb not in ("predict", "evaluate"):  # a model has its own
                fix = "filter the frame to one group, and call it on that."
                self.fail(f"{verb} gives one answer for the frame, so by= cannot apply.", fix)
                continue
            near = get_close_matches(OPTION_SYNONYMS.get(option, option), known, n=1, cutoff=0.75)
            fix = f"did you mean {near[0]}=?" if near else "leave it out."
            self.fail(f"{option}= does not apply to {verb}.", fix)

    def choice(self, option: str, value: Any, allowed: Any) -> Any:
        """Return the value if the Literal `allowed` has it, or else the choice most like it."""
        choices = get_args(allowed)
        if isinstance(value, str) and value in choices:
            return value
        word = str(value).lower()
        if word not in choices:
            word = VALUE_SYNONYMS.get(word, word)
        near = get_close_matches(word, choices, n=1)
        problem = f"{option}={quoted(value)} is not one of {listed(choices)}."
        self.fail(problem, f'pass {option}="{near[0]}".' if near else "pass one, or leave it out.")
        return near[0] if near else choices[0]

    def optional_choice(self, option: str, value: Any, allowed: Any) -> Any:
        """Return None for None, and otherwise what `choice` does."""
        return None if value is None else self.choice(option, value, allowed)

    def integer(self, option: str, value: Any, example: int, least: int = 1) -> int:
        """Return an integer of at least `least`, which is 0 or 1."""
        if isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least:
            return int(value)
        if meant := re.fullmatch(r"'?([1-9]\d{0,8})(\.0)?'?", quoted(value)):  # 3.0 or "3"
            example = int(meant[1])
        kind = "a positive integer" if least else "an integer, zero or more"
        self.fail(f"{option} must be {kind}, not {quoted(value)}.", f"pass {option}={example}.")
        return example

    def number(self, option: str, value: Any, least: float, most: float, example: float) -> float:
        """Return a float from `least` to `most`."""
        if is_number(value) and least <= value <= most:
            return float(value)
        problem = f"{option} must be a number from {least:g} to {most:g}, not {quoted(value)}."
        self.fail(problem, f"pass one such as {example:g}.")
        return example

    def flag(self, option: str, value: Any) -> bool:
        """Return True or False."""
        if isinstance(value, bool | np.bool_):
            return bool(value)
        problem = f"{option} must be True or False, not {quoted(value)}."
        self.fail(problem, f"pass {option}=False or {option}=True.")
        return False

    def text(self, option: str, value: Any, example: str) -> str:
        """Return a string."""
        if not isinstance(value, str):
            self.fail(f"{option} must be text, not {quoted(value)}.", f'pass {option}="{example}".')
        return str(value)

    def names(self, option: str, value: Any) -> tuple[Name, ...]:
        """Return the columns that a name, a selector or a collection of those stands for.

        Each is spelt as the frame has it. Any that the frame lacks is reported when it is read.
        """
        if value is None:
            return ()
        template = self.frame.template
        names = template.expand(value)
        if names is None:
            names = self._expand_collection(option, value)
        self._check_repeats(option, names)
        return tuple(respelt(names, template.names).values()) if names else ()

    def by_column(self, option: str, value: Any, example: str = "") -> dict[Name, Any]:
        """Return a dict by column, from one whose keys are names or selectors."""
        if value is None:
            return {}
        if not isinstance(value, Mapping):
            problem = f"{option} takes a dict by column, not {quoted(value)}."
            self.fail(problem, f"pass one such as {example}.")
            return {}
        entries = [(name, value[key]) for key in value for name in self.names(option, [key])]
        self._check_repeats(option, [name for name, _ in entries])
        return dict(entries)

    def _expand_collection(self, option: str, value: Any) -> list[Name]:
        """Return the names that the items of a collection stand for."""
        template = self.frame.template
        ndim = getattr(value, "ndim", 1)  # any attribute of a Spark Column is another Column
        is_collection = isinstance(value, Iterable) and isinstance(ndim, int) and ndim == 1
        items = list(value) if is_collection else [value]

        # Other libraries take a column's values where we take its name.
        may_be_values = hasattr(value, "dtype") or option == "weights"
        has_one_for_each_row = len(items) == template.size > 0
        if may_be_values and has_one_for_each_row and str(items[0]) not in map(str, template.names):
            problem = f"{option} takes column names, not a column's values."
            raise self.fatal(problem, "put the values in the frame, and pass their name.")

        if isinstance(value, set | frozenset):
            items.sort(key=str)  # a set's own order changes from run to run
        names = []
        for item in items:
            expanded = template.expand(item)
            if expanded is None:
                problem = f"{option} takes column names, not {quoted(item)}."
                raise self.fatal(problem, f"pass names, like {template.names[:1]}.")
            names += expanded
        return names

    def _check_repeats(self, option: str, names: list[Name]) -> None:
        if twice := [name for name, times in Counter(names).items() if times > 1]:
            self.fail(f"{option} names {listed(twice)} more than once.", "name each column once.")


def is_number(value: Any) -> bool:
    """Return whether it is a real number other than True or False."""
    return isinstance(value, Real) and not isinstance(value, bool)
