"""The verbs that try many fits. Each also serves as a method of `df.kmeans`."""

import inspect
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from itertools import islice
from typing import Any, Never

from kmeans_frames.analysis.choosing import gather_evidence
from kmeans_frames.analysis.starts import run_each
from kmeans_frames.encoding.recipe import MetricName, Missing, Name, Recipe
from kmeans_frames.engine.finish import TooFewRows
from kmeans_frames.engine.metrics import Center
from kmeans_frames.engine.problem import Plan
from kmeans_frames.engine.progress import showing
from kmeans_frames.engine.threads import threads
from kmeans_frames.errors import quoted
from kmeans_frames.fitting.clustering import Request, too_few_rows
from kmeans_frames.fitting.loading import load
from kmeans_frames.frames import adapt
from kmeans_frames.frames.frame import Stream
from kmeans_frames.options.checks import Checker, Columns, Scale
from kmeans_frames.results.init_comparison import InitComparison
from kmeans_frames.results.k_choice import KChoice

MOST_KS = 1000


def choose_k(
    df: Any,
    columns: Columns,
    k: Iterable[int] = range(1, 11),
    *,
    scale: Scale = None,
    categorical: Columns = Recipe.categorical,
    metric: MetricName = Recipe.metric,
    center: Center | None = None,
    missing: Missing = Recipe.missing,
    weights: Name = Recipe.weights,
    schema: Any = None,
    seed: int = Request.seed,
    progress: bool | None = None,
    **refused: Never,
) -> KChoice:
    """Cluster for each k, and recommend one: 1 if the data has no clear clusters.

    >>> import pandas as pd
    >>> df = pd.DataFrame({"x": [base + i / 20 for base in (0, 10, 20) for i in range(20)]})
    >>> df.kmeans.choose_k("x").k
    3

    Values of `k` above the number of distinct rows are left out. Other options are as in `fit`.
    """
    frame = adapt(df)
    check = Checker(frame)
    recipe = check.recipe(columns, scale, categorical, metric, center, missing, weights, by=None)
    ks, seed = _values_of_k(check, k), check.whole("seed", seed, Request.seed, least=0)
    _refuse_options(check, choose_k, refused)
    with threads(), showing(progress):
        loaded = load(frame, recipe, schema, seed, check.faults)
        passes = sum(Plan(each).expected_passes * each for each in ks) / ks[-1]
        (group,) = loaded.groups
        loaded.expect(ks[-1], passes)
        problem = group.problem(seed)
        distinct = problem.sample(ks[-1]).size
        if distinct < ks[0]:
            raise too_few_rows(recipe, ks[0], distinct)
        possible = [each for each in ks if each <= distinct]
        evidence = gather_evidence(
            problem, possible, group.space.number, recipe.weights is not None
        )
    return KChoice(evidence, frame.template, distinct if distinct <= ks[-1] else None)


def compare_inits(
    df: Any,
    columns: Columns,
    k: int,
    runs: int = 100,
    *,
    scale: Scale = None,
    categorical: Columns = Recipe.categorical,
    metric: MetricName = Recipe.metric,
    center: Center | None = None,
    missing: Missing = Recipe.missing,
    weights: Name = Recipe.weights,
    schema: Any = None,
    max_iter: int = Plan.max_iter,
    seed: int = Request.seed,
    progress: bool | None = None,
    **refused: Never,
) -> InitComparison:
    """Run plain Lloyd `runs` times from each kind of start, beside the default search.

    >>> import pandas as pd
    >>> df = pd.DataFrame({"x": [0, 1, 10, 11, 30, 31]})
    >>> df.kmeans.compare_inits("x", k=3, runs=5).summary()["Init"].tolist()
    ['uniform', 'sample', 'plain-k-means++', 'k-means++', 'search']

    Other options are as in `fit`.
    """
    frame = adapt(df)
    check = Checker(frame)
    recipe = check.recipe(columns, scale, categorical, metric, center, missing, weights, by=None)
    k, runs = check.clusters(k), check.whole("runs", runs, example=100)
    max_iter = check.whole("max_iter", max_iter, Plan.max_iter)
    seed = check.whole("seed", seed, Request.seed, least=0)
    _refuse_options(check, compare_inits, refused)
    if isinstance(frame, Stream):
        check.faults.append(frame.cannot_stream("compare_inits makes hundreds of fits"))
    with threads(), showing(progress):
        loaded = load(frame, recipe, schema, seed, check.faults)
        (group,) = loaded.groups
        loaded.expect(k, runs * Plan(k).expected_passes)
        problem = group.problem(seed)
        try:
            return InitComparison(
                run_each(problem, k, runs, max_iter, group.space.number), frame.template
            )
        except TooFewRows as shortage:
            raise too_few_rows(recipe, k, shortage.distinct) from None


def _values_of_k(check: Checker, k: Any) -> list[int]:
    values = (
        list(islice(k, MOST_KS + 1)) if isinstance(k, Iterable) and not isinstance(k, str) else []
    )
    if not 0 < len(values) <= MOST_KS:
        problem = f"k takes from 1 to {MOST_KS:,} values to try, not {quoted(k)}."
        check.note(problem, f"pass k=range(1, {k + 1 if isinstance(k, int) and k > 1 else 11}).")
        return [1]
    return sorted(set(map(check.clusters, values)))


def _refuse_options(check: Checker, function: Callable[..., Any], options: Iterable[str]) -> None:
    verb = function.__name__
    for option in options:
        if option == "by":
            fix = "filter the frame to one group, and call it on that."
            check.note(f"{verb} gives one answer for the frame, so by= cannot apply.", fix)
        else:
            near = get_close_matches(option, inspect.signature(function).parameters, 1, 0.75)
            fix = f"did you mean {near[0]}=?" if near else "leave it out."
            check.note(f"{option}= does not apply to {verb}.", fix)
