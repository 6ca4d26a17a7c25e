"""One group's clusters with their rows, as tables, plots and the report all see them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from kmeans_frames import printing
from kmeans_frames.analysis.confidence import margins
from kmeans_frames.analysis.profile import Trait, traits_of
from kmeans_frames.analysis.rules.rules import MOST_RULES, Rule, rules_for
from kmeans_frames.analysis.sample import Sample, sample_of
from kmeans_frames.analysis.scatter import scatter
from kmeans_frames.analysis.stability import stability
from kmeans_frames.engine import backend, progress
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.threads import thread_pool
from kmeans_frames.errors import Fault, KMeansError
from kmeans_frames.features.levels import group_name
from kmeans_frames.features.recipe import Name
from kmeans_frames.features.table import Table, Tables
from kmeans_frames.fitting.state import FitState, GroupFit
from kmeans_frames.results.plots import clusters, confidence, profile
from kmeans_frames.results.plots.style import Canvas, Captions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PLOTTED_ROWS = 10_000


@dataclass(frozen=True)
class GroupView:
    fitted: FitState
    fit: GroupFit
    rows: Tables
    """Those that have weight."""
    noun: str = "Cluster"

    @cached_property
    def captions(self) -> Captions:
        model, _, tally, _ = self.fit
        numbers = model.cluster_ids.tolist()
        names = [printing.clipped(f"{x} {model.names.get(x, '')}".strip()) for x in numbers]
        title, weights = group_name(self.fitted.recipe.by, model.key), self.fitted.recipe.weights
        unit = "rows" if weights is None else printing.clipped(str(weights))
        rows = tally.rows_with_outliers
        sizes = tally.masses, unit, tally.outlier_mass, rows
        return Captions(title, self.noun, numbers, names, *sizes)

    def traits(self, names: Sequence[Name]) -> list[Trait]:
        return traits_of(self.fit, self.rows, names, self.fitted.frame.template)

    def rules(self, most: int | None) -> list[Rule]:
        frame, by = self.fitted.frame, self.fitted.recipe.by
        usual = min(2 * len(self.fit.tally.rows), MOST_RULES)
        return rules_for(self.fit, self.rows, frame, by, most or usual)

    def stability(self, runs: int) -> Array:
        return stability(self.fit, self.rows, self.fitted.options, runs)

    def plot(self, names: Sequence[Name], canvas: Canvas) -> "Axes":
        picture = scatter(self.fit.model, self._sample, names, self.fitted.frame.template)
        return clusters.draw(picture, self.captions, canvas)

    def plot_profile(self, names: Sequence[Name], canvas: Canvas) -> "Axes":
        return profile.draw(self.traits(names), self.captions, canvas)

    def plot_confidence(self, canvas: Canvas) -> "Axes":
        if len(self.fit.tally.rows) == 1:
            problem = "With one cluster, no row has a runner-up."
            raise KMeansError(Fault(problem, "fit two clusters or more."))
        model, (table, labels, _) = self.fit.model, self._sample
        _, leads = margins(model.points(table), labels, model.borders.centroids)
        return confidence.draw(leads, labels, self._sample.weights, self.captions, canvas)

    @cached_property
    def _sample(self) -> Sample:
        return sample_of(self.fit, self.rows, PLOTTED_ROWS)


def views_of(fitted: FitState, extras: tuple[Name, ...] = ()) -> list[GroupView]:
    """One for each group, with rows that hold these columns too."""
    model = fitted.labeller.model
    backend.expect(fitted.report.size, model.groups[0].encoder.row_width, model.k, passes=2)
    rows = ((fit, group.rows) for fit, group in fitted.groups(extras))
    return [
        GroupView(fitted, fit, x.with_weight() if isinstance(x, Table) else x) for fit, x in rows
    ]


@contextmanager
def resampling(fitted: FitState, refits: int) -> Iterator[None]:
    """Threads, and a progress bar if the fit would have had one."""
    with thread_pool(), progress.progress_bar(fitted.options.progress):
        progress.expect(refits, "refits")
        yield
