"""Saving and loading."""

import dataclasses
import datetime as dt
import hashlib
import io
import json
import os
import pickle
import tempfile
from decimal import Decimal
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import kmeans_frames as kf
from tests.helpers import (
    MIXED_OPTIONS,
    PANDAS,
    POLARS,
    XY,
    blobs,
    clusters,
    matrix,
    mixed_table,
    refusal,
    values,
)

FIXTURES = Path(__file__).with_name("fixtures")


@given(
    options=st.sampled_from(MIXED_OPTIONS),
    missing=st.sampled_from(["skip", "impute"]),
    weights=st.sampled_from([None, "w"]),
    by=st.sampled_from([None, "shop"]),
    rule=st.sampled_from([{}, {"trim": 0.1}, {"sizes": (2, None)}]),
)
def test_a_loaded_model_predicts_the_same_in_either_library(lib, tmp_path, options, rule, **rows):
    result = mixed_table(lib).kmeans.fit(k=3, **options, **rule, **rows)
    model = result.model.named({2: "Savers"})
    model.save(tmp_path / "model.json")
    loaded = kf.load(tmp_path / "model.json")
    assert loaded == model == pickle.loads(pickle.dumps(loaded))
    assert loaded != result.model
    assert repr(loaded) == repr(model)
    # A fit with sizes may put a row that is on a border on either side of it.
    expected = mixed_table(lib).kmeans.predict(model) if "sizes" in rule else result.frame
    outputs = ["Cluster", "Distance", "Distance_1", "Distance_3"]
    for other in (PANDAS, POLARS):
        predicted = mixed_table(other).kmeans.predict(loaded)
        assert_array_equal(matrix(predicted, outputs), matrix(expected, outputs))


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


@pytest.mark.parametrize("option", ["by", "categorical"])
@pytest.mark.parametrize("unit", ["datetime64[ns]", "timedelta64[ns]"])
def test_nanoseconds_are_saved(lib, tmp_path, unit, option):
    ticks = np.array([10**18 + 1, 10**18 + 2]).view(unit)
    columns, k = ("x", 1) if option == "by" else (["key", "x"], 2)
    model = lib.frame(key=ticks, x=[1, 5]).kmeans.fit(columns, k, **{option: "key"}).model
    model.save(tmp_path / "m.json")
    for other in (PANDAS, POLARS):
        predicted = other.frame(key=ticks, x=[1, 5]).kmeans.predict(kf.load(tmp_path / "m.json"))
        assert_allclose(values(predicted, "Distance"), 0, atol=1e-7)


def test_a_lone_surrogate_is_saved(tmp_path):
    df = pd.DataFrame({"key": pd.Series(["a\udc80", "é"], dtype=object), "x": [1, 5]})
    df.kmeans.fit("x", 1, by="key").model.save(tmp_path / "m.json")
    assert values(df.kmeans.predict(kf.load(tmp_path / "m.json")), "Distance") == [0, 0]


def test_pandas_periods_as_column_names(tmp_path):
    df = pd.DataFrame([[1, 2], [50, 60]], columns=pd.period_range("2026-01", periods=2, freq="M"))
    result = df.kmeans.fit(df.columns, 2)
    assert list(result.centroids.columns) == ["Cluster", *df.columns]
    result.model.save(tmp_path / "model.json")
    assert clusters(df.kmeans.predict(kf.load(tmp_path / "model.json"))) == [1, 2]


def test_a_version_1_file_with_every_option_opens_whole(lib, tmp_path):
    model = kf.load(FIXTURES / "version_1/every_option.json")
    expected = json.loads((FIXTURES / "version_1/every_option_predictions.json").read_text())
    predicted = lib.frame(expected["rows"]).kmeans.predict(model)
    assert clusters(predicted) == expected["Cluster"]
    assert_allclose(values(predicted, "Distance"), expected["Distance"], rtol=1e-12)
    model.save(tmp_path / "again.json")
    assert kf.load(tmp_path / "again.json") == model


def released_models():
    for folder in sorted(FIXTURES.iterdir()):
        stored = json.loads((folder / "predictions.json").read_text("utf-8"))
        for name, expected in stored["expected"].items():
            case = folder / f"{name}.json", stored["rows"], expected
            yield pytest.param(*case, id=f"{folder.name}-{name}")


@pytest.mark.parametrize(("path", "rows", "expected"), list(released_models()))
def test_a_released_file_opens_whole(lib, tmp_path, path, rows, expected):
    model = kf.load(path)
    predicted = lib.frame(rows, day=list(map(dt.date.fromisoformat, rows["day"]))).kmeans.predict(
        model
    )
    for name in expected.keys() - {"Distance", "printed"}:
        assert values(predicted, name) == expected[name]
    distances = np.array(expected["Distance"], float)
    assert_allclose(matrix(predicted, ["Distance"])[:, 0], distances, rtol=1e-12)
    assert repr(model) == expected["printed"]
    model.save(tmp_path / "again.json")
    assert kf.load(tmp_path / "again.json") == model


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("version_[23]/model_*.json")), ids=lambda x: x.stem
)
def test_a_file_is_written_as_it_was_released_but_in_the_current_version(tmp_path, path):
    kf.load(path).save(tmp_path / "again.json")
    then, now = (json.loads(each.read_text("utf-8")) for each in (path, tmp_path / "again.json"))
    for document in (then, now):  # these pass through the processor's own sines and exponentials
        del document["checksum"]
        for group in document["groups"]:
            group["centroids"] = [entry["column"] for entry in group["centroids"]]
    if then["version"] == 2:
        then["groups"] = [
            group | {"radii": None, "reaches": None, "sites": []} for group in then["groups"]
        ]
    assert now == {**then, "version": 3}


@pytest.mark.parametrize(
    "edit",
    [
        lambda document: document["options"].update(colour="red"),
        lambda document: document["options"].update(metric="taxi"),
        lambda document: document["groups"][0]["coordinates"].pop(),
        lambda document: document["groups"][0]["features"][0].update(colour="red"),
        lambda document: document["groups"][0]["features"][0].update(divisor=["one"]),
        lambda document: document["groups"][0]["features"][0].pop("origin"),
        lambda document: document.pop("k"),
        lambda document: document.update(version=0),
    ],
)
def test_a_file_that_breaks_the_format_is_explained(tmp_path, edit):
    document = json.loads((FIXTURES / "version_1/euclidean.json").read_text("utf-8"))
    del document["checksum"]
    edit(document)
    digest = hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()
    (path := tmp_path / "model.json").write_text(
        json.dumps({**document, "checksum": f"sha256:{digest}"})
    )
    assert "does not follow format version" in refusal(kf.load, path)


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
    text = (FIXTURES / "version_1/every_option.json").read_text("utf-8")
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


@pytest.mark.parametrize(
    "opened",
    [
        io.StringIO,
        io.BytesIO,
        lambda: tempfile.TemporaryFile("w+", encoding="cp1252"),  # noqa: SIM115
        lambda: tempfile.NamedTemporaryFile("w+"),  # noqa: SIM115
        tempfile.SpooledTemporaryFile,
    ],
)
def test_an_open_file_or_a_buffer_serves_as_a_path_does(lib, tmp_path, opened):
    model = lib.frame({"\u6771 é": [1, 2, 50]}).kmeans.fit("\u6771 é", 2).model
    with opened() as file:
        model.save(file)
        assert "seek(0)" in refusal(kf.load, file)
        file.seek(0)
        assert kf.load(file) == model
        assert not file.closed
    model.save(path := tmp_path / "model.json")
    with path.open("rb") as binary, path.open(encoding="utf-8") as text:
        assert kf.load(binary) == kf.load(text) == model


def test_what_is_no_file_is_refused(tmp_path):
    model = kf.load(FIXTURES / "version_1/euclidean.json")
    assert "not a path or a file" in refusal(model.save, None)
    assert "not a path or a file" in refusal(kf.load, b"{}")
    assert "a folder that exists" in refusal(model.save, tmp_path / "nowhere" / "model.json")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_only_a_writable_file_is_saved_over(tmp_path):
    model = kf.load(FIXTURES / "version_1/euclidean.json")
    (locked := tmp_path / "locked.json").write_text("old")
    locked.chmod(0o444)
    os.mkfifo(pipe := tmp_path / "pipe")
    assert "read-only" in refusal(model.save, locked)
    assert "not a regular file" in refusal(model.save, pipe)
    assert "not a regular file" in refusal(model.save, tmp_path)
    assert (locked.read_text(), pipe.is_fifo()) == ("old", True)


@pytest.mark.skipif(getattr(os, "geteuid", lambda: 1)() != 0, reason="only root can set an owner")
@pytest.mark.parametrize("may_chown", [True, False])
def test_saving_keeps_the_owner_and_permissions(tmp_path, monkeypatch, may_chown):
    def not_permitted(*_):
        raise PermissionError

    model = kf.load(FIXTURES / "version_1/euclidean.json")
    (path := tmp_path / "theirs.json").write_text("old")
    path.chmod(0o660)
    os.chown(path, 1234, 5678)
    if not may_chown:
        monkeypatch.setattr(os, "chown", not_permitted)
    model.save(path)
    status = path.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (1234, 5678, 0o660)
    assert (kf.load(path), list(tmp_path.iterdir())) == (model, [path])


def test_a_model_is_immutable_and_does_not_grow_with_the_rows(lib):
    result = lib.points(blobs(each=5000)).kmeans.fit(XY, 3, scale="robust", missing="impute")
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.model.k = 4
    assert len(pickle.dumps(result.model)) < 3000


def test_a_printed_model_keeps_its_numbers_beside_a_column_named_cluster(lib):
    model = lib.frame(Cluster=[10, 30]).kmeans.fit("Cluster", 2, prefix="km_").model
    lines = [line.split() for line in repr(model).splitlines()[1:]]
    assert lines == [["Cluster_", "Cluster"], ["1", "10"], ["2", "30"]]


@pytest.mark.parametrize("options", MIXED_OPTIONS, ids=lambda x: " ".join(x["columns"]))
def test_a_loaded_model_shows_the_centroids_of_its_fit(options):
    df = mixed_table(PANDAS)
    df["seen"] = df["seen"].dt.as_unit("us").dt.tz_localize("+05:30")
    result = df.kmeans.fit(k=2, by="shop", missing="skip", n_init=1, **options).named({1: "Low"})
    result.model.save(file := io.StringIO())
    model = kf.load(io.StringIO(file.getvalue()))
    pd.testing.assert_frame_equal(model.centroids, result.centroids)


def test_a_model_offers_only_its_documented_members():
    model = PANDAS.frame(x=[0, 1, 10]).kmeans.fit("x", k=2).model
    public = [name for name in dir(model) if not name.startswith("_")]
    assert public == [
        *("centroids", "columns", "from_centroids", "k"),
        *("named", "save", "schema", "to_sql"),
    ]


@pytest.mark.parametrize("options", MIXED_OPTIONS, ids=lambda x: " ".join(x["columns"]))
def test_using_a_model_does_not_change_its_joblib_hash(lib, tmp_path, options):
    df = mixed_table(lib)
    fitted = df.kmeans.fit(k=2, missing="impute", n_init=1, **options).model
    fitted.save(tmp_path / "model.json")
    for model in (fitted, kf.load(tmp_path / "model.json")):
        before = joblib.hash(model)
        df.kmeans.predict(model)
        df.kmeans.fit(init=model)
        repr(model)
        assert joblib.hash(model) == before
