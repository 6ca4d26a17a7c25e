"""What predict takes, how it finds its columns, and when it doubts the rows."""

import warnings

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from numpy.testing import assert_allclose

import kmeans_frames as kf
from tests.helpers import PANDAS, POLARS, XY, blobs, clusters, refusal, values

X = [1, 2, 50, 51]


@pytest.mark.parametrize("scale", [None, "standard"])
def test_bare_centroids_are_refused_however_they_were_made(lib, tmp_path, scale):
    df = lib.points(blobs())
    centroids, path = df.kmeans.fit(XY, 3, scale=scale).centroids, tmp_path / "centroids.csv"
    centroids.write_csv(path) if lib is POLARS else centroids.to_csv(path, index=False)
    for given in (centroids, centroids[::-1], lib.read(path)):
        message = refusal(df.kmeans.predict, given)
        assert "pass result.model" in message
        assert "kf.Model.from_centroids" in message


def test_only_a_column_called_cluster_gives_the_numbers(lib):
    model = kf.Model.from_centroids(lib.frame(nCluster=[9, 2], x=[0, 0]))
    assert model.columns == ["nCluster", "x"]
    assert clusters(lib.frame(nCluster=[3, 8], x=[0, 0]).kmeans.predict(model)) == [2, 1]
    centroids = lib.frame(km_Cluster=[7, 3], km_ClusterName=["Low", "High"], x=[0, 50])
    predicted = lib.frame(x=X).kmeans.predict(kf.Model.from_centroids(centroids, prefix="km_"))
    assert clusters(predicted) == [7, 7, 3, 3]
    assert values(predicted, "ClusterName") == ["Low", "Low", "High", "High"]


@pytest.mark.parametrize("spelling", ["LOANAMOUNT", " LoanAmount ", "loanamount\xa0"])
def test_a_name_matches_whatever_its_case_and_spaces(lib, spelling):
    df = lib.frame({spelling: X, "Shop": ["a"] * 4, "N": [1] * 4})
    options = {"scale": {"LoanAmount": 10}, "by": "shop", "weights": "n"}
    result = df.kmeans.fit("LoanAmount", 2, **options)
    assert list(result.centroids.columns) == ["Shop", "Cluster", spelling]
    assert_allclose(values(result.frame, "Distance"), 0.05)

    later = lib.frame(LoanAmount=X[::-1], SHOP=["a"] * 4, n=[1] * 4)
    assert clusters(later.kmeans.predict(result.model)) == [2, 2, 1, 1]
    refit = later.kmeans.fit(init=result.model)
    assert list(refit.centroids.columns) == ["SHOP", "Cluster", "LoanAmount"]
    assert clusters(later.kmeans.fit("LoanAmount", init=result.centroids, by="shop")) == [
        2,
        2,
        1,
        1,
    ]


def test_an_exact_name_wins_and_two_near_ones_are_an_error(lib):
    df = lib.frame(spend=X, SPEND=X[::-1])
    assert clusters(df.kmeans.fit("SPEND", 2)) == [2, 2, 1, 1]
    model = lib.frame(Spend=X).kmeans.fit("Spend", 2).model
    for message in (refusal(df.kmeans.fit, "Spend", 2), refusal(df.kmeans.predict, model)):
        assert "'spend'" in message
        assert "'SPEND'" in message


def test_one_column_cannot_stand_for_two(lib):
    model = lib.frame(spend=X, SPEND=X).kmeans.fit(["spend", "SPEND"], 2).model
    assert "'SPEND'" in refusal(lib.frame(spend=X).kmeans.predict, model)


def test_a_selector_may_be_a_key_of_scale():
    df = pl.DataFrame({"x": X, "y": X})
    result = df.kmeans.fit(XY, 2, scale={cs.numeric(): "standard"})
    assert result.model == df.kmeans.fit(XY, 2, scale="standard").model


@pytest.mark.parametrize(
    "options",
    [
        {"scale": {"x": 10**400}},
        {"k": 10**400},
        {"trim": 10**400},
        {"sizes": (10**400, None)},
        {"sclae": 1},
    ],
    ids=lambda options: next(iter(options)),
)
def test_absurd_options_are_refused_in_our_own_words(lib, options):
    assert "Fix:" in refusal(lib.frame(x=X).kmeans.fit, "x", **{"k": 2, **options})


def test_cosine_clusters_are_numbered_by_the_centroids_shown(lib):
    df = lib.frame(a=[1, 1], b=[10, 0], c=[0, 1])
    shown = values(df.kmeans.fit(df.columns, 2, metric="cosine", scale={"b": 100}).centroids, "a")
    assert shown == sorted(shown)


@pytest.fixture
def imputing(lib):
    df = lib.points(blobs(), kind=["a", "b"] * 150)
    return df.kmeans.fit([*XY, "kind"], 3, categorical="kind", missing="impute").model


def feed(lib, size, gaps=0, unseen=0):
    x = np.where(np.arange(size) < gaps, np.nan, 1.0)
    return lib.frame(x=x, y=np.ones(size), kind=["?"] * unseen + ["a"] * (size - unseen))


@pytest.mark.parametrize(
    ("damage", "expected"),
    [({"gaps": 70}, "'x' has no value in 70 of 100"), ({"unseen": 51}, "'kind' .* not seen in 51")],
)
def test_a_broken_feed_warns(lib, imputing, damage, expected):
    with pytest.warns(kf.DataWarning, match=expected) as caught:
        feed(lib, 100, **damage).kmeans.predict(imputing)
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize(("size", "broken"), [(100, 50), (3, 3)])
def test_a_minority_or_a_handful_is_no_broken_feed(lib, imputing, size, broken):
    with warnings.catch_warnings(action="error", category=kf.DataWarning):
        predicted = feed(lib, size, broken, broken).kmeans.predict(imputing)
    assert None not in clusters(predicted)


def test_a_lazy_predict_warns_when_it_runs(imputing):
    with warnings.catch_warnings(action="error", category=kf.DataWarning):
        lazy = feed(POLARS, 1000, gaps=1000).lazy().kmeans.predict(imputing)
    with pytest.warns(kf.DataWarning, match="'x' has no value"):
        lazy.collect()


SOUND = {"x": [1.0, 50.0], "y": [9.0, 1.0], "v": [[1.0, 1.0], [9.0, 9.0]], "grade": ["a", "b"]}


@pytest.mark.parametrize(
    ("options", "bad"),
    [
        ({"columns": XY}, {"x": np.inf}),
        ({"columns": XY}, {"x": -1e99, "y": None}),
        ({"columns": XY, "metric": "cosine"}, {"x": 0.0, "y": 0.0}),
        ({"columns": XY, "metric": "haversine"}, {"x": 91.0}),
        ({"columns": ["x", "grade"], "ordinal": {"grade": ["a", "b"]}}, {"grade": "c"}),
        ({"columns": "v"}, {"v": [1.0, np.inf]}),
        ({"columns": "v"}, {"v": [1.0]}),
        ({"columns": "v"}, {"v": [1.0, 2.0, 3.0]}),
    ],
    ids=str,
)
@pytest.mark.parametrize("copies", [1, 3000])
def test_rows_that_cannot_be_placed_are_skipped_and_counted(lib, options, bad, copies):
    result = lib.frame(SOUND).kmeans.fit(k=2, **options)
    later = {
        name: [bad.get(name, cells[0]), None, *cells * copies] for name, cells in SOUND.items()
    }
    with pytest.warns(kf.DataWarning) as caught:
        labelled = lib.frame(later).kmeans.predict(result.model, missing="skip")
    assert [str(warning.message) for warning in caught] == [
        f"2 of {2 + 2 * copies:,} rows get no cluster: 1 with a value that the model cannot place "
        'and 1 with gaps. Pass missing="raise" to see which.'
    ]
    assert clusters(labelled) == [None, None, *clusters(result) * copies]
    assert values(labelled, "Distance_2")[:4] == [None, None, *values(result.frame, "Distance_2")]
    assert "1 row (position 0)" in refusal(lib.frame(later).kmeans.predict, result.model)


def test_skipping_takes_no_column_of_another_type_and_no_fit_of_bad_values(lib):
    model = lib.frame(x=X).kmeans.fit("x", 2, missing="skip").model
    assert "holds text" in refusal(lib.frame(x=["1", "?"]).kmeans.predict, model)
    assert "is infinite" in refusal(lib.frame(x=[1.0, 2.0, np.inf]).kmeans.fit, init=model)


def test_a_lazy_predict_skips_what_it_cannot_place():
    model = POLARS.frame(x=X).kmeans.fit("x", 2, missing="skip").model
    lazy = pl.LazyFrame({"x": [np.inf, 60.0]}).kmeans.predict(model)
    with pytest.warns(kf.DataWarning, match="1 with a value that the model cannot place"):
        assert clusters(lazy.collect()) == [None, 2]


def test_names_by_group(lib):
    df = lib.frame(shop=["a", "a", "b", "b", "b"], x=[1, 9, 1, 9, None])
    model = df.kmeans.fit("x", 2, by="shop", missing="skip").model
    named = model.named({("b", 2): "Bulk", 1: "Small", 2: "Large"})
    assert values(df.kmeans.predict(named), "ClusterName") == [
        "Small",
        "Large",
        "Small",
        "Bulk",
        None,
    ]
    assert named.named({1: None, 2: None}) == model
    assert "There is no cluster 3" in refusal(model.named, {3: "Huge"})
    assert "There is no cluster ('c', 1)" in refusal(model.named, {("c", 1): "Huge"})
    assert "must be text" in refusal(model.named, {1: 5})


def test_overwriting_drops_an_earlier_fits_names_and_flags(lib):
    df = lib.frame(x=[*X, 900])
    labelled = df.kmeans.predict(df.kmeans.fit("x", 2, trim=0.2).model.named({1: "Low"}))
    refitted = labelled.kmeans.fit("x", 2, overwrite=True, distances="none").frame
    assert list(refitted.columns) == ["x", "Cluster"]


@pytest.mark.parametrize("missing", ["raise", "impute"])
def test_a_feed_of_mostly_blank_rows_is_warned_of(lib, missing):
    model = lib.frame(x=[1, 2, 50]).kmeans.fit("x", 2, missing=missing).model
    with pytest.warns(kf.DataWarning, match="11 of 20 rows have no value"):
        labelled = lib.frame(x=[1.0] * 9 + [None] * 11).kmeans.predict(model)
    assert clusters(labelled) == [1] * 9 + [None] * 11


def test_a_year_in_the_header_is_matched_as_text(lib):
    model = PANDAS.frame({2024: [1, 2, 50]}).kmeans.fit(2024, 2).model
    assert clusters(lib.frame({"2024": [60, 0]}).kmeans.predict(model)) == [2, 1]


def test_the_schema_lists_the_columns_that_predict_reads(lib):
    df = lib.frame({"^x.*$": X, "shop": ["a"] * 4, "w": [1] * 4})
    schema = df.kmeans.fit("^x.*$", 2, by="shop", weights="w").model.schema(lib.name)
    assert list(schema.columns) == ["^x.*$", "shop"]
    assert schema.validate(df).equals(df)


def test_a_feed_that_is_mostly_skipped_is_warned_of(lib):
    model = lib.frame(x=[1], area=["North"]).kmeans.fit("x", 1, by="area", missing="skip").model
    with pytest.warns(kf.DataWarning, match="20 of 20 rows get no cluster: 20 in groups that"):
        lib.frame(x=[1] * 20, area=["NORTH"] * 20).kmeans.predict(model)
    mixed = lib.frame(x=[None] * 6 + [1] * 14, area=["North"] * 15 + ["East"] * 5)
    with pytest.warns(kf.DataWarning, match="11 of 20 rows get no cluster: 6 with gaps and 5 in"):
        mixed.kmeans.predict(model)
    half = lib.frame(x=[1] * 20, area=["North", "East"] * 10)
    assert clusters(half.kmeans.predict(model)) == [1, None] * 10


@pytest.mark.parametrize(
    "order", [["ClusterName", "Cluster"], ["Cluster", "Distance", "ClusterName"]]
)
def test_overwriting_neither_keeps_nor_drops_names_that_are_out_of_place(lib, order):
    named = lib.frame(x=X).kmeans.fit("x", 2).named({1: "Low", 2: "High"})
    df, plain = named.frame[["x", *order]], lib.frame(x=X).kmeans.fit("x", 1).model
    for message in (
        refusal(df.kmeans.fit, "x", 3, overwrite=True),
        refusal(df.kmeans.predict, plain, overwrite=True),
    ):
        assert "'ClusterName' would no longer match 'Cluster'" in message
    renamed = df.kmeans.fit(init=named.model.named({1: "Small"}), overwrite=True)
    assert values(renamed.confidence(), "ClusterName")[0] == "Small"


def test_overwriting_keeps_a_flag_that_may_be_the_users_own(lib):
    df = lib.frame(x=[1, 9], Cluster=[1, 2], Distance=[0, 0], Outlier=[False, True])
    with pytest.warns(kf.DataWarning, match="Kept 'Outlier'"):
        assert values(df.kmeans.fit("x", 1, overwrite=True).frame, "Outlier") == [False, True]
