"""How well each cluster comes back when the rows are resampled (Hennig, 2007)."""

from dataclasses import replace

import numpy as np

from kmeans_frames.analysis.sample import FEWEST_PER_CLUSTER, sample_of
from kmeans_frames.engine import backend, progress
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import Borders
from kmeans_frames.engine.assignment.rule import AssignmentRule
from kmeans_frames.engine.assignment.sized import Sized
from kmeans_frames.engine.finish import TooFewRows
from kmeans_frames.engine.numbering import by_position
from kmeans_frames.engine.problem import InMemoryProblem, Plan
from kmeans_frames.engine.threads import parallel_map
from kmeans_frames.features.table import Tables
from kmeans_frames.fitting.clustering import rule_of
from kmeans_frames.fitting.state import GroupFit
from kmeans_frames.options.call import Options

SAMPLED_ROWS = 5000


def stability(fit: GroupFit, rows: Tables, options: Options, runs: int) -> Array:
    """(k,) mean Jaccard overlaps, each over the runs that drew any of the cluster's rows."""
    k, seed = len(fit.tally.rows), options.seed
    sample = sample_of(fit, rows, max(SAMPLED_ROWS, FEWEST_PER_CLUSTER * k), seed)
    # In these units most rows keep their own weight, so that counted rows stay counted.
    points = fit.model.encoder.points(sample.table)._replace(weights=sample.weights * sample.share)
    plan, whole_mass = replace(options.plan, k=k), fit.tally.masses.sum()
    backend.expect(points.size, points.cells, k, runs * plan.expected_passes)

    def overlaps_in(run: int) -> Array:
        random = np.random.default_rng([seed, run])
        # A row that is drawn twice counts once, as in Hennig's own clusterboot.
        drawn = np.unique(random.integers(points.size, size=points.size))
        resample = points.take(drawn)
        rule = _in_proportion(rule_of(options.recipe), resample.weights, whole_mass)
        labels = _refit(InMemoryProblem(resample, seed, rule), plan, random).assign(resample).labels
        progress.finish_one()
        return _best_overlaps(sample.labels[drawn], labels, resample.weights, k)

    overlaps = np.ma.masked_invalid(parallel_map(overlaps_in, range(runs)))
    means: Array = overlaps.mean(axis=0).filled(np.nan)
    return means


def _in_proportion(rule: AssignmentRule, weights: Array, whole_mass: float) -> AssignmentRule:
    """The rule for rows that weigh less than the fit's own, with room for none to be split."""
    if not isinstance(rule, Sized):
        return rule
    scale, heaviest = weights.sum() / whole_mass, weights.max()
    least = rule.least and max(rule.least * scale - heaviest, 0.0)
    return replace(rule, least=least, most=rule.most and rule.most * scale + heaviest)


def _refit(problem: InMemoryProblem, plan: Plan, random: np.random.Generator) -> Borders:
    """A fresh search: one that set out from the fit's centroids would flatter them."""
    try:
        return problem.solve(plan, by_position, random).borders
    except TooFewRows as shortage:
        if isinstance(problem.rule, Sized):  # fewer clusters must hold the same rows
            problem.rule = replace(problem.rule, most=None)
        return problem.solve(replace(plan, k=shortage.distinct), by_position, random).borders


def _best_overlaps(ours: Array, theirs: Array, weights: Array, k: int) -> Array:
    """For each of our clusters, the greatest Jaccard index with one of theirs; NaN if empty."""
    side = k + 1  # outliers come last
    shared = np.bincount(ours % side * side + theirs % side, weights, side**2).reshape(side, side)
    our_masses = shared.sum(axis=1, keepdims=True)
    either = np.where(our_masses > 0, our_masses + shared.sum(axis=0) - shared, np.nan)
    best: Array = (shared / either)[:k, :k].max(axis=1)
    return best
