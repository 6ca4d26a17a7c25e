"""The same clustering problem from many starts of each kind."""

from typing import Any

import numpy as np

from kmeans_frames.engine import progress
from kmeans_frames.engine.numbering import Numbering
from kmeans_frames.engine.problem import Plan, Problem
from kmeans_frames.engine.seeding import Init
from kmeans_frames.engine.tally import tallies_of
from kmeans_frames.features.recipe import Name

PLAIN: tuple[Init, ...] = ("uniform", "sample", "plain-k-means++", "k-means++")
KINDS = (*PLAIN, "search")
NEAR_BEST = 1.01


def run_each(
    problem: Problem, k: int, runs: int, max_iter: int, number: Numbering
) -> dict[Name, Any]:
    """A row for each run."""
    progress.expect(len(KINDS) * runs, "runs")
    outcomes = []
    for plan in [*(Plan(k, init, 1, max_iter) for init in PLAIN), Plan(k, max_iter=max_iter)]:
        for run in range(runs):
            found = problem.solve(plan, number, np.random.default_rng(problem.seed + run))
            (tally,) = tallies_of(problem.source, [found.borders])
            outcomes.append((tally.cost, len(found.moved), not found.stopped))
            progress.finish_one()
    costs, iterations, converged = map(np.array, zip(*outcomes, strict=True))
    return {
        "Init": [kind for kind in KINDS for _ in range(runs)],
        "Run": np.tile(np.arange(1, runs + 1), len(KINDS)),
        "Cost": costs,
        "Iterations": iterations,
        "Converged": converged,
    }


def summarised(runs: dict[Name, Any]) -> dict[Name, Any]:
    """A row for each kind of start."""
    costs = runs["Cost"].reshape(len(KINDS), -1)
    return {
        "Init": list(KINDS),
        "Best": costs.min(axis=1),
        "Median": np.median(costs, axis=1),
        "Worst": costs.max(axis=1),
        "NearBest": (costs <= costs.min() * NEAR_BEST).mean(axis=1),
        "MeanIterations": runs["Iterations"].reshape(costs.shape).mean(axis=1),
    }
