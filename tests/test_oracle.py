"""Seeded combinations of options, names, keys, row orders and sources, beside brute force."""

import datetime as dt
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kmeans_frames as kf
from tests.generated import GRADES, NEW_YORK, random_options, random_rows
from tests.helpers import PANDAS, POLARS, clusters, values
from tests.streams import Dask, Lazy, loaded

SEEDS, SIZE = range(30), 120
EARTH_RADIUS = 6371.0088
ODD_NAMES = [
    "*",
    "^a.*$",
    "it's",
    "a b",
    "Size",
    "日本",
    "level_0",
    "index",
    "0",
    "_kmeans_end",
    "{}",
]
KEYS = [
    [1, 2],
    ["a", "A"],
    ["007", "7"],
    [0.1 + 0.2, 0.3],
    [False, True],
    [dt.date(2026, 1, day) for day in (1, 2)],
    [dt.datetime(2024, 11, 3, 1, 30, microsecond=x, tzinfo=NEW_YORK) for x in (0, 1)],
]


class Case:
    """Rows and options under plain names, which a fit sees under odd ones."""

    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        self.options, self.rows = random_options(random), random_rows(random, SIZE, gaps=0.05)
        self.options["n_init"] = [1, "auto"][seed % 2]
        self.rows["till"] = [KEYS[seed % len(KEYS)][till - 1] for till in self.rows["till"]]
        self.names = dict(zip(self.rows, self.rows, strict=True))
        self.names.update(zip(random.permutation(list(self.rows)), ODD_NAMES, strict=False))

    def frame(self, lib, order=range(SIZE)):
        df = lib.frame({name: [column[row] for row in order] for name, column in self.rows.items()})
        if lib is PANDAS:
            df = df.astype({"day": "datetime64[ns]", "flag": "boolean"})
        df.columns = list(self.names.values())
        return df

    def fit(self, df):
        def renamed(value):
            if isinstance(value, dict):
                return {self.names[name]: each for name, each in value.items()}
            if isinstance(value, list):
                return [self.names[name] for name in value]
            return self.names.get(value, value)

        while True:
            try:
                return kf.fit(df, **{name: renamed(x) for name, x in self.options.items()})
            except kf.errors.TooManyClusters as shortage:
                self.options["k"] = shortage.distinct

    def groups(self):
        """The rows of each group that get a cluster or are outliers."""
        by, columns = self.options["by"] or [], self.options["columns"]
        enough = all if self.options["missing"] == "skip" else any
        groups = {}
        for row in range(SIZE):
            if enough(self.rows[name][row] is not None for name in columns):
                key = tuple(self.rows[name][row] for name in np.atleast_1d(by))
                groups.setdefault(key, []).append(row)
        return list(groups.values())


def as_number(value):
    if isinstance(value, dt.datetime):
        return value.replace(tzinfo=value.tzinfo or dt.UTC).timestamp() / 86400 - 20_000
    if isinstance(value, dt.date):
        return value.toordinal() - 739_000
    return np.nan if value is None else GRADES.index(value) if value in GRADES else float(value)


def by_hand(name, cells, options):
    """A column's coordinates. Weights have been spelt out as repeated rows."""
    squared, scale = options["metric"] != "manhattan", (options.get("scale") or {}).get(name)
    if name in options.get("categorical", ()):
        levels = sorted({cell for cell in cells if cell is not None})
        cells = [max(levels, key=cells.count) if cell is None else cell for cell in cells]
        return np.equal.outer(cells, levels) * (0.5**0.5 if squared else 0.5)
    x = np.array(list(map(as_number, cells)), float)
    if name in ("hour", "lon"):
        period = 24 if name == "hour" else 360
        turns = np.exp(1j * math.tau * x / period)
        turns[np.isnan(x)] = np.exp(1j * np.angle(np.nanmean(turns)))
        divisors = {None: math.tau / period, "minmax": 2, 3: 3 * math.tau / period}
        return np.column_stack([turns.real, turns.imag]) / divisors.get(scale, turns.std())
    x[np.isnan(x)] = np.nanmedian(x)
    x = np.log1p(x) if scale == "log" else x
    between = np.subtract(*np.quantile(x, [0.75, 0.25]))
    divisors = {None: 1, 3: 3, "minmax": np.ptp(x), "robust": between or x.std()}
    shift = 0 if options["metric"] in ("cosine", "haversine") else x.min()
    return (x[:, None] - shift) / (divisors.get(scale, x.std()) or 1)


def points_by_hand(case, rows):
    options, parts = case.options, []
    for name in options["columns"]:
        part = by_hand(name, [case.rows[name][row] for row in rows], options)
        parts += [part] * options.get("importance", {}).get(name, 1)
    if options["metric"] == "haversine":
        north, east = np.radians(parts[0]), parts[1] * math.tau / 360
        parts = [np.cos(north) * east, np.sin(north)]
    return np.hstack(parts)


def distances_by_hand(points, labels, metric):
    """(rows, clusters) to the centre of each cluster's own rows."""
    if metric in ("cosine", "haversine"):
        points = points / np.linalg.norm(points, axis=1, keepdims=True)
    center = np.median if metric == "manhattan" else np.mean
    centers = np.array([center(points[labels == x], axis=0) for x in np.unique(labels[labels > 0])])
    if metric in ("cosine", "haversine"):
        centers /= np.linalg.norm(centers, axis=1, keepdims=True)
    lines = np.linalg.norm(points[:, None] - centers, 1 + (metric != "manhattan"), axis=2)
    if metric == "haversine":
        return 2 * EARTH_RADIUS * np.arcsin(lines / 2)
    return lines**2 / 2 if metric == "cosine" else lines


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fit_is_a_fixed_point_in_a_space_made_by_hand(seed):
    case = Case(seed)
    options = case.options
    if options.get("trim"):
        options["scale"] = None  # which would be learnt from clipped values
    if options["metric"] == "manhattan":  # whose centres are commonest levels, not medians
        options["columns"] = [*{"amount", *options["columns"]} - {*options.pop("categorical")}]
        options["columns"].sort()
        options["importance"] = {"amount": 2}
    frame = case.fit(case.frame([PANDAS, POLARS][seed // 2 % 2])).frame
    labels = np.array([number or 0 for number in clusters(frame)])
    distances = np.array(values(frame, "Distance"), float)
    groups = case.groups()
    assert np.flatnonzero(~np.isnan(distances)).tolist() == sorted(np.concatenate(groups))

    for group in groups:
        rows = np.repeat(group, np.take(case.rows["w"], group) if options["weights"] else 1)
        own, found = labels[rows], distances[rows]
        to_each = distances_by_hand(points_by_hand(case, rows), own, options["metric"])
        if "sizes" in options:
            expected, sizes = to_each[np.arange(len(rows)), own - 1], np.bincount(own)[1:]
            assert np.abs(sizes - sizes.mean()).max() <= (3 if options["weights"] else 1)
        else:
            expected = to_each.min(axis=1)
        assert_allclose(found, expected, rtol=1e-5, atol=1e-5)
        assert np.sum(own == 0) <= math.ceil(options.get("trim", 0) * len(rows))
        assert found[own == 0].min(initial=np.inf) > found[own > 0].max()


@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_rows_give_the_same_answer(seed, monkeypatch, tmp_path):
    case = Case(seed + 1000)
    case.options.pop("sizes", None)  # under which the order decides between identical rows
    case.rows["w"] = [weight * 0.53 for weight in case.rows["w"]]
    result = case.fit(df := case.frame(POLARS))
    expected, order = clusters(result), case.random.permutation(SIZE)
    shuffled = case.frame(PANDAS, order)
    assert clusters(case.fit(shuffled)) == [expected[row] for row in order]

    result.model.save(tmp_path / "model.json")
    model = kf.load(tmp_path / "model.json")
    assert clusters(shuffled.kmeans.predict(model)) == [expected[row] for row in order]
    assert clusters(df.kmeans.fit(init=model)) == expected

    stream = [Lazy, Dask][seed % 2](monkeypatch)
    source = stream.of(case.frame(stream.lib), 3)
    assert clusters(loaded(stream, source.kmeans.predict(model))) == expected
    if not (case.options["by"] or "trim" in case.options or case.options["metric"] == "manhattan"):
        assert clusters(loaded(stream, case.fit(source).frame)) == expected
