"""Plots of `choose_k` and `compare_inits`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.results.plots.style import COLOURS, name_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
    name_axes(
        ax, "No clear clusters" if k == 1 else f"{k} clusters", "Number of clusters, k", "Cost"
    )
    ax.legend(loc="upper right")
    return ax


def starts(kinds: Sequence[str], costs: Array, ax: "Axes") -> "Axes":
    """`costs` has a row of runs for each kind."""
    bins = np.histogram_bin_edges(costs, 12, (costs.min(), costs.max() * (1 + 1e-6)))
    colours = [*COLOURS[3:6], COLOURS[1], COLOURS[0]]
    ax.hist(list(costs), bins.tolist(), color=colours, label=list(kinds), rwidth=0.85)
    name_axes(ax, f"Final cost of {costs.shape[1]:,} runs from each start", "Cost", "Runs")
    ax.legend(title="Start", loc="upper right")
    return ax
