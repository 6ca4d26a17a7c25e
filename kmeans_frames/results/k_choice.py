"""The work of `choose_k` and of k="auto", and what `choose_k` returns."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Generic

from kmeans_frames import printing
from kmeans_frames.analysis.choosing import Recommendation, Verdict, recommend_k
from kmeans_frames.engine.finish import TooFewRows
from kmeans_frames.engine.problem import Plan
from kmeans_frames.errors import counted
from kmeans_frames.fitting.clustering import rule_of, too_few_rows
from kmeans_frames.fitting.loading import Group, Loaded
from kmeans_frames.fitting.state import ChosenK
from kmeans_frames.frames.frame import InMemoryFrame
from kmeans_frames.options.call import Options
from kmeans_frames.results.plots import charts
from kmeans_frames.results.plots.style import axes_or_new
from kmeans_frames.results.strays import stray_note
from kmeans_frames.results.tables import TableT

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DEFAULT_KS = range(1, 11)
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

    def __init__(self, choice: Recommendation, group: Group, template: InMemoryFrame) -> None:
        self.verdict = choice.verdict
        self.k = choice.k
        self.runners_up = choice.runners_up
        self.elbow = choice.elbow
        self.table = template.table(choice.table, like=())
        self._choice = choice
        self._notes = list(_notes(choice, group))

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the cost and the silhouette, marking the elbow and `k`; return the axes."""
        return charts.draw_choice_of_k(self._choice, self._finding().capitalize(), axes_or_new(ax))

    def _finding(self) -> str:
        if self.verdict == "none":
            return "no clear clusters"
        return f"{self.k} {self.verdict} clusters"

    def _page(self) -> printing.Page:
        title = f"k = {self.k}. The data has {self._finding()}"
        if self.verdict == "none":
            title += " at any k that was tried"
        table = {name: self._choice.table[name] for name in PRINTED}
        return printing.Page(f"{title}.", table, self._notes)


def k_choice(loaded: Loaded, options: Options, ks: Sequence[int]) -> KChoice:
    """Return the result of `choose_k`, for `ks` in ascending order."""
    (group,) = loaded.groups
    return KChoice(_recommend(group, options, ks), group, loaded.frame.template)


def chosen_k(group: Group, options: Options) -> ChosenK:
    """Return what k="auto" takes: the recommended k, or the elbow where there are no clusters."""
    choice = _recommend(group, options, DEFAULT_KS)
    if choice.verdict == "none" and choice.elbow:
        return ChosenK(choice.elbow, choice.verdict, is_elbow=True, without_strays=False)
    has_strays = choice.strays is not None
    return ChosenK(choice.k, choice.verdict, is_elbow=False, without_strays=has_strays)


def _recommend(group: Group, options: Options, ks: Sequence[int]) -> Recommendation:
    """Return the recommendation for one group's rows."""
    recipe = options.recipe
    for k in ks:
        if k <= group.size:
            Plan(k).expect(group.size, group.encoder.row_width)
    problem = group.problem(options.seed, rule_of(recipe))
    circles = [axes.start for feature, axes in group.encoder.spans if feature.circle(feature.name)]
    try:
        return recommend_k(problem, ks, group.encoder.number, recipe.weights is not None, circles)
    except TooFewRows as shortage:
        raise too_few_rows(recipe, ks[0], shortage.distinct) from None


def _notes(choice: Recommendation, group: Group) -> Iterator[str]:
    """Yield the notes that go under the printed table."""
    yield _alternatives(choice)
    if choice.verdict == "none" and choice.elbow and group.size < FEW_ROWS:
        yield f"In only {group.size} rows, even real clusters can be too faint to tell from chance."
    last = choice.table["k"][-1]
    if choice.k == last and last != choice.max_k:
        yield f"{last} is the largest k that was tried, so try larger ones too."
    elif choice.verdict == "overlapping" and last in choice.runners_up and not choice.max_k:
        yield f"The largest k that was tried, {last}, does well, so try larger ones too."
    elif choice.separate_groups > choice.k:
        yield f"At a larger k, gaps part the rows into {choice.separate_groups} groups or more."
    if choice.max_k:
        yield f"k stops at the {counted(choice.max_k, 'distinct row')}."
    if choice.strays:
        yield stray_note(choice.strays, group)


def _alternatives(choice: Recommendation) -> str:
    """Return a note on the runners-up and the elbow."""
    elbow = choice.elbow
    if elbow and choice.verdict == "none":
        return f"The elbow is at {elbow}, so k={elbow} is a way to cut the data into bands."
    note = f"The elbow is at {elbow}." if elbow else "The cost curve has no elbow."
    if not choice.runners_up:
        return note
    heading = "Runners-up" if len(choice.runners_up) > 1 else "Runner-up"
    return f"{heading}: {' and '.join(map(str, choice.runners_up))}. {note}"
