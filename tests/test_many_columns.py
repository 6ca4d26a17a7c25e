"""Many numeric columns, which are read and encoded together."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import kmeans_frames as kf
from kmeans_frames.sklearn import KMeans
from tests.helpers import POLARS, clusters, matrix, overlapping, refusal

NAMES = [f"c{place}" for place in range(12)]
DISTANCES = ["Distance_1", "Distance_2", "Distance_3"]


def in_one_array(values, order):
    return pd.DataFrame(np.array(values, order=order), columns=NAMES, copy=False)


def by_column(values, lib=POLARS, **more):
    return lib.frame(dict(zip(NAMES, values.T, strict=True)), **more)


def assert_same_fit(one, other):
    assert one.model == other.model
    assert clusters(one) == clusters(other)
    assert_allclose(matrix(one.frame, DISTANCES), matrix(other.frame, DISTANCES), rtol=0)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i4", "?"])
@pytest.mark.parametrize("options", [{}, {"scale": "standard"}, {"trim": 0.1}], ids=str)
def test_one_array_gives_what_separate_columns_do(order, dtype, options):
    values = overlapping(200, 12, 3).clip(min=0).astype(dtype)
    frames = in_one_array(values, order), by_column(values)
    assert_same_fit(*(df.kmeans.fit(k=3, n_init=1, **options) for df in frames))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("missing", ["skip", "impute"])
def test_so_it_does_with_gaps_weights_and_groups(order, missing):
    values = overlapping(200, 12, 3)
    values[::9, 4] = values[5, :] = np.nan
    more = {"w": np.arange(200) % 4, "shop": np.arange(200) % 3}
    frames = in_one_array(values, order).assign(**more), by_column(values, **more)
    options = {"n_init": 1, "missing": missing, "weights": "w", "by": "shop"}
    assert_same_fit(*(df.kmeans.fit(NAMES, 3, **options) for df in frames))


@pytest.mark.parametrize("columns", [NAMES[::-1], NAMES[2:], NAMES[:5] + NAMES[6:]], ids=len)
def test_any_choice_of_its_columns_is_read_by_name(columns):
    values = overlapping(200, 12, 3)
    frames = in_one_array(values, "C"), by_column(values)
    assert_same_fit(*(df.kmeans.fit(columns, 3, n_init=1) for df in frames))


def test_a_column_that_was_replaced_is_read_anew():
    values = overlapping(200, 12, 3)
    df = in_one_array(values, "F")
    values[:, 6] = df["c6"] = np.arange(200)
    assert_same_fit(*(each.kmeans.fit(k=3, n_init=1) for each in (df, by_column(values))))
    df["c6"] = "text"
    assert "'c6'" in refusal(df.kmeans.fit, k=3)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e99])
def test_a_bad_value_is_named_by_its_column(bad):
    values = overlapping(200, 12, 3)
    model = by_column(values).kmeans.fit(k=3, n_init=1).model
    values[17, 7] = bad
    together = in_one_array(values, "C")
    apart = pd.concat([together[name].copy() for name in NAMES], axis=1)
    for verb, argument in ((kf.fit, {"k": 3}), (kf.predict, {"model": model})):
        assert "'c7'" in refusal(verb, together, **argument)
        assert refusal(verb, together, **argument) == refusal(verb, apart, **argument)


def test_a_row_of_totals_is_found():
    values = np.abs(overlapping(50, 12, 3))
    df = in_one_array([*values, values.sum(axis=0)], "F")
    df["shop"] = [*map(str, range(50)), "Total"]
    assert "looks like a total" in refusal(df.kmeans.fit, NAMES, 3)


def test_each_column_keeps_its_own_scale_and_fill(lib):
    values = np.abs(overlapping(200, 12, 3))
    values[::7, 1] = values[::11, 9] = np.nan
    scale = dict.fromkeys(NAMES[:3], "log") | {"c3": 4.0, "c4": "minmax", "c8": "log"}
    result = by_column(values, lib).kmeans.fit(k=3, n_init=1, scale=scale, missing="impute")

    filled = np.where(np.isnan(values), np.nanmedian(values, axis=0), values)
    both = np.vstack([filled, matrix(result.centroids, NAMES)])
    logged = [0, 1, 2, 8]
    both[:, logged] = np.log1p(both[:, logged]) / np.log1p(filled[:, logged]).std(axis=0)
    both[:, 3] /= 4
    both[:, 4] /= np.ptp(filled[:, 4])
    assert_allclose(matrix(result.frame, DISTANCES), cdist(both[:-3], both[-3:]), rtol=1e-8)


def test_a_null_vector_among_them_is_imputed(lib):
    values = overlapping(200, 14, 3)
    model = by_column(values[:, :12], lib, v=values[:, 12:]).kmeans.fit(k=3, missing="impute").model
    null, median = (
        by_column(values[:1, :12], lib, v=cell).kmeans.predict(model)
        for cell in ([None], np.median(values[:, 12:], axis=0)[None])
    )
    assert_allclose(matrix(null, DISTANCES), matrix(median, DISTANCES))


def test_the_estimator_does_not_copy_a_wide_array(form):
    values = overlapping(20_000, 200, 2)
    with form("numba"):
        KMeans(2, init=values[:2]).fit(values)  # loading the kernels takes memory too
        tracemalloc.start()
        KMeans(2, init=values[:2]).fit(values)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    copies_by_pandas = pd.__version__.startswith("2.")  # its concat copies, to add the labels
    assert peak < (0.5 + copies_by_pandas) * values.nbytes
