"""What `choose_k` returns."""

from typing import TYPE_CHECKING

from kmeans_frames import printing
from kmeans_frames.analysis.choosing import Evidence
from kmeans_frames.errors import counted
from kmeans_frames.frames.frame import Eager
from kmeans_frames.results.plots import studies
from kmeans_frames.results.plots.style import axes_or_new
from kmeans_frames.results.result import SmallFrame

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

    def __init__(self, evidence: Evidence, template: Eager, cap: int | None) -> None:
        self._columns, self.elbow, self.k, self._divided = evidence
        self.table, self._cap = template.table(self._columns, like=()), cap

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the cost and the silhouette, marking the elbow and `k`; return the axes."""
        return studies.choice(self._columns, self.elbow, self.k, axes_or_new(ax))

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
