"""credibly's side."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import psutil
import pyarrow

import credibly as cb
from benchmarks.contestants.serving import TINY, Figures, model_in, peak_megabytes, serve, timed


def _arguments(folder: str) -> tuple[Any, pd.DataFrame, str, list[cb.Prior]]:
    model = model_in(folder)
    parts = [cb.bf(formula, **model["options"]) for formula in model["formulas"]]
    formula = parts[0] if len(parts) == 1 else cb.mvbf(*parts, rescor=False)
    priors = [cb.prior(each.pop("prior"), each.pop("class"), **each) for each in model["priors"]]
    data = pd.read_parquet(f"{folder}/data.parquet")
    pyarrow.default_memory_pool().release_unused()  # or the reader's buffers count towards the fit's peak
    return formula, data, model["family"], priors


def fit(folder: str, draws: int, draws_file: str | None = None) -> Figures:
    arguments = _arguments(folder)
    result, seconds = timed(lambda: cb.brm(*arguments, iter=2 * draws, seed=1, refresh=0))
    checks, peak = result.diagnostics, peak_megabytes()
    if draws_file:
        np.save(draws_file, result.draws.by_chain(result.parameters))
    return {
        "seconds": seconds,
        "sampling": checks.sampling_seconds,
        "gradients": checks.gradients,
        "kept_gradients": result.draws["n_leapfrog__"].sum(),
        "ess": min(checks.min_ess_bulk, checks.min_ess_tail),
        "rhat": checks.max_rhat,
        "divergences": checks.divergences,
        "attempts": len(checks.attempts),
        "peak": peak,
        "rows": result.nobs,
        "data_megabytes": arguments[1].memory_usage().sum() / 1e6,
    }


def after_fit(folder: str, draws: int, step: str, warm: bool = True) -> Figures:
    """With `warm`, the step is first taken on the fit of `y ~ 1`, as it is for Bambi."""
    formula, data, family, _ = _arguments(folder)
    if warm:
        getattr(load(), step)()
    result = cb.brm(formula, data, family, cb.weak_priors(formula, data, family), iter=2 * draws, seed=1, refresh=0)
    return {"seconds": timed(getattr(result, step))[1], "peak": peak_megabytes()}


def read_design(folder: str) -> Figures:
    design = np.ascontiguousarray(_arguments(folder)[1].drop(columns="y"))
    weights = np.ones(design.shape[1])
    return {
        "seconds": min(
            timed(partial(np.matmul, matrix, weights))[1] for matrix in [design, np.asfortranarray(design)] * 5
        )
    }


def repeat(count: int) -> Figures:
    """Each fit has new data, of one of many sizes, and new prior numbers."""
    rng, resident = np.random.default_rng(0), []

    def fit_all() -> None:
        for number in range(count):
            x = rng.normal(size=20 + number % 200)
            data = {"x": x, "y": x + rng.normal(size=len(x))}
            cb.brm("y ~ x", data, prior=cb.prior(f"normal(0, {1 + number / count})"), seed=number, refresh=0)
            resident.append(psutil.Process().memory_info().rss / 1e6)

    return {"seconds": timed(fit_all)[1], "early": resident[count // 10], "late": resident[-1]}


def load() -> cb.Fit:
    return cb.brm("y ~ 1", pd.DataFrame(TINY), seed=1, refresh=0)


if __name__ == "__main__":
    serve(load, fit, after_fit, read_design, repeat)
