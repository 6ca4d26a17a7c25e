"""Short printed forms, as text and as HTML."""

import html
import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from kmeans_frames.errors import counted

MOST_ROWS, MOST_COLUMNS, LONGEST_CELL, LINE = 25, 10, 30, 96


class Page(NamedTuple):
    title: str
    table: Mapping[Any, Any]
    notes: Sequence[str] = ()


class Printable(ABC):
    @abstractmethod
    def _page(self) -> Page: ...

    def __repr__(self) -> str:
        title, columns, notes = _laid_out(self._page())
        padded = [[cell.rjust(max(map(len, cells))) for cell in cells] for cells in columns]
        rows = ["  ".join(cells).rstrip() for cells in zip(*padded, strict=True)]
        return "\n".join([title, *rows, *(textwrap.fill(note, LINE) for note in notes)])

    def _repr_html_(self) -> str:
        def tagged(tag: str, *texts: str) -> str:
            return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

        title, columns, notes = _laid_out(self._page())
        header, *rows = zip(*columns, strict=True)
        body = "".join(f"<tr>{tagged('td', *cells)}</tr>" for cells in rows)
        table = (
            f"<table><thead><tr>{tagged('th', *header)}</tr></thead><tbody>{body}</tbody></table>"
        )
        # These classes stop notebooks from typesetting what lies between two dollar signs.
        opening = '<div class="tex2jax_ignore mathjax_ignore">'
        return f"{opening}{tagged('p', title)}{table}{tagged('p', *notes)}</div>"


def figure(number: float) -> str:
    """About six significant digits, without an exponent at everyday sizes."""
    return f"{number:,.0f}" if 1e5 <= abs(number) < 1e15 else f"{number:,.6g}"


def _laid_out(page: Page) -> tuple[str, list[list[str]], list[str]]:
    """The title, the cells of each column under its name, and the notes."""
    shown = islice(page.table.items(), MOST_COLUMNS)
    columns = [[clipped(str(name)), *_cells(values[:MOST_ROWS])] for name, values in shown]
    more_rows = len(next(iter(page.table.values()))) - MOST_ROWS
    hidden = ((more_rows, "more row"), (len(page.table) - MOST_COLUMNS, "more column"))
    more = " and ".join(counted(count, noun) for count, noun in hidden if count > 0)
    return page.title, columns, [f"... and {more}"] * bool(more) + list(page.notes)


def _cells(values: Any) -> list[str]:
    if not (isinstance(values, np.ndarray) and values.dtype.kind == "f"):
        return [clipped("null" if value is None else str(value)) for value in values]
    if values.ndim > 1:
        return [clipped("[" + ", ".join(f"{x:.3g}" for x in row[:9]) + "]") for row in values]
    # One number of decimals for the column: enough for its largest value and for its range.
    finite = values[np.isfinite(values)]
    largest = float(np.abs(finite).max(initial=0.0))
    if not 1e-4 < largest < 1e15:
        return ["" if math.isnan(value) else f"{value:.5g}" for value in values]
    span = max(float(np.ptp(finite)) or largest, largest * 1e-9)
    decimals = max(4 - math.floor(math.log10(largest)), 2 - math.floor(math.log10(span)), 0)
    decimals *= not (finite == finite.round()).all()
    return ["" if math.isnan(value) else f"{value:,.{decimals}f}" for value in values]


def clipped(text: str, longest: int = LONGEST_CELL) -> str:
    """On one line, with an escape for whatever cannot be shown."""
    text = legible(text[: longest + 1]).replace("\n", "\\n")
    return text if len(text) <= longest else text[: longest - 3] + "..."


def legible(text: str) -> str:
    return "".join(x if x.isprintable() or x == "\n" else repr(x)[1:-1] for x in text)


def joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def percent(share: float) -> str:
    """Whole percents, which never round some to none or most to all."""
    if 0 < share < 0.005 or 0.995 <= share < 1 - 1e-9:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"
