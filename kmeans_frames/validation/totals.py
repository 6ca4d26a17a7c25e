"""A spreadsheet's row of totals, which would pass for an outlier and take a cluster."""

import math
import re
from collections.abc import Iterator

import numpy as np

from kmeans_frames.encoding.recipe import Name
from kmeans_frames.encoding.table import Table
from kmeans_frames.errors import Fault, listed
from kmeans_frames.frames.frame import Eager

LABEL = re.compile(r"\W*(grand )?(totals?|sum|all)\b", re.IGNORECASE)
# Without a label, a sum of fewer terms could be chance.
FEWEST_TERMS = 10
ROUNDING = 1e-9
# A total outweighs its terms, so a glance at this many rules out nearly every row.
GLANCE = 1000


def total_faults(frame: Eager, table: Table) -> Iterator[Fault]:
    """A fault if the first or the last row adds up the others."""
    for row in (0, table.size - 1) if table.size > 2 else ():
        position = int(table.take(np.array([row])).positions()[0])
        sums = {name: terms for name in table.numeric if (terms := _terms(table, name, position))}
        if sums and (max(sums.values()) >= FEWEST_TERMS or _is_labelled(frame, position)):
            yield Fault(
                f"The row at position {position} looks like a total: "
                f"in {listed(sums)}, it holds the sum of the other rows.",
                "drop it:",
                frame.remedies.statements["drop row"].format(position),
            )


def _terms(table: Table, name: Name, position: int) -> int:
    """How many values the row's is the sum of, if it is the sum of several."""
    column = table.numeric[name]
    value = float(column[position : position + 1][0, 0])
    if (
        column.shape[1] > 1
        or not value
        or (np.abs(column[:GLANCE], dtype=float) > abs(value)).any()
    ):
        return 0
    values = column[:][:, 0]
    if not math.isclose(np.nansum(values, dtype=float), 2 * value, rel_tol=ROUNDING):
        return 0
    terms = int(np.count_nonzero(np.nan_to_num(values))) - 1
    return terms if terms > 1 else 0


def _is_labelled(frame: Eager, position: int) -> bool:
    (cells,) = frame.take(np.array([position])).cells()
    return any(isinstance(cell, str) and LABEL.match(cell) for cell in cells)
