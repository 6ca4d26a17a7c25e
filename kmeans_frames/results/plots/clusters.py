"""Plots of a clustering."""

from typing import TYPE_CHECKING

import numpy as np

from kmeans_frames.analysis.profile import Trait
from kmeans_frames.analysis.scatter import Scatter
from kmeans_frames.engine.arrays import Array
from kmeans_frames.results.plots.style import (
    COLOURS,
    MARKERS,
    MOST_ANNOTATED_CLUSTERS,
    MOST_IN_LEGEND,
    MOST_TRAITS,
    PLAIN,
    TAG,
    axes_or_new,
    name_axes,
    side_legend,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
    name_axes(ax, title, across.label, label)
    if len(numbers) <= MOST_IN_LEGEND:
        legend = side_legend(ax, title="Cluster (rows)", ncols=1 + (len(numbers) > 16))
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
    name_axes(ax, title, "Cluster", "")
    return ax
