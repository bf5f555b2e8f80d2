"""Refuse, at the start, a job that cannot fit."""

import logging
import resource
from contextlib import suppress
from pathlib import Path

import psutil

from qtlcli.errors import InputError

log = logging.getLogger(__name__)


def available_memory() -> float:
    """Bytes left to this process: the least that the machine, its cgroups (Slurm, Docker) and ulimit allow."""
    used = psutil.Process().memory_info()
    room = [float(psutil.virtual_memory().available), *(limit - used.rss for limit in _cgroup_limits())]
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        room.append(address_space - used.vms)
    return max(0.0, min(room))


def _cgroup_limits() -> list[int]:
    limits = []
    with suppress(OSError):
        for entry in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, group = entry.split(":", 2)
            name = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller)
            for folder in (Path(group), *Path(group).parents) if name else ():
                with suppress(OSError, ValueError):  # no such file, or "max"
                    limits.append(int(Path(f"/sys/fs/cgroup/{controller}/{folder}/{name}").read_text()))
    return limits


def require_memory(needed: float, advice: str) -> float:
    """Refuse a job that needs more bytes than are free. Returns the free bytes."""
    room = available_memory()
    if needed > room:
        raise InputError(
            f"This job needs about {needed / 1e9:.1f} GB of memory, and {room / 1e9:.1f} GB is free. {advice}"
        )
    return room


def affordable_jobs(jobs: int, task_bytes: float, advice: str) -> int:
    """How many tasks of this size may run at once."""
    room = require_memory(task_bytes, advice)
    fitting = int(room // max(task_bytes, 1))
    if fitting < jobs:
        log.info("Running %d at a time, not %d: each needs about %.1f GB.", fitting, jobs, task_bytes / 1e9)
    return min(jobs, fitting)
