"""What every suite uses: workloads on disk, the contestants, and a measurement of each on a workload."""

import hashlib
import json
import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from math import inf, isfinite, nan
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.contestants.serving import Figures
from benchmarks.page import Page, number
from benchmarks.peers import brms_version, peers_python
from benchmarks.process import ROOT, Contestant
from benchmarks.score import smallest_ess
from benchmarks.workloads.workload import Workload

WORK = ROOT / "benchmarks" / "work"
PEERS = ("Bambi", "stanli")
CHAINS, SMOKE_ROWS = 4, 200
OWN_CAP_FACTOR = 10  # credibly is never scaled up, so it gets this many of a peer's caps
SCALED = (
    "~ is scaled up: the peer's set-up and its cost of a gradient on this input, with the gradients and ESS a draw of "
    "its full run on a smaller one. Warm-up is charged only what kept draws cost, and the sampler's own work and its "
    "output nothing."
)
CAPPED = (
    "< marks a peer that was stopped at the time cap. It is credited with finishing then, with every draw effective."
)


@dataclass(frozen=True)
class Result:
    """Any figure that wasn't measured is NaN. `mark` is "~" if it is scaled up, and "<" if it is a bound."""

    figures: Figures = field(default_factory=dict)
    mark: str = ""

    def __getitem__(self, name: str) -> float:
        return float(self.figures.get(name, nan))

    def rate(self, per: str = "seconds") -> float:
        return self["ess"] / self[per]

    def cell(self, per: str = "seconds") -> str:
        if not isfinite(self.rate(per)):
            return "failed" if "error" in self.figures else ""
        return f"{self.mark}{number(self.rate(per))} ({number(self[per])})"


def best_rate(results: Iterable[Result], per: str = "seconds") -> float:
    return max(filter(isfinite, (each.rate(per) for each in results)), default=nan)


class Bench:
    def __init__(self, options: Namespace) -> None:
        self.options, self.page = options, Page(None)
        self.draws, self.cap = 100 if options.smoke else 1000, options.cap
        WORK.mkdir(exist_ok=True)
        self.python = None if options.only_credibly else peers_python(options.peers, WORK / "peers")
        self.brms = brms_version(options.rscript) if self.python else ""
        self.variables = {"PYTENSOR_FLAGS": f"base_compiledir={WORK / 'pytensor'}"}
        self.contestants = {
            tool: Contestant(python, f"with_{tool.lower()}", self.variables, WORK / f"{tool.lower()}.log")
            for tool, python in (
                ("credibly", sys.executable),
                ("Bambi", self.python),
                ("stanli", self.brms and self.python),
            )
            if python
        }
        self._folders: dict[Workload, Path] = {}
        self._full_runs: dict[tuple[str, Workload], Result] = {}

    def wants(self, name: str) -> bool:
        return any(fnmatch(name, pattern) for pattern in self.options.cases)

    def chosen(self, workloads: Iterable[Workload]) -> list[Workload]:
        return [each for each in workloads if self.wants(each.name)]

    def repeats(self, usual: int) -> int:
        return self.options.repeats or (1 if self.options.smoke else usual)

    def rows(self, workload: Workload) -> int:
        return (
            min(workload.rows, SMOKE_ROWS if workload.rows < 10_000 else 1000) if self.options.smoke else workload.rows
        )

    def stop(self) -> None:
        for contestant in self.contestants.values():
            contestant.stop()

    # Untimed set-up

    def folder(self, workload: Workload) -> Path:
        """Named for its contents, so that nothing in it is ever stale."""
        if workload not in self._folders:
            data, model = workload.make(self.rows(workload)), json.dumps(workload.model())
            digest = hashlib.sha256(pd.util.hash_pandas_object(data).to_numpy().tobytes() + model.encode()).hexdigest()
            self._folders[workload] = folder = WORK / "data" / f"{workload.name}-{len(data)}-{digest[:8]}"
            if not (folder / "model.json").exists():
                folder.mkdir(parents=True, exist_ok=True)
                data.to_parquet(folder / "data.parquet", index=False)
                (folder / "model.json").write_text(model)
        return self._folders[workload]

    def _enters(self, tool: str, workload: Workload) -> bool:
        return tool in self.contestants and (tool != "Bambi" or workload.bambi is not None)

    def _pilot(self, tool: str, workload: Workload) -> Workload | None:
        return None if self.options.unscaled or tool in workload.in_full else workload.pilot

    def _runs(self, tool: str, workload: Workload) -> list[tuple[Workload, bool]]:
        """What the peer has to run, and whether only for the cost of a gradient."""
        if (pilot := self._pilot(tool, workload)) is None:
            return [(workload, False)]
        return [(pilot, False), (workload.stand_in if tool == "stanli" and workload.stand_in else workload, True)]

    def prepare(self, workloads: Sequence[Workload], tools: Sequence[str] = PEERS) -> None:
        """Write brms's programs and fill Bambi's disk cache, where that hasn't been done."""
        runs = {
            tool: {
                (self.folder(run), scaled)
                for each in workloads
                if tool in tools and self._enters(tool, each)
                for run, scaled in self._runs(tool, each)
            }
            for tool in PEERS
        }
        if lacking := sorted({folder for folder, _ in runs["stanli"] if not (folder / "model.stan").exists()}):
            print(f"Writing {len(lacking)} Stan programs", file=sys.stderr)
            for folder in lacking:
                pd.read_parquet(folder / "data.parquet").to_csv(folder / "data.csv", index=False)
            subprocess.run(
                [self.options.rscript, ROOT / "benchmarks/contestants/stan_programs.R", *lacking], check=True
            )
        for folder, scaled in sorted(runs["Bambi"]):
            if not (done := WORK / "pytensor" / f"{folder.name}-{scaled}.filled").exists():
                print(f"Filling Bambi's cache for {folder.name}", file=sys.stderr)
                if not self.contestants["Bambi"].ask("fill_cache", 600, folder=folder, scaled=scaled):
                    done.touch()
        self.stop()

    # Measuring

    def ask(self, tool: str, task: str, workload: Workload | None, **arguments: Any) -> Figures:
        """credibly gets a new process each time. A peer keeps its own, and whatever it has cached there."""
        own, where = tool == "credibly", {"folder": self.folder(workload)} if workload else {}
        figures = self.contestants[tool].ask(task, self.cap * (OWN_CAP_FACTOR if own else 1), **where, **arguments)
        if own:
            self.contestants[tool].stop()
        if "error" in figures and (own or "cap" not in figures):
            cause = " ".join(figures["error"].replace(str(WORK) + os.sep, "").split())
            self.page.remark(f"{tool} gave no figure for {workload.name if workload else task}: {cause:.160}")
        return figures

    def _scored(self, tool: str, workload: Workload) -> Figures:
        with TemporaryDirectory(dir=WORK) as scratch:
            file = Path(scratch, "draws.npy")
            figures = self.ask(tool, "fit", workload, draws=self.draws, draws_file=file)
            return figures if "error" in figures else figures | {"ess": smallest_ess(np.load(file, mmap_mode="r"))}

    def own(self, workload: Workload, repeats: int = 1, *, scored: bool = True) -> Result:
        """The median of that many processes. Unless `scored`, its ESS is the fit's own."""
        runs = [
            self._scored("credibly", workload) if scored else self.ask("credibly", "fit", workload, draws=self.draws)
            for _ in range(self.repeats(repeats))
        ]
        result = Result(sorted(runs, key=lambda run: run.get("seconds", inf))[len(runs) // 2])
        if not self.options.smoke and (result["rhat"] >= 1.01 or result["divergences"] > 0):
            checks = f"R-hat {result['rhat']:.3f} and {result['divergences']:.0f} divergences"
            self.page.remark(f"credibly's fit of {workload.name} with {workload.rows:,} rows had {checks}.")
        return result

    def _in_full(self, tool: str, workload: Workload) -> Result:
        if (tool, workload) not in self._full_runs:
            figures = self._scored(tool, workload)
            if capped := "cap" in figures:
                self.page.remark(CAPPED)
                figures = {"seconds": self.cap, "sampling": self.cap, "ess": CHAINS * self.draws}
            self._full_runs[tool, workload] = Result(figures, "<" * capped)
        return self._full_runs[tool, workload]

    def peer(self, tool: str, workload: Workload) -> Result:
        if not self._enters(tool, workload):
            return Result()
        (first, _), *scaling = runs = self._runs(tool, workload)
        if tool == "stanli" and not all((self.folder(run) / "model.stan").exists() for run, _ in runs):
            self.page.remark(f"brms wrote no program for {workload.name}, so stanli has no figure for it.")
            return Result()
        full = self._in_full(tool, first)
        if not scaling or full.mark or "error" in full.figures:
            return full  # where even the pilot passes the cap, so would this
        timed, _ = scaling[0]
        if "error" in (cost := self.ask(tool, "gradient", timed)):
            return Result(cost)
        self.page.remark(SCALED)
        sampling = 2 * full["kept_gradients"] * cost["gradient"] * self.rows(workload) / self.rows(timed)
        return Result(full.figures | {"seconds": cost["building"] + sampling, "sampling": sampling}, "~")

    def peers(self, workload: Workload) -> list[Result]:
        return [self.peer(tool, workload) for tool in PEERS]
