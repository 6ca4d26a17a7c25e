"""Summaries, profiles and examples."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.helpers import PENGUIN_COLUMNS, matrix, values


def test_summary(lib):
    summary = lib.frame(x=[0, 1, 5, 100]).kmeans.fit("x", 2).summary()
    names = ["Cluster", "Size", "Share", "Cost", "MeanDistance", "MaxDistance"]
    assert list(summary.columns) == names
    assert_allclose(matrix(summary, names), [[1, 3, 0.75, 14, 2, 3], [2, 1, 0.25, 0, 0, 0]])


def test_profile_of_numbers_and_categories(lib):
    df = lib.frame(x=[1, 2, 6, 50, 51], age=[30, None, 40, 30, 40], area=list("uurrr"))
    profile = df.kmeans.fit("x", 2).profile(["age", "area", "x"]).head(4)
    assert values(profile, "Column") == ["x", "area", "area", "age"]
    assert values(profile, "Level") == [None, "u", "r", None]
    numbers = matrix(profile, ["Mean", "Median", "OverallMean", "Difference"])
    assert_allclose(numbers[[0, 3]], [[3, 2, 22, -19 / np.std([1, 2, 6, 50, 51])], [35, 35, 35, 0]])
    assert_allclose(matrix(profile, ["Share", "OverallShare", "Lift"])[1], [2 / 3, 0.4, 5 / 3])


def test_profile_covers_the_fitted_columns_by_default(penguins):
    result = penguins.kmeans.fit(PENGUIN_COLUMNS, 2, by="species", missing="skip")
    profile = result.profile()
    assert len(profile) == 3 * 2 * 4
    assert_allclose(
        sorted(values(profile, "Mean")), np.sort(matrix(result.centroids, PENGUIN_COLUMNS), None)
    )


def test_profile_refuses_identifiers_and_unknown_columns(lib):
    result = lib.frame(x=np.arange(1500), id=[f"c{n}" for n in range(1500)]).kmeans.fit("x", 2)
    with pytest.raises(ValueError, match="likely an identifier"):
        result.profile("id")
    with pytest.raises(ValueError, match="There is no column 'age'"):
        result.profile("age")
    with pytest.raises(ValueError, match="comes from this fit"):
        result.profile("Distance")


def test_examples_are_the_nearest_rows(lib):
    df = lib.frame(id=list("abcdef"), x=[0, 4, 5, None, 100, 103])
    result = df.kmeans.fit("x", 2, missing="skip", distances="none")
    examples = result.examples(2)
    assert values(examples, "id") == ["b", "c", "e", "f"]
    assert list(examples.columns) == list(result.frame.columns)
