"""Checks on what is passed to a result's methods."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import chain
from typing import Any

from kmeans_frames.analysis.rules import query
from kmeans_frames.analysis.rules.rules import MOST_RULES
from kmeans_frames.errors import Fault, KMeansError, counted, listed, quoted, refuse
from kmeans_frames.features.clauses import Clause
from kmeans_frames.features.recipe import Name
from kmeans_frames.fitting.state import FitState
from kmeans_frames.model.model import require_sqlglot
from kmeans_frames.options.checker import Checker

NO_GROUP: Any = ...
"""The default of `group=`. None would not do, since it can be a key."""
MOST_REPORTED_CLUSTERS = 100
MOST_REPORTED_GROUPS = 20
PLOTTED_TERMS, MOST_PLOTTED_TERMS = 5, 40


def column_names(state: FitState, choice: Any) -> tuple[Name, ...]:
    """Return the names of the chosen columns."""
    check = Checker(state.frame)
    found = check.names("columns", choice)
    refuse(check.faults)
    return found


def plotted_columns(state: FitState) -> tuple[Name, ...]:
    """Return the columns of a plotted profile: those clustered, or the clusters' top terms."""
    if not state.recipe.is_sparse:
        return state.recipe.columns
    by_group = [fit.model.top_columns(PLOTTED_TERMS) for fit in state.fits]
    terms: list[Name] = []
    for of_rank in zip(*by_group, strict=True):  # every cluster's first term, and so on
        terms += chain.from_iterable(of_rank)
    return tuple(dict.fromkeys(terms))[:MOST_PLOTTED_TERMS]


def axis_names(state: FitState, x: Any, y: Any) -> tuple[Name, ...]:
    """Return the names of the columns to plot: none, one or two."""
    found = column_names(state, x) + column_names(state, y)
    if len(found) > 2:
        raise KMeansError(Fault("A plot has two axes.", "choose one or two columns, or none."))
    return found


def positive_integer(state: FitState, option: str, value: Any, example: int) -> int:
    """Return the option's value, which must be a positive integer."""
    check = Checker(state.frame)
    number = check.integer(option, value, example)
    refuse(check.faults)
    return number


def rule_count(state: FitState, n: Any) -> int | None:
    """Return the most rules that were asked for, or None for the default."""
    if state.recipe.is_sparse:
        problem = "Rules set thresholds on a few columns, which says little of sparse rows."
        raise KMeansError(Fault(problem, "see profile() for top terms, and examples() for rows."))
    k = _most_clusters(state)
    if k > MOST_RULES:
        problem = f"{k:,} clusters need more than the limit of {MOST_RULES} rules."
        raise KMeansError(Fault(problem, "see profile(), or fit fewer clusters."))
    if n is None:
        return None
    number = positive_integer(state, "n", n, example=min(2 * k, MOST_RULES))
    if number < k:
        problem = f"{counted(number, 'rule')} cannot reach {k} clusters."
        raise KMeansError(Fault(problem, f"pass n={k} or more."))
    if number > MOST_RULES:
        problem = f"n={number:,} is over the limit of {MOST_RULES} rules."
        raise KMeansError(Fault(problem, f"pass n={MOST_RULES} or less."))
    return number


def rule_writer(state: FitState, dialect: Any) -> Callable[[Sequence[Clause]], str]:
    """Return the function that writes a rule's clauses: for pandas, or in a dialect of SQL."""
    if dialect is None:
        return query.condition
    require_sqlglot("rules(dialect=)")
    from kmeans_frames.model.sql import conditions, dialects

    engine = dialects.dialect_named(dialect)
    engine.check_distinct(state.recipe.names)
    return partial(conditions.condition, engine)


def group_position(state: FitState, key: Any, why: str = "A plot shows one group") -> int:
    """Return the position of the group with this key. `why` says why a key is needed."""
    by = state.recipe.by
    known = [fit.model.key for fit in state.fits]
    if key is NO_GROUP:
        if len(known) == 1:
            return 0
    elif not by:
        raise KMeansError(Fault("group= needs a fit that was made with by=.", "leave it out."))
    else:
        parts = tuple(key) if isinstance(key, tuple | list) else (key,)
        why = f"There is no group {quoted(key)}"
        is_key = all(isinstance(part, Hashable) for part in parts)
        if is_key and (found := state.model.find(parts)):
            if found.key in known:
                return known.index(found.key)
            why = f"No row of group {quoted(key)} is in a cluster"
    keys = [each if len(by) > 1 else each[0] for each in known]
    problem = f"{why}. The groups are {listed(keys)}."
    raise KMeansError(Fault(problem, f"pass group={quoted(keys[0])}."))


def reported_groups(state: FitState, key: Any) -> list[int]:
    """Return the positions of the groups that a report covers."""
    k = _most_clusters(state)
    if k > MOST_REPORTED_CLUSTERS:
        problem = f"A report shows at most {MOST_REPORTED_CLUSTERS} clusters, and not {k:,}."
        raise KMeansError(Fault(problem, "see summary() and profile(), or fit fewer clusters."))
    if key is NO_GROUP and len(state.fits) <= MOST_REPORTED_GROUPS:
        return list(range(len(state.fits)))
    return [group_position(state, key, f"A report shows at most {MOST_REPORTED_GROUPS} groups")]


def title(text: Any) -> str | None:
    """Return a report's title, which must be text if it is given."""
    if not (text is None or isinstance(text, str)):
        problem = f"title takes text, not {quoted(text)}."
        raise KMeansError(Fault(problem, 'pass title="Customers", or the like.'))
    return text


def _most_clusters(state: FitState) -> int:
    return max(len(fit.tally.rows) for fit in state.fits)
