"""Seconds for the whole call on one core and on two, each the median of 3 processes. It needs both cores free."""

from benchmarks.bench import Bench
from benchmarks.page import Page, times
from benchmarks.process import pinned
from benchmarks.workloads.race import VERBAL, regression

WORKLOADS = (VERBAL, regression("logistic_30k", 30_000, 10, "bernoulli"))


def prepare(bench: Bench) -> None:
    for each in bench.chosen(WORKLOADS):
        bench.folder(each)


def run(bench: Bench, page: Page) -> None:
    core = bench.options.core
    if not (others := [each for each in bench.options.cores if each != core]):
        page.say("This needs two cores that a process can be pinned to.")
        return
    page.table("Fit", "One core", "Two cores", "Speed-up")
    for each in bench.chosen(WORKLOADS):
        one = bench.own(each, repeats=3, scored=False)["seconds"]
        with pinned([core, others[0]]):
            two = bench.own(each, repeats=3, scored=False)["seconds"]
        page.row(each.name, one, two, times(one / two))
