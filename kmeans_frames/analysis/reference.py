"""How tables like the data would cluster if they had no clusters.

Each reference table has new numbers, and the data's own categories dealt out at random.
"""

from collections.abc import Callable, Sequence

import numpy as np

from kmeans_frames.analysis.projection import principal_axes
from kmeans_frames.analysis.terrain import DensitySample
from kmeans_frames.analysis.thinning import systematic_draw
from kmeans_frames.engine.arrays import Array
from kmeans_frames.engine.lloyd import lloyd
from kmeans_frames.engine.points import Categories, Points
from kmeans_frames.engine.rows.block import new_block
from kmeans_frames.engine.rows.in_memory import cost_of, presorted
from kmeans_frames.engine.seeding import greedy_plus_plus

Random = np.random.Generator
Draw = Callable[[Random], Array]

UNIFORM_TABLES, UNIFORM_ROWS, ROWS_PER_CLUSTER = 10, 1000, 20
# On more rows than this, a shape too slight to matter would stand out from chance.
ONE_MODE_TABLES, ONE_MODE_ROWS = 20, 500
# With only one start, its luck would swamp the differences between tables.
STARTS, ITERATIONS = 3, 30


def gap_statistic(
    sample: Points, rows: float, ks: Sequence[int], costs: Array, random: Random
) -> dict[str, Array]:
    """Tibshirani, Walther and Hastie's, for the data's `costs` per row."""
    size = int(min(rows, max(UNIFORM_ROWS, ROWS_PER_CLUSTER * ks[-1])))
    like, draw = sample.take(systematic_draw(sample.weights, size)), _uniform(sample, size)
    tables = (_table(draw(random), like, random) for _ in range(UNIFORM_TABLES))
    uniform = sample.metric.objective(np.array([_costs(each, ks, random) for each in tables]))
    expected, found = (np.log(np.where(x > 0, x, np.nan)) for x in (uniform / size, costs))
    error = expected.std(axis=0) * np.sqrt(1 + 1 / UNIFORM_TABLES)
    return {"Gap": expected.mean(axis=0) - found, "GapError": error}


def beats_one_mode(
    terrain: DensitySample, ks: Sequence[int], margin: float, random: Random
) -> bool:
    """Whether, at some k, the rows cluster better than both kinds of table with one mode.

    The `margin` is in standard deviations of those tables. A Gaussian has the rows' covariance,
    but not their skew; a Gaussian copula has their columns' own values, but less covariance.
    """
    rows = _observed(terrain)
    numbers = rows.numbers()
    # The rows get the same quick fits as the references: a better search would pass for clusters.
    ours = _unexplained(rows, ks, random)

    def beats(draw: Draw) -> Array:
        tables = (_table(draw(random), rows, random) for _ in range(ONE_MODE_TABLES))
        theirs = np.array([_unexplained(table, ks, random) for table in tables])
        # The allowance is for references that are the rows themselves, in another order.
        wins: Array = theirs.mean(axis=0) - ours > margin * theirs.std(axis=0, ddof=1) + 1e-9
        return wins

    wins = beats(_copula(numbers))
    return bool(wins.any() and (wins & beats(_gaussian(numbers))).any())


def _unexplained(points: Points, ks: Sequence[int], random: Random) -> Array:
    """The logarithm of each k's cost over that of one cluster."""
    costs = np.min([_costs(points, ks, random) for _ in range(STARTS)], axis=0)
    return np.asarray(np.log(np.maximum(costs / _costs(points, [1], random), 1e-12)))


def _observed(terrain: DensitySample) -> Points:
    """Rows of equal weight, none more often than it was observed."""
    weights = terrain.points.weights
    effective = weights.sum() / np.average(terrain.units, weights=weights)
    draws = np.bincount(systematic_draw(weights, min(round(effective), ONE_MODE_ROWS)))
    repeats = np.minimum(draws, terrain.observations[: len(draws)].round().astype(np.intp))
    rows = terrain.flat.take(np.repeat(np.arange(len(draws)), repeats))
    return presorted(rows._replace(weights=np.ones(rows.size)))


def _table(numbers: Array, like: Points, random: Random) -> Points:
    categories = Categories(random.permuted(like.codes, axis=0), like.spans, like.heights)
    return presorted(Points.of(numbers, np.ones(len(numbers)), like.metric, categories))


def _costs(points: Points, ks: Sequence[int], random: Random) -> list[float]:
    start, costs = greedy_plus_plus(points, ks[-1], random), []
    for k in ks:
        lloyd(block := new_block(points, k), start[:k], ITERATIONS, 0.0)
        costs.append(cost_of(block))
    return costs


def _uniform(sample: Points, size: int) -> Draw:
    """In the box of the sample's principal axes."""
    numbers = sample.numbers()
    if numbers.size == 0:
        return lambda _: np.empty((size, 0))
    middle, axes, _ = principal_axes(numbers, sample.weights)
    turned = (numbers - middle) @ axes.T
    low, high = turned.min(axis=0), turned.max(axis=0)
    return lambda random: random.uniform(low, high, (size, len(axes))) @ axes + middle


def _gaussian(numbers: Array) -> Draw:
    """With exactly the same mean and covariance, so that only shape tells the two apart."""
    size, middle = len(numbers), numbers.mean(axis=0)
    _, spreads, axes = np.linalg.svd(numbers - middle, full_matrices=False)
    colouring = (spreads[:, None] * axes)[: size - 1]

    def draw(random: Random) -> Array:
        noise = random.normal(size=(size, len(colouring)))
        white, _ = np.linalg.qr(noise - noise.mean(axis=0))
        coloured: Array = white @ colouring + middle
        return coloured

    return draw


def _copula(numbers: Array) -> Draw:
    """Each column's own values, in the order of a Gaussian that has the covariance of its ranks."""
    from scipy.special import ndtri

    ordered, ranks = np.sort(numbers, axis=0), np.empty_like(numbers)
    for axis, (column, values) in enumerate(zip(ordered.T, numbers.T, strict=True)):
        below, through = column.searchsorted(values), column.searchsorted(values, "right")
        ranks[:, axis] = (below + through) / (2 * len(numbers))
    latent = _gaussian(ndtri(ranks))

    def draw(random: Random) -> Array:
        dealt = np.empty_like(ordered)
        np.put_along_axis(dealt, latent(random).argsort(axis=0), ordered, axis=0)
        return dealt

    return draw
