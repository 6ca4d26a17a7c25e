"""The work of `choose_k` and `compare_inits`, and the choice that k="auto" makes."""

from collections.abc import Sequence

from kmeans_frames.analysis.choosing import Evidence, gather_evidence
from kmeans_frames.analysis.starts import run_each
from kmeans_frames.engine.finish import TooFewRows
from kmeans_frames.engine.problem import Plan
from kmeans_frames.fitting.clustering import rule_of, too_few_rows
from kmeans_frames.fitting.loading import Group, Loaded
from kmeans_frames.fitting.state import ChosenK
from kmeans_frames.options.call import Options
from kmeans_frames.results.init_comparison import InitComparison
from kmeans_frames.results.k_choice import KChoice

DEFAULT_KS = range(1, 11)


def k_choice(loaded: Loaded, options: Options, ks: Sequence[int]) -> KChoice:
    evidence, distinct = _evidence(loaded, loaded.groups[0], options, ks)
    return KChoice(evidence, loaded.frame.template, distinct if distinct <= ks[-1] else None)


def chosen_k(loaded: Loaded, group: Group, options: Options) -> ChosenK:
    evidence, _ = _evidence(loaded, group, options, DEFAULT_KS)
    is_elbow = evidence.k == 1 and evidence.elbow is not None
    return ChosenK(
        evidence.elbow or 1 if is_elbow else evidence.k,
        "none" if evidence.k == 1 else "separate",
        is_elbow,
    )


def init_comparison(loaded: Loaded, options: Options, k: int, runs: int) -> InitComparison:
    (group,) = loaded.groups
    loaded.expect(k, runs * Plan(k).expected_passes)
    try:
        found = run_each(
            group.problem(options.seed), k, runs, options.plan.max_iter, group.space.number
        )
    except TooFewRows as shortage:
        raise too_few_rows(options.recipe, k, shortage.distinct) from None
    return InitComparison(found, loaded.frame.template)


def _evidence(
    loaded: Loaded, group: Group, options: Options, ks: Sequence[int]
) -> tuple[Evidence, int]:
    """With the number of distinct rows, if that is not far above the last k."""
    recipe = options.recipe
    loaded.expect(ks[-1], sum(Plan(k).expected_passes * k for k in ks) / ks[-1])
    problem = group.problem(options.seed, rule_of(recipe))
    distinct = problem.sample(ks[-1]).size
    if distinct < ks[0]:
        raise too_few_rows(recipe, ks[0], distinct)
    possible = [k for k in ks if k <= distinct]
    evidence = gather_evidence(problem, possible, group.space.number, recipe.weights is not None)
    return evidence, distinct
