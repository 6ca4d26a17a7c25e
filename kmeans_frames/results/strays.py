"""Names for the rows that `choose_k` set aside."""

import numpy as np

from kmeans_frames.analysis.choosing import Strays
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.metrics import COSINE
from kmeans_frames.engine.passes import hashes
from kmeans_frames.errors import quoted
from kmeans_frames.features.encoder import Encoder
from kmeans_frames.features.table import Table
from kmeans_frames.fitting.loading import Group
from kmeans_frames.printing import number_text

MOST_NAMED = 5


def stray_note(strays: Strays, group: Group) -> str:
    """Return a note that names the farthest rows, by position if in memory, with advice."""
    coordinates = strays.points.coordinates()
    farthest = np.argsort(-np.square(coordinates - strays.middle).sum(axis=1), kind="stable")
    copies = _positions(strays, group)
    names = []
    for row in farthest:
        value = _oddest_value(coordinates[row], strays.middle, group.encoder)
        places = [f"the row at position {position}" for position in copies[row]] or ["a row"]
        names += [place + value for place in places]
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    them = "it" if len(names) == 1 else "them"
    return (
        f"Far from all others: {', '.join(names[:MOST_NAMED])}{more}. k was chosen without {them}, "
        f"but the table counts {them}, and so would a fit: drop {them}, or pass trim=."
    )


def _positions(strays: Strays, group: Group) -> list[list[int]]:
    """Return where each stray's copies are in the frame, which a stream cannot tell."""
    salt = np.uint64(0)
    sought = hashes(strays.points, salt)
    if not isinstance(group.rows, Table):
        return [[] for _ in sought]
    rows = group.rows.with_weight()
    found = hashes(group.encoder.points(rows), salt)
    positions = rows.positions()
    return [positions[found == stray].tolist() for stray in sought]


def _oddest_value(row: Array, middle: Array, encoder: Encoder) -> str:
    """Return the value that lies farthest out, in brackets; nothing of a vector or a direction."""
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
