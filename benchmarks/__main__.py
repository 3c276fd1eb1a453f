"""Time credibly beside Bambi with nutpie, and stanli on brms's programs. Tables go to benchmarks/results."""

import argparse
import os
import time
from importlib import import_module

from benchmarks.page import Page
from benchmarks.peers import hardware, versions
from benchmarks.process import CAN_PIN, ONE_THREAD, ROOT, pinned

SUITES = ("race", "startup", "workflow", "families", "terms", "scale", "cores")


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; all by default")
    add("--cases", nargs="+", default=["*"], metavar="PATTERN", help="only the cases that match")
    add("--core", type=int, help="the core to run on; the last by default")
    add("--only-credibly", action="store_true", help="leave the peers out")
    add("--peers", default=os.environ.get("BENCH_PEERS"), metavar="VENV", help="a venv with the peers (BENCH_PEERS)")
    add("--rscript", default=os.environ.get("BENCH_RSCRIPT", "Rscript"), help="R with brms (BENCH_RSCRIPT)")
    add("--cap", type=float, default=75, metavar="SECONDS", help="for a peer's run (75); credibly gets ten times that")
    add("--repeats", type=int, help="processes to take each median over")
    add("--unscaled", action="store_true", help="run the peers in full, and scale nothing up")
    add("--prepare", action="store_true", help="only do the untimed set-up, which needs no quiet machine")
    add("--smoke", action="store_true", help="tiny inputs and short runs, to see that it works; writes no results")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"There is no suite {unknown.pop()!r}. Choose from {', '.join(SUITES)}.")
    options.cores = sorted(os.sched_getaffinity(0)) if CAN_PIN else []
    if CAN_PIN and options.core not in (None, *options.cores):
        parser.error(f"--core must be one of {options.cores}.")
    options.core = options.cores[-1] if options.core is None and CAN_PIN else options.core
    return options


def main() -> None:
    options = read_options()
    os.environ.update(ONE_THREAD)  # before NumPy loads
    bench, results = import_module("benchmarks.bench").Bench(options), ROOT / "benchmarks" / "results"
    results.mkdir(exist_ok=True)
    try:
        with pinned([options.core]):
            for name in options.suites or SUITES:
                suite = import_module(f"benchmarks.suites.{name}")
                suite.prepare(bench)
                if options.prepare:
                    continue
                began, path = time.perf_counter(), results / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}.md"
                bench.page = page = Page(None if options.smoke else path)
                page.say(f"## {name}" + " (a smoke test: its figures mean nothing)" * options.smoke)
                page.say(suite.__doc__)
                suite.run(bench, page)
                bench.stop()
                page.close()
                pinning = "Pinned" if CAN_PIN else "This system can't pin a process, so not pinned"
                page.say(f"{hardware()}. {pinning}, with one BLAS thread. {versions(bench.python, bench.brms)}.")
                print(f"\n{name} took {time.perf_counter() - began:.0f} s.")
    finally:
        bench.stop()


if __name__ == "__main__":
    main()
