"""LazyFrames and Dask frames give the answers that frames in memory do."""

import dask
import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import kmeans_frames as kf
from kmeans_frames.engine.rows import streamed as streamed_rows
from tests.helpers import PANDAS, POLARS, XY, blobs, clusters, matrix, overlapping, refusal, values
from tests.streams import Dask, Lazy, loaded

SIZE = 60_000


@pytest.fixture(params=[Lazy, Dask])
def stream(request, monkeypatch):
    """Frames that stream however small they are, and can hold few of their rows."""
    monkeypatch.setattr(streamed_rows, "LIST_BYTES", 500_000)
    return request.param(monkeypatch)


@pytest.fixture
def table(stream):
    points = blobs([(5, 5), (5, 10), (10, 7), (14, 14)], each=SIZE // 4)
    gappy = np.where(np.arange(SIZE) % 50 == 0, np.nan, points[:, 0].round(2))
    kinds = np.array(["a", "b", "c"])[np.arange(SIZE) * 3 // SIZE]
    return stream.lib.points(points, gappy=gappy, kind=kinds, w=np.arange(SIZE) % 3)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (XY, {}),
        (XY, {"n_init": 2}),
        (XY, {"scale": "standard", "weights": "w"}),
        (XY, {"metric": "cosine"}),
        (["gappy", "y"], {"missing": "skip", "scale": "log"}),
        (["gappy", "y"], {"missing": "impute", "scale": "robust"}),
        (["x", "y", "kind"], {"categorical": "kind", "scale": "minmax"}),
        (["v"], {}),
    ],
    ids=str,
)
def test_the_answer_is_that_in_memory(stream, table, columns, options):
    if columns == ["v"]:  # only here, as Dask takes seconds to hash a column of vectors
        table = stream.lib.frame(v=matrix(table, XY))
    source = stream.of(table)
    expected, result = (each.kmeans.fit(columns, 4, **options) for each in (table, source))
    assert type(result.frame) is type(source)
    assert type(result.centroids) is type(table)
    assert result.converged
    assert result.cost == pytest.approx(expected.cost, rel=1e-9)
    assert clusters(loaded(stream, result.frame)) == clusters(expected)
    names = ["Size", "Cost", "MaxDistance"]
    assert_allclose(matrix(result.summary(), names), matrix(expected.summary(), names))
    assert_allclose(values(result.history, "Cost"), values(expected.history, "Cost"))


def test_partitioning_changes_nothing(stream):
    df = stream.lib.points(overlapping(SIZE, 2, 5))
    few, many = (stream.of(df, parts).kmeans.fit(XY, 5) for parts in (1, 13))
    assert_allclose(matrix(few.centroids, XY), matrix(many.centroids, XY), atol=1e-9)
    assert values(few.summary(), "Size") == values(many.summary(), "Size")


def test_passes_are_few_and_predict_makes_none(stream, table):
    source = stream.watched(table[XY])
    model = source.kmeans.fit(XY, 4).model
    after_fit = stream.rows_read
    assert 2 * SIZE <= after_fit <= 5 * SIZE
    source.kmeans.predict(model)
    assert stream.rows_read == after_fit


def test_the_cap_on_passes_warns(stream, monkeypatch):
    monkeypatch.setattr(streamed_rows, "MOST_PASSES", 2)
    df = stream.lib.points(overlapping(SIZE, 2, 5))
    with pytest.warns(kf.ConvergenceWarning, match="2 passes"):
        result = stream.of(df).kmeans.fit(XY, init=df.head(5))
    distances = np.array(values(loaded(stream, result.frame), "Distance"))
    assert not result.converged
    assert result.cost == pytest.approx(np.square(distances).sum())


def test_an_empty_cluster_is_moved(stream):
    df, start = stream.lib.frame(x=[0, 1, 10, 11]), stream.lib.frame(x=[0, 10, 500])
    assert stream.of(df).kmeans.fit("x", init=start).cost == 0.5


def test_analyses(stream, table):
    streamed, held = (each.kmeans.fit(XY, 4) for each in (stream.of(table), table))
    for method, names in {
        "scores": ["Explained", "Silhouette", "CalinskiHarabasz", "DaviesBouldin"],
        "profile": ["Cluster", "Mean", "Median", "Difference"],
        "examples": ["Cluster", "x", "w"],
    }.items():
        assert_allclose(*(matrix(getattr(x, method)(), names) for x in (streamed, held)))
    assert values(streamed.profile("kind"), "Lift") == values(held.profile("kind"), "Lift")
    assert streamed.plot(ax=Figure().subplots()).get_title().endswith("of 60,000 rows")
    assert stream.of(table).kmeans.choose_k(XY, range(1, 7)).k == 4


@pytest.mark.parametrize(
    ("bad", "columns"), [(np.inf, XY), (np.nan, XY), (1e99, XY), (1.0, ["x", "id"]), (1.0, "z")]
)
def test_bad_data_anywhere_raises_as_in_memory(stream, bad, columns):
    points = blobs()
    model = stream.lib.points(points).kmeans.fit(XY, 3).model
    points[[170, 299], 0] = bad
    df = stream.lib.points(points, id=["row"] * 300)
    expected = refusal(df.kmeans.fit, columns, 3)
    assert refusal(stream.of(df).kmeans.fit, columns, 3) == expected
    if columns == XY:
        lazy = stream.of(df).kmeans.predict(model)
        problem = expected.partition(" in ")[0]
        assert f"rame: {problem}" in refusal(loaded, stream, lazy)  # "In one batch of the ..."


def test_blank_rows_and_no_rows(stream):
    df = stream.lib.frame(id=["a", "b", None, "c", "d"], x=[1, 2, None, 50, 51])
    result = stream.of(df).kmeans.fit("x", 2)
    assert clusters(loaded(stream, result.frame)) == [1, 1, None, 2, 2]
    assert "has no rows" in refusal(stream.of(df.head(0)).kmeans.fit, "x", 2)


@pytest.mark.parametrize(
    "options", [{"by": "kind", "sizes": "equal"}, {"metric": "manhattan"}, {"schema": object()}]
)
def test_what_cannot_stream_is_refused_unread(stream, table, options):
    message = refusal(stream.watched(table).kmeans.fit, XY, 4, **options)
    assert f"df = df.{stream.collect}()" in message
    assert stream.rows_read == 0


def test_a_source_that_changes_is_noticed(monkeypatch, tmp_path):
    df, path = POLARS.points(blobs()), tmp_path / "rows.csv"
    df.write_csv(path)
    Lazy(monkeypatch).of(df)
    result = pl.scan_csv(path).kmeans.fit(XY, 3)
    df.head(100).write_csv(path)
    for analysis in (result.profile, result.examples):
        assert "no longer gives the rows" in refusal(analysis)


def changing(df, change):
    """A Dask frame that gives other values once it has been read."""
    versions = iter([df])
    part = dask.delayed(lambda: next(versions, change(df)))()
    return dd.from_delayed([part], meta=df[:0], verify_meta=False)


@pytest.mark.parametrize(
    "change",
    [
        lambda df: df.assign(x=df.x + 100),
        lambda df: df.assign(x=df.x.mask(df.index == 7, df.x + 0.01)),
        lambda df: df.assign(y=df.y.to_numpy()[::-1]),
        lambda df: df.assign(x=-df.x, y=-df.y),
        lambda df: df.assign(x=df.x.mask(df.index == 7)),
        lambda df: df.assign(kind=df.kind.replace(1, 5)),
        lambda df: df.assign(w=df.w[::-1].to_numpy()),
    ],
    ids=["shift", "one value", "one column's order", "signs", "gap", "level", "weights"],
)
def test_values_that_change_between_passes_are_noticed(change):
    df = PANDAS.points(blobs(), kind=np.arange(300) % 2, w=np.arange(1, 301))
    options = {"categorical": "kind", "weights": "w", "missing": "impute"}
    message = refusal(changing(df, change).kmeans.fit, [*XY, "kind"], 3, **options)
    assert "no longer gives the rows" in message


def test_another_order_and_other_rounding_are_no_change():
    """A query that adds up floats on many threads gives both."""
    df = PANDAS.points(blobs())
    result = changing(df, lambda df: df[::-1] * (1 + 2**-52)).kmeans.fit(XY, 3, scale="robust")
    assert values(result.summary(), "Size") == [100] * 3


def test_a_small_source_whose_values_change_is_noticed(tmp_path):
    df, path = POLARS.points(blobs()), tmp_path / "rows.csv"
    df.write_csv(path)
    result = pl.scan_csv(path).kmeans.fit(XY, 3)
    (df + 1).write_csv(path)
    assert "no longer gives the rows" in refusal(result.profile)


def test_batches_that_end_early_are_noticed(monkeypatch):
    """That is all that Polars shows of a panic in a reader."""
    source, batches = Lazy(monkeypatch).of(POLARS.points(blobs())), pl.LazyFrame.collect_batches
    monkeypatch.setattr(pl.LazyFrame, "collect_batches", lambda *x, **y: list(batches(*x, **y))[:2])
    assert "stopped before the end" in refusal(source.kmeans.fit, XY, 3)


def test_a_small_lazy_frame_is_read_once(monkeypatch):
    df, lazy = POLARS.points(blobs()), Lazy(monkeypatch)
    source = lazy.watched(df)
    monkeypatch.undo()
    result = source.kmeans.fit(XY, 3)
    assert lazy.rows_read == len(df)
    assert result.model == df.kmeans.fit(XY, 3).model


def test_lazy_labels_follow_their_rows_through_any_query(monkeypatch, tmp_path):
    df = POLARS.points(blobs(each=3000), id=np.arange(9000))
    df.write_parquet(tmp_path / "in.parquet")
    Lazy(monkeypatch).of(df)
    unordered = pl.scan_parquet(tmp_path / "in.parquet").group_by("id").agg(pl.col(XY).first())
    frame = unordered.kmeans.fit(XY, 3).frame
    frame.filter(pl.col("Cluster") != 2).sink_parquet(tmp_path / "out.parquet")
    expected = df.kmeans.fit(XY, 3).frame.filter(pl.col("Cluster") != 2)
    found = pl.read_parquet(tmp_path / "out.parquet").sort("id")
    assert_array_equal(matrix(found, ["id", "Cluster"]), matrix(expected, ["id", "Cluster"]))
    assert frame.group_by("Cluster").len().collect()["len"].to_list() == [3000] * 3
