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
from kmeans_frames.printing import figure

MOST_NAMED = 5


def stray_note(strays: Strays, group: Group) -> str:
    """The farthest rows, by position where the frame is in memory, and what to do about them."""
    coordinates = strays.points.coordinates()
    farthest = np.argsort(-np.square(coordinates - strays.middle).sum(axis=1), kind="stable")
    copies = _positions(strays, group)
    names = [
        f"{place}{_oddest_value(coordinates[row], strays.middle, group.encoder)}"
        for row in farthest
        for place in ([f"the row at position {x}" for x in copies[row]] or ["a row"])
    ]
    more = f" and {len(names) - MOST_NAMED:,} more" * (len(names) > MOST_NAMED)
    them = "it" if len(names) == 1 else "them"
    return (
        f"Far from all others: {', '.join(names[:MOST_NAMED])}{more}. k was chosen without {them}, "
        f"but the table counts {them}, and so would a fit: drop {them}, or pass trim=."
    )


def _positions(strays: Strays, group: Group) -> list[list[int]]:
    """Where each stray's copies are in the frame, which a stream cannot tell."""
    salt = np.uint64(0)
    sought = hashes(strays.points, salt)
    if not isinstance(group.rows, Table):
        return [[] for _ in sought]
    rows = group.rows.with_weight()
    found, positions = hashes(group.encoder.points(rows), salt), rows.positions()
    return [positions[found == each].tolist() for each in sought]


def _oddest_value(row: Array, middle: Array, encoder: Encoder) -> str:
    """In brackets, unless it is a vector or only a direction is known."""
    feature, _ = max(encoder.spans, key=lambda span: np.square(row - middle)[span[1]].sum())
    decoded = encoder.decode(row[None])
    values = {name: feature.printed(decoded[name])[0] for name in feature.columns}
    if encoder.metric is COSINE or any(map(np.ndim, values.values())):
        return ""
    shown = {name: figure(x) if isinstance(x, float) else quoted(x) for name, x in values.items()}
    return " (" + ", ".join(f"{quoted(name)} is {text}" for name, text in shown.items()) + ")"
