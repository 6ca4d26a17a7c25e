"""Imports point one way, and each outside library is known in one place."""

import ast
from graphlib import TopologicalSorter

import pytest

from kmeans_frames.features.kinds import KINDS
from tests.helpers import ROOT

# A part may import only from those before it.
ORDER = [
    *(
        "errors",
        "files",
        "engine",
        "printing",
        "features",
        "frames",
        "validation",
        "model",
        "options",
    ),
    *(
        "fitting",
        "analysis",
        "results",
        "api",
        "studies",
        "accessor",
        "dask",
        "spark",
        "sklearn",
        "__init__",
    ),
]
HOMES = {
    "pandas": ("frames", "validation", "analysis.rules.query", "sklearn"),
    "polars": ("frames", "validation"),
    "dask": ("frames", "dask"),
    "pyspark": ("frames", "spark"),
    "pandera": "validation",
    "matplotlib": "results.plots",
    "jinja2": "printing",
    "numba": "engine.kernels",
    "llvmlite": "engine.kernels",
    "sqlglot": "model.sql",
    "sklearn": "sklearn",
}
PACKAGE = ROOT / "kmeans_frames"
MODULES = {".".join(p.relative_to(PACKAGE).with_suffix("").parts): p for p in PACKAGE.rglob("*.py")}


def imported(node):
    """The full names that are imported at run time."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported(child)


def imports_of(module):
    return list(imported(ast.parse(MODULES[module].read_text("utf-8"))))


@pytest.mark.parametrize("module", sorted(MODULES))
def test_imports_point_down(module):
    for library, *path in (name.split(".") for name in imports_of(module)):
        assert module.startswith(HOMES.get(library, "")), library
        if library == PACKAGE.name:
            assert ORDER.index(path[0]) <= ORDER.index(module.split(".")[0]), path


def test_modules_form_no_circle():
    def source_of(name):
        """The module that a name is taken from, which for a package is its __init__."""
        path = name.split(".")[1:]
        stems = (".".join(path[:end]) for end in range(len(path), 0, -1))
        return next((x for stem in stems for x in (stem, f"{stem}.__init__") if x in MODULES), None)

    graph = {
        module: {source_of(x) for x in imports_of(module) if x.startswith(f"{PACKAGE.name}.")}
        for module in MODULES
    }
    assert "engine.lloyd" in graph["engine.search"]
    assert "engine.kernels.trials" in graph["engine.kernels.__init__"]
    TopologicalSorter(graph).prepare()  # raises on a circle


@pytest.mark.parametrize("kind", KINDS)
def test_no_code_outside_features_imports_a_kind_of_column(kind):
    home = f"{KINDS[kind].__module__}."
    users = [module for module in MODULES if any(x.startswith(home) for x in imports_of(module))]
    assert "features.kinds" in users
    assert [module for module in users if not module.startswith("features.")] == []
