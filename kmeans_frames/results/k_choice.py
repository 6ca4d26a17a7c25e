"""What `choose_k` returns."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Generic

from kmeans_frames import printing
from kmeans_frames.analysis.choosing import Recommendation, Verdict
from kmeans_frames.errors import counted
from kmeans_frames.fitting.loading import Group
from kmeans_frames.frames.frame import Eager
from kmeans_frames.results.layout import TableT
from kmeans_frames.results.plots import studies
from kmeans_frames.results.plots.style import axes_or_new
from kmeans_frames.results.strays import stray_note

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PRINTED = ("k", "Cost", "Explained", "Silhouette", "Bend", "Merit", "Separation", "Smallest")
FEW_ROWS = 200


class KChoice(printing.Printable, Generic[TableT]):
    """Whether the data has clusters, how many serve best, and the evidence for each number."""

    verdict: Verdict
    """Whether the k clusters are "separate" or "overlapping", or there are "none"."""
    k: int
    """The recommendation, which is 1 only where the verdict is "none"."""
    runners_up: tuple[int, ...]
    """The two next best values of k, if the data has clusters."""
    elbow: int | None
    """The bend of the cost curve, if it has one. Data without clusters has one too."""
    table: TableT
    """A row for each k: its scores, its Separation and Merit, and its Smallest cluster's rows."""

    def __init__(self, evidence: Recommendation, group: Group, template: Eager) -> None:
        self.verdict, self.k = evidence.verdict, evidence.k
        self.runners_up, self.elbow = evidence.runners_up, evidence.elbow
        self.table = template.table(evidence.table, like=())
        self._columns, self._notes = evidence.table, list(_notes(evidence, group))

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the cost and the silhouette, marking the elbow and `k`; return the axes."""
        marks = self.elbow, self.k, self.runners_up
        return studies.choice(self._columns, *marks, self._finding().capitalize(), axes_or_new(ax))

    def _finding(self) -> str:
        return (
            "no clear clusters" if self.verdict == "none" else f"{self.k} {self.verdict} clusters"
        )

    def _page(self) -> printing.Page:
        title = f"k = {self.k}. The data has {self._finding()}"
        if self.verdict == "none":
            title += " at any k that was tried"
        return printing.Page(f"{title}.", {x: self._columns[x] for x in PRINTED}, self._notes)


def _notes(evidence: Recommendation, group: Group) -> Iterator[str]:
    yield _alternatives(evidence)
    if evidence.verdict == "none" and evidence.elbow and group.size < FEW_ROWS:
        yield f"In only {group.size} rows, even real clusters can be too faint to tell from chance."
    last = evidence.table["k"][-1]
    if evidence.k == last != evidence.max_k:
        yield f"{last} is the largest k that was tried, so try larger ones too."
    elif evidence.verdict == "overlapping" and last in evidence.runners_up and not evidence.max_k:
        yield f"The largest k that was tried, {last}, does well, so try larger ones too."
    elif evidence.separate_groups > evidence.k:
        yield f"At a larger k, gaps part the rows into {evidence.separate_groups} groups or more."
    if evidence.max_k:
        yield f"k stops at the {counted(evidence.max_k, 'distinct row')}."
    if evidence.strays:
        yield stray_note(evidence.strays, group)


def _alternatives(evidence: Recommendation) -> str:
    elbow, others = evidence.elbow, " and ".join(map(str, evidence.runners_up))
    if elbow and evidence.verdict == "none":
        return f"The elbow is at {elbow}, so k={elbow} is a way to cut the data into bands."
    bend = f"The elbow is at {elbow}." if elbow else "The cost curve has no elbow."
    runners_up = "Runners-up" if len(evidence.runners_up) > 1 else "Runner-up"
    return f"{runners_up}: {others}. {bend}" if others else bend
