"""Threads, forks, signals and caches."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from kmeans_frames.engine.threads import thread_count
from tests.helpers import ROOT, XY, overlapping, python

PRELUDE = """
import os, sys
from tests.helpers import PANDAS, XY, overlapping
large = PANDAS.points(overlapping(300_000, 2, 5))
"""
posix_only = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")


def test_fits_from_several_threads_at_once(lib):
    df = lib.points(overlapping(200_000, 2, 5))
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda _: df.kmeans.fit(XY, 5).model, range(4)))
    assert models == [df.kmeans.fit(XY, 5).model] * 4


@posix_only
def test_a_fit_after_a_fork():
    script = """
model = large.kmeans.fit(XY, 5).model
if os.fork() == 0:
    os._exit(int(large.kmeans.fit(XY, 5).model != model))
print(os.wait()[1])
"""
    assert python("-c", PRELUDE + script) == "0\n"


@posix_only
def test_ctrl_c_stops_a_fit_and_its_threads():
    script = """
import signal, threading
from kmeans_frames.engine import progress
model = large.kmeans.fit(XY, 5).model
steps, step = [], progress.step

def interrupting():
    steps.append(1)
    if len(steps) == 100:
        signal.raise_signal(signal.SIGINT)

progress.step = interrupting
try:
    large.kmeans.fit(XY, 200, n_init=1000)
except KeyboardInterrupt:
    progress.step = step
    print(len(steps) < 200, threading.active_count(), large.kmeans.fit(XY, 5).model == model)
"""
    assert python("-c", PRELUDE + script) == "True 1 True\n"


def test_a_small_fit_waits_for_no_heavy_import():
    script = """
import sys, pandas, kmeans_frames
df = pandas.read_csv("data/synthetic_loans.csv")
result = df.kmeans.fit(["ApplicantIncome", "LoanAmount"], 3)
repr(result), result.summary()
print({"numba", "scipy", "matplotlib", "dask", "pandera", "sklearn"} & set(sys.modules))
"""
    assert python("-c", script) == "set()\n"


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    package = tmp_path / "kmeans_frames"
    shutil.copytree(ROOT / package.name, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file where a folder should be stops even root from writing.
    (blocked := package / "engine" / "kernels" / "__pycache__").touch()
    script = """
import pandas, kmeans_frames.engine.backend
kmeans_frames.engine.backend.load_kernels()
model = kmeans_frames.Model.from_centroids(pandas.DataFrame({"x": [8, 0]}))
print(pandas.DataFrame({"x": [1, 9]}).kmeans.predict(model)["Cluster"][0])
"""
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert python("-c", script, cwd=tmp_path, **homes) == "2\n"
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs CPU affinity")
@pytest.mark.parametrize(("asked", "threads"), [("", 4), ("2", 2), ("2,1", 2), ("64", 4), ("x", 4)])
def test_threads_follow_affinity_and_the_environment(monkeypatch, asked, threads):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2, 3})
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert thread_count() == threads
