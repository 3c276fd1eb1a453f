"""How much memory this process may use, so that too large an array is refused before the system ends the process."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from credibly.errors import ArgumentError

ALWAYS_FITS = 2**24
MEMBERSHIP, CONTROL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For control groups of versions 2 and 1: the files of the limit and of the use, and the prefix of the statistics.
_MEMORY_FILES = (("memory.max", "memory.current", ""), ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"))


def control_groups(controller: str) -> Iterator[Path]:
    """The folders where Linux may limit "memory" or "cpu": the process's own group, and each group around it.

    A container sees its own group at the top. SLURM and systemd set their limits further down.
    """
    with suppress(OSError):  # not Linux
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = PurePosixPath(path.lstrip("/"))
                yield from (CONTROL_GROUPS / (controllers and controller) / each for each in (own, *own.parents))


def slurm_number(name: str) -> int:
    """One of a SLURM job's settings, or 0 if it sets no limit."""
    text = os.environ.get(f"SLURM_{name}", "")
    return int(text) if text.isdecimal() else 0


def _left_in_control_groups() -> Iterator[int]:
    """A group's other processes count against its limit. Cached files don't, since Linux drops them to make room."""
    for folder in control_groups("memory"):
        for limit, usage, prefix in _MEMORY_FILES:
            with suppress(OSError, ValueError):  # no such group, or one whose limit is "max"
                left = int((folder / limit).read_text())
                with suppress(OSError):  # some sandboxes state only the limit
                    left -= int((folder / usage).read_text())
                    statistics = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    left += sum(int(statistics.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))
                yield left


def free_bytes() -> float:
    """The least of what the machine, a container, a SLURM job and `ulimit -v` leave to this process."""
    process, free = psutil.Process(), [psutil.virtual_memory().available, *_left_in_control_groups()]
    used = process.memory_info()
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free.append(cap - used.vms)
    if megabytes := slurm_number("MEM_PER_NODE") or slurm_number("MEM_PER_CPU") * slurm_number("CPUS_ON_NODE"):
        free.append(megabytes * 2**20 - used.rss)
    return max(min(free), 0)


def require_memory(numbers: float, what: str, way_out: str) -> None:
    if numbers > ALWAYS_FITS and 8 * numbers > 0.8 * (free := free_bytes()):
        raise ArgumentError(
            f"{what} would take {8 * numbers / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {way_out}"
        )
