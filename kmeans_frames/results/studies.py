"""The work of `choose_k` and `compare_inits`, and the choice that k="auto" makes."""

from collections.abc import Sequence

from kmeans_frames.analysis.choosing import Recommendation, recommend_k
from kmeans_frames.analysis.starts import run_each
from kmeans_frames.engine.finish import TooFewRows
from kmeans_frames.engine.problem import Plan
from kmeans_frames.features.cyclic import CyclicFeature
from kmeans_frames.fitting.clustering import rule_of, too_few_rows
from kmeans_frames.fitting.loading import Group, Loaded
from kmeans_frames.fitting.state import ChosenK
from kmeans_frames.options.call import Options
from kmeans_frames.results.init_comparison import InitComparison
from kmeans_frames.results.k_choice import KChoice

DEFAULT_KS = range(1, 11)


def k_choice(loaded: Loaded, options: Options, ks: Sequence[int]) -> KChoice:
    (group,) = loaded.groups
    return KChoice(_evidence(group, options, ks), group, loaded.frame.template)


def chosen_k(group: Group, options: Options) -> ChosenK:
    evidence = _evidence(group, options, DEFAULT_KS)
    if evidence.verdict == "none" and evidence.elbow:
        return ChosenK(evidence.elbow, evidence.verdict, is_elbow=True, without_strays=False)
    return ChosenK(evidence.k, evidence.verdict, False, without_strays=evidence.strays is not None)


def init_comparison(loaded: Loaded, options: Options, k: int, runs: int) -> InitComparison:
    (group,) = loaded.groups
    loaded.expect(k, runs * Plan(k).expected_passes)
    try:
        found = run_each(
            group.problem(options.seed), k, runs, options.plan.max_iter, group.encoder.number
        )
    except TooFewRows as shortage:
        raise too_few_rows(options.recipe, k, shortage.distinct) from None
    return InitComparison(found, loaded.frame.template)


def _evidence(group: Group, options: Options, ks: Sequence[int]) -> Recommendation:
    recipe = options.recipe
    most = min(ks[-1], group.size)
    group.expect(most, sum(Plan(k).expected_passes * k for k in ks if k <= most) / most)
    problem = group.problem(options.seed, rule_of(recipe))
    circles = [
        axes.start for feature, axes in group.encoder.spans if isinstance(feature, CyclicFeature)
    ]
    try:
        return recommend_k(problem, ks, group.encoder.number, recipe.weights is not None, circles)
    except TooFewRows as shortage:
        raise too_few_rows(recipe, ks[0], shortage.distinct) from None
