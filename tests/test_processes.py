"""Threads, forks, signals and caches."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from kmeans_frames.engine import backend, quota, threads
from tests.helpers import PANDAS, POLARS, ROOT, XY, overlapping, python, refusal

PRELUDE = """
import os, sys
from tests.helpers import PANDAS, XY, overlapping
large = PANDAS.points(overlapping(300_000, 2, 5))
"""
PREDICT = """
import warnings, pandas, kmeans_frames
from kmeans_frames.engine import backend
warnings.simplefilter("error", RuntimeWarning)
backend.load_kernels()
model = kmeans_frames.Model.from_centroids(pandas.DataFrame({"x": [8, 0]}))
labelled = pandas.DataFrame({"x": [1, 9]}).kmeans.predict(model, distances="nearest")
print(labelled["Cluster"].tolist(), backend.kernels is not None)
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
print({"numba", "scipy", "matplotlib", "dask", "sklearn"} & set(sys.modules))
"""
    assert python("-c", script) == "set()\n"


def test_many_small_fits_load_the_kernels(form, monkeypatch):
    df, loaded = PANDAS.points(overlapping(300, 2, 3)), []
    with form("numpy"):
        monkeypatch.setattr(backend, "work_so_far", 0.0)
        monkeypatch.setattr(backend, "NUMPY_WORK_LIMIT", 5e7)
        for _ in range(8):
            df.kmeans.fit(XY, 3)
            loaded.append(backend.kernels is not None)
        monkeypatch.undo()
    assert (loaded[0], loaded[-1]) == (False, True)


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    package = tmp_path / "kmeans_frames"
    shutil.copytree(ROOT / package.name, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file where a folder should be stops even root from writing.
    (blocked := package / "engine" / "kernels" / "__pycache__").touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert python("-c", PREDICT, cwd=tmp_path, **homes) == "[2, 1] True\n"
    assert not list(tmp_path.rglob("*.nbi"))


@posix_only
def test_kernels_run_on_a_full_disk(tmp_path):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    printed = python("-B", "-c", no_room + PREDICT, NUMBA_CACHE_DIR=str(tmp_path))
    assert printed == "[2, 1] True\n"
    assert not list(tmp_path.rglob("*.nbc"))


def test_a_damaged_cache_is_a_miss_and_is_mended(tmp_path):
    def predict():
        assert python("-c", PREDICT, NUMBA_CACHE_DIR=str(tmp_path)) == "[2, 1] True\n"
        return {path: path.read_bytes() for path in tmp_path.rglob("*.nb?")}

    def cut_short(data):
        return data[: len(data) // 2]

    def overwritten(data):
        code = len(data) // 20
        return data[:code] + bytes(1000) + data[code + 1000 :]

    predict()
    harms = {
        "*.fill_*.nbi": cut_short,
        "*.table_for_*.nbc": cut_short,
        "*._nearest_*.nbc": overwritten,
    }
    damaged = {}
    for pattern, harm in harms.items():
        (path,) = tmp_path.rglob(pattern)
        damaged[path] = harm(path.read_bytes())
        path.write_bytes(damaged[path])
    mended = predict()
    assert all(mended[path] != data for path, data in damaged.items())
    assert predict() == mended


def test_kernels_give_the_same_bits_on_a_processor_with_no_extensions(tmp_path):
    fits = """
from kmeans_frames.engine import backend
small = PANDAS.points(overlapping(3000, 3, 5))
def models():
    return [small.kmeans.fit(small.columns, k, n_init=1).model for k in (5, 20)]
plain, before = models(), backend.kernels is not None
backend.load_kernels()
print(before, models() == plain, backend.kernels is not None)
"""
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert python("-c", PRELUDE + fits, **generic) == "False True True\n"


def test_numba_can_be_switched_off():
    assert python("-c", PREDICT, NUMBA_DISABLE_JIT="1") == "[2, 1] False\n"


@pytest.mark.parametrize(
    "breakage",
    [
        "import numba.core.codegen; del numba.core.codegen.JITCodeLibrary",
        "import numba.core.cgutils; del numba.core.cgutils.for_range_slice",
    ],
    ids=["on import", "on compiling"],
)
def test_fits_go_on_when_numba_changes(tmp_path, breakage):
    script = """
import warnings, dask.dataframe
from tests.helpers import PANDAS, XY, overlapping
df = PANDAS.points(overlapping(40_000, 2, 3))
with warnings.catch_warnings(record=True, action="always") as caught:
    import kmeans_frames.dask
    streamed = dask.dataframe.from_pandas(df, 2).kmeans.fit(XY, init=df.head(3))
    held = df.kmeans.fit(XY, init=df.head(3))
print([each.category.__name__ for each in caught if "NumPy" in str(each.message)])
print(streamed.converged, streamed.cost, held.cost)
"""
    printed = python("-c", breakage + script, NUMBA_CACHE_DIR=str(tmp_path))
    warned, converged, *costs = printed.split()
    df = PANDAS.points(overlapping(40_000, 2, 3))
    assert (warned, converged) == ("['RuntimeWarning']", "True")
    assert list(map(float, costs)) == pytest.approx([df.kmeans.fit(XY, init=df.head(3)).cost] * 2)


@pytest.mark.parametrize(
    ("membership", "files", "processors"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/pod/box", {"pod/cpu.max": "50000 100000", "pod/box/cpu.max": "400000 100000"}, 1),
        ("1:cpu:/on/host", {"cpu/cpu.cfs_quota_us": "3000", "cpu/cpu.cfs_period_us": "1000"}, 3),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1000"}, 64),
        ("nonsense", {"cpu.max": "1 0"}, 64),
    ],
)
def test_threads_follow_a_quota(monkeypatch, tmp_path, membership, files, processors):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(quota, "MEMBERSHIPS", tmp_path / "membership")
    monkeypatch.setattr(quota, "CGROUPS", tmp_path)
    monkeypatch.setattr(threads, "cpu_quota", quota.cpu_quota.__wrapped__)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert threads.thread_count() == processors


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs CPU affinity")
@pytest.mark.parametrize(("asked", "count"), [("", 4), ("2", 2), ("2,1", 2), ("64", 4), ("x", 4)])
def test_threads_follow_affinity_and_the_environment(monkeypatch, asked, count):
    monkeypatch.setattr(threads, "cpu_quota", lambda: None)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2, 3})
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert threads.thread_count() == count


@pytest.fixture
def loads(monkeypatch):
    """An entry for each time that the kernels are asked for, in a process that has done nothing."""
    calls = []
    monkeypatch.setattr(backend, "kernels", None)
    monkeypatch.setattr(backend, "work_so_far", 0.0)
    monkeypatch.setattr(backend, "load_kernels", lambda: calls.append(None))
    return calls


def test_choosing_k_in_small_groups_counts_each_once(lib, loads):
    totals = []
    for groups in (2, 4):
        df = lib.frame(x=[0, 1, 9] * groups, g=sorted([*range(groups)] * 3))
        df.kmeans.fit("x", "auto", by="g")
        totals.append(backend.work_so_far)
    assert totals[1] - totals[0] == pytest.approx(2 * totals[0])
    assert not loads


def test_explaining_a_small_lazy_frame_loads_no_kernels(loads):
    result = POLARS.points(overlapping(60, 2, 2)).lazy().kmeans.fit(XY, 2)
    result.profile(), result.rules(), result.scores()
    assert not loads


def test_progress_is_true_false_or_none(lib):
    message = refusal(lib.frame(x=[1, 2]).kmeans.fit, "x", 2, progress="no")
    assert "progress must be True or False, not 'no'" in message
