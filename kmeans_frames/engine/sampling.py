"""Weighted samples that depend on the set of rows, and not on their order or partitioning.

A row's hash is its luck, so equal rows are drawn together and become one row with their total
weight. Its priority is luck over chance, and the lowest priorities are kept; dividing a kept
weight by the probability of being kept leaves every sum unbiased (priority sampling).
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.passes import hashes
from kmeans_frames.engine.points import Points
from kmeans_frames.engine.rows.block import assigned
from kmeans_frames.engine.rows.in_memory import Source
from kmeans_frames.engine.seeding import plain_plus_plus
from kmeans_frames.engine.state import COUNT

SAMPLE_ROWS = 2**14
ROWS_PER_CLUSTER = 100
PILOT_ROWS = 2**11
ROUGH_CLUSTERS = 32
# A rough centroid with fewer pilot rows is an outlier, and would make its kind look near.
FEWEST_PILOT_ROWS = 5
# Each 16 low bits of a hash choose a bucket in one row of the sketch.
SKETCH_ROWS, SKETCH_BUCKETS = 3, 2**16
GLANCE = 16  # rows to each that is looked at

Chances = Callable[[Points], list[Array]]


class Draw(NamedTuple):
    """Distinct rows in hash order, with their total weights."""

    points: Points
    hashes: Array
    priorities: Array
    """(ways of being drawn, n)"""

    def below(self, cuts: Array) -> "Draw":
        """The rows that are under the cut of any way."""
        return self.take(np.flatnonzero((self.priorities < cuts).any(axis=0)))

    def take(self, rows: Array) -> "Draw":
        return Draw(self.points.take(rows), self.hashes[rows], self.priorities.take(rows, axis=1))


class PilotSample(NamedTuple):
    """What a first pass learns, so that the second can sample well."""

    draw: Draw
    """Distinct rows, each as likely as any other."""
    sketch: Array
    """Weight by hash bucket, in which much-repeated rows stand out (a count-min sketch)."""
    rows: int


class Sample(NamedTuple):
    points: Points
    """Distinct rows in hash order, each weighted by all the rows that it stands for."""
    own_weights: Array
    """The weight of each row and its copies alone."""


def salt_from(seed: int) -> np.uint64:
    return np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)


def sample_size(k: int) -> int:
    return max(SAMPLE_ROWS, ROWS_PER_CLUSTER * k)


def hash_order(points: Points, salt: np.uint64) -> tuple[Array, Array]:
    """An order set by the rows' values, and where each run of identical rows starts in it."""
    return _runs(hashes(points, salt), points.weights)


def pilot_of_block(salt: np.uint64, points: Points) -> PilotSample:
    bits = hashes(points, salt)
    weights = points.weights if len(points.weights) else None
    sketch = [np.bincount(_buckets(bits, x), weights, SKETCH_BUCKETS) for x in range(SKETCH_ROWS)]
    pilot = _lowest(Draw(points, bits, _luck(bits)[None]), PILOT_ROWS)
    return PilotSample(pilot, np.array(sketch, np.float64), points.size)


def merge_pilots(counts: list[PilotSample]) -> PilotSample:
    pilots, sketches, rows = zip(*counts, strict=True)
    return PilotSample(
        _merge_draws(PILOT_ROWS, list(pilots)), sum(sketches[1:], sketches[0]), sum(rows)
    )


def draw_pilot_sample(source: Source, salt: np.uint64) -> PilotSample:
    return source.fold(partial(pilot_of_block, salt), merge_pilots)


def sample_for_search(source: Source, pilot_sample: PilotSample, size: int, seed: int) -> Points:
    """Rows drawn evenly, and as many again by distance, which catches rare and remote groups."""
    pilot = pilot_sample.draw.points
    if pilot.size <= PILOT_ROWS:
        return pilot  # it holds every distinct row
    pilot = pilot._replace(weights=np.ones(pilot.size))
    rough = plain_plus_plus(pilot, ROUGH_CLUSTERS, np.random.default_rng(seed))
    block = assigned(pilot, rough)
    rough = block.centers(rough)[block.sums()[:, COUNT] >= FEWEST_PILOT_ROWS]
    chances = partial(_evenly_and_by_cost, rough)
    return draw_sample(source, pilot_sample, chances, size, salt_from(seed)).points


def draw_sample(
    source: Source, pilot_sample: PilotSample, chances: Chances, size: int, salt: np.uint64
) -> Sample:
    """`size` distinct rows for each list of chances; every one, if there are no more than that."""
    typical = float(np.median(pilot_sample.draw.points.weights))
    excess = pilot_sample.sketch - 2 * np.median(pilot_sample.sketch[0])
    heavy = np.maximum(excess / typical, 1.0) if excess.max(axis=1).min() > typical else None
    ceilings = _ceilings(pilot_sample.draw, chances, size)
    work = partial(_draw_block, chances, heavy, ceilings, size, salt)
    drawn = source.fold(work, partial(_merge_draws, size))
    cuts = np.minimum(_cuts(drawn.priorities, size), ceilings)
    points, bits, priorities = drawn.below(cuts)
    with np.errstate(invalid="ignore"):  # a way that gives no row any chance has an infinite cut
        odds = cuts * _luck(bits) / priorities
    weights = points.weights / np.minimum(np.fmax.reduce(odds, axis=0), 1.0)
    return Sample(points._replace(weights=weights), points.weights)


def _ceilings(pilot: Draw, chances: Chances, size: int) -> Array:
    """(ways, 1) priorities that a little over `size` rows should fall below, judging by the pilot.

    Blocks can then drop most of their rows without sorting them.
    """
    distinct = pilot.points.size / pilot.priorities.max()
    # The pilot's own outliers must not stand for many rows.
    typical = [np.minimum(way, np.quantile(way, 0.95)).mean() for way in chances(pilot.points)]
    expected = np.array(typical)[:, None] * distinct
    known = (expected > 0) & (pilot.points.size > PILOT_ROWS and distinct > 2 * size)
    ceilings: Array = np.divide(
        1.1 * size, expected, out=np.full_like(expected, np.inf), where=known
    )
    return ceilings


def _evenly_and_by_cost(centroids: Array, points: Points) -> list[Array]:
    return [np.ones(1), assigned(points, centroids).costs()]


def _draw_block(
    chances: Chances,
    heavy: Array | None,
    ceilings: Array,
    size: int,
    salt: np.uint64,
    points: Points,
) -> Draw:
    bits = hashes(points, salt)
    luck = _luck(bits)
    if heavy is not None:
        # A row's weight is the least of its buckets', and the first nearly always says 1.
        rows = np.flatnonzero((heavy[0] > 1).take(_buckets(bits, 0)))
        luck[rows] /= np.min([x.take(_buckets(bits[rows], row)) for row, x in enumerate(heavy)], 0)
    with np.errstate(divide="ignore", over="ignore"):
        priorities = np.array([luck / chance for chance in chances(points)])
    return _lowest(Draw(points, bits, priorities).below(ceilings), size)


def _merge_draws(size: int, draws: list[Draw]) -> Draw:
    points, bits, priorities = zip(*draws, strict=True)
    return _lowest(Draw(Points.join(*points), np.concatenate(bits), np.hstack(priorities)), size)


def _lowest(draw: Draw, size: int) -> Draw:
    """The `size` lowest distinct rows by each way, and the next, which marks the cut."""
    if draw.points.size > size:
        draw = draw.below(np.nextafter(_cuts(draw.priorities, size), np.inf))
    order, starts = _runs(draw.hashes, draw.points.weights)
    points, bits, priorities = draw.take(order[starts])
    weights = np.add.reduceat(draw.points.masses()[order], starts)
    return Draw(points._replace(weights=weights), bits, priorities)


def _cuts(priorities: Array, size: int) -> Array:
    """(ways, 1) the distinct priority that has `size` below it, or infinity."""
    return np.array([[_cut(way, size)] for way in priorities])


def _cut(priorities: Array, size: int) -> float:
    if len(priorities) > GLANCE * size:
        # A glance shows where about twice that many end, which spares sorting the rest.
        ceiling = np.sort(priorities[::GLANCE])[2 * size // GLANCE]
        if (cut := _cut_in(priorities[priorities <= ceiling], size)) < np.inf:
            return cut
    return _cut_in(priorities, size)


def _cut_in(priorities: Array, size: int) -> float:
    ranked = np.sort(priorities)
    (ends,) = (ranked[1:] != ranked[:-1]).nonzero()
    return float(ranked[ends[size - 1] + 1]) if len(ends) >= size else np.inf


def _runs(bits: Array, weights: Array) -> tuple[Array, Array]:
    """The order of the hashes, and where each run of equal ones starts in it."""
    order = bits.argsort()
    ranked, is_start = bits[order], np.ones(len(bits), bool)
    is_start[1:] = ranked[1:] != ranked[:-1]
    if len(weights) and not is_start.all():  # the order of a sum shows in its last bits
        order = np.lexsort((weights, bits))
    return order, np.flatnonzero(is_start)


def _luck(bits: Array) -> Array:
    """Uniform in (0, 1]."""
    luck: Array = ((bits >> np.uint64(11)).view(np.int64) + 1) * 2.0**-53
    return luck


def _buckets(bits: Array, row: int) -> Array:
    buckets: Array = (bits >> np.uint64(16 * row)).view(np.int64)
    buckets &= SKETCH_BUCKETS - 1
    return buckets
