"""Plots as SVG, made without pyplot, which would keep them or open windows."""

import io
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

from kmeans_frames.results.plots.style import Canvas, needing_matplotlib

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Text stays text, for the reader's own fonts to show, and the same plot gives the same bytes.
SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "kmeans_frames"}
DOTS_PER_INCH = 170


def as_svg(draw: Callable[[Canvas], "Axes"]) -> bytes:
    with needing_matplotlib():
        from matplotlib import style
        from matplotlib.figure import Figure
    with style.context(["default", SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure, file = Figure(layout="constrained"), io.BytesIO()

        def canvas(size: tuple[float, float]) -> "Axes":
            figure.set_size_inches(size)
            return figure.subplots()

        ax = draw(canvas)
        for marks in (*ax.collections, *ax.patches):
            marks.set_rasterized(True)  # thousands of shapes would make a heavy page
        unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(file, format="svg", dpi=DOTS_PER_INCH, metadata=unsigned)
    return file.getvalue()
