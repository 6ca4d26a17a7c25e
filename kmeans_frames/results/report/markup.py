"""HTML in which text is escaped unless it was built here."""

import base64
import html
from collections.abc import Iterable, Sequence

from kmeans_frames import printing


class Html(str):
    """Markup that is safe as it stands."""


def tag(name: str, /, *children: str, **attributes: str) -> Html:
    """An attribute called `kind` is the element's class."""
    opening = name + "".join(
        f' {"class" if key == "kind" else key}="{html.escape(value)}"'
        for key, value in attributes.items()
        if value
    )
    inner = (x if isinstance(x, Html) else html.escape(printing.legible(x)) for x in children)
    return Html(f"<{opening}>" + f"{''.join(inner)}</{name}>" * (name not in ("img", "meta")))


def table(header: Sequence[Html], rows: Iterable[Sequence[Html]], kind: str = "") -> Html:
    body = tag("tbody", *(Html(tag("tr", *cells) + "\n") for cells in rows))
    return tag("div", tag("table", tag("thead", tag("tr", *header)), body, kind=kind), kind="table")


def image(svg: bytes, description: str) -> Html:
    """As an image, an SVG can neither run anything nor disturb the page."""
    source = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
    return tag("img", src=source, alt=description)
