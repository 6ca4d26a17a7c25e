"""Each cluster's margins, in order."""

from typing import TYPE_CHECKING

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER
from kmeans_frames.results.plots.scales import name_clusters
from kmeans_frames.results.plots.style import SIZE, Canvas, Captions, colour_of, name_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BAND = 0.85


def draw(
    margins: Array, labels: Array, weights: Array, captions: Captions, canvas: Canvas
) -> "Axes":
    """Every cluster has a band of the same height, so that a small one can be read too."""
    k = len(captions.numbers)
    ax = canvas((SIZE[0], min(1.8 + 0.5 * k, 3 + 0.22 * k, 10)))
    for place, number in enumerate(captions.numbers):
        (members,) = np.nonzero(labels == place)
        members = members[np.argsort(-margins[members])]
        reached = np.append(0, weights[members].cumsum())
        edges = place + BAND * (reached / reached[-1] - 0.5)
        ax.stairs(
            margins[members], edges, orientation="horizontal", fill=True, color=colour_of(number)
        )
    kept = labels != OUTLIER
    mean = np.average(margins[kept], weights=weights[kept])
    ax.axvline(mean, color="black", linestyle="--", linewidth=1, label=f"Mean: {mean:.2f}")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0)
    name_clusters(ax.yaxis, captions.with_sizes)
    ax.set(xlim=(np.clip(margins[kept].min(), -1, 0), 1), ylim=(k - 0.4, -0.6))
    across = "Margin (0 is as near to another centroid, and 1 is at its own)"
    name_axes(ax, captions.title_with(len(labels)), across, captions.heading)
    return ax
