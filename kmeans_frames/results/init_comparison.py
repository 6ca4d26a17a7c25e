"""Run `compare_inits`, and show its results."""

from copy import copy
from typing import TYPE_CHECKING, Any, Generic

import numpy as np

from kmeans_frames import printing
from kmeans_frames.engine import progress
from kmeans_frames.engine.finish import TooFewRows
from kmeans_frames.engine.problem import Plan
from kmeans_frames.engine.seeding import Init
from kmeans_frames.engine.tally import tallies_of
from kmeans_frames.features.recipe import Name
from kmeans_frames.fitting.clustering import too_few_rows
from kmeans_frames.fitting.loading import Group, Loaded
from kmeans_frames.frames.frame import InMemoryFrame
from kmeans_frames.options.call import Options
from kmeans_frames.results.plots import charts
from kmeans_frames.results.plots.style import axes_or_new
from kmeans_frames.results.tables import TableT

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PLAIN_INITS: tuple[Init, ...] = ("uniform", "sample", "plain-k-means++", "k-means++")
INITS = (*PLAIN_INITS, "search")
NEAR_BEST = 1.01


class InitComparison(printing.Printable, Generic[TableT]):
    """How the clustering turns out from each kind of start."""

    table: TableT
    """A row for each run: Init, Run, Cost, Iterations and Converged."""

    def __init__(self, runs: dict[Name, Any], template: InMemoryFrame) -> None:
        self.table = template.table(runs, like=())
        self._runs = runs
        self._summary: TableT = template.table(_summarise(runs), like=())

    def summary(self) -> TableT:
        """Return a row for each kind. NearBest is its share of runs within 1% of the best."""
        return copy(self._summary)

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw each kind's histogram of final cost, on common bins; return the axes."""
        costs = self._runs["Cost"].reshape(len(INITS), -1)
        return charts.draw_init_costs(INITS, costs, axes_or_new(ax))

    def _page(self) -> printing.Page:
        title = f"Final cost of {self._runs['Run'].max():,} runs from each kind of start"
        note = "The search's iterations are those of its last Lloyd run alone."
        return printing.Page(title, _summarise(self._runs), [note])


def init_comparison(loaded: Loaded, options: Options, k: int, runs: int) -> InitComparison:
    """Return the result of `compare_inits`."""
    (group,) = loaded.groups
    Plan(k).expect(group.size, group.encoder.row_width, fits=runs)
    try:
        table = _run_each_init(group, options, k, runs)
    except TooFewRows as shortage:
        raise too_few_rows(options, k, shortage.distinct) from None
    return InitComparison(table, loaded.frame.template)


def _run_each_init(group: Group, options: Options, k: int, runs: int) -> dict[Name, Any]:
    """Return a table with a row for each run from each kind of start."""
    problem = group.problem(options.seed)
    max_iter = options.plan.max_iter
    plans = [Plan(k, init, runs=1, max_iter=max_iter) for init in PLAIN_INITS]
    plans.append(Plan(k, max_iter=max_iter))
    progress.expect(len(plans) * runs, "runs")
    outcomes = []
    for plan in plans:
        for run in range(runs):
            random = np.random.default_rng(problem.seed + run)
            clustering = problem.solve(plan, group.encoder.number, random)
            (tally,) = tallies_of(problem.source, [clustering.borders])
            outcomes.append((tally.cost, len(clustering.moved), not clustering.stopped))
            progress.finish_one()
    costs, iterations, converged = map(np.array, zip(*outcomes, strict=True))
    return {
        "Init": [init for init in INITS for _ in range(runs)],
        "Run": np.tile(np.arange(1, runs + 1), len(INITS)),
        "Cost": costs,
        "Iterations": iterations,
        "Converged": converged,
    }


def _summarise(runs: dict[Name, Any]) -> dict[Name, Any]:
    """Return a table with a row for each kind of start."""
    costs = runs["Cost"].reshape(len(INITS), -1)
    return {
        "Init": list(INITS),
        "Best": costs.min(axis=1),
        "Median": np.median(costs, axis=1),
        "Worst": costs.max(axis=1),
        "NearBest": (costs <= costs.min() * NEAR_BEST).mean(axis=1),
        "MeanIterations": runs["Iterations"].reshape(costs.shape).mean(axis=1),
    }
