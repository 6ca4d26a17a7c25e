"""Samples that depend on the set of rows, and not on their order or partitioning.

A row's random number comes from the hash of its values, so equal rows are drawn together and
become one row with their total weight. Its priority is that number over its importance, and the
lowest priorities are kept. Dividing each kept weight by the probability of being kept leaves every
sum unbiased. This is priority sampling (Duffield, Lund and Thorup, 2007).

Several samples can be drawn in one pass, each by its own importances. The result is their union.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.hashing import mix
from kmeans_frames.engine.passes import hashes, nearest_labels, own_costs
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import assigned
from kmeans_frames.engine.rows.in_memory import Source
from kmeans_frames.engine.seeding import plain_plus_plus
from kmeans_frames.engine.state import COUNT
from kmeans_frames.engine.threads import block_slices, parallel_map

SAMPLE_ROWS = 2**14
ROWS_PER_CLUSTER = 100
PILOT_ROWS = 2**11
# Rows are also drawn by their cost from this many centroids, which are seeded on the pilot.
ROUGH_CLUSTERS = 32
# A rough centroid with fewer pilot rows is dropped, or the remote rows near it would cost little.
FEWEST_PILOT_ROWS = 5
# Each 16 low bits of a hash choose a bucket in one row of the sketch.
SKETCH_ROWS = 3
SKETCH_BUCKETS = 2**16
# A threshold is first estimated from one priority in this many.
STRIDE = 16

Importances = Callable[[Points], list[Array]]
"""Returns, for each sample, numbers in proportion to the rows' chances of being drawn."""


class Draw(NamedTuple):
    """Candidates for a sample, with their hashes and priorities."""

    points: Points
    hashes: Array
    priorities: Array
    """(samples, n)"""

    def below(self, thresholds: Array) -> "Draw":
        """Return the rows that are under the threshold of any sample."""
        return self.take(np.flatnonzero((self.priorities < thresholds).any(axis=0)))

    def take(self, rows: Array) -> "Draw":
        return Draw(self.points.take(rows), self.hashes[rows], self.priorities.take(rows, axis=1))


class PilotSample(NamedTuple):
    """A small uniform sample from a first pass, which tunes the sampling in the second."""

    draw: Draw
    """Distinct rows, each as likely as any other."""
    sketch: Array
    """Weight by hash bucket, in which much-repeated rows stand out (a count-min sketch)."""
    rows: int
    """The number of rows in the source."""


def salt_from(seed: int) -> np.uint64:
    """Return the number that is mixed into the rows' hashes, so they depend on the seed."""
    return np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)


def sample_size(k: int) -> int:
    """Return how many rows to sample when there are `k` clusters to find."""
    return max(SAMPLE_ROWS, ROWS_PER_CLUSTER * k)


def uniforms(row_hashes: Array) -> Array:
    """Return a uniform random number in (0, 1] for each hash."""
    numbers: Array = ((row_hashes >> np.uint64(11)).view(np.int64) + 1) * 2.0**-53
    return numbers


def rehash_duplicates(row_hashes: Array) -> None:
    """Give each copy of a row a hash of its own, in place, so that copies are drawn apart."""
    ordered = np.sort(row_hashes)
    repeats = ordered[1:] == ordered[:-1]
    if repeats.any():
        (ranks,) = np.nonzero(np.append(repeats, False) | np.append(False, repeats))
        # Adding the sum gives copies in different batches of a stream different hashes.
        offsets = mix(ranks.view(np.uint64) + row_hashes.sum())
        row_hashes[row_hashes.argsort()[ranks]] = mix(ordered[ranks] + offsets)


def hash_order(points: Points, salt: np.uint64) -> tuple[Array, Array]:
    """Return an order set by the rows' values, and where each run of equal rows starts in it."""
    blocks = block_slices(points.size, points.cells)
    row_hashes = parallel_map(lambda rows: hashes(points.take(rows), salt), blocks)
    return _order_and_run_starts(np.concatenate(row_hashes), points.weights)


def systematic_sample(weights: Array, count: int) -> Array:
    """Return `count` ascending positions, evenly spaced by weight. A heavy row may repeat."""
    running = weights.cumsum()
    positions: Array = running.searchsorted((np.arange(count) + 0.5) * (running[-1] / count))
    return positions


def draw_pilot_sample(source: Source, salt: np.uint64) -> PilotSample:
    """Return the pilot sample of all the rows, which takes one pass."""
    return source.fold(partial(pilot_of_block, salt), merge_pilots)


def pilot_of_block(salt: np.uint64, points: Points) -> PilotSample:
    """Return the pilot sample of one block."""
    row_hashes = hashes(points, salt)
    weights = points.weights if len(points.weights) else None
    sketch = [
        np.bincount(_buckets(row_hashes, sketch_row), weights, SKETCH_BUCKETS)
        for sketch_row in range(SKETCH_ROWS)
    ]
    draw = _keep_lowest(Draw(points, row_hashes, uniforms(row_hashes)[None]), PILOT_ROWS)
    return PilotSample(draw, np.array(sketch, np.float64), points.size)


def merge_pilots(pilots: list[PilotSample]) -> PilotSample:
    """Return the pilot sample of several blocks together."""
    draws, sketches, rows = zip(*pilots, strict=True)
    draw = _merge_draws(PILOT_ROWS, list(draws))
    return PilotSample(draw, sum(sketches[1:], sketches[0]), sum(rows))


def sample_for_search(source: Source, pilot_sample: PilotSample, size: int, seed: int) -> Points:
    """Return `size` rows drawn evenly, and as many by cost, which catches small, remote groups."""
    pilot = pilot_sample.draw.points
    if pilot.size <= PILOT_ROWS:
        return pilot  # it holds every distinct row
    pilot = pilot._replace(weights=np.ones(pilot.size))
    rough = plain_plus_plus(pilot, ROUGH_CLUSTERS, np.random.default_rng(seed))
    block = assigned(pilot, rough)
    rough = block.centers(rough)[block.sums()[:, COUNT] >= FEWEST_PILOT_ROWS]
    importances = partial(_evenly_and_by_cost, rough)
    points, _ = priority_sample(source, pilot_sample, importances, size, salt_from(seed))
    return points


def priority_sample(
    source: Source, pilot_sample: PilotSample, importances: Importances, size: int, salt: np.uint64
) -> tuple[Points, Array]:
    """Return up to `size` distinct rows for each sample, and each one's weight with its copies.

    The rows are in hash order. Their own weights are scaled up to stand for the rows not drawn.
    """
    ceilings = _ceilings(pilot_sample.draw, importances, size)
    work = partial(_draw_block, importances, _heavy_buckets(pilot_sample), ceilings, size, salt)
    draw = source.fold(work, partial(_merge_draws, size))
    thresholds = np.minimum(_thresholds(draw.priorities, size), ceilings)
    points, row_hashes, priorities = draw.below(thresholds)
    with np.errstate(invalid="ignore"):  # where every importance is 0, the threshold is infinite
        probabilities = thresholds * uniforms(row_hashes) / priorities
    weights = points.weights / np.minimum(np.fmax.reduce(probabilities, axis=0), 1.0)
    return points._replace(weights=weights), points.weights


def _evenly_and_by_cost(centroids: Array, points: Points) -> list[Array]:
    """Return the importances for two samples: all equal, and each row's cost."""
    return [np.ones(1), own_costs(points, nearest_labels(points, centroids), centroids)]


def _heavy_buckets(pilot_sample: PilotSample) -> Array | None:
    """Return the sketch as the most that a row in each bucket weighs, in typical rows.

    It is None if no row is repeated enough to stand out.
    """
    typical = float(np.median(pilot_sample.draw.points.weights))
    excess = pilot_sample.sketch - 2 * np.median(pilot_sample.sketch[0])
    return np.maximum(excess / typical, 1.0) if excess.max(axis=1).min() > typical else None


def _ceilings(pilot: Draw, importances: Importances, size: int) -> Array:
    """Return (samples, 1) priorities that a little over `size` rows should fall below.

    Blocks can then drop most of their rows without sorting them.
    """
    distinct = pilot.points.size / pilot.priorities.max()
    # The pilot's own outliers must not stand for many rows.
    typical = [
        np.minimum(importance, np.quantile(importance, 0.95)).mean()
        for importance in importances(pilot.points)
    ]
    totals = np.array(typical)[:, None] * distinct
    ceilings: Array = np.full_like(totals, np.inf)
    if pilot.points.size > PILOT_ROWS and distinct > 2 * size:
        np.divide(1.1 * size, totals, out=ceilings, where=totals > 0)
    return ceilings


def _draw_block(
    importances: Importances,
    heavy: Array | None,
    ceilings: Array,
    size: int,
    salt: np.uint64,
    points: Points,
) -> Draw:
    """Return the rows of one block that may be in the sample. Heavy rows are likelier."""
    row_hashes = hashes(points, salt)
    numbers = uniforms(row_hashes)
    if heavy is not None:
        # A row's weight is the least of its buckets', and the first nearly always says 1.
        rows = np.flatnonzero((heavy[0] > 1).take(_buckets(row_hashes, 0)))
        estimates = [
            heavy[sketch_row].take(_buckets(row_hashes[rows], sketch_row))
            for sketch_row in range(SKETCH_ROWS)
        ]
        numbers[rows] /= np.min(estimates, axis=0)
    with np.errstate(divide="ignore", over="ignore"):
        priorities = np.array([numbers / importance for importance in importances(points)])
    return _keep_lowest(Draw(points, row_hashes, priorities).below(ceilings), size)


def _merge_draws(size: int, draws: list[Draw]) -> Draw:
    points, row_hashes, priorities = zip(*draws, strict=True)
    joined = Draw(points[0].join(*points[1:]), np.concatenate(row_hashes), np.hstack(priorities))
    return _keep_lowest(joined, size)


def _keep_lowest(draw: Draw, size: int) -> Draw:
    """Return each sample's `size` lowest distinct rows, and the next, which marks the threshold.

    They are in hash order, each with the total weight of its copies.
    """
    if draw.points.size > size:
        draw = draw.below(np.nextafter(_thresholds(draw.priorities, size), np.inf))
    order, starts = _order_and_run_starts(draw.hashes, draw.points.weights)
    points, row_hashes, priorities = draw.take(order[starts])
    weights = np.add.reduceat(draw.points.masses()[order], starts)
    return Draw(points._replace(weights=weights), row_hashes, priorities)


def _thresholds(priorities: Array, size: int) -> Array:
    """Return (samples, 1) the priority that has `size` distinct ones below it, or infinity."""
    return np.array([[_threshold(of_sample, size)] for of_sample in priorities])


def _threshold(priorities: Array, size: int) -> float:
    if len(priorities) > STRIDE * size:
        # A few show where about twice that many end, which spares sorting the rest.
        ceiling = np.sort(priorities[::STRIDE])[2 * size // STRIDE]
        threshold = _threshold_by_sorting(priorities[priorities <= ceiling], size)
        if threshold < np.inf:
            return threshold
    return _threshold_by_sorting(priorities, size)


def _threshold_by_sorting(priorities: Array, size: int) -> float:
    ordered = np.sort(priorities)
    (run_ends,) = (ordered[1:] != ordered[:-1]).nonzero()
    return float(ordered[run_ends[size - 1] + 1]) if len(run_ends) >= size else np.inf


def _order_and_run_starts(row_hashes: Array, weights: Array) -> tuple[Array, Array]:
    """Return the order of the hashes, and where each run of equal ones starts in it."""
    order = row_hashes.argsort()
    ordered = row_hashes[order]
    is_start = np.ones(len(row_hashes), bool)
    is_start[1:] = ordered[1:] != ordered[:-1]
    if len(weights) and not is_start.all():  # the order of a sum shows in its last bits
        order = np.lexsort((weights, row_hashes))
    return order, np.flatnonzero(is_start)


def _buckets(row_hashes: Array, sketch_row: int) -> Array:
    """Return each hash's bucket in one row of the sketch."""
    buckets: Array = (row_hashes >> np.uint64(16 * sketch_row)).view(np.int64)
    buckets &= SKETCH_BUCKETS - 1
    return buckets
