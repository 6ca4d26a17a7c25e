"""The options that describe columns and rows, checked against each other; and back again."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from kmeans_frames.engine.metrics import HAVERSINE, Metric, metric_named
from kmeans_frames.errors import listed, quoted
from kmeans_frames.features.kinds import KINDS
from kmeans_frames.features.recipe import FeatureSpec, Name, Recipe
from kmeans_frames.options.checker import Checker

# The kinds that have an option of their name, which lists their columns.
DECLARED_KINDS = [kind for kind in KINDS if kind not in ("numeric", "place")]
BY_COLUMN = ["scale", *DECLARED_KINDS, "importance"]
LATITUDES, LONGITUDES = {"lat", "latitude"}, {"lon", "lng", "long", "longitude"}


def recipe_from(check: Checker, columns: tuple[Name, ...], values: Mapping[str, Any]) -> Recipe:
    if not columns:
        raise check.fatal("No columns were chosen.", f"name some of {listed(check.frame.names)}.")
    by, sizes, trim = values.get("by", ()), values.get("sizes"), values.get("trim", 0.0)
    if both := [name for name in by if name in columns]:
        problem = f"{listed(both)} is in both columns and by, but cannot vary within a group."
        check.note(problem, "leave it out of the columns.")
    for option in BY_COLUMN:
        named = values[option] if isinstance(values[option], dict) else ()
        if strays := [name for name in named if name not in columns]:
            problem = f"{option} names {listed(strays)}, which is not among the columns clustered."
            check.note(problem, f"add it to the columns, or choose from {listed(columns)}.")
    if sizes and trim:
        problem = "Sizes and outliers cannot be chosen together exactly, so they are not offered."
        check.note(problem, "fit with trim, drop the outliers, and fit the rest with sizes.")
    specs = tuple(_spec(check, name, values) for name in columns)
    metric = _metric(check, specs, values)
    if metric is HAVERSINE:
        if len(columns) != 2:
            problem = f'metric="haversine" takes two columns, not {len(columns)}.'
            raise check.fatal(problem, "name the latitude and then the longitude, in degrees.")
        if _is_longitude(columns[0]) and not _is_longitude(columns[1]):
            problem = (
                f'metric="haversine" takes latitude first, but {listed(columns)} look swapped.'
            )
            check.note(problem, f"pass the columns as {list(columns[::-1])}.")
        specs = (FeatureSpec(columns, "place"),)
    return Recipe(specs, metric, values["missing"], values["weights"], by, sizes, trim)


def options_of(recipe: Recipe) -> dict[str, Any]:
    """The options that give this recipe, which a refit inherits."""
    is_own_center = recipe.metric is metric_named(recipe.metric.name)
    return {
        "scale": {x.columns[0]: x.scale for x in recipe.specs if x.scale},
        **{kind: recipe.of_kind(kind) for kind in DECLARED_KINDS},
        "importance": {x.columns[0]: x.importance for x in recipe.specs if x.importance != 1},
        "metric": recipe.metric.name,
        "center": None if is_own_center else recipe.metric.center,
        "missing": recipe.missing,
        "weights": recipe.weights,
        "by": list(recipe.by),
        "sizes": recipe.sizes,
        "trim": recipe.trim,
    }


def mismatches(option: str, old: Recipe, new: Recipe) -> Iterator[tuple[str, Any]]:
    """The settings in which a fit is too unlike a model to take its centroids, with the model's."""
    is_on_globe = HAVERSINE in (old.metric, new.metric)
    if (old.columns != new.columns) if is_on_globe else (set(old.columns) != set(new.columns)):
        yield "columns", list(old.columns)
    for kind in DECLARED_KINDS:
        if (theirs := old.of_kind(kind)).keys() != new.of_kind(kind).keys():
            yield kind, theirs if any(theirs.values()) else list(theirs)
    if old.by and old.by != new.by:
        yield "by", list(old.by)
    must_agree = option == "init" or old.metric.spherical or new.metric.spherical
    if must_agree and old.metric.name != new.metric.name:
        yield "metric", old.metric.name


def _spec(check: Checker, name: Name, values: Mapping[str, Any]) -> FeatureSpec:
    kind, *others = [kind for kind in DECLARED_KINDS if name in values[kind]] or ["numeric"]
    if others:
        check.note(f"{quoted(name)} is both {kind} and {others[0]}.", "name it in only one.")
    is_own = isinstance(values["scale"], dict)
    scale = values["scale"].get(name) if is_own else values["scale"]
    if kind == "categorical" and scale:
        if is_own:
            problem = f"scale[{name!r}] is given, but a mismatch of categories always costs 1."
            check.note(problem, f"leave it out of scale, and pass importance={{{name!r}: 2}}.")
        scale = None
    if kind == "cyclic" and scale == "log":
        if is_own:
            problem = f'scale[{name!r}] is "log", but a circle has no small and large values.'
            check.note(problem, 'pass "standard" for it.')
        scale = "standard"
    detail = values.get(kind, {}).get(name)
    return FeatureSpec((name,), kind, detail, scale, values["importance"].get(name, 1.0))


def _is_longitude(name: Name) -> bool:
    """Within 90 degrees of Greenwich, only a name can show that the columns are swapped."""
    words = set(map(str.lower, re.findall(r"[A-Z]?[a-z]+|[A-Z]+", str(name))))
    return bool(words & LONGITUDES) and not words & LATITUDES


def _metric(check: Checker, specs: tuple[FeatureSpec, ...], values: Mapping[str, Any]) -> Metric:
    metric = metric_named(values["metric"])
    if values["center"] == "mean":
        metric = metric_named(metric.name, "mean")
    elif values["center"] not in (None, metric.center):
        problem = f"Medians do not minimise {metric.name} distance, so the fit could not settle."
        check.note(problem, 'pass metric="manhattan".')
    for option, reason in metric.refuses.items():
        if values[option]:
            check.note(reason, f'pass {option}=None, or metric="euclidean".')
    moves_zero = any(isinstance(spec.scale, str) for spec in specs)
    if metric.spherical and moves_zero and "scale" not in metric.refuses:
        problem = "Cosine distance compares directions from zero, which this scale= would move."
        check.note(problem, "pass a divisor for each column, or scale the frame beforehand.")
    return metric
