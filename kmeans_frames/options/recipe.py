"""Build a `Recipe` from the options that describe columns and rows."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from kmeans_frames.engine.metrics import HAVERSINE, Center, Metric, MetricName, metric_named
from kmeans_frames.errors import listed, quoted
from kmeans_frames.features.kinds import KINDS
from kmeans_frames.features.names import look_swapped
from kmeans_frames.features.recipe import (
    LARGEST,
    MOST_LEVELS,
    SMALLEST,
    Bounds,
    FeatureSpec,
    Missing,
    Name,
    Recipe,
    Scaling,
    Sizes,
)
from kmeans_frames.frames.frame import InMemoryFrame
from kmeans_frames.options.checker import Checker, is_number

# The kinds of column that have an option of their name, which lists their columns.
DECLARED_KINDS = ("categorical", "ordinal", "cyclic")
MOST_IMPORTANCE = 1e6
# Why sparse columns cannot have each of these, and what to do instead.
NOT_SPARSE = {
    "scale": ("scale= rewrites each column in full", "scale them first, and pass scale=None"),
    "importance": ("importance= rewrites each column in full", "pass importance=None"),
    "categorical": ("categorical= takes a code from every row", "pass categorical=None"),
    "ordinal": ("ordinal= takes a rank from every row", "pass ordinal=None"),
    "cyclic": ("cyclic= moves every zero onto a circle", "pass cyclic=None"),
    "manhattan": ("Manhattan distance is measured column by column", 'pass metric="euclidean"'),
    "impute": ("Imputing takes the median of each column in full", 'pass missing="skip"'),
    "sizes": ("sizes= works on rows in full", "pass sizes=None"),
    "trim": ("trim= works on rows in full", "pass trim=None"),
}


def recipe_from(check: Checker, columns: tuple[Name, ...], given: Mapping[str, Any]) -> Recipe:
    """Return the recipe for these columns. An option that is absent or None takes its default."""
    per_column = {
        "scale": _scale(check, given.get("scale")),
        "categorical": dict.fromkeys(check.names("categorical", given.get("categorical"))),
        "ordinal": _ordinal(check, given.get("ordinal")),
        "cyclic": _cyclic(check, given.get("cyclic")),
        "importance": _importance(check, given.get("importance")),
    }
    metric = _metric(check, given.get("metric"), given.get("center"))
    missing = check.optional_choice("missing", given.get("missing"), Missing)
    weights = _weights(check, given.get("weights"))
    trim = _trim(check, given.get("trim"))
    by = check.names("by", given.get("by"))
    sizes = _sizes(check, given.get("sizes"))

    if not columns:
        raise check.fatal("No columns were chosen.", f"name some of {listed(check.frame.names)}.")
    clustered = set(columns)
    if both := [name for name in by if name in clustered]:
        problem = f"{listed(both)} is in both columns and by, but cannot vary within a group."
        check.fail(problem, "leave it out of the columns.")
    for option, value in per_column.items():
        named = value if isinstance(value, dict) else ()
        if others := [name for name in named if name not in clustered]:
            problem = f"{option} names {listed(others)}, which is not among the columns clustered."
            check.fail(problem, f"add it to the columns, or choose from {listed(columns)}.")
    if sizes and trim:
        problem = "Sizes and outliers cannot be chosen together exactly, so they are not offered."
        check.fail(problem, "fit with trim, drop the outliers, and fit the rest with sizes.")

    if metric is not HAVERSINE and _is_sparse(check, columns):
        chosen = {
            **per_column,
            "manhattan": not metric.squared,
            "impute": missing == "impute",
            "sizes": sizes,
            "trim": trim,
        }
        for option, (reason, fix) in NOT_SPARSE.items():
            if chosen[option]:
                fail_on_sparse(check, reason, fix)
        return Recipe((FeatureSpec(columns, "sparse"),), metric, missing or "raise", weights, by)
    specs = tuple(_spec(check, name, per_column) for name in columns)
    _check_suits_metric(check, metric, specs, per_column)
    if metric is HAVERSINE:
        specs = (_place_spec(check, columns),)
    return Recipe(specs, metric, missing or "raise", weights, by, sizes, trim)


def fail_on_sparse(check: Checker, reason: str, fix: str) -> None:
    """Add the fault of an option that sparse columns cannot have."""
    problem = f"{reason}, and sparse columns are never filled in."
    check.fail(problem, f"{fix}; or make the columns dense, if they fit in memory.")


def options_of(recipe: Recipe) -> dict[str, Any]:
    """Return the options from which `recipe_from` would build this recipe."""
    has_default_center = recipe.metric is metric_named(recipe.metric.name)
    specs = {spec.columns[0]: spec for spec in recipe.specs}
    return {
        "scale": {name: spec.scale for name, spec in specs.items() if spec.scale},
        **{kind: recipe.of_kind(kind) for kind in DECLARED_KINDS},
        "importance": {
            name: spec.importance for name, spec in specs.items() if spec.importance != 1
        },
        "metric": recipe.metric.name,
        "center": None if has_default_center else recipe.metric.center,
        "missing": recipe.missing,
        "weights": recipe.weights,
        "by": list(recipe.by),
        "sizes": recipe.sizes,
        "trim": recipe.trim,
    }


# Each option alone.


def _scale(check: Checker, given: Any) -> Any:
    """Return None, one scaling for all columns, or a dict of scalings and divisors."""
    if not isinstance(given, Mapping):
        return check.optional_choice("scale", given, Scaling)
    scales = {}
    for name, value in check.by_column("scale", given).items():
        entry = f"scale[{name!r}]"
        if not is_number(value):
            scales[name] = check.optional_choice(entry, value, Scaling)
        elif SMALLEST <= value <= LARGEST:
            scales[name] = float(value)
        else:
            problem = f"{entry}={quoted(value)} is no divisor from {SMALLEST:g} to {LARGEST:g}."
            check.fail(problem, 'pass a positive number, or "standard".')
    return scales


def _ordinal(check: Checker, given: Any) -> dict[Name, tuple[Any, ...]]:
    """Return each ordinal column's levels, lowest first."""
    if isinstance(given, Mapping):
        declared = check.by_column("ordinal", given)
    else:
        declared = dict.fromkeys(check.names("ordinal", given))
    return {name: _levels(check, name, levels) for name, levels in declared.items()}


def _levels(check: Checker, name: Name, given: Any) -> tuple[Any, ...]:
    """Return the levels that were given, or else those of the column's own type."""
    template = check.frame.template
    is_present = name in template.names  # an absent column is reported when the frame is read
    fix = f"pass ordinal={{{name!r}: [lowest, ..., highest]}}."
    if given is None:
        given = template.ordered_levels(name) if is_present else []
    if given is None:
        problem = f"Column {quoted(name)} is no ordered Categorical or Enum"
        check.fail(f"{problem}, so its order is unknown.", fix)
        return ()
    is_list = isinstance(given, Iterable) and not isinstance(given, str | set | frozenset | Mapping)
    levels = template.as_levels(list(islice(given, MOST_LEVELS + 1))) if is_list else None
    if levels is None or (is_present and not 0 < len(levels) <= MOST_LEVELS):
        problem = f"ordinal[{name!r}] takes a list of 1 to {MOST_LEVELS:,} distinct levels"
        check.fail(f"{problem}, not {quoted(given)}.", fix)
    return tuple(levels or ())


def _cyclic(check: Checker, given: Any) -> dict[Name, float]:
    """Return each cyclic column's period."""
    return {
        name: check.number(f"cyclic[{name!r}]", period, SMALLEST, LARGEST, example=24)
        for name, period in check.by_column("cyclic", given, '{"hour": 24}').items()
    }


def _importance(check: Checker, given: Any) -> dict[Name, float]:
    """Return how many times each of the named columns counts."""
    least = 1 / MOST_IMPORTANCE
    return {
        name: check.number(f"importance[{name!r}]", times, least, MOST_IMPORTANCE, example=2)
        for name, times in check.by_column("importance", given, '{"spend": 2}').items()
    }


def _metric(check: Checker, name: Any, center: Any) -> Metric:
    """Return the metric of this name, with this kind of centre."""
    metric = metric_named(check.optional_choice("metric", name, MetricName) or "euclidean")
    center = check.optional_choice("center", center, Center)
    if center == "mean":
        return metric_named(metric.name, "mean")
    if center not in (None, metric.center):
        problem = f"Medians do not minimise {metric.name} distance, so the fit could not settle."
        alternative = "" if metric.spherical else ', or metric="manhattan"'
        check.fail(problem, f"pass center=None{alternative}.")
    return metric


def _weights(check: Checker, given: Any) -> Name:
    """Return the name of the column of weights, or None."""
    names = check.names("weights", given)
    if len(names) > 1:
        check.fail("weights takes the name of one column.", "multiply them into one.")
    return names[0] if names else None


def _trim(check: Checker, given: Any) -> float:
    """Return the share to set aside as outliers."""
    return 0.0 if given is None else check.number("trim", given, 0, 0.5, example=0.05)


def _sizes(check: Checker, given: Any) -> Sizes:
    """Return "equal", (least, most), a dict of those by cluster, or None if nothing is bounded."""
    if given is None:
        return None
    if isinstance(given, str) and given == "equal":
        return "equal"
    if isinstance(given, Mapping):
        return _sizes_by_cluster(check, given) or None
    if not _is_pair(given):
        problem = f'sizes takes "equal", (least, most) or a dict of those, not {quoted(given)}.'
        check.fail(problem, 'pass sizes="equal", or sizes=(50, None) for at least 50.')
        return None
    least, most = (_size_bound(check, bound) for bound in given)
    if least is not None and most is not None and least > most:
        problem = f"sizes={quoted(given)} has a least size above its greatest."
        fix = (
            f"to keep every cluster between those two, pass sizes=({most:.12g}, {least:.12g}). For "
            f"a limit on each, pass sizes={{1: (None, {least:.12g}), 2: (None, {most:.12g})}}."
        )
        check.fail(problem, fix)
    return None if least is None and most is None else (least, most)


def _sizes_by_cluster(check: Checker, given: Mapping[Any, Any]) -> dict[int, Bounds]:
    """Return the bounds of each cluster that has any."""
    sizes = {}
    for number, pair in given.items():
        entry = f"sizes[{quoted(number)}]"
        if not (is_number(number) and number >= 1 and number % 1 == 0):
            problem = f"{entry} names no cluster: their numbers count from 1."
            check.fail(problem, "give each cluster's bounds under its number.")
        elif not _is_pair(pair):
            limit = f"{pair:.12g}" if is_number(pair) else "50"
            problem = f"{entry} takes (least, most), not {quoted(pair)}."
            check.fail(problem, f"write (None, {limit}) for at most {limit}.")
        else:
            least, most = (_size_bound(check, bound) for bound in pair)
            if least is not None and most is not None and least > most:
                problem = f"{entry}={quoted(pair)} has a least size above its greatest."
                check.fail(problem, f"write ({most:.12g}, {least:.12g}).")
            if (least, most) != (None, None):
                sizes[int(number)] = (least, most)
    return dict(sorted(sizes.items()))


def _is_pair(given: Any) -> bool:
    return isinstance(given, tuple | list) and len(given) == 2


def _size_bound(check: Checker, bound: Any) -> float | None:
    if bound is None:
        return None
    if is_number(bound):
        bound = min(bound, LARGEST**2)  # finite, and more than any table can weigh
    return check.number("Each bound in sizes", bound, 0, np.inf, example=50)


# The options together.


def _is_sparse(check: Checker, columns: tuple[Name, ...]) -> bool:
    return isinstance(check.frame, InMemoryFrame) and check.frame.is_mostly_sparse(columns)


def _spec(check: Checker, name: Name, per_column: Mapping[str, Any]) -> FeatureSpec:
    """Return how one column is to be encoded, from the options that go by column."""
    kinds = [kind for kind in DECLARED_KINDS if name in per_column[kind]]
    if len(kinds) > 1:
        check.fail(f"{quoted(name)} is both {kinds[0]} and {kinds[1]}.", "name it in only one.")
    kind = kinds[0] if kinds else "numeric"
    detail = per_column[kind][name] if kinds else None

    # A scale that does not suit the kind is a fault only if it was given for this very column.
    scale_is_by_column = isinstance(per_column["scale"], dict)
    scale = per_column["scale"].get(name) if scale_is_by_column else per_column["scale"]
    scale, fault = KINDS[kind].usable_scale(name, scale)
    if fault and scale_is_by_column:
        check.faults.append(fault)
    return FeatureSpec((name,), kind, detail, scale, per_column["importance"].get(name, 1.0))


def _check_suits_metric(
    check: Checker, metric: Metric, specs: tuple[FeatureSpec, ...], per_column: Mapping[str, Any]
) -> None:
    """Add a fault for each option that has no meaning under the metric."""
    for option, reason in metric.refuses.items():
        if per_column[option]:
            # Euclidean distance between places would be in degrees.
            fix = f"pass {option}=None." if metric is HAVERSINE else 'pass metric="euclidean".'
            check.fail(reason, fix)
    moves_zero = any(isinstance(spec.scale, str) for spec in specs)
    if metric.spherical and moves_zero and "scale" not in metric.refuses:
        problem = "Cosine distance compares directions from zero, which this scale= would move."
        check.fail(problem, "pass scale=None, or a dict with a divisor for each column.")


def _place_spec(check: Checker, columns: tuple[Name, ...]) -> FeatureSpec:
    """Return the one feature that a latitude and a longitude make."""
    if len(columns) != 2:
        problem = f'metric="haversine" takes two columns, not {len(columns)}.'
        raise check.fatal(problem, "name the latitude and then the longitude, in degrees.")
    if look_swapped(*columns):
        problem = f'metric="haversine" takes latitude first, but {listed(columns)} look swapped.'
        check.fail(problem, f"pass columns={list(columns[::-1])}.")
    return FeatureSpec(columns, "place")
