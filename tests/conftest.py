import math
import subprocess
import sys
from contextlib import contextmanager

import pytest
from hypothesis import HealthCheck, settings

from kmeans_frames.engine import backend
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


def pytest_collection_modifyitems(items):
    """Put last the tests that need kernels, by when they should be in the cache."""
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
