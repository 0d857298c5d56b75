"""How many processor cores there are to work with."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

LOAD = Path("/proc/loadavg")
MEMBERSHIPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# The files that hold "QUOTA PERIOD" in cgroups v2, and in v1.
QUOTA_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))


def usable_cores() -> int:
    """Those that this process may run on, or its container's CPU quota if that is less."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(allowed or 1, cpu_quota(MEMBERSHIPS, CGROUPS)))


def idle_cores() -> int:
    """The caller's own core, and those that nothing on this machine is using at this moment."""
    if not LOAD.exists():
        return 1
    runnable = int(LOAD.read_text().split()[3].partition("/")[0])  # The caller is one of them.
    return max(1, min(usable_cores(), (os.cpu_count() or 1) - runnable + 1))


@cache
def cpu_quota(memberships: Path, cgroups: Path) -> float:
    """The tightest quota, in cores, of this process's control group and of those above it."""
    quotas = [math.inf]
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, name = line.split(":", 2)
        group = PurePosixPath(name.lstrip("/"))
        for folder in (cgroups / controllers / each for each in (group, *group.parents)):
            for files in QUOTA_FILES:
                with suppress(OSError, ValueError):  # No quota reads "max" in v2, and -1 in v1.
                    quota, period = " ".join((folder / file).read_text() for file in files).split()
                    quotas.append(int(quota) / int(period))
    return min(quota for quota in quotas if quota > 0)
