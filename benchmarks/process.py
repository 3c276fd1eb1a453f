"""A contestant's process: pinned, with one BLAS thread, and ended if it passes its time cap."""

import json
import os
import select
import subprocess
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.contestants.serving import Figures

ROOT = Path(__file__).resolve().parents[1]
CAN_PIN = hasattr(os, "sched_setaffinity")
SECONDS_TO_LOAD = 300
ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def environment(more: Mapping[str, str]) -> dict[str, str]:
    """Without the settings that stop OpenBLAS from choosing its best kernels."""
    kept = {name: value for name, value in os.environ.items() if name not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    return kept | ONE_THREAD | dict(more)


@contextmanager
def pinned(cores: Collection[int]) -> Iterator[None]:
    """For this process, and those that it starts meanwhile."""
    before = os.sched_getaffinity(0) if CAN_PIN else None
    if before:
        os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        if before:
            os.sched_setaffinity(0, before)


class Contestant:
    """It starts when first asked, and again after it has been stopped."""

    def __init__(self, python: str, module: str, variables: Mapping[str, str], log: Path) -> None:
        self.command, self.variables, self.log = [python, "-m", f"benchmarks.contestants.{module}"], variables, log
        self.process: subprocess.Popen[str] | None = None

    def _answer(self, cap: float) -> Figures:
        assert self.process and self.process.stdout
        if not select.select([self.process.stdout], [], [], cap)[0]:
            self.stop()
            return {"error": f"over {cap:g} s", "cap": cap}
        if line := self.process.stdout.readline():
            return json.loads(line)
        self.stop()
        return {"error": f"its process ended: see {self.log.name}"}

    def ask(self, task: str, cap: float, **arguments: Any) -> Figures:
        if self.process is None:
            with self.log.open("a") as log:
                pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
                self.process = subprocess.Popen(
                    self.command, cwd=ROOT, env=environment(self.variables), text=True, **pipes
                )
            if error := self._answer(SECONDS_TO_LOAD).get("error"):
                return {"error": f"it didn't load ({error})"}
        print(json.dumps([task, arguments], default=str), file=self.process.stdin, flush=True)
        return self._answer(cap)

    def stop(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.communicate()
            self.process = None
