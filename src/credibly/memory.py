"""Refuse an array that can't fit in memory, before the operating system ends the process for it."""

from pathlib import Path

import psutil

from credibly.errors import ArgumentError

ALWAYS_FITS = 2**24
CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def free_bytes() -> float:
    """The least of what the machine, a container and `ulimit -v` leave to this process."""
    process, free = psutil.Process(), [psutil.virtual_memory().available]
    used = process.memory_info()
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free.append(cap - used.vms)
    for path in CONTAINER_LIMITS:
        try:
            free.append(int(path.read_text()) - used.rss)
        except (OSError, ValueError):  # no container, or one whose limit is "max"
            continue
    return max(min(free), 0)


def require_memory(numbers: float, what: str, way_out: str) -> None:
    if numbers > ALWAYS_FITS and 8 * numbers > 0.8 * (free := free_bytes()):
        raise ArgumentError(
            f"{what} would take {8 * numbers / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {way_out}"
        )
