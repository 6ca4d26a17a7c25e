"""The oldest releases that are allowed are the ones that are tested."""

import re
import tomllib

from tests.helpers import ROOT


def test_each_floor_is_pinned_for_the_run_on_the_floors():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needs = project["dependencies"].copy()
    for extra in project["optional-dependencies"].values():
        needs += extra
    floors = {re.sub(r"(\[.*\])?>=", "==", need) for need in needs if ">=" in need}
    assert len(floors) >= len(project["dependencies"])
    assert floors <= set((ROOT / ".ci/floors.txt").read_text().splitlines())
