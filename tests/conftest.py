import math
from contextlib import contextmanager

import pytest
from hypothesis import HealthCheck, settings

from kmeans_frames.engine import backend
from tests.helpers import DATA, PANDAS, POLARS

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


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
