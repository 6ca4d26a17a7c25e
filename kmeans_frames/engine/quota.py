"""A container's share of the processors, which its affinity does not show."""

import functools
import math
from contextlib import suppress
from pathlib import Path

MEMBERSHIPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


@functools.cache
def cpu_quota() -> int | None:
    """The tightest quota on this process's control groups, in processors, rounded up."""
    folders = {CGROUPS, CGROUPS / "cpu"}
    with suppress(OSError, ValueError):
        for line in MEMBERSHIPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = Path(name.lstrip("/"))
                folders.update(CGROUPS / controllers / each for each in (group, *group.parents))
    return min(filter(None, map(_quota_in, folders)), default=None)


def _quota_in(folder: Path) -> int | None:
    """Version 2 keeps the time allowed and its period in one file, and version 1 in two."""
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            allowed, period = map(int, " ".join((folder / x).read_text() for x in names).split())
            return math.ceil(allowed / period) if min(allowed, period) > 0 else None
    return None
