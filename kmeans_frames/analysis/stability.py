"""How well each cluster comes back when the rows are resampled (Hennig, 2007)."""

from dataclasses import replace

import numpy as np

from kmeans_frames.analysis.sample import FEWEST_PER_CLUSTER, sample_of, sampling_rate
from kmeans_frames.engine import progress
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Borders
from kmeans_frames.engine.assignment.rule import AssignmentRule
from kmeans_frames.engine.assignment.sized import Sized
from kmeans_frames.engine.finish import TooFewRows
from kmeans_frames.engine.fixed import Fixed, fixed_first
from kmeans_frames.engine.numbering import by_position
from kmeans_frames.engine.problem import InMemoryProblem, Plan
from kmeans_frames.engine.threads import parallel_map
from kmeans_frames.features.table import Tables
from kmeans_frames.fitting.clustering import rule_of
from kmeans_frames.fitting.state import GroupFit
from kmeans_frames.options.call import Options

SAMPLED_ROWS = 5000


def stability(fit: GroupFit, rows: Tables, options: Options, runs: int) -> Array:
    """Return each cluster's mean Jaccard overlap, over the runs that drew any of its rows."""
    k = len(fit.tally.rows)
    seed = options.seed
    size = max(SAMPLED_ROWS, FEWEST_PER_CLUSTER * k)
    sample = sample_of(fit, rows, size, seed)
    # In these units most rows keep their own weight, so that counted rows stay counted.
    weights = sample.weights * sampling_rate(fit, size)
    points = fit.model.encoder.points(sample.table)._replace(weights=weights)
    plan = replace(options.plan, k=k)
    whole_mass = fit.tally.masses.sum()
    plan.expect(points.size, points.cells, fits=runs)
    # Fixed clusters go first, where they can stay if a refit must make do with fewer clusters.
    (positions,) = fit.model.is_fixed.nonzero()
    fixed = Fixed(np.arange(len(positions)), fit.model.borders.centroids[positions])
    cluster_ids = fit.model.cluster_ids[fixed_first(positions, k)]
    whole_rule = rule_of(options.recipe, cluster_ids, fixed.positions)

    def overlaps_in(run: int) -> Array:
        random = np.random.default_rng([seed, run])
        # A row that is drawn twice counts once, as in Hennig's own clusterboot.
        drawn = np.unique(random.integers(points.size, size=points.size))
        resample = points.take(drawn)
        rule = _scaled_rule(whole_rule, resample.weights, whole_mass)
        problem = InMemoryProblem(resample, seed, rule).around(fixed)
        labels = _refit(problem, plan, random).assign(resample).labels
        progress.finish_one()
        return _best_overlaps(sample.labels[drawn], labels, resample.weights, k)

    overlaps = np.ma.masked_invalid(parallel_map(overlaps_in, range(runs)))
    means: Array = overlaps.mean(axis=0).filled(np.nan)
    return means


def _scaled_rule(rule: AssignmentRule, weights: Array, whole_mass: float) -> AssignmentRule:
    """Return the rule with its size limits scaled to these rows, and widened by the heaviest."""
    if not isinstance(rule, Sized):
        return rule
    scale = weights.sum() / whole_mass
    heaviest = weights.max()
    least = None if rule.least is None else np.maximum(rule.least * scale - heaviest, 0.0)
    most = None if rule.most is None else rule.most * scale + heaviest
    return replace(rule, least=least, most=most)


def _refit(problem: InMemoryProblem, plan: Plan, random: np.random.Generator) -> Borders:
    """Return a fit from a new start. One from the original centroids would overstate stability."""
    try:
        return problem.solve(plan, by_position, random).borders
    except TooFewRows as shortage:
        if isinstance(problem.rule, Sized):  # fewer clusters must hold the same rows
            problem.rule = replace(problem.rule, least=None, most=None)
        return problem.solve(replace(plan, k=shortage.distinct), by_position, random).borders


def _best_overlaps(original: Array, refitted: Array, weights: Array, k: int) -> Array:
    """Return each original cluster's greatest Jaccard index with a refitted one; NaN if empty."""
    side = k + 1  # outliers come last
    cells = original % side * side + refitted % side
    intersections = np.bincount(cells, weights, side**2).reshape(side, side)
    original_masses = intersections.sum(axis=1, keepdims=True)
    unions = original_masses + intersections.sum(axis=0) - intersections
    unions = np.where(original_masses > 0, unions, np.nan)
    best: Array = (intersections / unions)[:k, :k].max(axis=1)
    return best
