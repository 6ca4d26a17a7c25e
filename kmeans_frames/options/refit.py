"""What a fit takes from earlier centroids, which are given as `init`, `align_to` or `fixed`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kmeans_frames.engine.metrics import HAVERSINE
from kmeans_frames.errors import KMeansError, quoted
from kmeans_frames.features.recipe import Name, Recipe
from kmeans_frames.frames.frame import InMemoryFrame
from kmeans_frames.model.centroids import centroid_frame, read_centroids
from kmeans_frames.model.fitted import FittedModel
from kmeans_frames.model.model import Model, unwrap
from kmeans_frames.options.checker import Checker
from kmeans_frames.options.recipe import DECLARED_KINDS, options_of


def model_or_centroids(check: Checker, option: str, given: Any) -> FittedModel | InMemoryFrame:
    """Return a model with its columns spelt as the frame has them, or a frame of centroids."""
    if isinstance(given, Model):
        return unwrap(given).respelt(check.frame.names)
    return centroids(check, option, given)


def centroids(check: Checker, option: str, given: Any) -> InMemoryFrame:
    """Return a frame of centroids. Anything else is fatal, as k might have come from it."""
    try:
        return centroid_frame(option, given)
    except KMeansError as error:
        raise KMeansError(*check.faults, *error.args) from None


def with_inherited(
    check: Checker, given: Mapping[str, Any], old: Recipe, columns: Sequence[Name]
) -> dict[str, Any]:
    """Return the given options, and those of the old recipe for any that were left out."""
    # A column that was left out is refused as such, and not again for each of its options.
    kept = set(columns)
    specs = tuple(spec for spec in old.specs if spec.columns[0] in kept)
    inherited = options_of(replace(old, specs=specs))
    if "weights" not in given and old.weights not in [None, *check.frame.names]:
        problem = f"The model was fitted with weights={quoted(old.weights)}, which is not here."
        check.fail(problem, "pass weights= another column, or None to count every row alike.")
        del inherited["weights"]
    return {**inherited, **given}


def earlier_model(
    check: Checker,
    recipe: Recipe,
    prefix: str,
    option: str,
    given: FittedModel | InMemoryFrame | None,
) -> FittedModel | None:
    """Return the centroids as a model, or None if there are none that suit the new recipe."""
    if given is None:
        return None
    if isinstance(given, InMemoryFrame):
        try:
            return read_centroids(given, recipe, prefix, are_fixed=option == "fixed")
        except KMeansError as error:
            check.faults.extend(error.args)
            return None
    mismatches = dict(_mismatches(option, given.recipe, recipe))
    for setting, value in mismatches.items():
        problem = f"The model given as {option} was fitted with {setting}={quoted(value)}."
        fix = f"leave {setting} out, or pass {setting}={value!r}."
        check.fail(problem, f"{fix} To change it, leave {option} out.")
    return None if mismatches else given


def _mismatches(option: str, old: Recipe, new: Recipe) -> Iterator[tuple[str, Any]]:
    """Yield each setting that a refit must keep but has changed, with its old value."""
    order_matters = HAVERSINE in (old.metric, new.metric)
    if set(old.columns) != set(new.columns) or (order_matters and old.columns != new.columns):
        yield "columns", list(old.columns)
    for kind in DECLARED_KINDS:
        details = old.of_kind(kind)
        if details.keys() != new.of_kind(kind).keys():
            yield kind, details if any(details.values()) else list(details) or None
    if old.by and old.by != new.by:
        yield "by", list(old.by)
    metric_matters = option == "init" or old.metric.spherical or new.metric.spherical
    if metric_matters and old.metric.name != new.metric.name:
        yield "metric", old.metric.name
