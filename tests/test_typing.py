"""What an editor shows: signatures, docstrings, types and members."""

import inspect
import re
import subprocess
import sys
from typing import get_overloads

import pytest

import kmeans_frames as kf
from tests.helpers import ROOT

MANUAL = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
CHECKERS = {"mypy": [], "pyright": ["--pythonpath", sys.executable]}


def options_of(function):
    """Every parameter but the frame and `**unknown`."""
    _, *parameters = inspect.signature(function).parameters.values()
    return [parameter for parameter in parameters if parameter.kind != parameter.VAR_KEYWORD]


@pytest.mark.parametrize("checker", CHECKERS)
def test_type_checkers_know_each_frames_type(checker, monkeypatch):
    pytest.importorskip(checker)
    monkeypatch.setenv("PYRIGHT_PYTHON_IGNORE_WARNINGS", "1")  # or it looks for a newer release
    command = [sys.executable, "-m", checker, *CHECKERS[checker], "tests/typed_usage.py"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("verb", [kf.fit, kf.choose_k, kf.compare_inits])
def test_overloads_have_the_options_and_defaults_that_run(verb):
    for_polars, for_pandas = get_overloads(verb)
    assert options_of(for_polars) == options_of(for_pandas) == options_of(verb)


@pytest.mark.parametrize("verb", [kf.fit, kf.predict])
def test_the_docstring_describes_each_option(verb):
    described = re.findall(r"^    ([a-z_]+): ", inspect.getdoc(verb), re.MULTILINE)
    assert described == ["df", *(option.name for option in options_of(verb))]


@pytest.mark.parametrize(
    "make",
    [
        lambda df: kf.fit(df, "x", 2),
        lambda df: kf.choose_k(df, "x", range(1, 3)),
        lambda df: kf.compare_inits(df, "x", 2, runs=1),
    ],
    ids=["Result", "KChoice", "InitComparison"],
)
def test_results_offer_only_documented_members(lib, make):
    members = [name for name in dir(make(lib.frame(x=[1, 2, 50, 51]))) if name[0] != "_"]
    assert members
    assert [name for name in members if not re.search(rf"[.`]{name}\b", MANUAL)] == []


def test_a_wrong_option_is_listed_with_the_other_problems(lib):
    with pytest.raises(kf.KMeansError, match="3 problems") as caught:
        kf.fit(lib.frame(x=[1, 2]), "y", n_clusters=2)
    assert "n_clusters= does not apply to fit.\n  Fix: did you mean k=?" in str(caught.value)
    assert "There is no column 'y'" in str(caught.value)
