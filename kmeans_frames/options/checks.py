"""The checks on options that have a form of their own. Each returns the value as it is used."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, cast

import numpy as np

from kmeans_frames.engine.seeding import Init
from kmeans_frames.errors import KMeansError, quoted
from kmeans_frames.features.recipe import LARGEST, MOST_LEVELS, SMALLEST, Name, Scaling, Sizes
from kmeans_frames.frames.frame import Eager
from kmeans_frames.model.centroids import centroid_frame
from kmeans_frames.model.model import Model
from kmeans_frames.options.checker import Checker, is_number

MOST_CLUSTERS, MOST_KS = 100_000, 1000
MOST_IMPORTANCE = 1e6


def clusters(check: Checker, k: Any) -> int:
    before = len(check.faults)
    if k is None:
        check.note("k, the number of clusters, is missing.", "pass k=3, or see choose_k.")
    elif (k := check.whole("k", k, example=3)) > MOST_CLUSTERS:
        check.note(f"k={quoted(k)} is over the limit of {MOST_CLUSTERS:,}.", "pass a smaller k.")
    return int(k) if len(check.faults) == before else 1


def values_of_k(check: Checker, k: Any) -> list[int]:
    is_many = isinstance(k, Iterable) and not isinstance(k, str)
    values = list(islice(k, MOST_KS + 1)) if is_many else []
    if not 0 < len(values) <= MOST_KS:
        problem = f"k takes from 1 to {MOST_KS:,} values to try, not {quoted(k)}."
        last = k if isinstance(k, int) and 1 < k <= MOST_KS else 10
        check.note(problem, f"pass k=range(1, {last + 1}).")
        return [1]
    return sorted({clusters(check, each) for each in values})


def scale(check: Checker, option: str, given: Any) -> Scaling | dict[Name, Any] | None:
    if not isinstance(given, Mapping):
        return None if given is None else check.choice(option, given, Scaling)
    scales: dict[Name, Any] = {}
    for name, value in check.by_column(option, given, "").items():
        entry = f"{option}[{name!r}]"
        if not is_number(value):
            scales[name] = None if value is None else check.choice(entry, value, Scaling)
        elif SMALLEST <= value <= LARGEST:
            scales[name] = float(value)
        else:
            problem = f"{entry}={quoted(value)} is no divisor from {SMALLEST:g} to {LARGEST:g}."
            check.note(problem, 'pass a positive number, or "standard".')
    return scales


def categorical(check: Checker, option: str, given: Any) -> dict[Name, None]:
    return dict.fromkeys(check.names(option, given))


def ordinal(check: Checker, option: str, given: Any) -> dict[Name, tuple[Any, ...]]:
    lists = (
        check.by_column(option, given, "")
        if isinstance(given, Mapping)
        else dict.fromkeys(check.names(option, given))
    )
    return {name: _levels(check, name, levels) for name, levels in lists.items()}


def cyclic(check: Checker, option: str, given: Any) -> dict[Name, float]:
    periods = check.by_column(option, given, '{"hour": 24}')
    return {
        name: check.number(f"{option}[{name!r}]", period, SMALLEST, LARGEST, 24)
        for name, period in periods.items()
    }


def importance(check: Checker, option: str, given: Any) -> dict[Name, float]:
    counts = check.by_column(option, given, '{"spend": 2}')
    return {
        name: check.number(f"{option}[{name!r}]", count, 1 / MOST_IMPORTANCE, MOST_IMPORTANCE, 2)
        for name, count in counts.items()
    }


def weights(check: Checker, option: str, given: Any) -> Name:
    name, *more = check.names(option, given)[:2] or (None,)
    if more:
        check.note("weights takes the name of one column.", "multiply them into one.")
    return name


def sizes(check: Checker, option: str, given: Any) -> Sizes:
    if given is None or (isinstance(given, str) and given == "equal"):
        return "equal" if given else None
    if not (isinstance(given, tuple | list) and len(given) == 2):
        problem = f'{option} takes "equal" or (least, most), not {quoted(given)}.'
        check.note(problem, f'pass {option}="equal", or {option}=(50, None) for at least 50.')
        return None
    least, most = (
        None if bound is None else check.number(f"Each bound in {option}", bound, 0, np.inf, 50)
        for bound in (x if not is_number(x) else min(x, LARGEST**2) for x in given)
    )
    if least is not None and most is not None and least > most:
        problem = f"{option}={quoted(given)} has a least size above its greatest."
        check.note(problem, f"pass {option}={quoted(given[::-1])}.")
    return None if least is None and most is None else (least, most)


def init(check: Checker, option: str, given: Any) -> Init | Model | Eager:
    if isinstance(given, str):
        return cast(Init, check.choice(option, given, Init))
    return _centroids(check, option, given)


def align_to(check: Checker, option: str, given: Any) -> Model | Eager | None:
    return None if given is None else _centroids(check, option, given)


def n_init(check: Checker, option: str, given: Any) -> int | None:
    is_auto = isinstance(given, str) and given == "auto"
    return None if is_auto else check.whole(option, given, example=10)


def _centroids(check: Checker, option: str, given: Any) -> Model | Eager:
    """Their contents can be checked only once the columns are known."""
    if isinstance(given, Model):
        return given
    try:
        return centroid_frame(option, given, "a Model or an eager frame of centroids")
    except KMeansError as error:  # the columns and k might have come from it
        raise KMeansError(*check.faults, *error.args) from None


def _levels(check: Checker, name: Name, given: Any) -> tuple[Any, ...]:
    """An ordinal column's levels: those given, or else the order that its type holds."""
    template, fix = check.frame.template, f"pass ordinal={{{name!r}: [lowest, ..., highest]}}."
    if given is None:
        given = template.ordered_levels(name) if name in template.names else []
    if given is None:
        check.note(
            f"Column {quoted(name)} is no ordered Categorical or Enum, so its order is unknown.",
            fix,
        )
        return ()
    is_list = isinstance(given, Iterable) and not isinstance(given, str | set | frozenset | Mapping)
    levels = template.as_levels(list(islice(given, MOST_LEVELS + 1))) if is_list else None
    if levels is None or not (0 < len(levels) <= MOST_LEVELS or name not in template.names):
        problem = f"ordinal[{name!r}] takes a list of 1 to {MOST_LEVELS:,} distinct levels"
        check.note(f"{problem}, not {quoted(given)}.", fix)
    return tuple(levels or ())
