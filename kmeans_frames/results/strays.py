"""Names for the stray rows that `choose_k` left out."""

import numpy as np

from kmeans_frames.analysis.left_out import Strays
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.metrics import COSINE
from kmeans_frames.errors import quoted
from kmeans_frames.features.encoder import Encoder
from kmeans_frames.features.table import Table
from kmeans_frames.fitting.loading import Group
from kmeans_frames.printing import number_text

MOST_NAMED = 5


def stray_note(strays: Strays, middle: Array, group: Group) -> str:
    """Return a note that names the rows farthest from the middle, by position if in memory."""
    if isinstance(group.rows, Table):
        rows = group.rows.with_weight()
        rows = rows.take(np.flatnonzero(strays.matches(group.encoder, rows)))
        coordinates = group.encoder.points(rows).coordinates()
        places = [f"the row at position {position}" for position in rows.positions()]
    else:
        coordinates = strays.points.coordinates()
        places = ["a row"] * len(coordinates)
    farthest = np.argsort(-np.square(coordinates - middle).sum(axis=1), kind="stable")
    names = ", ".join(
        places[row] + _oddest_value(coordinates[row], middle, group.encoder)
        for row in farthest[:MOST_NAMED]
    )
    more = f" and {len(places) - MOST_NAMED:,} more" if len(places) > MOST_NAMED else ""
    them = "it" if len(places) == 1 else "them"
    return (
        f"Far from all others: {names}{more}. The table and k leave {them} out. "
        f'Drop {them}, or pass trim=, or fit k="auto", which adds clusters for strays.'
    )


def _oddest_value(row: Array, middle: Array, encoder: Encoder) -> str:
    """Return the value that lies farthest out, in brackets; nothing of a vector or a direction."""
    if encoder.is_sparse:
        return ""
    feature, _ = max(encoder.spans, key=lambda span: np.square(row - middle)[span[1]].sum())
    decoded = encoder.decode(row[None])
    values = {name: feature.printed(decoded[name])[0] for name in feature.columns}
    if encoder.metric is COSINE or any(map(np.ndim, values.values())):
        return ""
    clauses = [
        f"{quoted(name)} is {number_text(value) if isinstance(value, float) else quoted(value)}"
        for name, value in values.items()
    ]
    return f" ({', '.join(clauses)})"
