"""The sampler's arguments, checked once."""

import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from itertools import product
from numbers import Real
from typing import Annotated

from credibly.arguments import fraction, one_of, whole_number
from credibly.errors import ArgumentError
from credibly.memory import control_groups, slurm_number
from credibly.records import Stored

# For control groups of versions 2 and 1: the files that give a quota of processor time, and then its period.
_QUOTA_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))


def available_cores() -> int:
    """The fewest that the processor affinity, a SLURM job and a container allow this process."""
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    counts.append(slurm_number("CPUS_PER_TASK") or slurm_number("CPUS_ON_NODE"))
    for folder, names in product(control_groups("cpu"), _QUOTA_FILES):
        with suppress(OSError, ValueError):  # no such group, or one whose quota is "max"
            quota, period = (int(word) for name in names for word in (folder / name).read_text().split())
            counts.append(-(-quota // period))
    return min(count for count in counts if count > 0)


@dataclass(frozen=True)
class Settings:
    """`brm` documents each of them. A missing seed is drawn here, so that any fit can be repeated."""

    sample_prior: Annotated[str, Stored("sample_prior")] = "no"
    chains: Annotated[int, Stored("chains")] = 4
    iter: Annotated[int, Stored("iter")] = 2000
    warmup: Annotated[int | None, Stored("warmup")] = None
    thin: Annotated[int, Stored("thin")] = 1
    cores: int | None = None
    seed: Annotated[int | None, Stored("seed")] = None
    refresh: int | None = None
    adapt_delta: Annotated[float | None, Stored("adapt_delta")] = None
    max_treedepth: Annotated[int, Stored("max_treedepth")] = 10
    init: Annotated[float | list[dict[str, float]] | None, Stored("init")] = None

    def __post_init__(self) -> None:
        checked = vars(self)
        if isinstance(self.sample_prior, bool):
            checked["sample_prior"] = "yes" if self.sample_prior else "no"
        one_of("sample_prior", self.sample_prior, ("no", "yes", "only"))
        if self.seed is None:
            checked["seed"] = secrets.randbelow(2**31)
        ranges: dict[str, tuple[int, ...]] = {"chains": (1, 1000), "iter": (2,), "thin": (1,), "max_treedepth": (1, 30)}
        optional = {"warmup": (0,), "cores": (1,), "seed": (0,), "refresh": (0,)}
        for name, ends in (
            ranges | {name: ends for name, ends in optional.items() if checked[name] is not None}
        ).items():
            checked[name] = whole_number(name, checked[name], *ends)
        if self.adapt_delta is not None:
            checked["adapt_delta"] = fraction("adapt_delta", self.adapt_delta)
        if self.warmup is not None and self.warmup >= self.iter:
            raise ArgumentError(
                f"`iter` includes the warm-up, so iter={self.iter} and warmup={self.warmup} keep no draws."
            )
        checked["init"] = _checked_init(self.init, self.chains)

    @property
    def kept(self) -> int:
        """The draws from each chain."""
        return -(-(self.iter // 2 if self.warmup is None else self.iter - self.warmup) // self.thin)

    @property
    def threads(self) -> int:
        return self.cores or available_cores()


SAMPLER_ARGUMENTS = tuple(field.name for field in fields(Settings))


def _checked_init(init: object, chains: int) -> float | list[dict[str, float]] | None:
    if init is None or (isinstance(init, str) and init == "random"):
        return None
    if isinstance(init, Real) and 0 <= float(init) < float("inf"):
        return float(init)
    each = [init] * chains if isinstance(init, Mapping) else init
    listed = list(each) if isinstance(each, list | tuple) else []
    tables = [one for one in listed if isinstance(one, Mapping) and all(isinstance(v, Real) for v in one.values())]
    if not len(tables) == len(listed) == chains:
        raise ArgumentError(
            "`init` is a number for how widely chains start (2 by default, 0 for the centre), a dict such as "
            f"{{'sigma': 1.0}}, or a list of {chains} such dicts, one for each chain."
        )
    return [{str(name): float(value) for name, value in one.items()} for one in tables]
