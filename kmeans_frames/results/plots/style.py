"""What all plots share: colours, titles and figures. Users' text is never typeset as maths."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

from kmeans_frames import printing
from kmeans_frames.engine.interrupts import import_module
from kmeans_frames.errors import Fault, KMeansError
from kmeans_frames.results.group_view import GroupView

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The first five stay far apart for colour-blind readers too. Past eight, markers change as well.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#A50F15", "#F781BF", "#5D3A9B", "#56B4E9", "#8C8C3A")
MARKERS = "os^DvP<>"
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
WIDTH = 7.5
HEIGHT = 4.8
SVG_DOTS_PER_INCH = 170
# Neither Matplotlib nor `catch_warnings` is safe in two threads at once.
_DRAWING = threading.Lock()

GetAxes = Callable[[float, float], "Axes"]
"""Returns axes to draw on. If they are new, their figure has this width and height in inches."""


def colour_of(cluster_id: int) -> str:
    return COLOURS[(cluster_id - 1) % len(COLOURS)]


def marker_of(cluster_id: int) -> str:
    return MARKERS[(cluster_id - 1) // len(COLOURS) % len(MARKERS)]


def names_with_sizes(view: GroupView) -> list[str]:
    """Return a label such as "2 Savers (120)" for each cluster."""
    pairs = zip(view.short_names, view.fit.tally.masses.tolist(), strict=True)
    return [f"{name} ({printing.number_text(size)})" for name, size in pairs]


def size_heading(view: GroupView) -> str:
    """Return the heading of `names_with_sizes`, which says what the sizes count."""
    weights = view.state.recipe.weights
    unit = "rows" if weights is None else printing.clipped(str(weights))
    return f"{view.noun} ({unit})"


def sample_title(view: GroupView, *notes: str) -> str:
    """Return the title for a plot of the view's sample, with a line for each note."""
    lines = [view.title]
    drawn = len(view.sample.labels)
    rows = view.fit.tally.rows_with_outliers
    if drawn < rows:
        lines.append(f"A sample of {drawn:,} of {rows:,} rows")
    return "\n".join([*lines, *notes]).strip()


def set_labels(ax: "Axes", title: str, x_label: str, y_label: str) -> None:
    """Set the title and the axis labels, as plain text."""
    ax.set_title(printing.legible(title), size="medium", **PLAIN_TEXT)
    ax.set_xlabel(printing.legible(x_label), **PLAIN_TEXT)
    ax.set_ylabel(printing.legible(y_label), **PLAIN_TEXT)


def axes_or_new(ax: "Axes | None", width: float = WIDTH, height: float = HEIGHT) -> "Axes":
    """Return `ax`, or if that is None the axes of a new pyplot figure."""
    if ax is not None:
        return ax
    with _needing_matplotlib():
        pyplot = import_module("matplotlib.pyplot")
    ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    return cast("Axes", ax)


def as_svg(draw: Callable[[GetAxes], "Axes"]) -> bytes:
    """Return a plot as SVG. It avoids pyplot, which would keep the figure or open a window."""
    with _needing_matplotlib():
        module = import_module("matplotlib.figure")
    from kmeans_frames.results.plots.svg import to_svg

    with _DRAWING, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = module.Figure(dpi=SVG_DOTS_PER_INCH, layout="constrained")

        def get_axes(width: float, height: float) -> "Axes":
            figure.set_size_inches(width, height)
            return cast("Axes", figure.subplots())

        draw(get_axes)
        return to_svg(figure)


@contextmanager
def _needing_matplotlib() -> Iterator[None]:
    """Turn a failed import into advice on what to install."""
    try:
        yield
    except ImportError:
        fault = Fault("Plots need matplotlib.", "install it:", "pip install matplotlib")
        raise KMeansError(fault) from None
