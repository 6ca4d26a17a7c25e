"""Calls as a user writes them. `test_typing.py` has type checkers read this; it is never run.

An ignore comment marks a call that must be reported: one that is not needed is itself an error.
"""

# pyright: reportUnnecessaryTypeIgnoreComment=true

from typing import assert_type

import dask.dataframe as dd
import pandas as pd
import polars as pl
import polars.selectors as cs

import kmeans_frames as kf


def on_pandas(df: pd.DataFrame) -> None:
    result = kf.fit(df, df.columns, k=3, scale={"x": "log", "y": 2.5}, sizes=(None, 50))
    assert_type(result.frame, pd.DataFrame)
    assert_type(result.centroids, pd.DataFrame)
    assert_type(result.summary(), pd.DataFrame)
    frame, centroids = result
    assert_type(frame, pd.DataFrame)
    assert_type(centroids, pd.DataFrame)
    assert_type(kf.fit(df, init=result.model, scale=None).frame, pd.DataFrame)
    assert_type(kf.predict(df, result.model, missing="skip"), pd.DataFrame)
    assert_type(kf.evaluate(df, result.model).drift, pd.DataFrame | None)
    assert_type(result.model.centroids, pd.DataFrame)
    assert_type(kf.choose_k(df, ["x", "y"], k=range(1, 5)).table, pd.DataFrame)
    assert_type(kf.compare_inits(df, "x", k=3).summary(), pd.DataFrame)


def on_polars(df: pl.DataFrame) -> None:
    result = kf.fit(df, cs.numeric(), k="auto", by=["shop"], ordinal={"size": ["S", "L"]})
    assert_type(result.frame, pl.DataFrame)
    assert_type(result.centroids, pl.DataFrame)
    assert_type(kf.predict(df, result.model), pl.DataFrame)
    assert_type(kf.choose_k(df, "x").table, pl.DataFrame)
    assert_type(kf.compare_inits(df, "x", k=3).table, pl.DataFrame)


def on_a_lazy_frame(df: pl.LazyFrame) -> None:
    result = kf.fit(df, "x", k=3).named({1: "Savers"})
    assert_type(result.frame, pl.LazyFrame)
    assert_type(result.confidence(), pl.LazyFrame)
    assert_type(result.centroids, pl.DataFrame)
    assert_type(result.history, pl.DataFrame)
    assert_type(result.drift, pl.DataFrame | None)
    assert_type(result.summary(), pl.DataFrame)
    assert_type(result.scores(), pl.DataFrame)
    assert_type(result.profile(), pl.DataFrame)
    assert_type(result.examples(), pl.DataFrame)
    assert_type(result.stability(), pl.DataFrame)
    assert_type(result.rules(), pl.DataFrame)
    assert_type(kf.predict(df, result.model), pl.LazyFrame)
    assert_type(kf.evaluate(df, result.model).frame, pl.LazyFrame)
    assert_type(kf.choose_k(df, "x").table, pl.DataFrame)


def on_dask(df: dd.DataFrame) -> None:
    result = kf.fit(df, "x", k=3)
    assert_type(result.frame, dd.DataFrame)
    assert_type(result.centroids, pd.DataFrame)
    assert_type(kf.predict(df, result.model), dd.DataFrame)
    assert_type(kf.choose_k(df, "x").table, pd.DataFrame)


def mistakes(df: pl.DataFrame, result: kf.Result) -> None:
    kf.fit(df, "x", k=3, random_state=1)  # type: ignore
    kf.fit(df, "x", k=3, metric="l1")  # type: ignore
    kf.choose_k(df, "x", by="shop")  # type: ignore
    kf.predict(df, result.model, seed=1)  # type: ignore
    result.groupby("Cluster")  # type: ignore
