"""Printed forms, as text and as HTML, and the formatting of the numbers and names in them."""

import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.interrupts import import_module
from kmeans_frames.errors import counted

MOST_ROWS = 25
MOST_COLUMNS = 10
LONGEST_CELL = 30
LINE_WIDTH = 96


class Page(NamedTuple):
    """What an object prints: a title, a table of columns by name, and notes under it."""

    title: str
    table: Mapping[Any, Any]
    notes: Sequence[str] = ()


class Printable(ABC):
    """An object that prints as a `Page`, in a terminal and in a notebook."""

    @abstractmethod
    def _page(self) -> Page: ...

    def __repr__(self) -> str:
        title, rows, notes = _as_text(self._page())
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.rjust, cells, widths)).rstrip() for cells in rows]
        return "\n".join([title, *lines, *(textwrap.fill(note, LINE_WIDTH) for note in notes)])

    def _repr_html_(self) -> str:
        title, (header, *rows), notes = _as_text(self._page())
        return render("notebook.html", title=title, header=header, rows=rows, notes=notes)


def render(template: str, /, **values: Any) -> str:
    """Return the HTML of a file in `templates`. Every value is escaped, so text stays text."""
    return str(_jinja_environment().get_template(template).render(values))


def number_text(number: float) -> str:
    """Return the number to about six significant digits, with no exponent at everyday sizes."""
    return f"{number:,.0f}" if 1e5 <= abs(number) < 1e15 else f"{number:,.6g}"


def percent(share: float) -> str:
    """Return the share to a tenth of a percent, never rounding some to none or most to all."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1 - 1e-9:
        return ">99.9%"
    return f"{share:.1%}"


def clipped(text: str, longest: int = LONGEST_CELL) -> str:
    """Return the text on one legible line, cut to at most `longest` characters."""
    text = legible(text[: longest + 1]).replace("\n", "\\n")
    return text if len(text) <= longest else text[: longest - 3] + "..."


def legible(text: str) -> str:
    """Return the text with a backslash escape for each unprintable character but the newline."""
    return "".join(
        char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text
    )


def joined(words: Sequence[str]) -> str:
    """Return the words as "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


@cache
def _jinja_environment() -> Any:
    jinja2 = import_module("jinja2")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kmeans_frames"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_legible_unless_markup,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        counted=counted, number_text=number_text, joined=joined, percent=percent
    )
    return environment


def _legible_unless_markup(value: Any) -> Any:
    return value if hasattr(value, "__html__") else legible(str(value))


def _as_text(page: Page) -> tuple[str, list[tuple[str, ...]], list[str]]:
    """Return the title, the header and rows of cells that fit, and the notes."""
    shown = islice(page.table.items(), MOST_COLUMNS)
    columns = [[clipped(str(name)), *_cells(values[:MOST_ROWS])] for name, values in shown]
    row_count = len(next(iter(page.table.values())))
    hidden = []
    if row_count > MOST_ROWS:
        hidden.append(counted(row_count - MOST_ROWS, "more row"))
    if len(page.table) > MOST_COLUMNS:
        hidden.append(counted(len(page.table) - MOST_COLUMNS, "more column"))
    notes = list(page.notes)
    if hidden:
        notes.insert(0, f"... and {joined(hidden)}")
    return page.title, list(zip(*columns, strict=True)), notes


def _cells(values: Any) -> list[str]:
    """Return a column's values as text."""
    if not (isinstance(values, np.ndarray) and values.dtype.kind == "f"):
        return [clipped("null" if value is None else str(value)) for value in values]
    if values.ndim > 1:
        vectors = (", ".join(f"{value:.3g}" for value in row[:9]) for row in values)
        return [clipped(f"[{vector}]") for vector in vectors]
    spec = _format_spec(values[np.isfinite(values)])
    return ["" if math.isnan(value) else format(value, spec) for value in values]


def _format_spec(values: Array) -> str:
    """Return one format for a column, with decimals enough for its largest value and its range."""
    largest = float(np.abs(values).max(initial=0.0))
    if not 1e-4 < largest < 1e15:
        return ".5g"
    if (values == values.round()).all():
        return ",.0f"
    span = max(float(np.ptp(values)) or largest, largest * 1e-9)
    decimals = max(4 - math.floor(math.log10(largest)), 2 - math.floor(math.log10(span)), 0)
    return f",.{decimals}f"
