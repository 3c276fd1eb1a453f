"""Each family with three predictors: the smallest ESS a second of the whole call on one core (and the seconds). The
time a row is credibly's sampling time for each gradient and row."""

from math import nan

from benchmarks.bench import PEERS, Bench, best_rate
from benchmarks.page import Page, times
from benchmarks.workloads.families import FAMILIES

LARGE = {each: each.sized(20_000, pilot=each) for each in FAMILIES}


def prepare(bench: Bench) -> None:
    bench.prepare(bench.chosen(LARGE.values()))


def run(bench: Bench, page: Page) -> None:
    page.table("Family", "Rows", "credibly", *PEERS, "Against the best", "ns a row", "Against Bernoulli")
    bernoulli = nan
    for small in bench.chosen(FAMILIES):
        for workload in (small, LARGE[small]):
            own, peers = bench.own(workload), bench.peers(workload)
            cost = nan if workload is small else 1e9 * own["sampling"] / own["gradients"] / own["rows"]
            bernoulli = cost if workload.name == "bernoulli" else bernoulli
            cells = (result.cell() for result in (own, *peers))
            ratio = times(own.rate() / best_rate(peers))
            page.row(workload.name, f"{bench.rows(workload):,}", *cells, ratio, cost, times(cost / bernoulli))
