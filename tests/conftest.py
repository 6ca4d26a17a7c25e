import math
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
from hypothesis import HealthCheck, settings

from kmeans_frames.engine import backend
from tests.databases import Database, Spark
from tests.helpers import DATA, PANDAS, POLARS

KERNEL_TESTS = {"test_interrupts.py", "test_kernels.py"}

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Have one process compile the kernels for all the workers, while they start on other tests."""
    if hasattr(config, "workerinput"):
        backend.COMPILE_SECONDS = math.inf
    elif config.getoption("numprocesses", None):
        code = "import kmeans_frames; kmeans_frames.warm_up()"
        compiler = subprocess.Popen([sys.executable, "-c", code])
        config.add_cleanup(compiler.wait)
        config.add_cleanup(compiler.terminate)


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    """Give all Spark tests to one worker, and put last those that need kernels in the cache."""
    for item in items:
        if "spark" in item.fixturenames or "spark" in item.name:
            item.add_marker(pytest.mark.xdist_group("spark"))
    items.sort(key=lambda item: "form" in item.fixturenames or item.path.name in KERNEL_TESTS)


@pytest.fixture(params=[PANDAS, POLARS], ids=["pandas", "polars"])
def lib(request):
    return request.param


@pytest.fixture
def penguins(lib):
    return lib.read(DATA / "penguins.csv")


@pytest.fixture
def loans(lib):
    return lib.read(DATA / "synthetic_loans.csv")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A local Spark session, which listens only on the loopback address."""
    if not shutil.which("java"):
        pytest.skip("Spark needs Java 17 or later, and there is no `java` on the PATH")
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local[1,2]",  # one thread, and two attempts at each task
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # starts fast
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        with SparkSession.builder.config(map=settings).getOrCreate() as session:
            yield session


@pytest.fixture(scope="module", params=["duckdb", "sqlite", "postgres", "spark"])
def database(request):
    if request.param == "spark":
        database = Spark(request.getfixturevalue("spark"))
    else:
        database = Database(request.param)
    with closing(database):
        yield database


@pytest.fixture
def form():
    """Run the passes in one form, whatever the size of the table."""

    @contextmanager
    def running_as(name):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(backend, "kernels", None)
            for limit in ("LOAD_SECONDS", "COMPILE_SECONDS"):
                patch.setattr(backend, limit, {"numpy": math.inf, "numba": -1}[name])
            yield

    return running_as
