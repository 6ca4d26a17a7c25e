"""Checks on what is passed to a result's methods."""

from collections.abc import Hashable
from typing import Any

from kmeans_frames.analysis.rules.rules import MOST_RULES
from kmeans_frames.errors import Fault, KMeansError, counted, listed, quoted, refuse
from kmeans_frames.features.recipe import Name
from kmeans_frames.fitting.state import FitState
from kmeans_frames.options.checker import Checker

NO_GROUP: Any = ...
"""None would not do, since it can be a key."""
MOST_REPORTED_CLUSTERS, MOST_REPORTED_GROUPS = 100, 20


def names(fitted: FitState, choice: Any) -> tuple[Name, ...]:
    check = Checker(fitted.frame)
    found = check.names("columns", choice)
    refuse(check.faults)
    return found


def axes(fitted: FitState, x: Any, y: Any) -> tuple[Name, ...]:
    if len(found := names(fitted, x) + names(fitted, y)) > 2:
        raise KMeansError(Fault("A plot has two axes.", "choose one or two columns, or none."))
    return found


def whole(fitted: FitState, option: str, value: Any, example: int) -> int:
    check = Checker(fitted.frame)
    number = check.whole(option, value, example)
    refuse(check.faults)
    return number


def rule_count(fitted: FitState, n: Any) -> int | None:
    k = _most_clusters(fitted)
    if k > MOST_RULES:
        problem = f"{k:,} clusters need more than the limit of {MOST_RULES} rules."
        raise KMeansError(Fault(problem, "see profile(), or fit fewer clusters."))
    if n is None:
        return None
    number = whole(fitted, "n", n, example=min(2 * k, MOST_RULES))
    if number < k:
        problem = f"{counted(number, 'rule')} cannot reach {k} clusters."
        raise KMeansError(Fault(problem, f"pass n={k} or more."))
    if number > MOST_RULES:
        problem = f"n={number:,} is over the limit of {MOST_RULES} rules."
        raise KMeansError(Fault(problem, f"pass n={MOST_RULES} or less."))
    return number


def group(fitted: FitState, key: Any, why: str = "A plot shows one group") -> int:
    """The position of the group with this key."""
    model, by = fitted.labeller.model, fitted.recipe.by
    if key is NO_GROUP:
        found = model.groups[0] if len(model.groups) == 1 else None
    elif by:
        parts = key if isinstance(key, tuple | list) else [key]
        found = model.find(tuple(parts)) if all(isinstance(x, Hashable) for x in parts) else None
        why = f"There is no group {quoted(key)}"
    else:
        raise KMeansError(Fault("group= needs a fit that was made with by=.", "leave it out."))
    if found is None:
        keys = [part.key if len(by) > 1 else part.key[0] for part in model.groups]
        problem = f"{why}. The groups are {listed(keys)}."
        raise KMeansError(Fault(problem, f"pass group={quoted(keys[0])}."))
    return model.groups.index(found)


def reported_groups(fitted: FitState, key: Any) -> list[int]:
    if (k := _most_clusters(fitted)) > MOST_REPORTED_CLUSTERS:
        problem = f"A report shows at most {MOST_REPORTED_CLUSTERS} clusters, and not {k:,}."
        raise KMeansError(Fault(problem, "see summary() and profile(), or fit fewer clusters."))
    if key is NO_GROUP and len(fitted.fits) <= MOST_REPORTED_GROUPS:
        return list(range(len(fitted.fits)))
    return [group(fitted, key, f"A report shows at most {MOST_REPORTED_GROUPS} groups")]


def _most_clusters(fitted: FitState) -> int:
    return max(len(fit.tally.rows) for fit in fitted.fits)
