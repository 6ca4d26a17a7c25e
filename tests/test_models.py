"""Saving, loading and refitting."""

import dataclasses
import datetime as dt
import json
import os
import pickle
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import kmeans_frames as kf
from tests.helpers import PANDAS, POLARS, XY, blobs, clusters, matrix, refusal, values

FIXTURES = Path(__file__).with_name("fixtures")


def mixed_table(lib):
    random = np.random.default_rng(0)
    x = random.lognormal(size=90)
    x[::11] = np.nan
    return lib.frame(
        x=x,
        v=random.uniform(1, 9, (90, 2)),
        kind=["a", "b", "é", None, "b"] * 18,
        w=random.integers(4, size=90),
        shop=[1, None, 3] * 30,
    )


@given(
    metric=st.sampled_from(["euclidean", "manhattan", "cosine"]),
    scale=st.sampled_from([None, "standard", "minmax", "robust", "log", {"x": 3, "v": "log"}]),
    categorical=st.sampled_from([[], ["kind"]]),
    missing=st.sampled_from(["skip", "impute"]),
    weights=st.sampled_from([None, "w"]),
    by=st.sampled_from([None, "shop"]),
)
def test_a_loaded_model_predicts_the_fit_in_either_library(lib, tmp_path, **options):
    assume(options["metric"] != "cosine" or not (options["categorical"] or options["scale"]))
    result = mixed_table(lib).kmeans.fit(["x", "v", *options["categorical"]], 3, **options)
    result.model.save(tmp_path / "model.json")
    loaded = kf.load(tmp_path / "model.json")
    assert loaded == result.model == pickle.loads(pickle.dumps(loaded))
    outputs = ["Cluster", "Distance", "Distance_1", "Distance_3"]
    for other in (PANDAS, POLARS):
        predicted = mixed_table(other).kmeans.predict(loaded)
        assert_array_equal(matrix(predicted, outputs), matrix(result.frame, outputs))


@pytest.mark.parametrize(
    "keys",
    [
        [2**62, 2**62 + 1],
        [0.1, 0.1 + 2**-56],
        [True, False],
        ["null", None],
        [dt.date(2026, 1, 1), dt.date(2026, 1, 2)],
        [dt.datetime(2026, 1, 1, 0, 0, 0, tick, dt.UTC) for tick in (0, 1)],
        [dt.timedelta(1), dt.timedelta(2)],
        [Decimal("1.10"), Decimal("1.25")],
    ],
    ids=str,
)
def test_group_keys_are_saved_exactly(lib, tmp_path, keys):
    lib.frame(key=keys, x=[1, 5]).kmeans.fit("x", 1, by="key").model.save(tmp_path / "m.json")
    for other in (PANDAS, POLARS):
        predicted = other.frame(key=keys, x=[0, 0]).kmeans.predict(kf.load(tmp_path / "m.json"))
        assert values(predicted, "Distance") == [1, 5]


def test_pandas_periods_as_column_names(tmp_path):
    df = pd.DataFrame([[1, 2], [50, 60]], columns=pd.period_range("2026-01", periods=2, freq="M"))
    result = df.kmeans.fit(df.columns, 2)
    assert list(result.centroids.columns) == ["Cluster", *df.columns]
    result.model.save(tmp_path / "model.json")
    assert clusters(df.kmeans.predict(kf.load(tmp_path / "model.json"))) == [1, 2]


def test_a_version_1_file_opens_whole(lib, tmp_path):
    model = kf.load(FIXTURES / "model_v1.json")
    expected = json.loads((FIXTURES / "model_v1_predictions.json").read_text())
    predicted = lib.frame(expected["rows"]).kmeans.predict(model)
    assert clusters(predicted) == expected["Cluster"]
    assert_allclose(values(predicted, "Distance"), expected["Distance"], rtol=1e-12)
    model.save(tmp_path / "again.json")
    assert kf.load(tmp_path / "again.json") == model


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: "", "truncated"),
        (lambda text: text.replace('"k": 2', '"k": 3'), "edited"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "newer"),
        (lambda text: "x,y\n1,2\n", "not a kmeans_frames model"),
        (lambda text: "{}", "not a kmeans_frames model"),
    ],
)
def test_a_damaged_file_is_explained(tmp_path, damage, cause):
    text = (FIXTURES / "model_v1.json").read_text("utf-8")
    (path := tmp_path / "model.json").write_text(damage(text), "utf-8")
    assert cause in refusal(kf.load, path)


def test_a_failed_save_leaves_the_old_file(lib, tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError("disk full")

    (path := tmp_path / "model.json").write_text("old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="disk full"):
        lib.points(blobs()).kmeans.fit(XY, 3).model.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_model_is_immutable_and_holds_no_rows(lib):
    result = lib.points(blobs(each=5000)).kmeans.fit(XY, 3, scale="robust", missing="impute")
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.model.k = 4
    assert len(pickle.dumps(result.model)) < 3000


@pytest.fixture
def crossed(lib):
    """A model, and later rows in which its two clusters have swapped their order by x."""
    model = lib.points(blobs([(0, 0), (1, 30)], spread=0.5)).kmeans.fit(XY, 2).model
    return model, lib.points(blobs([(3, 0), (1, 30)], spread=0.5))


@pytest.mark.parametrize("option", ["init", "align_to"])
def test_a_refit_keeps_the_numbers_and_shows_the_drift(crossed, option):
    model, later = crossed
    fresh, result = later.kmeans.fit(XY, 2), later.kmeans.fit(XY, 2, **{option: model})
    assert (clusters(fresh)[0], clusters(result)[0], fresh.drift) == (2, 1, None)
    assert_allclose(matrix(result.drift, ["Moved", "Radius"]), [[3, 0.7], [0, 0.7]], atol=0.06)
    assert values(result.drift, "Ratio")[0] > 4


def test_a_segment_that_shrinks_to_one_distant_row_cannot_hide(lib):
    model = lib.frame(x=[0.7, 10, 11, 20, 21]).kmeans.fit("x", 3, scale="log").model
    drift = lib.frame(x=[0.7, 10, 11, 500]).kmeans.fit("x", init=model).drift
    assert values(drift, "Ratio") == [0, 0, np.inf]


def test_aligning_to_another_number_of_clusters(lib):
    model = lib.frame(x=[10, 20, 30]).kmeans.fit("x", 3).model
    more = lib.frame(x=[0, 11, 21, 31]).kmeans.fit("x", 4, align_to=model)
    assert (clusters(more), values(more.drift, "Moved")) == ([4, 1, 2, 3], [1, 1, 1, None])
    fewer = lib.frame(x=[9, 29]).kmeans.fit("x", 2, align_to=model)
    assert clusters(fewer) == [1, 3]
    assert list(fewer.frame.columns)[-2:] == ["Distance_1", "Distance_3"]


def test_aligning_minimises_the_total_distance(lib):
    model = lib.frame(x=[0, 10], y=[0, 0]).kmeans.fit(XY, 2).model
    later = lib.frame(x=[6, 20], y=[1, 0])  # 6 is nearer to cluster 2, but 20 needs it more
    assert clusters(later.kmeans.fit(XY, 2, align_to=model)) == [1, 2]


def test_continuing_from_a_model_inherits_its_options(lib):
    df, columns = mixed_table(lib), ["x", "v", "kind"]
    options = {"scale": "log", "categorical": "kind", "weights": "w", "by": "shop"}
    first = df.kmeans.fit(columns, 3, missing="skip", **options)
    second = df.kmeans.fit(columns, init=first.model, missing="skip")
    assert (clusters(second), second.iterations) == (clusters(first), 1)
    assert_allclose(values(second.drift, "Moved"), 0, atol=1e-12)
    assert "weights='w'" in refusal(df[[*columns, "shop"]].kmeans.fit, columns, init=first.model)
    assert "columns=['x', 'v', 'kind']" in refusal(df.kmeans.fit, "x", init=first.model)
