"""Tests against reference tables, which are like the data but have no clusters.

Each has numbers drawn from a null distribution, and the data's own categories, shuffled.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from kmeans_frames.analysis.density import DensitySample
from kmeans_frames.analysis.fits_by_k import FitsByK
from kmeans_frames.analysis.projection import principal_axes
from kmeans_frames.analysis.valleys import SMALLEST_CLUSTER
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.interrupts import import_module
from kmeans_frames.engine.lloyd import lloyd
from kmeans_frames.engine.points import Categories, Points
from kmeans_frames.engine.rows.block import new_block
from kmeans_frames.engine.rows.in_memory import cost_of, presorted
from kmeans_frames.engine.sampling import systematic_sample
from kmeans_frames.engine.seeding import greedy_plus_plus
from kmeans_frames.engine.sparse import SparsePoints

Random = np.random.Generator
Distribution = Callable[[Random], Array]
"""Returns the numbers of a new reference table."""

UNIFORM_TABLES = 10
UNIFORM_ROWS = 1000
ROWS_PER_CLUSTER = 20
UNIMODAL_TABLES = 20
UNIMODAL_KS = range(2, 6)
# On more rows than this, a shape too slight to matter would stand out from chance.
UNIMODAL_ROWS = 500
# With only one start, its luck would swamp the differences between tables.
STARTS = 3
ITERATIONS = 30


def gap_statistic(fits: FitsByK, random: Random) -> dict[str, Array]:
    """Return Gap and GapError at each k (Tibshirani, Walther and Hastie).

    Sparse rows have none, since a uniform table like them would be dense.
    """
    ks = fits.ks
    if isinstance(fits.sample.points, SparsePoints):
        return {name: np.full(len(ks), np.nan) for name in ("Gap", "GapError")}
    sample = fits.inliers(1).points
    costs = fits.table["Cost"] / [fits.tallies[k].masses.sum() for k in ks]
    size = int(min(fits.tallies[1].rows.sum(), max(UNIFORM_ROWS, ROWS_PER_CLUSTER * ks[-1])))
    like = sample.take(systematic_sample(sample.weights, size))
    draw = _uniform(sample, size)
    tables = (_reference_table(draw(random), like, random) for _ in range(UNIFORM_TABLES))
    uniform_costs = np.array([_quick_costs(table, ks, random) for table in tables])
    expected = _log_or_nan(sample.metric.objective(uniform_costs) / size)
    error = expected.std(axis=0) * np.sqrt(1 + 1 / UNIFORM_TABLES)
    return {"Gap": expected.mean(axis=0) - _log_or_nan(costs), "GapError": error}


def beats_unimodal(sample: DensitySample, margin: float, random: Random) -> bool:
    """Return whether, at some k, the rows cluster better than both kinds of unimodal table.

    The `margin` is in standard deviations of those tables. A Gaussian has the rows' covariance,
    but not their skew; a Gaussian copula has their columns' own values, but less covariance.
    Sparse rows have one kind of table instead, in which their values are shuffled.
    """
    ks = [k for k in UNIMODAL_KS if k * SMALLEST_CLUSTER <= sample.points.size]
    if not ks:
        return False
    rows = _unweighted_rows(sample)
    # The rows get the same quick fits as the references: a better search would pass for clusters.
    ours = _log_relative_costs(rows, ks, random)

    def beats(new_table: Callable[[], Points]) -> Array:
        tables = (new_table() for _ in range(UNIMODAL_TABLES))
        theirs = np.array([_log_relative_costs(table, ks, random) for table in tables])
        # The allowance is for references that are the rows themselves, in another order.
        wins: Array = theirs.mean(axis=0) - ours > margin * theirs.std(axis=0, ddof=1) + 1e-9
        return wins

    def beats_tables_from(draw: Distribution) -> Array:
        return beats(lambda: _reference_table(draw(random), rows, random))

    if isinstance(rows, SparsePoints):
        return bool(beats(partial(_shuffled, rows, random)).any())
    numbers = rows.numbers()
    wins = beats_tables_from(_copula(numbers))
    return bool(wins.any() and (wins & beats_tables_from(_gaussian(numbers))).any())


def _log_or_nan(costs: Array) -> Array:
    return np.asarray(np.log(np.where(costs > 0, costs, np.nan)))


def _log_relative_costs(points: Points, ks: Sequence[int], random: Random) -> Array:
    """Return the logarithm of each k's cost over that of one cluster."""
    costs = np.min([_quick_costs(points, ks, random) for _ in range(STARTS)], axis=0)
    return np.asarray(np.log(np.maximum(costs / _quick_costs(points, [1], random), 1e-12)))


def _unweighted_rows(sample: DensitySample) -> Points:
    """Return rows of equal weight, none more often than it was observed."""
    weights = sample.points.weights
    effective = weights.sum() / np.average(sample.unit_weights, weights=weights)
    draws = np.bincount(systematic_sample(weights, min(round(effective), UNIMODAL_ROWS)))
    repeats = np.minimum(draws, sample.observations[: len(draws)].round().astype(np.intp))
    rows = sample.unrolled.take(np.repeat(np.arange(len(draws)), repeats))
    return presorted(rows._replace(weights=np.ones(rows.size)))


def _reference_table(numbers: Array, like: Points, random: Random) -> Points:
    """Return points with these numbers, and the categories of `like` in a random order."""
    categories = Categories(random.permuted(like.codes, axis=0), like.spans, like.heights)
    return presorted(Points.of(numbers, np.ones(len(numbers)), like.metric, categories))


def _shuffled(rows: SparsePoints, random: Random) -> Points:
    """Return sparse rows with their stored entries shuffled. Each row keeps its number of them."""
    matrix = rows.matrix.copy()
    order = random.permutation(matrix.nnz)
    matrix = type(matrix)((matrix.data[order], matrix.indices[order], matrix.indptr), matrix.shape)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return SparsePoints.of_matrix(matrix, rows.weights, rows.metric)


def _quick_costs(points: Points, ks: Sequence[int], random: Random) -> list[float]:
    """Return the cost at each k of a short run of Lloyd, from one k-means++ seeding."""
    start = greedy_plus_plus(points, ks[-1], random)
    costs = []
    for k in ks:
        block = new_block(points, k)
        lloyd(block, start[:k], ITERATIONS, 0.0)
        costs.append(cost_of(block))
    return costs


def _uniform(sample: Points, size: int) -> Distribution:
    """Return the uniform distribution in the box of the sample's principal axes."""
    numbers = sample.numbers()
    if numbers.size == 0:
        return lambda _: np.empty((size, 0))
    mean, axes, _ = principal_axes(numbers, sample.weights)
    rotated = (numbers - mean) @ axes.T
    low, high = rotated.min(axis=0), rotated.max(axis=0)
    return lambda random: random.uniform(low, high, (size, len(axes))) @ axes + mean


def _gaussian(numbers: Array) -> Distribution:
    """Return a Gaussian with exactly the same mean and covariance, so that only shape differs."""
    size = len(numbers)
    mean = numbers.mean(axis=0)
    _, spreads, axes = np.linalg.svd(numbers - mean, full_matrices=False)
    colouring = (spreads[:, None] * axes)[: size - 1]

    def draw(random: Random) -> Array:
        noise = random.normal(size=(size, len(colouring)))
        white, _ = np.linalg.qr(noise - noise.mean(axis=0))
        coloured: Array = white @ colouring + mean
        return coloured

    return draw


def _copula(numbers: Array) -> Distribution:
    """Return a Gaussian copula: each column's own values, with the covariance of their ranks."""
    ndtri = import_module("scipy.special").ndtri
    ordered = np.sort(numbers, axis=0)
    ranks = np.empty_like(numbers)
    for axis, (column, values) in enumerate(zip(ordered.T, numbers.T, strict=True)):
        below = column.searchsorted(values)
        through = column.searchsorted(values, "right")
        ranks[:, axis] = (below + through) / (2 * len(numbers))
    latent = _gaussian(ndtri(ranks))

    def draw(random: Random) -> Array:
        reordered = np.empty_like(ordered)
        np.put_along_axis(reordered, latent(random).argsort(axis=0), ordered, axis=0)
        return reordered

    return draw
