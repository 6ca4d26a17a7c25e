"""What all plots share. Users' text is never typeset as mathematics."""

from typing import TYPE_CHECKING, Any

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


def name_axes(ax: "Axes", title: str, across: str, up: str) -> None:
    ax.set_title(title, size="medium", **PLAIN)
    ax.set_xlabel(across, **PLAIN)
    ax.set_ylabel(up, **PLAIN)


def side_legend(ax: "Axes", **options: Any) -> Any:
    return ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, **options)
