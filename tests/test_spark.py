"""Spark frames give the answers that frames in memory do. Every job is slow, so these are few."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from pyspark import TaskContext
from pyspark.errors import PythonException
from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.sql import functions as F

import kmeans_frames as kf
import kmeans_frames.spark
from kmeans_frames.frames import spark_frame
from tests.helpers import (
    MIXED_OPTIONS,
    POLARS,
    XY,
    blobs,
    clusters,
    mixed_table,
    overlapping,
    refusal,
)
from tests.streams import assert_alike


@pytest.fixture
def on_spark(spark, monkeypatch):
    """Makes a Spark frame of a Polars one, with an id. Few partitions are expected."""
    monkeypatch.setattr(spark_frame.SparkFrame, "_partitions", 1)
    return lambda df: spark.createDataFrame(df.with_row_index("id").cast({"id": int}).to_arrow())


def collected(frame):
    return pl.DataFrame(frame.toArrow()).sort("id").drop("id")


def test_any_partitioning_and_a_failed_task_give_the_fit_in_memory(
    spark, on_spark, monkeypatch, tmp_path
):
    monkeypatch.setattr(spark_frame, "FAN_IN", 2)  # so that workers merge, twice over
    df = POLARS.points(overlapping(40_000, 2, 4))
    read, failed = tmp_path / "read", tmp_path / "failed"

    def fail_once(batches):
        """In the second pass, one task fails after it has given its rows."""
        yield from batches
        if TaskContext.get().partitionId() == 3:
            if read.exists() and not failed.exists():
                failed.touch()
                raise OSError("a lost disk")
            read.touch()

    uneven = on_spark(df).repartition(5, F.col("id") % 7)
    settings = spark.conf.getAll
    result, expected = kf.fit(uneven.mapInArrow(fail_once, uneven.schema), XY, 4), kf.fit(df, XY, 4)
    assert failed.exists()
    assert isinstance(result.centroids, pd.DataFrame)
    assert_alike(result.summary(), expected.summary())
    assert_alike(collected(result.frame), expected.frame)
    assert spark.conf.getAll == settings


def test_every_kind_of_column_and_the_analyses(on_spark):
    df = mixed_table(POLARS).with_columns(
        pl.col("v").arr.to_list(), pl.col("seen").dt.replace_time_zone("UTC")
    )
    options = {**MIXED_OPTIONS[-1], "missing": "skip", "weights": "w"}
    options["columns"] = [*options["columns"], "v"]
    ours, held = (x.kmeans.fit(k=3, **options).named({1: "A"}) for x in (on_spark(df), df))
    assert_alike(ours.centroids, held.centroids)
    assert_alike(ours.profile(["shop", "x"]), held.profile(["shop", "x"]))
    assert_alike(ours.rules(), held.rules())
    assert_alike(ours.examples(2).drop(columns="id"), held.examples(2))
    assert_alike(collected(ours.confidence()), held.confidence())


def test_choose_k_scores_and_plots(on_spark):
    df = POLARS.points(blobs())
    ours, held = (x.kmeans.choose_k(XY, range(2, 5)) for x in (on_spark(df), df))
    assert_alike(ours.table, held.table)
    ours, held = (x.kmeans.fit(XY, 3) for x in (on_spark(df), df))
    assert_alike(ours.scores(), held.scores())
    assert len(ours.plot(ax=Figure().subplots()).collections[0].get_offsets())


def test_groups_are_fitted_and_explained_where_they_land(on_spark):
    df = POLARS.points(blobs(each=20), shop=[1.0, np.nan, None, 2.0] * 15, w=[1, 1, 1, 0] * 15)
    ours, held = (x.kmeans.fit(XY, 3, by="shop", trim=0.1) for x in (on_spark(df), df))
    assert ours.model == held.model
    assert_alike(collected(ours.frame), held.frame)
    assert_alike(ours.profile(), held.profile())
    assert len(ours.plot(group=2, ax=Figure().subplots()).collections[0].get_offsets())
    # Only the worker that has this group can find the fault.
    assert "every row where shop=2.0" in refusal(
        kf.fit, on_spark(df), XY, by="shop", k=1, weights="w"
    )


def test_evaluate(on_spark):
    model, df = kf.fit(POLARS.points(blobs()), XY, 3).model, POLARS.points(blobs(seed=1)[50:])
    assert_alike(on_spark(df).kmeans.evaluate(model).drift, df.kmeans.evaluate(model).drift)


def test_instants_are_the_same_in_any_session_zone(spark, on_spark, request):
    df = POLARS.frame(at=[dt.datetime(2026, 1, day, tzinfo=dt.UTC) for day in (1, 2, 20, 21)])
    spark.conf.set("spark.sql.session.timeZone", "GMT+5:30")
    request.addfinalizer(lambda: spark.conf.unset("spark.sql.session.timeZone"))
    assert_alike(kf.fit(on_spark(df), "at", 2).centroids, kf.fit(df, "at", 2).centroids)


def test_bad_data_raises_as_in_memory(on_spark):
    points = blobs()
    model = kf.fit(POLARS.points(points), XY, 3).model
    points[[170, 299], 0] = np.nan
    df = POLARS.points(points)
    assert refusal(kf.fit, on_spark(df), XY, 3) == refusal(kf.fit, df, XY, 3)
    assert "has no rows" in refusal(kf.fit, on_spark(df).filter("id < 0"), XY, 3)
    lazy = kf.predict(on_spark(df), model)
    with pytest.raises(PythonException, match=r"KMeansError: In one batch .* 'x' has no value"):
        lazy.collect()


def after_fixes(df, columns, **names):
    """The frame, once all the code has run that the refusal of a fit offers."""
    names |= {"df": df, "F": F}
    for line in refusal(kf.fit, df, columns, 2).splitlines():
        if line.startswith("    df = "):
            exec(line.strip(), names)
    return names["df"]


def test_the_code_that_mends_columns_is_spark_s(spark, on_spark, request):
    spark.conf.set("spark.sql.timeType.enabled", "true")
    request.addfinalizer(lambda: spark.conf.unset("spark.sql.timeType.enabled"))
    days = ["31/12/2020", "30/12/2020", "01/06/2024", "02/06/2024"]
    columns = {
        "a.b": [" 1", "2", "50", "51"],
        "x": [np.inf, 2, 50, 51],
        "day": days,
        "moment": [f"{day} 10:30" for day in days],
    }
    df = on_spark(POLARS.frame(columns)).withColumn("time", F.expr("TIME '10:30:00'"))
    assert '"dd/MM/yyyy"' in refusal(kf.fit, df, "day", 2)
    df = after_fixes(df, [*columns, "time"], date_format="dd/MM/yyyy[ HH:mm]")
    result = kf.fit(df, [*columns, "time"], 2, missing="skip")
    assert clusters(collected(result.frame)) == [None, 1, 2, 2]
    assert result.centroids["time"].tolist() == [10.5, 10.5]


def test_mllib_vectors_are_offered_as_arrays(on_spark):
    vector = F.when(F.isnotnull("x"), array_to_vector(F.array("x", "x")))
    df = on_spark(POLARS.frame(x=[None, 2.0, 50.0, 51.0])).withColumn("v", vector)
    df = after_fixes(df, "v", vector_to_array=vector_to_array)
    assert clusters(collected(kf.fit(df, "v", 2, missing="skip").frame)) == [None, 1, 2, 2]


def test_files_that_were_read_wrongly(spark, tmp_path):
    path = str(tmp_path / "rows.csv")
    POLARS.frame(x=[1, 2], y=[3, 4]).write_csv(path, separator=";")
    df = after_fixes(spark.read.csv(path, header=True), XY, spark=spark, path=path)
    assert df.dtypes == [("x", "int"), ("y", "int")]
    assert "take the title out" in refusal(kf.fit, spark.read.csv(path, sep=";"), XY, 2)


def test_spark_s_own_ways_to_name_columns_and_groups_are_refused(on_spark):
    df = on_spark(POLARS.frame(x=[1, 2]))
    assert "takes column names" in refusal(kf.fit, df, df.x, 2)
    assert "its keys as by=" in refusal(kf.fit, df.groupBy("id"), "x", 2)


def test_names_that_spark_cannot_tell_apart(on_spark):
    df = POLARS.frame(x=[1, 2, 50, 51], distance=[0] * 4)
    model = kf.fit(df, "x", 2).model
    assert "already has 'distance'" in refusal(kf.predict, on_spark(df), model)
    twins = on_spark(df).select("*", F.lit(1).alias("twin"), F.lit(2).alias("twin"))
    assert "More than one column is named 'twin'" in refusal(kf.fit, twins, "twin", 2)
    labelled = kf.predict(twins, model, overwrite=True, distances="nearest")
    assert labelled.columns == ["id", "x", "twin", "twin", "Cluster", "Distance"]
    assert [row.id for row in labelled.filter("Cluster = 2").collect()] == [2, 3]


def test_columns_that_arrow_lacks_are_carried_along(on_spark):
    df = on_spark(POLARS.frame(x=[1, 2, 50, 51])).withColumn("term", F.make_ym_interval("id"))
    result = kf.fit(df, "x", 2)
    assert result.frame.schema["term"] == df.schema["term"]
    assert clusters(collected(result.frame.drop("term"))) == [1, 1, 2, 2]
    assert "INTERVAL '0-0' YEAR TO MONTH" in result.examples(2)["term"].tolist()


def test_a_streaming_frame_is_labelled_but_not_fitted(spark, tmp_path):
    df, path = POLARS.frame(id=range(4), x=[1, 2, 50, 51]), tmp_path / "rows"
    path.mkdir()
    df.write_parquet(path / "first.parquet")
    stream = spark.readStream.schema("id long, x long").parquet(str(path))
    assert "with spark.read." in refusal(kf.fit, stream, "x", 2)
    model = kf.fit(spark.read.parquet(str(path)), "x", 2).model
    assert "no column 'x'" in refusal(kf.predict, stream.drop("x"), model)
    writer = kf.predict(stream, model).writeStream.format("memory").queryName("labelled")
    writer.trigger(availableNow=True).start(checkpointLocation=str(tmp_path)).awaitTermination()
    assert clusters(collected(spark.table("labelled"))) == [1, 1, 2, 2]


@pytest.mark.filterwarnings("ignore:::pyspark")
def test_pandas_on_spark_is_offered_its_spark_frame(on_spark):
    pytest.importorskip("pyspark.pandas", exc_type=ImportError, reason="it lags behind pandas")
    df = after_fixes(on_spark(POLARS.frame(x=[1, 2, 50, 51])).pandas_api("id"), "x")
    assert kf.fit(df, "x", 2).centroids["x"].tolist() == [1.5, 50.5]
