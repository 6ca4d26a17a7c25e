"""When kernels are compiled, how they are cached, and what happens without them."""

import os
import shutil

import pytest

from tests.helpers import PANDAS, ROOT, XY, overlapping, python

PRELUDE = """
import sys, warnings
import kmeans_frames as kf
from kmeans_frames.engine import backend
from tests.helpers import PANDAS, POLARS, XY, overlapping
warnings.simplefilter("error", RuntimeWarning)
"""
FORCE = "backend.LOAD_SECONDS = backend.COMPILE_SECONDS = -1\n"
COUNT_COMPILES = """
from numba.core import event
compiles = event.RecordingListener()
event.register("numba:compile", compiles)
"""
PREDICT = """
model = kf.Model.from_centroids(PANDAS.frame(x=[8, 0]))
labelled = PANDAS.frame(x=[1, 9]).kmeans.predict(model, distances="nearest")
assert labelled["Cluster"].tolist() == [2, 1]
"""
REPORT = 'print("compiled" if compiles.buffer else "loaded" if backend.kernels else "numpy")'
FORCED_PREDICT = PRELUDE + FORCE + COUNT_COMPILES + PREDICT + REPORT


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def run(cache, script=FORCED_PREDICT, **more):
    return python("-c", script, NUMBA_CACHE_DIR=str(cache), **more).strip()


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    assert run(cache) == "compiled"
    return cache


@pytest.fixture
def cache(filled, tmp_path):
    """A cache that holds the kernel of a small `predict`, and no other."""
    return shutil.copytree(filled, tmp_path / "cache")


def test_work_of_a_few_seconds_does_not_even_import_numba(tmp_path):
    script = """
PANDAS.points(overlapping(30_000, 4, 5)).kmeans.fit(XY, 8)
PANDAS.points(overlapping(60, 2, 5)).kmeans.fit(XY, 20, sizes=(1, 4))
PANDAS.frame(x=[0, 1, 9] * 4, g=sorted([0, 1, 2, 3] * 3)).kmeans.fit("x", "auto", by="g")
result = POLARS.points(overlapping(60, 2, 2)).lazy().kmeans.fit(XY, 2)
result.profile(), result.rules(), result.scores()
print("numba" in sys.modules)
"""
    assert run(tmp_path, PRELUDE + script) == "False"


def test_many_small_fits_load_cached_kernels_but_compile_none(cache):
    script = """
df = PANDAS.points(overlapping(2000, 2, 3))
model = df.kmeans.fit(XY, 5).model
assert backend.kernels is None
for _ in range(200):
    assert df.kmeans.fit(XY, 5).model == model
    if backend.kernels:
        break
assert df.kmeans.fit(XY, 5).model == model
"""
    assert run(cache, PRELUDE + COUNT_COMPILES + script + REPORT) == "loaded"


def test_long_work_compiles_and_says_so_once_and_the_next_small_fit_does_not(tmp_path):
    script = """
import io
sys.stderr = terminal = io.StringIO()
terminal.isatty = lambda: True
many = PANDAS.points(overlapping(60_000, 2, 3))
many.kmeans.predict(kf.Model.from_centroids(many.head(50_000)), distances="none")
compiles.buffer.clear()
many.head(50).kmeans.fit(XY, 2, metric="manhattan")
print(terminal.getvalue(), len(compiles.buffer))
"""
    told, later_compiles = run(tmp_path, PRELUDE + COUNT_COMPILES + script).splitlines()
    assert "compiling kernels" in told
    assert int(later_compiles) == 0


def test_a_damaged_cache_is_a_miss_and_is_mended(cache):
    for path in files_in(cache):
        content = path.read_bytes()
        path.write_bytes(content[:2000] + bytes(1000) + content[3000:])
    assert [run(cache), run(cache)] == ["compiled", "loaded"]


def test_an_edit_of_any_engine_file_makes_the_cache_stale(cache, tmp_path):
    package = tmp_path / "kmeans_frames"
    shutil.copytree(ROOT / package.name, package, ignore=shutil.ignore_patterns("__pycache__"))
    assert run(cache, cwd=tmp_path) == "loaded"
    with (package / "engine" / "state.py").open("a") as file:
        file.write("\n")
    assert run(cache, cwd=tmp_path) == "compiled"


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    blocked = tmp_path / "file"  # a file where a folder should be stops even root from writing
    blocked.touch()
    assert run(blocked) == "compiled"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs resource limits")
def test_kernels_run_on_a_full_disk(tmp_path):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    assert run(tmp_path, no_room + FORCED_PREDICT, PYTHONDONTWRITEBYTECODE="1") == "compiled"
    assert files_in(tmp_path) == []


def test_kernels_give_the_same_bits_on_a_processor_with_no_extensions(tmp_path):
    script = f"""
small = PANDAS.points(overlapping(3000, 3, 5))
def models():
    return [small.kmeans.fit(small.columns, k, n_init=1).model for k in (5, 20)]
plain = models()
assert backend.kernels is None
{FORCE}
assert models() == plain
"""
    script = PRELUDE + COUNT_COMPILES + script + REPORT
    assert run(tmp_path, script, NUMBA_CPU_NAME="generic") == "compiled"


def test_numba_can_be_switched_off(tmp_path):
    assert run(tmp_path, FORCED_PREDICT + "\nkf.warm_up()", NUMBA_DISABLE_JIT="1") == "numpy"


@pytest.mark.parametrize(
    "breakage",
    [
        "import numba.core.caching; del numba.core.caching.NullCache",
        "import numba.core.cgutils; del numba.core.cgutils.create_struct_proxy",
    ],
    ids=["on import", "on compiling"],
)
def test_fits_go_on_when_numba_changes(tmp_path, breakage):
    script = """
import dask.dataframe, kmeans_frames.dask
df = PANDAS.points(overlapping(40_000, 2, 3))
with warnings.catch_warnings(record=True, action="always") as caught:
    streamed = dask.dataframe.from_pandas(df, 2).kmeans.fit(XY, init=df.head(3))
    held = df.kmeans.fit(XY, init=df.head(3))
print([each.category.__name__ for each in caught if "NumPy" in str(each.message)])
print(streamed.converged, streamed.cost, held.cost)
"""
    warned, converged, *costs = run(tmp_path, breakage + PRELUDE + FORCE + script).split()
    df = PANDAS.points(overlapping(40_000, 2, 3))
    assert (warned, converged) == ("['RuntimeWarning']", "True")
    assert list(map(float, costs)) == pytest.approx([df.kmeans.fit(XY, init=df.head(3)).cost] * 2)


def test_after_warm_up_no_call_compiles():
    script = f"""
kf.warm_up()
{FORCE}
{COUNT_COMPILES}
for dtype in ("float64", "float32"):
    values = overlapping(140_000, 2, 3).astype(dtype)
    large = PANDAS.points(values, kind=[0, 1] * 70_000)
    large.kmeans.fit(XY, 3).scores()
    large.kmeans.fit(XY, 3, metric="manhattan", n_init=1)
    POLARS.points(values).lazy().kmeans.fit(XY, 3, n_init=1).frame.collect()
    small = large.head(900).assign(w=range(1, 901))
    wide = PANDAS.frame(v=overlapping(3000, 140, 3).astype(dtype))
    wide.kmeans.fit("v", 130, n_init=1), wide.kmeans.fit("v", 45, metric="cosine").confidence()
    small.kmeans.choose_k(XY, range(1, 4))
    small.kmeans.fit(XY, 150, n_init=1)
    small.kmeans.fit([*XY, "kind"], 3, categorical="kind")
    for options in [
        dict(sizes="equal"), dict(sizes="equal", weights="w"), dict(trim=0.1), dict(by="kind"),
        dict(metric="cosine"), dict(metric="manhattan", trim=0.1),
    ]:
        result = small.kmeans.fit(XY, 3, **options)
        small.kmeans.predict(result.model), small.kmeans.fit(init=result.model).drift
        result.confidence(), result.stability(2), result.history, result.examples()
    for metric in ("euclidean", "cosine"):
        result = small[["w", "kind"]].astype("Sparse[int]").kmeans.fit(k=3, metric=metric)
        result.scores(), result.profile(), result.confidence()
print([(each.data["dispatcher"], each.data["args"]) for _, each in compiles.buffer[:1]])
"""
    assert python("-c", PRELUDE + script) == "[]\n"
