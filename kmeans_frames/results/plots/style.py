"""What all plots share. Users' text is never typeset as mathematics."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from kmeans_frames import printing
from kmeans_frames.engine.arrays import Array
from kmeans_frames.errors import Fault, KMeansError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The first five stay far apart for colour-blind readers too. Past eight, markers change as well.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#A50F15", "#F781BF", "#5D3A9B", "#56B4E9", "#8C8C3A")
MARKERS = "os^DvP<>"
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
SIZE = (7.5, 4.8)

Canvas = Callable[[tuple[float, float]], "Axes"]
"""Gives axes to draw on, which if they are new have this width and height in inches."""


class Captions(NamedTuple):
    """What a plot says of one group's clusters."""

    title: str
    noun: str
    """What a cluster is called."""
    numbers: list[int]
    names: list[str]
    """Each cluster's number, and then its name if it has one."""
    sizes: Array
    """As the tables give them."""
    unit: str
    """What sizes count."""
    outliers: float
    rows: int
    """Of the group, outliers too."""

    @property
    def with_sizes(self) -> list[str]:
        pairs = zip(self.names, self.sizes.tolist(), strict=True)
        return [f"{name} ({printing.figure(size)})" for name, size in pairs]

    @property
    def heading(self) -> str:
        return f"{self.noun} ({self.unit})"

    def title_with(self, drawn: int, *notes: str) -> str:
        sample = [f"A sample of {drawn:,} of {self.rows:,} rows"] * (drawn < self.rows)
        return "\n".join([self.title, *sample, *notes]).strip()


def colour_of(number: int) -> str:
    return COLOURS[(number - 1) % len(COLOURS)]


def marker_of(number: int) -> str:
    return MARKERS[(number - 1) // len(COLOURS) % len(MARKERS)]


@contextmanager
def needing_matplotlib() -> Iterator[None]:
    try:
        yield
    except ImportError:
        fault = Fault("Plots need matplotlib.", "install it:", "pip install matplotlib")
        raise KMeansError(fault) from None


def axes_or_new(ax: "Axes | None", size: tuple[float, float] = SIZE) -> "Axes":
    if ax is not None:
        return ax
    with needing_matplotlib():
        from matplotlib import pyplot
    return pyplot.subplots(figsize=size, layout="constrained")[1]


def name_axes(ax: "Axes", title: str, across: str, up: str) -> None:
    ax.set_title(printing.legible(title), size="medium", **PLAIN)
    ax.set_xlabel(printing.legible(across), **PLAIN)
    ax.set_ylabel(printing.legible(up), **PLAIN)
