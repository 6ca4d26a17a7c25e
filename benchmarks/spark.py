"""Spark frames from Parquet in local mode, beside MLlib."""

import os
import shutil
import sys
import tempfile

import polars as pl

import kmeans_frames as kf
from benchmarks.measuring import heading, in_turns, target, timed
from benchmarks.tables import cost_of, frame_of, mixture
from kmeans_frames.engine.threads import thread_count

WIDTH, K, FILES = 8, 16, 10
WARM_UP_ROWS = 200_000


def session():
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.master": f"local[{thread_count()}]",
        "spark.driver.memory": "4g",  # so that MLlib can cache its rows
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def compare(df, values, held):
    from pyspark.ml import Pipeline
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.feature import VectorAssembler

    assembler = VectorAssembler(inputCols=df.columns, outputCol="features")
    mllib = Pipeline(stages=[assembler, KMeans(k=K, seed=0)])
    few = df.where(f"rand(0) < {WARM_UP_ROWS / len(values)}")
    kf.fit(few, k=K), mllib.fit(few)  # starts the Python workers, and has the JVM compile

    our_seconds, ours = timed(lambda: kf.fit(df, k=K))
    their_seconds, theirs = timed(lambda: mllib.fit(df))
    our_cost = cost_of(values, ours.centroids[df.columns])
    their_cost = cost_of(values, theirs.stages[-1].clusterCenters())
    print(f"  ours  {our_seconds:7.2f} s, cost {our_cost:.9g}")
    print(f"  MLlib {their_seconds:7.2f} s, cost {their_cost:.9g}")
    target("fit: beside MLlib", their_seconds / our_seconds, at_least=2)
    excess = 100 * abs(our_cost / held.cost - 1)
    target("fit: cost beside that in memory", excess, at_most=1e-6, unit="%")

    # By cluster, since for a plain count Spark would label no row.
    labelled = kf.predict(df, ours.model, distances="none")
    transformed = theirs.transform(df)
    calls = {
        "ours": lambda: labelled.groupBy("Cluster").count().collect(),
        "MLlib": lambda: transformed.groupBy("prediction").count().collect(),
    }
    seconds, _ = in_turns(calls, runs=3)
    print("  predict and count: ours {ours:.2f} s, MLlib {MLlib:.2f} s".format(**seconds))
    target("predict: beside MLlib", seconds["MLlib"] / seconds["ours"], at_least=1)


def main(rows=10_000_000):
    heading(f"{rows:,} rows x {WIDTH} from Parquet on Spark, k={K}")
    if not shutil.which("java"):
        print("skipped: it needs Java")
        return
    values = mixture(rows, WIDTH, K)
    table = pl.DataFrame(frame_of(values))
    held = kf.fit(table, k=K, distances="none")  # which also compiles the workers' kernels
    with tempfile.TemporaryDirectory() as folder, session() as spark:
        for number, part in enumerate(table.iter_slices(rows // FILES)):
            part.write_parquet(f"{folder}/{number}.parquet")
        compare(spark.read.parquet(folder), values, held)
