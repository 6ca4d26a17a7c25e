"""Charts of a profile, of margins, of the choice of k, and of the kinds of start."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kmeans_frames import printing
from kmeans_frames.analysis.confidence import margins
from kmeans_frames.analysis.profile import most_distinctive
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER
from kmeans_frames.errors import Fault, KMeansError
from kmeans_frames.features.recipe import Name
from kmeans_frames.results.group_view import GroupView
from kmeans_frames.results.plots import style
from kmeans_frames.results.plots.scales import set_named_ticks
from kmeans_frames.results.plots.style import COLOURS, PLAIN_TEXT, GetAxes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_TRAITS = 30
MOST_ANNOTATED_CLUSTERS = 14
LONGEST_LABEL = 48
BAND_HEIGHT = 0.85
BINS = 30


def draw_profile(view: GroupView, columns: Sequence[Name], get_axes: GetAxes) -> "Axes":
    """Draw a heat map of each cluster's standardised differences from the whole."""
    traits = view.traits(columns)
    shown = most_distinctive(traits, [trait.differences for trait in traits], MOST_TRAITS)
    title = view.title
    if len(shown) < len(traits):
        title = f"{title}\nThe {len(shown)} most distinctive of {len(traits):,} traits".strip()
    labels = [printing.clipped(trait.label, LONGEST_LABEL) for trait in shown]
    width = min(3 + 0.09 * max(map(len, labels)) + 0.55 * view.k, 14)
    height = 1.8 + 0.32 * len(shown) + 0.05 * max(map(len, view.short_names))
    ax = get_axes(width, height)

    differences = np.array([trait.differences for trait in shown])
    # Without a ceiling, one extreme cluster would wash out the rest.
    limit = float(np.clip(np.nan_to_num(np.abs(differences)).max(), 1, 3))
    image = ax.imshow(differences, "RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    if view.k <= MOST_ANNOTATED_CLUSTERS:
        for (row, cluster), value in np.ndenumerate(differences):
            colour = "white" if abs(value) > 0.6 * limit else "black"
            text = "" if np.isnan(value) else f"{value:+z.1f}"
            ax.text(cluster, row, text, color=colour, ha="center", va="center", size="small")
    ax.set_yticks(range(len(shown)), labels, **PLAIN_TEXT)
    set_named_ticks(ax.xaxis, view.short_names)
    ax.figure.colorbar(image, ax=ax, label="Standard deviations from\nthe overall mean")
    style.set_labels(ax, title, view.noun, "")
    return ax


def draw_margins(view: GroupView, get_axes: GetAxes) -> "Axes":
    """Draw each cluster's margins in order, in bands of one height so that small ones show."""
    model = view.whole_model  # an empty cluster may be a runner-up
    if len(model.cluster_ids) == 1:
        problem = "With one cluster, no row has a runner-up."
        raise KMeansError(Fault(problem, "fit two clusters or more."))
    sample = view.sample
    positions = model.cluster_ids.searchsorted(view.cluster_ids)
    labels = np.append(positions, OUTLIER)[sample.labels]  # OUTLIER indexes the last
    _, values = margins(model.points(sample.table), labels, model.borders.centroids)
    ax = get_axes(style.WIDTH, min(1.8 + 0.5 * view.k, 3 + 0.22 * view.k, 10))
    for cluster, cluster_id in enumerate(view.cluster_ids):
        (members,) = np.nonzero(sample.labels == cluster)
        members = members[np.argsort(-values[members])]
        running = np.append(0, sample.weights[members].cumsum())
        edges = cluster + BAND_HEIGHT * (running / running[-1] - 0.5)
        colour = style.colour_of(cluster_id)
        ax.stairs(values[members], edges, orientation="horizontal", fill=True, color=colour)

    kept = sample.labels != OUTLIER
    mean = np.average(values[kept], weights=sample.weights[kept])
    ax.axvline(mean, color="black", linestyle="--", linewidth=1, label=f"Mean: {mean:.2f}")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0)
    set_named_ticks(ax.yaxis, style.names_with_sizes(view))
    ax.set(xlim=(np.clip(values[kept].min(), -1, 0), 1), ylim=(view.k - 0.4, -0.6))
    x_label = "Margin (0 is as near to another centroid, and 1 is at its own)"
    style.set_labels(ax, style.sample_title(view), x_label, style.size_heading(view))
    return ax


def draw_choice_of_k(
    table: Mapping[str, Array], shortlist: Sequence[int], elbow: int | None, title: str, ax: "Axes"
) -> "Axes":
    """Draw the cost and the silhouette by k, and mark the elbow, the choice and its runners-up."""
    ks = table["k"]
    costs = table["Cost"]
    silhouettes = table["Silhouette"]
    ax.plot(ks, costs, "o-", color=COLOURS[0], label="Cost")

    # The silhouette shares the plot on a scale of its own, shown at the right.
    top = float(costs.max()) or 1.0
    lowest = min(float(np.nan_to_num(silhouettes).min()), 0)

    def to_height(silhouette: Any) -> Any:
        return (silhouette - lowest) / (1 - lowest) * top

    def to_silhouette(height: Any) -> Any:
        return height / top * (1 - lowest) + lowest

    ax.plot(ks, to_height(silhouettes), "s--", color=COLOURS[1], label="Silhouette")
    ax.secondary_yaxis("right", functions=(to_silhouette, to_height)).set_ylabel("Silhouette")

    if elbow is not None:
        cost = costs[ks == elbow]
        label = f"Elbow: {elbow}"
        ax.plot(elbow, cost, "o", color="black", ms=16, fillstyle="none", label=label)
    best, *runners_up = shortlist
    ax.axvline(best, color=COLOURS[2], linewidth=2, zorder=1, label=f"Recommended: {best}")
    for k in runners_up:
        ax.axvline(k, color=COLOURS[2], linestyle=":", zorder=1, label=f"Runner-up: {k}")
    ax.set_ylim(0, 1.05 * top)
    ax.locator_params("x", integer=True, nbins=13)
    style.set_labels(ax, title, "Number of clusters, k", "Cost")
    ax.legend(loc="best")
    return ax


def draw_init_costs(inits: Sequence[str], costs: Array, ax: "Axes") -> "Axes":
    """Draw a histogram of (inits, runs) costs for each kind of start, one above another."""
    runs = costs.shape[1]
    # Costs that differ only in their last digits belong in one bin.
    edges = np.histogram_bin_edges(costs, BINS, (costs.min(), max(costs.max(), 1.01 * costs.min())))
    bases = np.arange(len(inits))[::-1]
    for init, init_costs, base in zip(inits, costs, bases, strict=True):
        heights = 0.9 * np.histogram(init_costs, edges)[0] / runs
        widths = np.diff(edges)
        ax.bar(edges[:-1], heights, widths, base, align="edge", color=COLOURS[0], label=init)
        ax.axhline(base, color="grey", linewidth=0.5)
    ax.set_yticks(bases + 0.45, inits)
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(0, len(inits))
    style.set_labels(ax, f"Final cost of {runs:,} runs from each start", "Cost", "Share of runs")
    return ax
