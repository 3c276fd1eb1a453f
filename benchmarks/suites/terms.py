"""Each special term against stanli on brms's own program: the smallest ESS a second of the whole call on one core (and
the seconds). credibly's time includes any reruns for divergences, which stanli doesn't make."""

from benchmarks.bench import Bench
from benchmarks.page import Page, times
from benchmarks.workloads.terms import TERMS

LARGE = {each: each.sized(3_000, pilot=each) for each in TERMS}


def prepare(bench: Bench) -> None:
    bench.prepare(bench.chosen(LARGE.values()))


def run(bench: Bench, page: Page) -> None:
    page.table("Term", "Rows", "credibly", "Attempts", "stanli", "Ratio")
    for small in bench.chosen(TERMS):
        for workload in (small, LARGE[small]):
            own, peer = bench.own(workload), bench.peer("stanli", workload)
            rows, ratio = f"{bench.rows(workload):,}", times(own.rate() / peer.rate())
            page.row(workload.name, rows, own.cell(), own["attempts"], peer.cell(), ratio)
