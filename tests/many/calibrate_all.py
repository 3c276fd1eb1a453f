"""Calibrate every family and term, or those that match the patterns, and write one table: `make calibrate-fits`."""

import argparse
import json
import os
import re
import sys
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatch
from multiprocessing import get_context
from pathlib import Path

from many.calibration_cases import CASES, DATA2

import credibly as cb
from credibly.inference.settings import available_cores

FALSE_ALARM = 0.05  # for all the cases together, however few of them are run
ROOT = Path(__file__).resolve().parents[2]
RESULTS, PAGE = ROOT / "benchmarks" / "results" / "calibration.json", ROOT / "docs" / "validation.md"
HEADER = ("Case", "Fits", "Failed", "Rerun", "Warned", "Quantities", "Least uniform", "p", "Verdict")


def line(cells):
    return "| " + " | ".join(map(str, cells)) + " |"


def calibrated(name, options, pool):
    model, *arguments = CASES[name]()
    result = cb.calibrate(
        model,
        *arguments,
        data2=None if isinstance(model, cb.Model) else DATA2,
        nsims=options.fits,
        false_alarm=FALSE_ALARM / len(CASES),
        seed=zlib.crc32(name.encode()) + options.seed,
        executor=pool,
    )
    if result.failures or not result.ok:
        print(result, file=sys.stderr)
    counts = len(result.ranks), len(result.failures), result.reruns, result.doubtful, len(result.table)
    worst = f"`{result.table.index[0]}`", f"{result.table['p'].iloc[0]:.2g}"
    return [name, *counts, *worst, "pass" if result.ok else "FAIL"]


def write_page(rows):
    lines = [line(HEADER), line(["---"] * len(HEADER)), *(line(rows[name]) for name in CASES if name in rows)]
    marked = re.compile(r"(<!-- calibration -->\n).*(<!-- end of calibration -->)", re.DOTALL)
    text = marked.sub(lambda found: "\n".join([found[1], *lines, "", found[2]]), PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(text, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Cases: " + ", ".join(CASES))
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as 'group_*' gaussian")
    parser.add_argument("--fits", type=int, default=500, help="for each case (500)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--processes", type=int, default=available_cores())
    parser.add_argument(
        "--write", action="store_true", help="put these rows in docs/validation.md, beside earlier ones"
    )
    options = parser.parse_args()
    names = [name for name in CASES if any(fnmatch(name, pattern) for pattern in options.patterns)]
    if not names:
        parser.error("No case matches. --help lists them.")
    rows = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    print(line([*HEADER, "Seconds"]), line(["---"] * (len(HEADER) + 1)), sep="\n")
    with ProcessPoolExecutor(options.processes, get_context("spawn")) as pool:
        for name in names:
            began = time.perf_counter()
            rows[name] = calibrated(name, options, pool)
            print(line([*rows[name], f"{time.perf_counter() - began:.1f}"]), flush=True)
            if options.write:
                RESULTS.parent.mkdir(exist_ok=True)
                RESULTS.write_text(json.dumps(rows))
                write_page(rows)
    return any(rows[name][-1] != "pass" for name in names)


if __name__ == "__main__":
    sys.exit(main())
