"""A streamed fit is explained as the same rows in memory are."""

import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from tests.helpers import MIXED_OPTIONS, XY, blobs, mixed_table, overlapping, refusal
from tests.streams import Dask, Lazy, assert_alike, loaded


@pytest.fixture(params=[Lazy, Dask])
def stream(request, monkeypatch):
    return request.param(monkeypatch)


@pytest.mark.parametrize("options", MIXED_OPTIONS[4::2], ids=["places", "all kinds"])
def test_every_kind_of_column(stream, options):
    df, rows = mixed_table(stream.lib), {"missing": "impute", "weights": "w", "n_init": 1}
    streamed, held = (x.kmeans.fit(k=3, **options, **rows) for x in (stream.of(df, 2), df))
    streamed, held = streamed.named({1: "First"}), held.named({1: "First"})
    assert_alike(streamed.rules(), held.rules())
    assert_alike(streamed.stability(3), held.stability(3))
    assert_alike(streamed.profile(), held.profile())
    assert_alike(loaded(stream, streamed.confidence()), held.confidence())


def test_a_stream_of_one_batch_is_resampled_alike_in_any_row_order(stream):
    df = stream.lib.points(overlapping(300, 2, 3))
    streamed, held = (x.kmeans.fit(XY, 5) for x in (stream.of(df[::-1], parts=1), df))
    assert_alike(streamed.stability(3), held.stability(3))


def test_a_sample_does_not_depend_on_the_batches(stream):
    df = stream.lib.points(overlapping(30_000, 2, 3))
    streamed, held = (x.kmeans.fit(XY, 3, n_init=1) for x in (stream.of(df), df))
    assert_alike(streamed.rules(), held.rules())
    axes = (x.plot(ax=Figure().subplots()) for x in (streamed, held))
    assert_allclose(*(ax.collections[0].get_offsets() for ax in axes))


def test_confidence_reads_nothing_until_it_is_asked_for(stream):
    result = stream.watched(stream.lib.points(blobs())).kmeans.fit(XY, 3)
    before, frame = stream.rows_read, result.confidence()
    assert stream.rows_read == before
    assert len(loaded(stream, frame)) == stream.rows_read - before == 300


def test_a_source_whose_values_change_is_noticed(tmp_path):
    df, path = pl.DataFrame(blobs(), schema=XY), tmp_path / "rows.csv"
    df.write_csv(path)
    result = pl.scan_csv(path).kmeans.fit(XY, 3)
    (df + 1).write_csv(path)
    for analysis in (result.examples, result.rules, result.stability):
        assert "no longer gives the rows" in refusal(analysis)


def test_rules_spell_ordered_answers_as_the_stream_does(stream):
    df = stream.lib.frame(o=["Low"] * 5 + ["High"] * 4 + ["HIGH"])
    rules = stream.of(df).kmeans.fit("o", 2, ordinal={"o": ["low", "high"]}).rules()
    assert list(rules["Rule"]) == ["o == 'Low'", "o in ['HIGH', 'High']"]
