"""How often each interval that the report states holds the truth that its sentence names: `make calibrate-report`."""

import argparse
import os
import re
import sys
import warnings
import zlib
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatch
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from report.designs import designs

import credibly as cb
from credibly.inference.settings import available_cores
from credibly.report.answer import sentence, statements

LEAST = 0.9
PAGE = Path(__file__).resolve().parents[2] / "docs" / "validation.md"
HEADER = ("Design", "Formula", "Studies", "Intervals", "Least coverage", "Mean coverage", "Verdict")
NUMBER = r"(?:over )?(-?[\d,]*\.?\d+(?:e-?\d+)?)%?"
INTERVAL = re.compile(rf"( higher| lower)? \((?:[a-z ]+; )?95% interval {NUMBER}( higher| lower)? to {NUMBER}")


def stated_interval(text):
    """The interval as a reader takes it from the words, with "lower" as negative."""
    direction, first, opposite, second = INTERVAL.search(text).groups()
    sign = -1 if direction == " lower" else 1
    return sorted(
        [float(first.replace(",", "")) * (-sign if opposite else sign), float(second.replace(",", "")) * sign]
    )


def truth(design, finding, text):
    subject, rows = finding.scale.subject, design.rows.assign(**finding.held)
    typical = "typical" in text.partition(subject)[0]
    if not finding.column:
        return design.average(subject, rows, typical=typical)
    own = rows[finding.column]
    before, after = (
        design.average(subject, rows.assign(**{finding.column: value}), typical=typical)
        for value in finding.compared or (own, own + finding.step)
    )
    if "geometric mean" in subject:  # the design gives the mean of the log
        return np.exp(after - before)
    return after / before if "times as high" in text else after - before


def simulated(design, rng):
    """With weights, each row stands for that many people, and those with the same outcome share a row again."""
    if "weights(" not in design.formula:
        return design.simulate(rng)
    people = design.rows.loc[design.rows.index.repeat(design.rows[design.weight])].drop(columns=design.weight)
    people = people.assign(y=design.outcome(rng, np.asarray(design.predictor(people)), people))
    return people.value_counts(sort=False).rename(design.weight).reset_index()


def study(name, seed):
    """For each interval in the answer, in order, whether it holds the truth."""
    design, rng = designs()[name], np.random.default_rng([zlib.crc32(name.encode()), seed])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cb.SamplerWarning)
        fit = cb.brm(design.formula, simulated(design, rng), design.family, seed=seed, cores=1, refresh=0)
    held = {}
    for statement in statements(fit):
        texts = [text for text in statement.sentences if "95% interval" in text]
        assert texts and texts == list(map(sentence, statement.findings)), statement.sentences
        for at, (finding, text) in enumerate(zip(statement.findings, texts, strict=True)):
            low, high = stated_interval(text)
            held[f"{statement.column} {at + 1}"] = low <= truth(design, finding, text) <= high
    return held


def line(cells):
    return "| " + " | ".join(map(str, cells)) + " |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Designs: " + ", ".join(designs()))
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--studies", type=int, default=200, help="for each design (200)")
    parser.add_argument("--seed", type=int, default=0, help="of the first study")
    parser.add_argument("--processes", type=int, default=available_cores())
    parser.add_argument("--write", action="store_true", help="put the table in docs/validation.md")
    options = parser.parse_args()
    names = [name for name in designs() if any(fnmatch(name, pattern) for pattern in options.patterns)]
    if not names or (options.write and len(names) < len(designs())):
        parser.error("Choose at least one design, and all of them with --write. --help lists them.")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    lines, passed = [line(HEADER), line(["---"] * len(HEADER))], True
    print(*lines, sep="\n")
    with ProcessPoolExecutor(options.processes, get_context("spawn")) as pool:
        for name in names:
            seeds = range(options.seed, options.seed + options.studies)
            shares = pd.DataFrame(pool.map(partial(study, name), seeds), dtype=float).mean()
            formula = "`" + designs()[name].formula.replace("|", r"\|") + "`"
            figures = options.studies, len(shares), f"{shares.min():.1%}", f"{shares.mean():.1%}"
            passed &= (enough := bool(shares.min() >= LEAST))
            lines.append(line([name, formula, *figures, "pass" if enough else "FAIL"]))
            print(lines[-1], flush=True)
    if options.write:
        marked = re.compile(r"(<!-- coverage -->\n).*(<!-- end of coverage -->)", re.DOTALL)
        text = marked.sub(lambda found: "\n".join([found[1], *lines, "", found[2]]), PAGE.read_text(encoding="utf-8"))
        PAGE.write_text(text, encoding="utf-8")
    return not passed


if __name__ == "__main__":
    sys.exit(main())
