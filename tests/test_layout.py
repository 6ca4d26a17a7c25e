"""Imports point one way, and each outside library is known in one place."""

import ast
from graphlib import TopologicalSorter

import pytest

from tests.helpers import ROOT

# A part may import only from those before it.
ORDER = [
    *("errors", "progress", "printing", "engine", "space", "frames", "model_file", "model"),
    *("outputs", "options", "loading", "labelling", "fitting", "earlier", "analysis", "plots"),
    *("result", "studies", "api", "exploring", "accessor", "dask", "__init__"),
]
HOMES = {
    "pandas": "frames",
    "polars": "frames",
    "dask": "frames",
    "pandera": "frames",
    "matplotlib": "plots",
    "numba": "engine.kernels",
    "llvmlite": "engine.kernels",
    "sklearn": "nowhere",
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
    def needs(module):
        names = [f"{name}." for name in imports_of(module)]
        return {
            other
            for other in MODULES
            if any(x.startswith(f"kmeans_frames.{other}.") for x in names)
        }

    graph = {module: needs(module) for module in MODULES}
    assert "engine.lloyd" in graph["engine.search"]
    TopologicalSorter(graph).prepare()  # raises on a circle
