"""The scale, ticks and label that suit each kind of axis."""

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kmeans_frames import printing
from kmeans_frames.engine.arrays import Array
from kmeans_frames.features.description import Axis
from kmeans_frames.features.times import zone_named
from kmeans_frames.results.plots.style import PLAIN_TEXT

if TYPE_CHECKING:
    from matplotlib.axis import Axis as Side

MOST_TICKS = 32
LONGEST_LINE = 50
# Even in capitals, a line of loadings then fits beside the plot.
LONGEST_LOADINGS = 44
# A duration is given in the largest unit of which it has this many.
FEWEST_UNITS = 3
PER_DAY = {"days": 1, "hours": 24, "minutes": 1440, "seconds": 86_400, "ms": 86_400_000}


def set_up_axis(axis: Axis, side: "Side") -> tuple[str, int, float]:
    """Set one side's scale and ticks. Return its label, and the factor and offset of its units."""
    label = printing.clipped(axis.label, LONGEST_LINE)
    if axis.time and axis.time.kind != "duration":
        return label, 1, _set_date_ticks(side, axis.time.zone)
    factor = 1
    if axis.time:
        unit, factor = unit_for(axis.rows)
        label = f"{label} ({unit})"
    elif axis.levels:
        set_named_ticks(side, [printing.clipped(str(level), 20) for level in axis.levels])
    elif axis.is_longitude and np.abs(axis.rows).max() > 180:
        side.set_major_formatter(lambda degrees, _: f"{180 - (180 - degrees) % 360:.10g}")
    elif axis.parts:
        label += "\n" + _loadings_text(axis.parts)
    if axis.log and not axis.levels:
        _set_log_scale(side, axis.rows, factor)
    return label, factor, 0.0


def unit_for(days: Array) -> tuple[str, int]:
    """Return the unit that suits these durations, and how many of it make a day."""
    longest = np.fmax.reduce(np.abs(days))
    for unit, per_day in PER_DAY.items():
        if longest * per_day >= FEWEST_UNITS:
            return unit, per_day
    return "ms", PER_DAY["ms"]


def set_named_ticks(side: "Side", names: Sequence[str], first: int = 0) -> None:
    """Put the names at whole numbers from `first`, skipping or slanting them where crowded."""
    step = math.ceil(len(names) / MOST_TICKS)
    shown = names[::step]
    longest = max(map(len, shown))
    text_style = dict(PLAIN_TEXT)
    is_crowded = len(shown) * (1 + longest) > 2 * MOST_TICKS
    if side is side.axes.xaxis and is_crowded and longest > 3:
        text_style.update(rotation=40, ha="right", rotation_mode="anchor")
    side.set_ticks(range(first, first + len(names), step), shown, **text_style)


def _set_log_scale(side: "Side", values: Array, factor: int) -> None:
    """Give the side a log scale, with more ticks than the powers of ten where those are few."""
    from matplotlib import ticker

    set_scale = side.axes.set_xscale if side is side.axes.xaxis else side.axes.set_yscale
    set_scale("symlog", linthresh=factor, linscale=0.5)
    decades = np.ptp(np.sign(values) * np.log10(1 + np.abs(values)))
    if decades < 1:
        side.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    elif decades < 2:
        side.set_major_locator(ticker.SymmetricalLogLocator(side.get_transform(), [1, 2, 5]))
    if decades < 2:
        side.set_major_formatter("{x:,.10g}")


def _set_date_ticks(side: "Side", zone: str | None) -> float:
    """Tick the side in dates, and return Matplotlib's number for the start of 1970."""
    import matplotlib.dates

    from kmeans_frames.results.plots.date_ticks import DateLocator

    dates: Any = matplotlib.dates  # it has no types
    local = zone_named(zone or "UTC")
    locator = DateLocator(local)
    side.axis_date(local)
    side.set_major_locator(locator)
    side.set_major_formatter(dates.ConciseDateFormatter(locator, local))
    return float(dates.date2num(np.datetime64(0, "D")))


def _loadings_text(loadings: Sequence[tuple[str, float]]) -> str:
    """Return text such as "+0.7 income, -0.5 age", wrapped only between terms."""
    terms = (f"{loading:+.1f} {printing.clipped(name, 34)}" for name, loading in loadings)
    unbroken = ", ".join(term.replace(" ", "\0") for term in terms)
    return textwrap.fill(unbroken, LONGEST_LOADINGS, break_on_hyphens=False).replace("\0", " ")
