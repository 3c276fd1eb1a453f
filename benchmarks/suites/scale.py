"""Large inputs, on one core and at default settings. Rates are the smallest ESS a second of the whole call (and the
seconds). Peak memory is that of the whole process, with the data."""

from benchmarks.bench import PEERS, Bench, Result, best_rate
from benchmarks.page import Page, times
from benchmarks.workloads.large import GAUSSIAN_1M, INSTEVAL, LOGISTIC_1M, LOGISTIC_100K, VERBAL_TIMES_10, WIDE
from benchmarks.workloads.race import VERBAL

RACED = (INSTEVAL, LOGISTIC_100K, LOGISTIC_1M)
ALONE = (VERBAL, VERBAL_TIMES_10, *WIDE)


def prepare(bench: Bench) -> None:
    bench.prepare(bench.chosen(RACED))


def _fits(bench: Bench, page: Page) -> dict[str, Result]:
    page.table("Fit", "Rows", "credibly", "R-hat", "Divergences", "Peak MB", "Data MB", *PEERS, "Against the best")
    results = {}
    for each in bench.chosen((*ALONE, *RACED)):
        own = results[each.name] = bench.own(each, scored=each in RACED)
        peers = bench.peers(each) if each in RACED else [Result()] * len(PEERS)
        checks = f"{own['rhat']:.3f}", own["divergences"], own["peak"], own["data_megabytes"]
        against = *(peer.cell() for peer in peers), times(own.rate() / best_rate(peers))
        page.row(each.name, f"{bench.rows(each):,}", own.cell(), *checks, *against)
    if LOGISTIC_1M.name in results and "stanli" in bench.contestants:
        page.remark("stanli's gradient at 1,000,000 rows is taken as ten at 100,000, with the set-up of the smaller.")
    return results


def run(bench: Bench, page: Page) -> None:
    results = _fits(bench, page)
    page.table("Ten times the data", "Times the seconds")
    for small, large in ((VERBAL.name, VERBAL_TIMES_10.name), (LOGISTIC_100K.name, LOGISTIC_1M.name)):
        if results.keys() >= {small, large}:
            page.row(f"{small} to {large}", times(results[large]["seconds"] / results[small]["seconds"]))
    page.table("Fit", "A gradient, ms", "One read of the design matrix, ms", "Ratio")
    for each in bench.chosen((LOGISTIC_100K, LOGISTIC_1M)):
        gradient = results[each.name]["sampling"] / results[each.name]["gradients"]
        read = Result(bench.ask("credibly", "read_design", each))["seconds"]
        page.row(each.name, 1e3 * gradient, 1e3 * read, times(gradient / read))
    # These work in blocks of a fixed number of cells, so fewer draws take less time and much the same memory.
    draws = bench.draws // 4
    page.table(f"On {bench.rows(GAUSSIAN_1M):,} rows, with {4 * draws:,} draws", "Seconds", "Peak MB, with the fit")
    for step in filter(bench.wants, ("loo", "fitted", "pp_check")):
        result = Result(bench.ask("credibly", "after_fit", GAUSSIAN_1M, draws=draws, step=step, warm=False))
        page.row(f"`{step}`", result["seconds"], result["peak"])
    page.table("Fits in one process", "Seconds", "MB after a tenth of them", "MB at the end")
    if bench.wants("repeated"):
        result = Result(bench.ask("credibly", "repeat", None, count=(count := 20 if bench.options.smoke else 2000)))
        page.row(f"{count:,}", result["seconds"], result["early"], result["late"])
