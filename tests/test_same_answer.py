"""What a fit learns of its columns is exact, and so the same in any order and from any source."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment
from scipy.stats.contingency import crosstab

from kmeans_frames.features import column_stats
from kmeans_frames.model.model import unwrap
from tests.helpers import PENGUIN_COLUMNS, XY, clusters, matrix, rows, values
from tests.streams import Dask, Lazy, loaded


def awkward(kind, size, random):
    normal = random.normal(size=size)
    return {
        "plain": normal,
        "few values": normal.round(),
        "far from zero": 1.7e9 + normal,
        "burst": np.where(random.random(size) < 0.8, -5 + 1e-9 * normal, 600 * normal),
        "zeros": np.where(random.random(size) < 0.4, -0.0, normal),
        "every magnitude": normal * 10.0 ** random.integers(-8, 8, size),
    }[kind]


KINDS = ["plain", "few values", "far from zero", "burst", "zeros", "every magnitude"]


def learnt(result):
    """Each numeric column's fill and divisor."""
    features = unwrap(result.model).groups[0].encoder.numeric
    return [(feature.fill, feature.divisor) for feature, _ in features]


@pytest.fixture(params=[Lazy, Dask])
def stream(request, monkeypatch):
    return request.param(monkeypatch)


@pytest.fixture
def coarse(monkeypatch):
    """Small tables overflow a streamed histogram as large ones do."""
    monkeypatch.setattr(column_stats, "STREAMED_VALUES", 32)
    monkeypatch.setattr(column_stats, "FEWEST_STREAMED_VALUES", 32)


@pytest.mark.parametrize("gaps", [0, 0.1, 0.45])
def test_streamed_medians_and_quartiles_are_those_of_numpy(stream, coarse, gaps):
    random = np.random.default_rng(0)
    points = np.column_stack([awkward(kind, 1500, random) for kind in KINDS])
    points[:, 1:][random.random((1500, 5)) < gaps] = np.nan
    counts = random.integers(1, 4, 1500)
    df = stream.lib.frame(dict(zip(KINDS, points.T, strict=True)), n=counts)
    result = stream.of(df, 2).kmeans.fit(KINDS, 1, scale="robust", missing="impute", weights="n")

    repeated = points.repeat(counts, axis=0)
    medians = np.nanquantile(repeated, 0.5, axis=0)
    filled = np.where(np.isnan(repeated), medians, repeated)
    between = np.subtract(*np.quantile(filled, [0.75, 0.25], axis=0))
    fills, divisors = np.array(learnt(result))[:, :, 0].T
    assert_array_equal(fills, medians)
    assert_array_equal(divisors[between > 0], between[between > 0])
    assert_allclose(divisors[between == 0], filled.std(axis=0)[between == 0], rtol=1e-10)


def test_a_streamed_profile_has_exact_medians(stream, coarse):
    random = np.random.default_rng(0)
    points = np.column_stack([random.normal(size=900), awkward("burst", 900, random)])
    result = stream.of(stream.lib.points(points), 2).kmeans.fit("x", 3)
    labels, profile = np.array(clusters(loaded(stream, result.frame))), result.profile("y")
    expected = [np.quantile(points[labels == each, 1], 0.5) for each in values(profile, "Cluster")]
    assert values(profile, "Median") == expected


def test_vectors_with_a_batch_of_nulls(stream, coarse):
    vectors = np.random.default_rng(0).normal([0, 1e6, -3], size=(300, 3))
    df = stream.lib.frame(x=np.arange(600), v=[None] * 300 + vectors.tolist())
    options = {"columns": ["x", "v"], "k": 1, "scale": "robust", "missing": "impute"}
    result = stream.of(df, 6).kmeans.fit(**options)
    assert learnt(result)[1][0] == tuple(np.quantile(vectors, 0.5, axis=0))
    assert learnt(result) == learnt(df.kmeans.fit(**options))


@pytest.mark.parametrize("scale", ["standard", "robust"])
def test_fractional_weights_in_any_order_and_from_any_source(stream, coarse, scale):
    random = np.random.default_rng(1)
    columns = {kind: awkward(kind, 1200, random) for kind in KINDS}
    columns["plain"][::7] = np.nan
    columns["v"] = random.lognormal(size=(1200, 12))
    weights = random.choice([0.53, 0.1, 0.07], 1200)
    df = stream.lib.frame(columns, w=weights)
    options = {"columns": list(columns), "k": 1, "scale": scale, "missing": "impute"}
    shuffled = rows(df, random.permutation(1200))
    first, *others = (
        learnt(each.kmeans.fit(weights="w", **options))
        for each in (df, shuffled, stream.of(shuffled, 2))
    )
    assert others == [first, first]


def test_shuffling_changes_no_fill(lib):
    """Weights such as these balance on paper, so rounding would decide which side is heavier."""
    random = np.random.default_rng(0)
    names = [f"x{place}" for place in range(60)]
    points = random.normal(size=(40, 60))
    points[random.random(points.shape) < 0.1] = np.nan
    df = lib.frame(dict(zip(names, points.T, strict=True)), w=random.choice([0.53, 0.11, 0.2], 40))
    models = {
        rows(df, random.permutation(40)).kmeans.fit(names, 1, missing="impute", weights="w").model
        for _ in range(4)
    }
    assert len(models) == 1


def test_equal_weights_are_no_weights(lib):
    df = lib.frame(x=[1.0, 2.5, 4.1, 9.7, 11.3, 20.0, None], y=range(7), w=[0.1] * 7)
    options = {"columns": XY, "k": 2, "scale": "robust", "missing": "impute"}
    assert learnt(df.kmeans.fit(weights="w", **options)) == learnt(df.kmeans.fit(**options))


def test_a_deviation_keeps_its_digits_far_from_zero(stream):
    steps = np.random.default_rng(0).normal(size=500).round(3)
    df = stream.lib.frame(x=1e12 + steps)
    for source in (df, stream.of(df)):
        ((_, (divisor,)),) = learnt(source.kmeans.fit("x", 1, scale="standard"))
        assert divisor == pytest.approx(((1e12 + steps) - 1e12).std(), rel=1e-10)


def test_a_large_robust_fit_is_the_same_within_eight_passes(stream):
    df = stream.lib.points(np.random.default_rng(0).lognormal(0, 0.5, (100_000, 4)))
    options = {"columns": list(df.columns), "k": 8, "scale": "robust"}
    result = stream.watched(df).kmeans.fit(**options)
    assert stream.rows_read <= 8 * len(df)
    assert clusters(loaded(stream, result.frame)) == clusters(df.kmeans.fit(**options))


@pytest.mark.parametrize("scale", ["standard", "minmax", "log"])
def test_trimmed_rows_do_not_capture_the_scaling(penguins, lib, scale):
    points = matrix(penguins, PENGUIN_COLUMNS)
    points = points[~np.isnan(points).any(axis=1)]
    spoilt, is_clean = points.copy(), np.arange(len(points)) % 50 != 0
    spoilt[~is_clean, 0] = 9999
    clean, found = (
        lib.points(each).kmeans.fit([*XY, "x2", "x3"], 3, scale=scale, trim=0.03)
        for each in (points, spoilt)
    )
    assert learnt(found)[0][1] == pytest.approx(learnt(clean)[0][1], rel=0.15)
    pairs = np.array([clusters(clean), clusters(found)], float)
    assert np.isnan(pairs[1, ~is_clean]).all()
    kept = pairs[:, ~np.isnan(pairs).any(axis=0)]
    # Two species have the same mean x, so their numbers may swap.
    shared = crosstab(*kept).count
    assert shared[linear_sum_assignment(shared, maximize=True)].sum() / shared.sum() > 0.97


def test_clipping_takes_the_share_rounded_up_from_each_end(lib):
    x = np.random.default_rng(0).standard_cauchy(190)
    clipped = x.clip(*np.sort(x)[[10, -11]])
    for scale, spread in {"standard": clipped.std(), "minmax": np.ptp(clipped)}.items():
        result = lib.frame(x=x).kmeans.fit("x", 2, scale=scale, trim=0.05)
        assert learnt(result)[0][1][0] == pytest.approx(spread, rel=1e-10)


@pytest.mark.parametrize("trim", [0.05, 0.5])
@pytest.mark.parametrize("unusual", [0.03, 0.052, 0.3])
def test_clipping_spares_a_column_that_is_mostly_one_value(lib, trim, unusual):
    random = np.random.default_rng(0)
    is_unusual = np.arange(1000) < 1000 * unusual
    amounts = is_unusual * random.uniform(0, 100, 1000)
    flags = np.where(is_unusual, 1, random.choice([0.3, 0.1 + 0.2], 1000))
    df = lib.frame(x=amounts, y=flags, z=random.normal(size=1000))
    result = df.kmeans.fit([*XY, "z"], 2, scale="standard", trim=trim)
    (_, (of_amounts,)), (_, (of_flags,)), _ = learnt(result)
    assert of_amounts == pytest.approx(amounts.std(), rel=0.15)
    assert of_flags == pytest.approx(flags.std())
