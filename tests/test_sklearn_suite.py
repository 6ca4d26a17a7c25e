"""The installed scikit-learn's own tests of KMeans, run on our estimator in its place."""

import importlib
import inspect
import re
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from sklearn import cluster

from kmeans_frames.sklearn import KMeans

# It says nothing when max_iter cuts a fit short.
pytestmark = pytest.mark.filterwarnings("ignore::kmeans_frames.ConvergenceWarning")

NOT_FOR_US = {
    "test_kmeans_init_auto_with_initial_centroids": "reads _n_init",
    "test_n_init_auto": "reads _n_init",
    "test_sample_weight_init": "calls _init_centroids",
    "test_sample_weight_zero": "calls _init_centroids",
    "test_kmeans_verbose": "reads its log of each iteration",
    "test_warning_elkan_1_cluster": "awaits its advice on choosing an algorithm",
    "test_float_precision": "needs one random start for rows and their roundings",
}
# These must raise or warn as it does, but may do so in other words.
IN_OUR_WORDS = {
    "test_kmeans_warns_less_centers_than_unique_points",
    "test_relocating_with_duplicates",
    "test_warning_n_init_precomputed_centers",
    "test_wrong_params",
}


@pytest.fixture
def global_random_seed():
    return 42


@pytest.fixture(params=[np.float32, np.float64])
def global_dtype(request):
    return request.param


@pytest.fixture(autouse=True)
def _any_wording(request, monkeypatch):
    if request.node.originalname in IN_OUR_WORDS:
        lenient = SimpleNamespace(
            raises=lambda kind, match: pytest.raises(kind),
            warns=lambda kind, match: pytest.warns(kind),
        )
        monkeypatch.setitem(request.function.__globals__, "pytest", lenient)


def without_mini_batches(mark):
    if mark.name != "parametrize":
        return mark
    names, cases = mark.args
    ours = [case for case in cases if "MiniBatchKMeans" not in repr(case)]
    return pytest.mark.parametrize(names, ours, **mark.kwargs).mark


def their_tests():
    with patch.object(cluster, "KMeans", KMeans):
        members = vars(importlib.import_module("sklearn.cluster.tests.test_k_means"))
    tests = {}
    for name, test in members.items():
        if name.startswith("test_") and re.search(r"\bKMeans[(,]", inspect.getsource(test)):
            test.pytestmark = list(map(without_mini_batches, getattr(test, "pytestmark", [])))
            if name in NOT_FOR_US:
                test = pytest.mark.skip(reason=NOT_FOR_US[name])(test)
            tests[name] = test
    assert tests.keys() > NOT_FOR_US.keys() | IN_OUR_WORDS
    assert tests["test_wrong_params"].__globals__["KMeans"] is KMeans
    return tests


globals().update(their_tests())
