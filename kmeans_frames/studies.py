"""What `choose_k` and `compare_inits` return."""

from copy import copy
from typing import TYPE_CHECKING, Any

from kmeans_frames import plots, printing
from kmeans_frames.analysis import starts
from kmeans_frames.analysis.choosing import Evidence
from kmeans_frames.errors import counted
from kmeans_frames.frames.frame import Eager
from kmeans_frames.result import SmallFrame
from kmeans_frames.space.recipe import Name

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class KChoice(printing.Printable):
    """The evidence for each number of clusters."""

    table: SmallFrame
    """A row for each k. Separation is above 0 if rows thin out between all neighbours."""
    elbow: int | None
    """The bend of the cost curve, if it has one. Data without clusters has one too."""
    k: int
    """The recommendation: 1 where there are no clear clusters."""

    def __init__(self, evidence: Evidence, header: Eager, cap: int | None) -> None:
        self._columns, self.elbow, self.k, self._divided = evidence
        self.table, self._cap = header.table(self._columns, like=()), cap

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the cost and the silhouette, marking the elbow and `k`; return the axes."""
        return plots.choice(self._columns, self.elbow, self.k, plots.axes_or_new(ax))

    def _page(self) -> printing.Page:
        verdict = f"The data has {self.k} clear clusters."
        if self.k == 1:
            verdict = "The data has no clear clusters at any k that was tried."
        elif self.k == self._columns["k"][-1] != self._cap:
            verdict = "It is the largest k that was tried, so try larger ones too."
        notes = [f"k stops at the {counted(self._cap, 'distinct row')}."] if self._cap else []
        if self.k == 1 and self._divided:
            notes.append("There are gaps in the data, but each k also cuts through dense rows.")
        bend = f"The elbow is at {self.elbow}." if self.elbow else "The cost curve has no elbow."
        return printing.Page(f"k = {self.k}. {verdict} {bend}", self._columns, notes)


class InitComparison(printing.Printable):
    """How the clustering turns out from each kind of start."""

    table: SmallFrame
    """A row for each run: Init, Run, Cost, Iterations and Converged."""

    def __init__(self, runs: dict[Name, Any], header: Eager) -> None:
        self._runs = runs
        self._summary = header.table(starts.summarised(runs), like=())
        self.table = header.table(runs, like=())

    def summary(self) -> SmallFrame:
        """A row for each kind. NearBest is the share of runs within 1% of the best of all."""
        return copy(self._summary)

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw each kind's histogram of final cost, on common bins; return the axes."""
        costs = self._runs["Cost"].reshape(len(starts.KINDS), -1)
        return plots.starts(starts.KINDS, costs, plots.axes_or_new(ax))

    def _page(self) -> printing.Page:
        title = f"Final cost of {self._runs['Run'].max():,} runs from each kind of start"
        note = "The search's iterations are those of its last Lloyd run alone."
        return printing.Page(title, starts.summarised(self._runs), [note])
