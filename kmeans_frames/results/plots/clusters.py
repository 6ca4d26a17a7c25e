"""The rows of each cluster, and the centroids."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from kmeans_frames import printing
from kmeans_frames.analysis.scatter import Scatter
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER
from kmeans_frames.errors import counted
from kmeans_frames.results.plots import scales
from kmeans_frames.results.plots.style import (
    PLAIN,
    SIZE,
    Canvas,
    Captions,
    colour_of,
    marker_of,
    name_axes,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_IN_LEGEND, MOST_IN_A_COLUMN = 40, 16
TAG = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.85, "linewidth": 0}
# These are shares of the clusters' range. Outliers beyond the first are drawn at the second.
FAR, EDGE = 4.0, 0.3
# Rows that coincide are fanned out once the average row lies in a pile of this many.
PILE = 2
# A fan's least and greatest radius, and the room that each point of a mark's width needs in it.
FAN, ROOM = (0.025, 0.1), 0.002
GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


def draw(scatter: Scatter, captions: Captions, canvas: Canvas) -> "Axes":
    labels, k = scatter.labels, len(captions.numbers)
    columns = -(-k // MOST_IN_A_COLUMN) if k <= MOST_IN_LEGEND else 0
    legend_width = columns * (0.5 + 0.075 * max(map(len, captions.with_sizes)))
    ax = canvas((SIZE[0] - 1 + legend_width, SIZE[1] + 0.4))
    sides = [scales.fitted_to(axis, side) for axis, side in zip(scatter.axes, (ax.xaxis, ax.yaxis))]  # noqa: B905
    rows = np.array([side.even(side.axis.rows) for side in sides])
    notes = [_drawn_in(rows, labels)]
    if len(sides) == 2:
        notes.append(_fanned_out(rows, labels))
    across, *up = (side.drawn(values) for side, values in zip(sides, rows, strict=True))
    centroids = [side.drawn(side.even(side.axis.centroids)) for side in sides]
    if not up:
        up = [labels + np.random.default_rng(0).uniform(-0.3, 0.3, len(labels))]
        centroids.append(np.arange(k))
        scales.name_clusters(ax.yaxis, captions.names, outliers=bool(captions.outliers))
    _mark_rows(ax, across, up[0], labels, captions)
    _mark_centroids(ax, centroids[0], centroids[1], captions)
    if scatter.aspect:
        ax.set_aspect(scatter.aspect, adjustable="datalim")
    x_label, y_label, *_ = [*(side.label for side in sides), captions.noun]
    name_axes(ax, captions.title_with(len(labels), *filter(None, notes)), x_label, y_label)
    if columns:
        _add_legend(ax, captions.heading, columns)
    return ax


def _mark_rows(ax: "Axes", across: Array, up: Array, labels: Array, captions: Captions) -> None:
    size = _mark_area(len(labels))
    for place, (number, label) in enumerate(
        zip(captions.numbers, captions.with_sizes, strict=True)
    ):
        members = labels == place
        marks: dict[str, Any] = {"color": colour_of(number), "marker": marker_of(number)}
        marks["zorder"] = 2 - members.mean()  # small clusters lie on top
        ax.scatter(across[members], up[members], size, alpha=0.75, lw=0, label=label, **marks)
    if captions.outliers:
        aside, label = labels == OUTLIER, f"Outliers ({printing.figure(captions.outliers)})"
        marks = {"color": "#555555", "marker": "+", "zorder": 2, "label": label}
        ax.scatter(across[aside], up[aside], max(size, 14), lw=0.7, **marks)


def _mark_centroids(ax: "Axes", across: Array, up: Array, captions: Captions) -> None:
    ax.scatter(across, up, 90, "black", marker="X", edgecolors="white", zorder=3, label="Centroid")
    for number, *middle in zip(captions.numbers, across, up, strict=True):
        tag: dict[str, Any] = {"textcoords": "offset points", "bbox": TAG, "size": "small"}
        ax.annotate(str(number), (middle[0], middle[1]), (7, 7), **tag)


def _add_legend(ax: "Axes", title: str, columns: int) -> None:
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0}
    spacing: dict[str, Any] = {"handletextpad": 0.2, "columnspacing": 0.6, "labelspacing": 0.4}
    legend: Any = ax.legend(title=title, ncols=columns, frameon=False, **place, **spacing)
    for handle in legend.legend_handles[:-1]:
        handle.set_sizes([40])
    for text in (legend.get_title(), *legend.get_texts()):
        text.set(**PLAIN)


def _drawn_in(rows: Array, labels: Array) -> str:
    """Bring far outliers to the edge, in place, where they would shrink the clusters to a dot."""
    moved = np.zeros(len(labels), bool)
    for values in rows:
        low, high = _extremes(values[labels != OUTLIER])
        span = high - low
        if span and ((values < low - FAR * span) | (values > high + FAR * span)).any():
            moved |= (values < low - EDGE * span) | (values > high + EDGE * span)
            values.clip(low - EDGE * span, high + EDGE * span, out=values)
    return f"{counted(int(moved.sum()), 'far outlier')} drawn at the edge" * bool(moved.any())


def _fanned_out(rows: Array, labels: Array) -> str:
    """Spread each pile of rows over a disc, in place, so that its area shows how many they are."""
    lows, highs = np.transpose([_extremes(values) for values in rows])
    spans = np.where(highs > lows, highs - lows, 1.0)[:, None]
    (seen,) = np.nonzero(~np.isnan(rows).any(axis=0))
    spots = ((rows[:, seen] - lows[:, None]) / spans).round(9)
    _, piles, sizes = np.unique(spots.T @ [1, 1j], return_inverse=True, return_counts=True)
    if sizes @ sizes < PILE * max(len(seen), 1):
        return ""
    order = np.lexsort((labels[seen], piles))
    turns = np.arange(len(seen)) - np.repeat(sizes.cumsum() - sizes, sizes)
    steps = [np.median(np.diff(np.unique(np.append(values, 1.0)))) for values in spots]
    widest = np.clip(0.45 * min(steps), *FAN)
    room = min(ROOM * math.sqrt(_mark_area(len(labels))), widest / math.sqrt(sizes.max()))
    radii, angles = room * np.sqrt(turns), GOLDEN_ANGLE * turns
    rows[:, seen[order]] += spans * radii * np.array([np.cos(angles), np.sin(angles)])
    return "Rows that coincide are fanned out"


def _mark_area(rows: int) -> float:
    return float(np.clip(12_000 / rows, 4, 30))


def _extremes(values: Array) -> tuple[float, float]:
    return np.fmin.reduce(values), np.fmax.reduce(values)
