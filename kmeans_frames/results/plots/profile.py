"""A profile as a heat map."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from kmeans_frames import printing
from kmeans_frames.analysis.profile import Trait, most_distinctive
from kmeans_frames.results.plots.scales import name_clusters
from kmeans_frames.results.plots.style import PLAIN, Canvas, Captions, name_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_TRAITS, MOST_ANNOTATED_CLUSTERS, LONGEST_NAME = 30, 14, 48


def draw(traits: Sequence[Trait], captions: Captions, canvas: Canvas) -> "Axes":
    shown, title = most_distinctive(traits, MOST_TRAITS), captions.title
    if len(shown) < len(traits):
        title = f"{title}\nThe {len(shown)} most distinctive of {len(traits):,} traits".strip()
    names = [printing.clipped(trait.label, LONGEST_NAME) for trait in shown]
    k, longest = len(captions.names), max(map(len, captions.names))
    width = min(3 + 0.09 * max(map(len, names)) + 0.55 * k, 14)
    ax = canvas((width, 1.8 + 0.32 * len(shown) + 0.05 * longest))
    differences = np.array([trait.differences for trait in shown])
    # Without a ceiling, one extreme cluster would wash out the rest.
    limit = float(np.clip(np.nan_to_num(np.abs(differences)).max(), 1, 3))
    image = ax.imshow(differences, "RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    ax.set_yticks(range(len(shown)), names, **PLAIN)
    name_clusters(ax.xaxis, captions.names)
    if k <= MOST_ANNOTATED_CLUSTERS:
        for (row, place), value in np.ndenumerate(differences):
            ink = "white" if abs(value) > 0.6 * limit else "black"
            text = "" if np.isnan(value) else f"{value:+z.1f}"
            ax.text(place, row, text, color=ink, ha="center", va="center", size="small")
    ax.figure.colorbar(image, ax=ax, label="Standard deviations from\nthe overall mean")
    name_axes(ax, title, captions.noun, "")
    return ax
