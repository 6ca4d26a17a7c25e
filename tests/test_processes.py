"""Threads, forks and imports."""

import os
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest

from kmeans_frames.engine import threads
from tests.helpers import XY, overlapping, python, refusal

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
print({"numba", "scipy", "matplotlib", "dask", "sklearn", "joblib", "jinja2"} & set(sys.modules))
"""
    assert python("-c", script) == "set()\n"


@pytest.mark.parametrize(("asked", "count"), [("", 4), ("2", 2), ("2,1", 2), ("64", 4), ("x", 4)])
def test_threads_follow_the_processors_and_the_environment(monkeypatch, asked, count):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 4)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert threads.thread_count() == count


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_threads_follow_affinity():
    processors = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(processors)])
    try:
        assert threads.thread_count() == 1
    finally:
        os.sched_setaffinity(0, processors)


def test_progress_is_true_false_or_none(lib):
    message = refusal(lib.frame(x=[1, 2]).kmeans.fit, "x", 2, progress="no")
    assert "progress must be True or False, not 'no'" in message
