"""Seeded tables with every kind of column, and options to cluster them by."""

import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np

NEW_YORK = ZoneInfo("America/New_York")
GRADES = ["poor", "fair", "good", "best"]


def random_rows(random, size, gaps=0.0):
    """Few distinct values, so that many rows tie."""

    def some(choices):
        return [choices[place] for place in random.integers(len(choices), size=size)]

    start = dt.datetime(2024, 11, 1)
    moments = [start + dt.timedelta(days=x) for x in random.uniform(0, 9, 20)]
    columns = {
        "count": some(range(7)),
        "amount": random.lognormal(1, 1, size).tolist(),
        "tenths": some([0.1, 0.2, 0.3, 0.7]),
        "far": some([1e9 + x for x in range(5)]),
        "flag": some([True, False]),
        "kind": some(["a", "B", "o'c", "é"]),
        "code": some([101, 202, 303]),
        "grade": some(GRADES),
        "hour": random.uniform(-24, 48, size).tolist(),
        "day": some([moment.date() for moment in moments]),
        "moment": some(moments),
        "instant": some([moment.replace(tzinfo=NEW_YORK) for moment in moments]),
        "lat": random.uniform(-90, 90, size).tolist(),
        "lon": random.uniform(-180, 360, size).tolist(),
    }
    for column in columns.values():
        for row in np.flatnonzero(random.random(size) < gaps):
            column[row] = None
    return columns | {"shop": some(["n", "N", None]), "till": some([1, 2]), "w": some([1, 2, 3])}


def random_options(random):
    def one(*choices):
        return choices[random.integers(len(choices))]

    metric = one("euclidean", "euclidean", "manhattan", "cosine", "haversine")
    options = {
        "k": one(1, 2, 3, 5),
        "metric": metric,
        "missing": one("skip", "impute"),
        "n_init": 1,
    }
    options |= {"by": one(None, None, "till", ["shop", "till"]), "weights": one(None, "w")}
    options |= one({}, {"trim": 0.1}, {"sizes": "equal"})
    if metric == "haversine":
        return options | {"columns": ["lat", "lon"]}
    if metric == "cosine":
        scale = one(None, {"amount": 3})
        return options | {"columns": ["count", "amount", "tenths"], "scale": scale}
    numbers, times = ["count", "amount", "tenths", "far", "flag"], ["day", "moment", "instant"]
    kinds = [*numbers, *times, "kind", "code", "grade", *["hour"] * (metric == "euclidean")]
    columns = random.choice(kinds, one(1, 2, 3, 6), replace=False).tolist()
    scalings = None, "standard", "minmax", "robust", 3
    return options | {
        "columns": columns,
        "categorical": [name for name in columns if name in ("kind", "code")],
        "ordinal": {name: GRADES for name in columns if name == "grade"},
        "cyclic": {name: 24 for name in columns if name == "hour"},
        "scale": {
            name: one(*scalings, *["log"] * (name in numbers))
            for name in columns
            if name not in ("kind", "code")
        },
        "importance": {columns[0]: one(1, 3)},
    }
