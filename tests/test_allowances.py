"""Threads and memory keep within what a container, a SLURM job and the processor affinity allow."""

import os

import psutil
import pytest

from credibly import memory
from credibly.errors import ArgumentError
from credibly.inference.settings import Settings

MB = 2**20
UNLIMITED = 9223372036854771712


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Call it to describe a machine, of which this process may use 64 cores unless something else limits it."""

    def describe(membership=None, files=(), **slurm):
        if membership is not None:
            (tmp_path / "cgroup").write_text(membership + "\n")
        for name, text in dict(files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        for name, value in slurm.items():
            monkeypatch.setenv(f"SLURM_{name}", str(value))

    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    return describe


@pytest.mark.parametrize(
    ("membership", "files", "slurm", "threads"),
    [
        (None, {}, {}, 64),
        ("0::/", {"cpu.max": "max 100000"}, {}, 64),
        ("0::/", {"cpu.max": "250000 100000"}, {}, 3),
        ("0::/", {"cpu.max": "10000 100000"}, {}, 1),
        ("0::/", {"cpu.max": "12800000 100000"}, {}, 64),
        ("0::/job/step", {"job/cpu.max": "400000 100000", "job/step/cpu.max": "max 100000"}, {}, 4),
        ("0::/job", {"other/cpu.max": "400000 100000"}, {}, 64),
        ("3:cpu,cpuacct:/docker/a1", {"cpu/cpu.cfs_quota_us": 100000, "cpu/cpu.cfs_period_us": 50000}, {}, 2),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, {}, 64),
        (None, {}, {"CPUS_PER_TASK": 6, "CPUS_ON_NODE": 24}, 6),
        (None, {}, {"CPUS_ON_NODE": 24}, 24),
        (None, {}, {"CPUS_PER_TASK": ""}, 64),
        ("0::/", {"cpu.max": "200000 100000"}, {"CPUS_PER_TASK": 6}, 2),
    ],
)
def test_threads(machine, membership, files, slurm, threads):
    machine(membership, files, **slurm)
    assert Settings().threads == threads
    assert Settings(cores=7).threads == 7


def version_2(folder, limit):
    statistics = f"anon {20 * MB}\nactive_file {4 * MB}\ninactive_file {6 * MB}"
    return {f"{folder}/memory.max": limit, f"{folder}/memory.current": 30 * MB, f"{folder}/memory.stat": statistics}


def version_1(folder, limit):
    files = {"limit_in_bytes": limit, "usage_in_bytes": 30 * MB, "stat": f"total_inactive_file {10 * MB}"}
    return {f"memory/{folder}/memory.{name}": text for name, text in files.items()}


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", version_2(".", 100 * MB)),
        ("0::/", {"memory.max": 80 * MB}),
        ("0::/job/step", version_2("job", 100 * MB) | version_2("job/step", "max")),
        ("4:memory:/docker/a1\n3:cpu:/docker/a1\n0::/", version_1(".", 100 * MB)),
        ("4:memory:/slurm/job_7", version_1(".", UNLIMITED) | version_1("slurm/job_7", 100 * MB)),
    ],
)
def test_memory_in_a_control_group(machine, membership, files):
    machine(membership, files)
    assert memory.free_bytes() == 80 * MB
    with pytest.raises(ArgumentError, match=r"would take 0\.8 GB, and 0\.1 GB is free"):
        memory.require_memory(1e8, "The draws", "")


def test_memory_in_a_slurm_job(machine):
    held = psutil.Process().memory_info().rss // MB
    machine(MEM_PER_NODE=0)  # all of the node's
    assert memory.free_bytes() > 200 * MB
    machine(MEM_PER_CPU=(held + 100) // 4, CPUS_ON_NODE=4)
    assert memory.free_bytes() == pytest.approx(100 * MB, abs=10 * MB)
    machine(MEM_PER_NODE=held + 50)
    assert memory.free_bytes() == pytest.approx(50 * MB, abs=10 * MB)
