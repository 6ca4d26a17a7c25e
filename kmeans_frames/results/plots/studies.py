"""Plots of `choose_k` and `compare_inits`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.results.plots.style import COLOURS, name_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BINS = 30


def choice(
    table: Mapping[str, Array],
    elbow: int | None,
    k: int,
    runners_up: Sequence[int],
    title: str,
    ax: "Axes",
) -> "Axes":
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
    if k > 1:
        ax.axvline(k, color=COLOURS[2], linewidth=2, zorder=1, label=f"Recommended: {k}")
    for other in runners_up:
        ax.axvline(other, color=COLOURS[2], linestyle=":", zorder=1, label=f"Runner-up: {other}")
    ax.set_ylim(0, 1.05 * top)
    ax.xaxis.get_major_locator().set_params(integer=True, nbins=13)  # type: ignore[call-arg]
    name_axes(ax, title, "Number of clusters, k", "Cost")
    ax.legend(loc="best")
    return ax


def starts(kinds: Sequence[str], costs: Array, ax: "Axes") -> "Axes":
    """A histogram for each kind, one above another. `costs` has a row of runs for each."""
    runs = costs.shape[1]
    # Costs that differ only in their last digits belong in one bin.
    edges = np.histogram_bin_edges(costs, BINS, (costs.min(), max(costs.max(), 1.01 * costs.min())))
    for level, (kind, each) in enumerate(zip(kinds, costs, strict=True)):
        heights, base = 0.9 * np.histogram(each, edges)[0] / runs, len(kinds) - 1 - level
        ax.bar(
            edges[:-1], heights, np.diff(edges), base, align="edge", color=COLOURS[0], label=kind
        )
        ax.axhline(base, color="grey", linewidth=0.5)
    ax.set_yticks(np.arange(len(kinds))[::-1] + 0.45, kinds)
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(0, len(kinds))
    name_axes(ax, f"Final cost of {runs:,} runs from each start", "Cost", "Share of runs")
    return ax
