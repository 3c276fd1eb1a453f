"""Seconds from starting a new process to its end, on one core: the median of 3, after an untimed run that fills the
disk caches. The very first run is made once, with empty Numba and PyTensor caches."""

import subprocess
import sys
from collections.abc import Mapping
from math import nan
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.bench import WORK, Bench
from benchmarks.contestants.serving import timed
from benchmarks.page import Page
from benchmarks.process import environment
from benchmarks.workloads.race import SALES

READ = "import pandas as pd; data = pd.read_csv('sales.csv'); "
OWN_FIT = READ + "import credibly as cb; print(cb.brm('sales ~ customer_rate', data, seed=1))"
BARE_FIT = READ + (
    "import bambi; trace = bambi.Model('sales ~ customer_rate', data)"
    ".fit(chains=4, cores=1, inference_method='nutpie', random_seed=1, progressbar=False)"
)
PRINTED_FIT = BARE_FIT + "; import arviz; print(arviz.summary(trace))"
COMMAND = str(Path(sys.executable).with_name("credibly"))
CASES = {
    "fit": ("Import, fit `sales` and print", (sys.executable, "-c", OWN_FIT), PRINTED_FIT),
    "first": ("The same, on the very first run", (sys.executable, "-c", OWN_FIT), PRINTED_FIT),
    "help": ("`credibly --help`, against `import bambi`", (COMMAND, "--help"), "import bambi"),
    "report": ("`credibly demo --report`, against a bare fit", (COMMAND, "demo", "--report", "demo.html"), BARE_FIT),
}


def prepare(bench: Bench) -> None:
    (WORK / "startup").mkdir(exist_ok=True)
    SALES.make(SALES.rows).to_csv(WORK / "startup" / "sales.csv", index=False)


def _seconds(bench: Bench, command: tuple[str, ...], variables: Mapping[str, str]) -> float:
    options = {"cwd": WORK / "startup", "env": environment(variables), "capture_output": True, "timeout": 4 * bench.cap}
    try:
        return timed(lambda: subprocess.run(command, check=True, **options))[1]
    except subprocess.SubprocessError as error:
        bench.page.remark(f"A run gave no figure: {error}")
        return nan


def _first(bench: Bench, command: tuple[str, ...]) -> float:
    with TemporaryDirectory(dir=WORK) as empty:
        caches = dict.fromkeys(("NUMBA_CACHE_DIR", "TMPDIR"), empty)
        return _seconds(bench, command, caches | {"PYTENSOR_FLAGS": f"base_compiledir={empty}"})


def _usual(bench: Bench, command: tuple[str, ...]) -> float:
    return median([_seconds(bench, command, bench.variables) for _ in range(1 + bench.repeats(3))][1:])


def run(bench: Bench, page: Page) -> None:
    page.table("New process", "credibly", "Bambi with nutpie", "credibly's time over Bambi's")
    for name, (title, command, script) in CASES.items():
        if bench.wants(name):
            measure = _first if name == "first" else _usual
            own, peer = measure(bench, command), measure(bench, (bench.python, "-c", script)) if bench.python else nan
            page.row(title, own, peer, own / peer)
