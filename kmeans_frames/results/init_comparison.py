"""What `compare_inits` returns."""

from copy import copy
from typing import TYPE_CHECKING, Any, Generic

from kmeans_frames import printing
from kmeans_frames.analysis import starts
from kmeans_frames.features.recipe import Name
from kmeans_frames.frames.frame import Eager
from kmeans_frames.results.plots import charts
from kmeans_frames.results.plots.style import axes_or_new
from kmeans_frames.results.tables import TableT

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class InitComparison(printing.Printable, Generic[TableT]):
    """How the clustering turns out from each kind of start."""

    table: TableT
    """A row for each run: Init, Run, Cost, Iterations and Converged."""

    def __init__(self, runs: dict[Name, Any], template: Eager) -> None:
        self._runs = runs
        self._summary: TableT = template.table(starts.summarised(runs), like=())
        self.table = template.table(runs, like=())

    def summary(self) -> TableT:
        """A row for each kind. NearBest is the share of runs within 1% of the best of all."""
        return copy(self._summary)

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw each kind's histogram of final cost, on common bins; return the axes."""
        costs = self._runs["Cost"].reshape(len(starts.KINDS), -1)
        return charts.draw_init_costs(starts.KINDS, costs, axes_or_new(ax))

    def _page(self) -> printing.Page:
        title = f"Final cost of {self._runs['Run'].max():,} runs from each kind of start"
        note = "The search's iterations are those of its last Lloyd run alone."
        return printing.Page(title, starts.summarised(self._runs), [note])
