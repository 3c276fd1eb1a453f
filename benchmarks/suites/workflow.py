"""Seconds for each step after a Gaussian fit with 4,000 draws, on one core. Each tool has already taken the step once,
on a fit of `y ~ 1`. Bambi's time includes the log likelihoods and log priors that ArviZ needs."""

from benchmarks.bench import Bench, Result
from benchmarks.page import Page, number, times
from benchmarks.workloads.race import SALES, regression

STEPS = ("loo", "posterior_epred", "posterior_predict", "powerscale_sensitivity")
WORKLOADS = (SALES, regression("gaussian_20k", 20_000, 3, "gaussian"))


def prepare(bench: Bench) -> None:
    bench.prepare(WORKLOADS, ["Bambi"])


def run(bench: Bench, page: Page) -> None:
    page.table("Step", "Rows", "credibly", "Bambi with ArviZ", "Ratio")
    for workload in WORKLOADS:
        for step in (step for step in STEPS if bench.wants(step) or bench.wants(workload.name)):
            job = {"draws": bench.draws, "step": step}
            own, peer = Result(bench.ask("credibly", "after_fit", workload, **job)), {}
            if bench.python and not bench.ask("Bambi", "get_ready", workload, **job):
                peer = bench.ask("Bambi", "after_fit", workload, **job)
            over = "over " * ("cap" in peer)
            seconds = Result(peer)["cap" if over else "seconds"]
            rows, ratio = f"{bench.rows(workload):,}", times(seconds / own["seconds"])
            page.row(f"`{step}`", rows, own["seconds"], over + number(seconds), over + ratio)
