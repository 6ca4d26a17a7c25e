"""A figure as SVG: one picture of its shapes, under text that the reader's own fonts show.

Matplotlib's SVG keeps text as text, and gives the same bytes twice, only under global settings,
which other threads would see. Its thousands of shapes would also make a heavy page.
"""

import base64
import io
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from matplotlib.backends import backend_agg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.image import imsave

agg: Any = backend_agg  # it has no types

POINTS_PER_INCH = 72
# For each alignment: SVG's name for it, and the share of the text's width that is before it.
ANCHORS = {"left": ("start", 0.0), "center": ("middle", 0.5), "right": ("end", 1.0)}


class _ShapeRenderer(agg.RendererAgg):  # type: ignore[misc]
    """Draws all but plain text, which it collects as SVG elements."""

    def __init__(self, width: int, height: int, dpi: float) -> None:
        super().__init__(width, height, dpi)
        self.texts: list[Element] = []

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: Any,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        if ismath:  # the powers of ten on a log scale
            super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)
            return
        # The reader's font may be wider than this one, so text is held where it is aligned.
        anchor, share = ANCHORS[mtext.get_horizontalalignment() if mtext else "center"]
        width, _, _ = self.get_text_width_height_descent(s, prop, ismath)
        attributes = {
            "transform": f"translate({x:.1f} {y:.1f}) rotate({-angle:.1f})",
            "x": f"{share * width:.1f}",
            "text-anchor": anchor,
            "font-family": f"'{prop.get_name()}', sans-serif",
            "font-size": f"{self.points_to_pixels(prop.get_size_in_points()):.1f}",
            "fill": to_hex(gc.get_rgb()),
        }
        text = Element("text", attributes)
        text.text = s
        self.texts.append(text)


def to_svg(figure: Figure) -> bytes:
    """Return the figure as an SVG document."""
    width, height = map(int, figure.bbox.size)
    renderer = _ShapeRenderer(width, height, figure.dpi)
    figure.draw(renderer)
    png = io.BytesIO()
    pixels = np.asarray(renderer.buffer_rgba())
    imsave(png, pixels, format="png", origin="upper")

    svg = Element(
        "svg",
        xmlns="http://www.w3.org/2000/svg",
        width=f"{figure.get_figwidth() * POINTS_PER_INCH:.0f}pt",
        height=f"{figure.get_figheight() * POINTS_PER_INCH:.0f}pt",
        viewBox=f"0 0 {width} {height}",
    )
    link = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
    SubElement(svg, "image", width=str(width), height=str(height), href=link)
    svg.extend(renderer.texts)
    document: bytes = tostring(svg)
    return document
