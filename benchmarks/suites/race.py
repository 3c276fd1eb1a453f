"""The smallest bulk or tail ESS a second (and the seconds), for 4 chains of 1,000 draws on one core under each tool's
default priors. The whole call runs from formula to draws, compiling included, in a loaded tool. credibly's is the first
call for that model in a process that has fitted only `y ~ 1`, and the median of 3 such processes."""

import math
from statistics import geometric_mean

from benchmarks.bench import PEERS, Bench, best_rate
from benchmarks.page import Page, times
from benchmarks.workloads.race import RACE


def prepare(bench: Bench) -> None:
    bench.prepare(bench.chosen(RACE))


def run(bench: Bench, page: Page) -> None:
    results = {}
    for title, per in (("Whole call", "seconds"), ("Sampling alone", "sampling")):
        page.table(title, "credibly", *PEERS, "Against the best")
        ratios = []
        for each in bench.chosen(RACE):
            if each.name not in results:
                results[each.name] = [bench.own(each, repeats=3), *bench.peers(each)]
            own, *peers = results[each.name]
            ratios.append(own.rate(per) / best_rate(peers, per))
            page.row(each.name, *(result.cell(per) for result in results[each.name]), times(ratios[-1]))
        if ratios and all(map(math.isfinite, ratios)):
            page.row("Geometric mean", "", "", "", times(geometric_mean(ratios)))
    page.table("ESS per 1,000 gradients after warm-up", "credibly", *PEERS)
    for name, row in results.items():
        page.row(name, *(1000 * result.rate("kept_gradients") for result in row))
    if "sleep" in results and bench.python:
        page.remark("On sleep, Bambi leaves out the correlation, so it fits an easier model.")
