"""When a few centroids leap and the rest creep, a row need only be clear of those few."""

import math

import numpy as np

from kmeans_frames.engine.arrays import Array, Index
from kmeans_frames.engine.kernels.bounds import is_due, pad
from kmeans_frames.engine.kernels.exact import rough_cost
from kmeans_frames.engine.kernels.internals.allocation import empty
from kmeans_frames.engine.kernels.internals.compiler import inner, step
from kmeans_frames.engine.kernels.internals.lanes import lengthened, shortened
from kmeans_frames.engine.kernels.rows import PADDING, level_axis, unit_scale_of
from kmeans_frames.engine.kernels.screen import CAUTION, new_screen
from kmeans_frames.engine.kernels.verdicts import BATCH, judge, new_verdicts
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.state import AssignmentState

LEAP = 1 / 8  # of the longest step
# In screened centroids: fetching a row, measuring it, and seeing it again sooner.
EXCUSE_COST = 128


@step
def excuse(
    points: Points,
    state: AssignmentState,
    table: Array,
    steps: Array,
    travel_before: Array,
    queue: Array,
    count: int,
) -> int:
    """Put off those of the queued rows that cannot have moved, and return how many are left."""
    labels, _, _, travel, due, _, _ = state
    leaping, leaps, creep = empty(table.shape, np.float64), 0, _creep(steps)
    for cluster in range(len(table)):
        if steps[cluster] > creep:
            for axis in range(table.shape[1]):
                leaping[leaps, axis] = table[cluster, axis]
            leaps += 1
    if leaps == 0 or 2 * leaps + EXCUSE_COST >= len(table):
        return count

    # What is left of a row's lead over the centroids that crept.
    hopeful, leads, hopes = empty(count + PADDING, np.uint32), empty(count, np.float64), 0
    for place in range(count):
        hopeful[hopes] = row = queue[place]
        home = np.uint32(labels[row])
        lead = lengthened(due[row]) - travel_before[home]
        leads[hopes] = lead = lead - (steps[home] + creep) * (1 + 1e-9)
        hopes += (lead > 0) & (steps[home] <= creep)
    pad(hopeful, hopes)

    screen, verdicts = new_screen(points, leaping[:leaps]), new_verdicts()
    for first in range(0, hopes, BATCH):
        rows = hopeful[:hopes][first : first + BATCH]
        judge(points, screen, rows, verdicts)
        for place in range(len(rows)):
            row, standing = rows[place], leads[first + place]
            home = np.uint32(labels[row])
            least = verdicts.scores[place] * CAUTION / screen.cost_unit
            to_leaping = math.sqrt(least) if points.squared else least
            lead = to_leaping - _distance(points, row, table, home)
            if lead > 0:
                due[row] = shortened(travel[home] + (lead if lead < standing else standing))

    left = 0
    for place in range(count):
        queue[left] = row = queue[place]
        left += is_due(state, row)
    return left


@inner
def _creep(steps: Array) -> float:
    """The longest step that is no leap."""
    longest = creep = 0.0
    for cluster in range(len(steps)):
        longest = steps[cluster] if steps[cluster] > longest else longest
    for cluster in range(len(steps)):
        creep = steps[cluster] if creep < steps[cluster] < LEAP * longest else creep
    return creep


@inner
def _distance(points: Points, row: int, table: Array, cluster: Index) -> float:
    cost = rough_cost(
        points.values[row], unit_scale_of(points, row), table[cluster], points.squared
    )
    for span in range(len(points.spans)):
        cost += table[cluster, level_axis(points, row, span)]
    return math.sqrt(cost) if points.squared else cost
