"""What `choose_k` returns, and what k="auto" takes."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Generic

import numpy as np

from kmeans_frames import printing
from kmeans_frames.analysis.choosing import Recommendation, Verdict, recommend_k
from kmeans_frames.analysis.left_out import Strays
from kmeans_frames.analysis.reference import gap_statistic
from kmeans_frames.analysis.valleys import SEPARATE_Z
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.metrics import COSINE
from kmeans_frames.errors import counted, quoted
from kmeans_frames.features.encoder import Encoder
from kmeans_frames.features.table import Table
from kmeans_frames.fitting.clustering import ks_that_hold
from kmeans_frames.fitting.loading import Group, Loaded
from kmeans_frames.fitting.state import ChosenK
from kmeans_frames.options.call import Options
from kmeans_frames.results.drift import value_text
from kmeans_frames.results.plots import charts
from kmeans_frames.results.plots.style import axes_or_new
from kmeans_frames.results.tables import TableT

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FINDINGS = {
    "separate": "{k} separate clusters",
    "overlapping": "structure, but no clear gaps that part it into {k}",
    "none": "no evidence of clusters",
}
# The first k leads clearly with this many times the Merit of the second.
CLEAR_LEAD = 2
# Among fewer rows, a verdict of "none" says little.
FEW_ROWS = 200
MOST_NAMED_STRAYS = 5


class KChoice(printing.Printable, Generic[TableT]):
    """The k to fit, whether the data has clusters, and the evidence for each k."""

    k: int
    """The k to fit: that of most Merit, or the elbow where the verdict is "none"."""
    runners_up: tuple[int, ...]
    """The two next best values of k."""
    verdict: Verdict
    """Whether the k clusters are "separate" or "overlapping"; "none" if nothing shows any."""
    elbow: int | None
    """The bend of the cost curve, if it has one. Data without clusters has one too."""
    table: TableT
    """A row for each k: its scores, Separation, Merit, Smallest cluster and MaxDistance."""

    def __init__(self, choice: Recommendation, loaded: Loaded, seed: int) -> None:
        self.k = choice.shortlist[0]
        self.runners_up = tuple(choice.shortlist[1:])
        self.verdict = choice.verdict
        self.elbow = choice.elbow
        self._columns = choice.fits.table | gap_statistic(choice.fits, np.random.default_rng(seed))
        self.table = loaded.frame.template.table(self._columns, like=())
        self._finding = FINDINGS[self.verdict].format(k=self.k)
        self._notes = [_shortlist_note(choice), *_range_notes(choice), *_row_notes(choice, loaded)]

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the cost and the silhouette, marking the best k and the elbow; return the axes."""
        shortlist = [self.k, *self.runners_up]
        return charts.draw_choice_of_k(
            self._columns, shortlist, self.elbow, self._finding.capitalize(), axes_or_new(ax)
        )

    def _page(self) -> printing.Page:
        # A long table is cut short when printed, and must not lose the best k.
        ks = self._columns["k"]
        is_shown = np.isin(ks, [self.k, *self.runners_up])
        is_shown[np.flatnonzero(~is_shown)[: printing.MOST_ROWS - is_shown.sum()]] = True
        names = ["k", "Cost", "Explained", "Silhouette"]
        if self.verdict != "none":
            names += ["Bend", "Merit"]
        table = {name: self._columns[name][is_shown] for name in names}
        hidden = [] if is_shown.all() else [f".table has all {len(ks):,} values of k."]
        return printing.Page(
            f"k = {self.k}. The data shows {self._finding}.", table, hidden + self._notes
        )


def chosen_k(group: Group, options: Options) -> ChosenK:
    """Return what k="auto" takes: the recommended k, and clusters for strays on top of it.

    Under an upper bound on sizes, it starts from the fewest clusters that could hold the rows.
    """
    if options.recipe.sizes:
        return ChosenK(ks_that_hold(options, group)[0], "capacity", None)
    choice = recommend_k(group, options, None)
    k = choice.shortlist[0]
    if choice.strays is None:
        return ChosenK(k, choice.verdict, choice.beyond)
    start = np.vstack([choice.fits.clusterings[k].centroids, choice.strays.centroids])
    return ChosenK(k, choice.verdict, choice.beyond, start)


def _shortlist_note(choice: Recommendation) -> str:
    """Return a note on the best values of k, and on how far the first is ahead."""
    k, *others = choice.shortlist
    if not others:
        return f"No other k could be compared with {k}."
    listing = f"{k}, then {printing.joined(list(map(str, others)))}"
    if choice.verdict == "none":
        basis = "By the elbow" if choice.elbow else "With no elbow, the fewest come first"
        return f"{basis}: {listing}. No k leads clearly, as each only cuts the rows into bands."
    if CLEAR_LEAD * choice.fits.value("Merit", others[0]) > choice.fits.value("Merit", k):
        return f"By Merit: {listing}. No k leads clearly, so compare their fits."
    return f"By Merit: {listing}. The first leads clearly."


def _range_notes(choice: Recommendation) -> Iterator[str]:
    """Yield notes on other values of k that gaps favour, or that were not tried."""
    table = choice.fits.table
    finest = table["k"][table["Separation"] > SEPARATE_Z].max(initial=0)
    if finest and finest != choice.shortlist[0]:
        yield f"At k={finest}, the clusters are separate."
    last = choice.fits.ks[-1]
    distinct = choice.fits.sample.points.size
    if choice.beyond:
        yield (
            f"More clusters may lie beyond k={last}: a quick look suggests {choice.beyond}, so "
            f"try larger ones, such as k=range({choice.beyond - 1}, {choice.beyond + 2})."
        )
    elif last == distinct:
        yield f"k stops at the {counted(distinct, 'distinct row')}."
    elif last in (choice.shortlist[0], finest):
        yield f"More clusters may lie beyond k={last}, the largest tried, so try larger ones too."


def _row_notes(choice: Recommendation, loaded: Loaded) -> Iterator[str]:
    """Yield notes on rows that were too few, left out or filled."""
    size = choice.fits.tallies[1].rows_with_outliers
    if choice.verdict == "none" and size < FEW_ROWS:
        yield f"In only {counted(size, 'row')}, even real clusters can be too faint to show."
    if choice.incomplete:
        rows = counted(choice.incomplete, "row")
        yield f"The table and k leave out {rows} with gaps, whose fills could pass for clusters."
    elif loaded.report.imputed:
        yield "Too few rows are complete to go by, so filled gaps count, and may pass for clusters."
    if choice.strays:
        middle = choice.fits.clusterings[1].centroids[0]
        yield _stray_note(choice.strays, middle, loaded.groups[0])


def _stray_note(strays: Strays, middle: Array, group: Group) -> str:
    """Return a note that names the rows farthest from the middle, by position if in memory."""
    if isinstance(group.rows, Table):
        rows = group.rows.with_weight()
        rows = rows.take(np.flatnonzero(strays.matches(group.encoder, rows)))
        coordinates = group.encoder.points(rows).coordinates()
        places = [f"the row at position {position}" for position in rows.positions()]
    else:
        coordinates = strays.points.coordinates()
        places = ["a row"] * len(coordinates)
    farthest = np.argsort(-np.square(coordinates - middle).sum(axis=1), kind="stable")
    names = ", ".join(
        places[row] + _oddest_value(coordinates[row], middle, group.encoder)
        for row in farthest[:MOST_NAMED_STRAYS]
    )
    unnamed = len(places) - MOST_NAMED_STRAYS
    more = f" and {unnamed:,} more" if unnamed > 0 else ""
    them = "it" if len(places) == 1 else "them"
    return (
        f"Far from all others: {names}{more}. The table and k leave {them} out. "
        f'Drop {them}, or pass trim=, or fit k="auto", which adds clusters for strays.'
    )


def _oddest_value(row: Array, middle: Array, encoder: Encoder) -> str:
    """Return the value that lies farthest out, in brackets; nothing of a vector or a direction."""
    if encoder.is_sparse:
        return ""
    squares = np.square(row - middle)
    feature, _ = max(encoder.spans, key=lambda span: squares[span[1]].sum())
    decoded = encoder.decode(row[None])
    values = {name: feature.printed(decoded[name])[0] for name in feature.columns}
    if encoder.metric is COSINE or any(map(np.ndim, values.values())):
        return ""
    clauses = [f"{quoted(name)} is {value_text(value)}" for name, value in values.items()]
    return f" ({', '.join(clauses)})"
