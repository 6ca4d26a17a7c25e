"""The scale, ticks and label that suit each kind of axis."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kmeans_frames import printing
from kmeans_frames.analysis.scatter import Axis
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER
from kmeans_frames.features.times import zone_named
from kmeans_frames.results.plots.style import PLAIN

if TYPE_CHECKING:
    from matplotlib import axis as sides

MOST_TICKS, LONGEST_LINE = 32, 50
FEWEST_UNITS = 3
PER_DAY = {"days": 1, "hours": 24, "minutes": 1440, "seconds": 86_400, "ms": 86_400_000}


class Scale(NamedTuple):
    axis: Axis
    label: str
    transform: Any
    """From the plot's coordinates to those that lie evenly on the page."""
    factor: float = 1.0
    origin: float = 0.0

    def even(self, values: Array) -> Array:
        """A table's values, as they will lie on the page."""
        return np.array(self.transform.transform(values * self.factor + self.origin), float)

    def drawn(self, even: Array) -> Array:
        return np.asarray(self.transform.inverted().transform(even))


def fitted_to(axis: Axis, side: "sides.Axis") -> Scale:
    """Prepare one side of a plot for an axis."""
    label, factor, origin = printing.clipped(axis.label, LONGEST_LINE), 1.0, 0.0
    if axis.time and axis.time.kind == "duration":
        unit, factor = unit_for(axis.rows)
        label = f"{label} ({unit})"
    elif axis.time:
        origin = _show_dates(side, axis.time.zone)
    elif axis.levels:
        _name_ticks(side, [printing.clipped(str(level), 20) for level in axis.levels])
    elif axis.is_longitude and max(axis.rows.max(), -axis.rows.min()) > 180:
        side.set_major_formatter(lambda degrees, _: f"{180 - (180 - degrees) % 360:.10g}")
    elif axis.parts:
        label += "\n" + _made_of(axis.parts)
    if axis.log and not (origin or axis.levels or (axis.time and axis.time.kind != "duration")):
        set_scale = side.axes.set_xscale if side is side.axes.xaxis else side.axes.set_yscale
        set_scale("symlog", linthresh=factor, linscale=0.5)
    return Scale(axis, label, side.get_transform(), factor, origin)


def unit_for(days: Array) -> tuple[str, int]:
    """The unit that suits these durations, and how many of it make a day."""
    longest = np.fmax.reduce(np.abs(days))
    unit = next((unit for unit, many in PER_DAY.items() if longest * many >= FEWEST_UNITS), "ms")
    return unit, PER_DAY[unit]


def name_clusters(side: "sides.Axis", names: Sequence[str], outliers: bool = False) -> None:
    """Each cluster stands at its position."""
    _name_ticks(side, ["Outliers"] * outliers + list(names), first=OUTLIER * outliers)


def _name_ticks(side: "sides.Axis", names: Sequence[str], first: int = 0) -> None:
    places = range(0, len(names), -(-len(names) // MOST_TICKS))
    shown, style = [names[place] for place in places], dict(PLAIN)
    if side is side.axes.xaxis and len(shown) * (1 + max(map(len, shown))) > 2 * MOST_TICKS:
        is_long = max(map(len, shown)) > 3
        style |= {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_long else {}
    side.set_ticks([first + place for place in places], shown, **style)


def _show_dates(side: "sides.Axis", zone: str | None) -> float:
    """Return where the start of 1970 lies."""
    import matplotlib.dates

    from kmeans_frames.results.plots.date_ticks import DateLocator

    dates: Any = matplotlib.dates  # it has no types
    local = zone_named(zone or "UTC")
    side.axis_date(local)
    side.set_major_locator(locator := DateLocator(local))
    side.set_major_formatter(dates.ConciseDateFormatter(locator, local))
    return float(dates.date2num(np.datetime64(0, "D")))


def _made_of(parts: Sequence[tuple[str, float]]) -> str:
    terms = (f"{loading:+.1f} {printing.clipped(name, 24)}" for name, loading in parts)
    unbroken = ", ".join(term.replace(" ", "\0") for term in terms)
    return textwrap.fill(unbroken, LONGEST_LINE, break_on_hyphens=False).replace("\0", " ")
