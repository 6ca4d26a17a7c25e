"""The only code that knows matplotlib. Users' text is never typeset as mathematics."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kmeans_frames.analysis.profile import Trait
from kmeans_frames.analysis.scatter import Scatter
from kmeans_frames.engine.points import Array
from kmeans_frames.errors import Fault, KMeansError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers set the rest apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#777777")
MARKERS = "os^DvP<>"
MOST_IN_LEGEND, MOST_TRAITS, MOST_ANNOTATED_CLUSTERS = 24, 30, 14
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
TAG = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.85, "linewidth": 0}


def axes_or_new(ax: "Axes | None", size: tuple[float, float] = (7.5, 4.8)) -> "Axes":
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError:
        fault = Fault("Plots need matplotlib.", "install it:", "pip install matplotlib")
        raise KMeansError(fault) from None
    return pyplot.subplots(figsize=size, layout="constrained")[1]


def clusters(scatter: Scatter, title: str, ax: "Axes") -> "Axes":
    across, *others = scatter.axes
    drawn, numbers = len(scatter.clusters), scatter.numbers
    if others:
        heights, centroid_heights, label = others[0].rows, others[0].centroids, others[0].label
    else:
        jitter = np.random.default_rng(0).uniform(-0.3, 0.3, drawn)
        heights, centroid_heights, label = numbers[scatter.clusters] + jitter, numbers, "Cluster"
        ax.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    size = float(np.clip(12_000 / drawn, 4, 30))
    for place, (number, rows) in enumerate(zip(numbers.tolist(), scatter.sizes, strict=True)):
        members, turn = scatter.clusters == place, number - 1
        ax.scatter(
            across.rows[members],
            heights[members],
            s=size,
            color=COLOURS[turn % len(COLOURS)],
            marker=MARKERS[turn // len(COLOURS) % len(MARKERS)],
            alpha=0.75,
            linewidths=0,
            label=f"{number} ({rows:,.0f})",
            zorder=2 - rows / scatter.sizes.sum(),  # small clusters lie on top
        )
        middle = (across.centroids[place], centroid_heights[place])
        ax.annotate(str(number), middle, (7, 7), textcoords="offset points", bbox=TAG, size="small")
    marks = {"s": 90, "c": "black", "edgecolors": "white", "zorder": 3, "label": "Centroid"}
    ax.scatter(across.centroids, centroid_heights, marker="X", **marks)  # type: ignore[arg-type]
    for axis, set_scale in zip(scatter.axes, (ax.set_xscale, ax.set_yscale), strict=False):
        if axis.log:
            set_scale("symlog", linthresh=1)
    if drawn < scatter.sizes.sum():
        title = f"{title}\nA sample of {drawn:,} of {scatter.sizes.sum():,.0f} rows".strip()
    _name(ax, title, across.label, label)
    if len(numbers) <= MOST_IN_LEGEND:
        legend = _legend(ax, title="Cluster (rows)", ncols=1 + (len(numbers) > 16))
        for handle in legend.legend_handles[:-1]:
            handle.set_sizes([40])
    return ax


def profile(traits: list[list[Trait]], numbers: Array, title: str, ax: "Axes | None") -> "Axes":
    differences = np.array([[trait.Difference for trait in each] for each in traits]).T
    reach = np.nan_to_num(np.abs(differences)).max(axis=1)
    shown = np.sort(np.argsort(-reach, kind="stable")[:MOST_TRAITS])
    if len(shown) < len(reach):
        title = f"{title}\nThe {len(shown)} most distinctive of {len(reach):,} traits".strip()
    names = [t.Column if t.Level is None else f"{t.Column} = {t.Level}" for t in traits[0]]
    width = 3 + 0.09 * max(len(names[row]) for row in shown) + 0.55 * len(numbers)
    ax = axes_or_new(ax, (min(width, 16), 1.8 + 0.32 * len(shown)))
    limit = float(np.clip(reach.max(), 1, 3))  # or one extreme cluster would wash out the rest
    image = ax.imshow(differences[shown], "RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    ax.set_yticks(range(len(shown)), [names[row] for row in shown], **PLAIN)
    ticks = range(0, len(numbers), 1 + len(numbers) // 30)
    ax.set_xticks(ticks, [str(numbers[place]) for place in ticks])
    if len(numbers) <= MOST_ANNOTATED_CLUSTERS:
        for (row, place), value in np.ndenumerate(differences[shown]):
            ink = "white" if abs(value) > 0.6 * limit else "black"
            text = "" if np.isnan(value) else f"{value:+z.1f}"
            ax.text(place, row, text, color=ink, ha="center", va="center", size="small")
    ax.figure.colorbar(image, ax=ax, label="Standard deviations from\nthe overall mean")
    _name(ax, title, "Cluster", "")
    return ax


def choice(table: Mapping[str, Array], elbow: int | None, k: int, ax: "Axes") -> "Axes":
    ks, costs = table["k"], table["Cost"]
    ax.plot(ks, costs, "o-", color=COLOURS[0], label="Cost")
    # The silhouette shares the plot on a scale of its own, shown at the right.
    top, floor = float(costs.max()) or 1.0, min(float(np.nan_to_num(table["Silhouette"]).min()), 0)
    heights = (table["Silhouette"] - floor) / (1 - floor) * top
    ax.plot(ks, heights, "s--", color=COLOURS[1], label="Silhouette")
    scales: Any = (
        lambda height: height / top * (1 - floor) + floor,
        lambda silhouette: (silhouette - floor) / (1 - floor) * top,
    )
    ax.secondary_yaxis("right", functions=scales).set_ylabel("Silhouette")
    if elbow is not None:
        ring = {"markersize": 16, "fillstyle": "none", "color": "black", "label": f"Elbow: {elbow}"}
        ax.plot(elbow, costs[ks == elbow], "o", **ring)  # type: ignore[arg-type]
    ax.axvline(k, color=COLOURS[2], linestyle=":", linewidth=2, label=f"Recommended: {k}")
    ax.set_ylim(0, 1.05 * top)
    ax.xaxis.get_major_locator().set_params(integer=True, nbins=13)  # type: ignore[call-arg]
    _name(ax, "No clear clusters" if k == 1 else f"{k} clusters", "Number of clusters, k", "Cost")
    ax.legend(loc="upper right")
    return ax


def starts(kinds: Sequence[str], costs: Array, ax: "Axes") -> "Axes":
    """`costs` has a row of runs for each kind."""
    bins = np.histogram_bin_edges(costs, 12, (costs.min(), costs.max() * (1 + 1e-6)))
    colours = [*COLOURS[3:6], COLOURS[1], COLOURS[0]]
    ax.hist(list(costs), bins.tolist(), color=colours, label=list(kinds), rwidth=0.85)
    _name(ax, f"Final cost of {costs.shape[1]:,} runs from each start", "Cost", "Runs")
    ax.legend(title="Start", loc="upper right")
    return ax


def _name(ax: "Axes", title: str, across: str, up: str) -> None:
    ax.set_title(title, size="medium", **PLAIN)
    ax.set_xlabel(across, **PLAIN)
    ax.set_ylabel(up, **PLAIN)


def _legend(ax: "Axes", **options: Any) -> Any:
    return ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, **options)
