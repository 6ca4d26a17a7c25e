"""Each example runs as its own script."""

import runpy

import pytest

from tests.helpers import DATA, PANDAS, ROOT, python

# What each prints, and the files that it leaves.
EXPECTED = {
    "loans": (["600 rows, 3 clusters", "shape: (3, 4)"], []),
    "segments": (
        ['auto" took 2', "8 outliers", "Joint    117", "ShareAfter"],
        ["segments.html", "segments.json"],
    ),
    "elbow": (["no clear clusters", "The elbow is at 3"], ["loans.png"]),
    "sixteen_points": (["4.0361", "4.6222", "cost 187.182", "cost 133.52"], []),
    "manhattan": (["3.6667  4.3333", "3.5000"], []),
    "territories": (["Nearest centre", "Equal sizes"], []),
    "rfm": (["Lapsed   304  2025-04-01", "Loyal   301"], []),
    "starts": (["300 runs", "plain-k-means++"], ["starts.png"]),
}


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda x: x.stem)
def test_example(script, tmp_path):
    phrases, files = EXPECTED[script.stem]
    printed = python(script, cwd=tmp_path, MPLBACKEND="Agg", PYTHONUTF8="1")
    assert [phrase for phrase in phrases if phrase not in printed] == []
    assert sorted(file.name for file in tmp_path.iterdir()) == files


def test_the_synthetic_loans_come_from_their_script():
    made = runpy.run_path(DATA / "make_loans.py")["synthetic_loans"]()
    shipped = PANDAS.read(DATA / "synthetic_loans.csv")
    assert made.astype(shipped.dtypes).equals(shipped)
