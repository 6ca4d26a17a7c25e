"""Centroids that the user supplies, as a `Model` or as a bare frame."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from kmeans_frames.encoding.features import as_it_stands
from kmeans_frames.encoding.levels import groups_of
from kmeans_frames.encoding.recipe import Name, Recipe
from kmeans_frames.encoding.space import Space
from kmeans_frames.encoding.table import Table
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Borders
from kmeans_frames.engine.problem import Plan
from kmeans_frames.engine.seeding import Init
from kmeans_frames.errors import Fault, KMeansError, counted, listed, quoted, refuse
from kmeans_frames.fitting.clustering import Request
from kmeans_frames.frames import adapt
from kmeans_frames.frames.frame import Eager
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.model.model import Model
from kmeans_frames.options.checks import Checker
from kmeans_frames.validation.header_faults import header_faults
from kmeans_frames.validation.reading import Reading
from kmeans_frames.validation.value_faults import value_faults


def to_predict_with(given: Any) -> Model:
    if isinstance(given, Model):
        return given
    frame = _centroid_frame("model", given)
    if frame.needs_model:
        problem = (
            "These centroids come from a fit with scale, categorical, metric or by, "
            "which a centroid frame does not carry."
        )
        raise KMeansError(Fault(problem, "pass result.model."))
    number = _number_column(frame, ())
    columns = tuple(name for name in frame.names if name != number)
    return _model_from(frame, Recipe(columns, (None,) * len(columns)))


def inherited(
    old: Recipe, check: Checker, scale: Any, categorical: Any, center: Any, weights: Any, by: Any
) -> tuple[Any, ...]:
    """These options in the same order, with those left out taken from the model's recipe."""
    if scale is None:
        scale = dict(zip(old.columns, old.scales, strict=True))
    if categorical is Recipe.categorical:
        categorical = list(old.categorical)
    if center is None and old.center == "mean":
        center = old.center
    if weights is None and old.weights in check.frame.names:
        weights = old.weights
    elif weights is None and old.weights is not None:
        problem = f"The model was fitted with weights={quoted(old.weights)}, which is not here."
        check.note(problem, "pass weights= another column; one of ones counts every row alike.")
    return scale, categorical, center, weights, list(old.by) if by is None else by


def request(
    check: Checker,
    recipe: Recipe,
    k: Any,
    init: Any,
    n_init: Any,
    max_iter: Any,
    seed: Any,
    align_to: Any,
) -> Request:
    """The options that say where to start, how long to try and which numbers to keep."""

    def given(option: str, value: Any) -> Model | None:
        try:
            return _to_fit_from(option, value, recipe)
        except KMeansError as error:
            check.faults.extend(error.args)
            return None

    is_named = isinstance(init, str)
    start = None if is_named else given("init", init)
    aligned = None if align_to is None else given("align_to", align_to)
    if k is None and not is_named:
        k = start.k if start else 1
    is_auto = isinstance(n_init, str) and n_init == "auto"
    plan = Plan(
        check.clusters(k),
        check.choice("init", init, Init) if is_named else Plan.init,
        None if is_auto else check.whole("n_init", n_init, example=10),
        check.whole("max_iter", max_iter, Plan.max_iter),
    )
    if start and start.k != plan.k:
        problem = f"k={k}, but init has {counted(start.k, 'centroid')}."
        check.note(problem, "leave k out; or pass the centroids as align_to, to fit afresh.")
    if start and plan.runs not in (None, 1):
        check.note(f"n_init={n_init} would repeat one run, as init is given.", "leave n_init out.")
    return Request(plan, check.whole("seed", seed, Request.seed, least=0), start, aligned)


def _to_fit_from(option: str, given: Any, recipe: Recipe) -> Model:
    """What was given as `init` or `align_to`, checked against the new fit."""
    if isinstance(given, Model):
        refuse(_mismatches(option, given.recipe, recipe))
        return given
    frame = _centroid_frame(option, given)
    by = recipe.by if all(name in frame.names for name in recipe.by) else ()
    return _model_from(frame, replace(recipe, missing="raise", weights=None, by=by))


def _mismatches(option: str, old: Recipe, new: Recipe) -> Iterator[Fault]:
    def mismatch(setting: str, value: object) -> Fault:
        problem = f"The model given as {option} was fitted with {setting}={quoted(value)}."
        return Fault(problem, f"pass {setting}={value!r}.")

    for setting in ("columns", "categorical"):
        if set(getattr(old, setting)) != set(getattr(new, setting)):
            yield mismatch(setting, list(getattr(old, setting)))
    if old.by and old.by != new.by:
        yield mismatch("by", list(old.by))
    if old.metric != new.metric and (option == "init" or "cosine" in (old.metric, new.metric)):
        yield mismatch("metric", old.metric)


def _centroid_frame(option: str, given: Any) -> Eager:
    try:
        frame = adapt(given)
    except KMeansError:
        frame = None
    if isinstance(frame, Eager):
        return frame.with_index()
    problem = f"{option} takes a Model or an eager frame of centroids, not {type(given).__name__}."
    if isinstance(given, list | np.ndarray):
        code = f"{option} = pd.DataFrame({option}, columns=columns)"
        raise KMeansError(Fault(problem, "name the columns:", code))
    fix = "pass kmeans_frames.load(path)." if isinstance(given, str) else "pass result.model."
    raise KMeansError(Fault(problem, fix))


def _number_column(frame: Eager, read: tuple[Name, ...]) -> Name:
    numbered = (name for name in frame.names if isinstance(name, str) and name.endswith("Cluster"))
    return next((name for name in numbered if name not in read), None)


def _model_from(frame: Eager, recipe: Recipe) -> Model:
    number = _number_column(frame, recipe.columns + recipe.by)
    # The numbers are read as if they were weights: one column of numbers that has no gaps.
    reading = Reading(replace(recipe, weights=number))
    table, keys, report = reading.read(frame)
    faults = [*header_faults(frame, reading.names), *value_faults(report, reading, frame.remedies)]
    advice = f"give a row for each cluster, with a value in each of {listed(recipe.columns)}."
    if not (faults or (table.size and recipe.columns)):
        faults.append(Fault("There are no centroids.", "pass result.centroids."))
    refuse(
        Fault(f"In the centroid frame: {problem}", fix if fix.startswith("did you") else advice)
        for problem, fix, _ in faults
    )
    features = (as_it_stands(name, table, name in report.vectors) for name in recipe.columns)
    space = Space(tuple(features), recipe.measure)
    group_models = []
    for key, rows in groups_of(table, keys):
        numbers = _numbers(rows, number)
        centers = space.points(rows.take(numbers.argsort())).coordinates().copy()
        group_models.append(
            GroupModel(key, space, np.sort(numbers), Borders(centers), space.modes(centers))
        )
    return Model(recipe, max(len(part.cluster_ids) for part in group_models), tuple(group_models))


def _numbers(rows: Table, column: Name) -> Array:
    given = rows.weights
    if given is None:
        return np.arange(1, rows.size + 1)
    if len(set(given)) < len(given) or not all(1 <= x < 2**53 and x.is_integer() for x in given):
        problem = (
            f"In the centroid frame, {quoted(column)} must hold distinct integers from 1 up, "
            f"not {listed(int(x) if x.is_integer() else x for x in given.tolist())}."
        )
        fix = "pass by= if they are of several groups, or drop that column to count from 1."
        raise KMeansError(Fault(problem, fix))
    return given.astype(np.int64)
