"""Each example runs as its own script."""

import runpy
import sys

import pytest

from tests.helpers import DATA, PANDAS, ROOT, python

# What each prints, and the files that it leaves.
EXPECTED = {
    "loans": (["600 rows, 3 clusters", "shape: (3, 4)"], []),
    "segments": (
        ["8 outliers", "Joint, large    71", "on new rows: 195 rows", "ShareAfter", "Saved model"],
        ["next_month.html", "segments.html", "segments.json"],
    ),
    "elbow": (["no evidence of clusters", "By the elbow: 3"], ["loans.png"]),
    "sixteen_points": (["4.0361", "4.6222", "cost 187.182", "cost 133.52"], []),
    "manhattan": (["3.6667  4.3333", "3.5000"], []),
    "territories": (
        ["Nearest centre", "Equal sizes", "are fixed", "km of a depot", "the fewest"],
        [],
    ),
    "rfm": (["Lapsed   304  2025-04-01", "Loyal   301"], []),
    "topics": (["600 rows, 3 clusters", "Term_6", "password", "invoice", "parcel"], []),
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


@pytest.fixture
def run_loans(tmp_path, monkeypatch, capsys):
    def run(text, *arguments, encoding="utf-8"):
        (path := tmp_path / "loans.csv").write_text(text, encoding)
        monkeypatch.setattr(sys, "argv", ["loans.py", str(path), *arguments])
        runpy.run_path(ROOT / "examples/loans.py")
        return capsys.readouterr().out

    return run


LOANS = "Área,ApplicantIncome,LoanAmount\na,1,1\nb,20,2\nc,300,3\n"


def test_the_loans_example_takes_a_separator_and_skips_gaps(run_loans):
    assert run_loans("\n" + LOANS.replace(",", "|"), "|") == run_loans(LOANS)
    assert "Skipped 1 row with gaps" in run_loans(LOANS + "d,5,\n")


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        (LOANS, "cp1252", "can't decode"),
        (LOANS, "utf-16", "can't decode"),
        (LOANS + "d,1,2,3,4\n", "utf-8", "Expected 3 fields in line 5|Length of header"),
    ],
)
def test_the_loans_example_prints_the_readers_error(run_loans, text, encoding, cause):
    with pytest.raises(SystemExit, match=cause):
        run_loans(text, encoding=encoding)
