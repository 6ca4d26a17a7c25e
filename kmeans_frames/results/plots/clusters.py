"""The scatter plot of each cluster's rows, and of the centroids."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kmeans_frames import printing
from kmeans_frames.analysis.scatter import default_columns, map_aspect, scatter_axes
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.assignment.borders import OUTLIER
from kmeans_frames.engine.metrics import HAVERSINE
from kmeans_frames.errors import counted
from kmeans_frames.features.recipe import Name
from kmeans_frames.model.group_model import GroupModel
from kmeans_frames.results.group_view import GroupView
from kmeans_frames.results.plots import style
from kmeans_frames.results.plots.scales import set_named_ticks, set_up_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_IN_LEGEND = 40
MOST_IN_LEGEND_COLUMN = 16
NUMBER_BOX = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.85, "linewidth": 0}
NUMBER_STYLE: dict[str, Any] = {"bbox": NUMBER_BOX, "color": "black", "size": "small"}
# As shares of the clusters' range: once outliers lie FAR beyond it, they are drawn at the EDGE.
FAR = 4.0
EDGE = 0.3
# Rows that coincide are fanned out once the average row lies in a pile of this many.
SMALLEST_PILE = 2
# As shares of the plot: a fan's least and greatest radius, and the room for each point of a marker.
FAN_RADII = (0.025, 0.1)
ROOM_PER_POINT = 0.002
GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


def draw(view: GroupView, columns: Sequence[Name], get_axes: style.GetAxes) -> "Axes":
    """Draw the rows by these columns, or by default ones. One column gives a strip plot."""
    model = _drawn_clusters(view)
    columns = columns or default_columns(model.encoder)
    axes = scatter_axes(model, view.sample, columns, view.state.frame.template)
    labels = view.sample.labels
    legend_columns = math.ceil(view.k / MOST_IN_LEGEND_COLUMN) if view.k <= MOST_IN_LEGEND else 0
    legend_width = legend_columns * (0.5 + 0.075 * max(map(len, style.names_with_sizes(view))))
    ax = get_axes(style.WIDTH - 1 + legend_width, style.HEIGHT + 0.4)
    sides = (ax.xaxis, ax.yaxis)[: len(axes)]
    axis_labels, rows, centroids = [], [], []
    for axis, side in zip(axes, sides, strict=True):
        axis_label, factor, offset = set_up_axis(axis, side)
        axis_labels.append(axis_label)
        rows.append(axis.rows * factor + offset)
        centroids.append(axis.centroids * factor + offset)

    # Rows are moved by distances on the page, so any log scale is applied first.
    transforms: list[Any] = [side.get_transform() for side in sides]
    on_page = np.array([scale.transform(row) for scale, row in zip(transforms, rows, strict=True)])
    notes = []
    if clipped := _clip_far_outliers(on_page, labels):
        notes.append(f"{counted(clipped, 'far outlier')} drawn at the edge")
    if len(sides) == 2 and _fan_out_piles(on_page, labels):
        notes.append("Rows that coincide are fanned out")
    rows = [scale.inverted().transform(row) for scale, row in zip(transforms, on_page, strict=True)]

    if len(sides) == 1:
        rows.append(labels + np.random.default_rng(0).uniform(-0.3, 0.3, len(labels)))
        centroids.append(np.arange(view.k))
        axis_labels.append(view.noun)
        if view.fit.tally.outliers:
            set_named_ticks(ax.yaxis, ["Outliers", *view.short_names], first=OUTLIER)
        else:
            set_named_ticks(ax.yaxis, view.short_names)
    _draw_rows(ax, view, rows[0], rows[1], labels)
    _draw_centroids(ax, model, centroids[0], centroids[1])
    if model.encoder.metric is HAVERSINE and set(columns) == set(model.encoder.by_column):
        ax.set_aspect(map_aspect(axes, view.sample), adjustable="datalim")
    style.set_labels(ax, style.sample_title(view, *notes), *axis_labels)
    if legend_columns:
        _add_legend(ax, style.size_heading(view), legend_columns)
    return ax


def _drawn_clusters(view: GroupView) -> GroupModel:
    """Return the view's clusters, followed by any fixed ones that have no rows."""
    whole = view.whole_model
    has_rows = np.isin(whole.cluster_ids, view.cluster_ids)
    empty_fixed = np.flatnonzero(whole.is_fixed & ~has_rows)
    return whole.only(np.append(np.flatnonzero(has_rows), empty_fixed))


def _draw_rows(ax: "Axes", view: GroupView, x: Array, y: Array, labels: Array) -> None:
    area = _marker_area(len(labels))
    names = style.names_with_sizes(view)
    for cluster, cluster_id in enumerate(view.cluster_ids):
        members = labels == cluster
        ax.scatter(
            x[members],
            y[members],
            area,
            color=style.colour_of(cluster_id),
            marker=style.marker_of(cluster_id),
            alpha=0.75,
            lw=0,
            zorder=2 - members.mean(),  # small clusters lie on top
            label=names[cluster],
        )
    if view.fit.tally.outliers:
        outliers = labels == OUTLIER
        ax.scatter(
            x[outliers],
            y[outliers],
            max(area, 14),
            color="#555555",
            marker="+",
            lw=0.7,
            zorder=2,
            label=f"Outliers ({printing.number_text(view.fit.tally.outlier_mass)})",
        )


def _draw_centroids(ax: "Axes", model: GroupModel, x: Array, y: Array) -> None:
    # An empty cluster has no strip, and no place on an axis that shows the means of rows.
    count = min(len(x), len(y))
    x, y, is_fixed = x[:count], y[:count], model.is_fixed[:count]
    for label, marker, chosen in ("Centroid", "X", ~is_fixed), ("Fixed", "s", is_fixed):
        if chosen.any():
            ax.scatter(
                x[chosen],
                y[chosen],
                90,
                "black",
                marker=marker,
                edgecolors="white",
                zorder=3,
                label=label,
            )
    for cluster_id, point in zip(model.cluster_ids[:count], zip(x, y, strict=True), strict=True):
        ax.annotate(str(cluster_id), point, (7, 7), textcoords="offset points", **NUMBER_STYLE)


def _add_legend(ax: "Axes", title: str, columns: int) -> None:
    """Add a legend to the right of the plot."""
    legend: Any = ax.legend(
        title=title,
        ncols=columns,
        frameon=False,
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        borderaxespad=0,
        handletextpad=0.2,
        columnspacing=0.6,
        labelspacing=0.4,
    )
    for handle in legend.legend_handles:  # rows' markers may be too small to see
        handle.set_sizes(np.maximum(handle.get_sizes(), 40))
    for text in (legend.get_title(), *legend.get_texts()):
        text.set(**style.PLAIN_TEXT)


def _clip_far_outliers(positions: Array, labels: Array) -> int:
    """Move far outliers to the edge, in place, and return how many moved.

    Left where they are, they would shrink the clusters to a dot.
    """
    moved = np.zeros(len(labels), bool)
    for values in positions:
        low, high = _extremes(values[labels != OUTLIER])
        span = high - low
        if span and ((values < low - FAR * span) | (values > high + FAR * span)).any():
            moved |= (values < low - EDGE * span) | (values > high + EDGE * span)
            values.clip(low - EDGE * span, high + EDGE * span, out=values)
    return int(moved.sum())


def _fan_out_piles(positions: Array, labels: Array) -> bool:
    """Spread rows that coincide over discs, in place, and return whether enough did to need it.

    A disc's area then shows how many rows it holds.
    """
    lows, highs = np.transpose([_extremes(values) for values in positions])
    spans = np.where(highs > lows, highs - lows, 1.0)[:, None]
    (drawn,) = np.nonzero(~np.isnan(positions).any(axis=0))
    scaled = ((positions[:, drawn] - lows[:, None]) / spans).round(9)
    as_complex = scaled.T @ [1, 1j]  # which np.unique sorts faster than pairs
    _, piles, sizes = np.unique(as_complex, return_inverse=True, return_counts=True)
    if sizes @ sizes < SMALLEST_PILE * max(len(drawn), 1):
        return False
    order = np.lexsort((labels[drawn], piles))
    ranks_in_pile = np.arange(len(drawn)) - np.repeat(sizes.cumsum() - sizes, sizes)
    steps = [np.median(np.diff(np.unique(np.append(values, 1.0)))) for values in scaled]
    widest = np.clip(0.45 * min(steps), *FAN_RADII)
    marker_room = ROOM_PER_POINT * math.sqrt(_marker_area(len(labels)))
    radii = min(marker_room, widest / math.sqrt(sizes.max())) * np.sqrt(ranks_in_pile)
    angles = GOLDEN_ANGLE * ranks_in_pile
    positions[:, drawn[order]] += spans * radii * np.array([np.cos(angles), np.sin(angles)])
    return True


def _marker_area(rows: int) -> float:
    """Return a marker's area in square points, which is less where there are many."""
    return float(np.clip(12_000 / rows, 4, 30))


def _extremes(values: Array) -> tuple[float, float]:
    """Return the least and the greatest value, passing over NaN."""
    return np.fmin.reduce(values), np.fmax.reduce(values)
