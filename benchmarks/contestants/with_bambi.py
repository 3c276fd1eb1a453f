"""Bambi's side, with nutpie and ArviZ."""

from functools import lru_cache
from typing import Any

import arviz as az
import bambi
import numpy as np
import nutpie
import pandas as pd

from benchmarks.contestants.serving import TINY, Figures, model_in, serve, timed


def _arguments(folder: str) -> dict[str, Any]:
    model, data = model_in(folder), pd.read_parquet(f"{folder}/data.parquet")
    if model["bambi"].get("family") in ("cumulative", "sratio"):
        data["y"] = pd.Categorical(data["y"], ordered=True)
    return {"formula": model["formulas"][0], "family": model["family"], "data": data} | model["bambi"]


def _fitted(arguments: dict[str, Any], draws: int) -> tuple[bambi.Model, Any]:
    model = bambi.Model(**arguments)
    return model, model.fit(
        draws, draws, chains=4, cores=1, inference_method="nutpie", random_seed=1, progressbar=False
    )


def fit(folder: str, draws: int, draws_file: str) -> Figures:
    arguments = _arguments(folder)
    (_, trace), seconds = timed(lambda: _fitted(arguments, draws))
    arrays = [each.values.reshape(4, draws, -1) for each in trace.posterior.data_vars.values()]
    np.save(draws_file, np.moveaxis(np.concatenate(arrays, axis=2), 2, 0))
    steps = trace.sample_stats["n_steps"].values.sum()
    return {"seconds": seconds, "sampling": trace.posterior.attrs["sampling_time"], "kept_gradients": steps}


def _compiled(arguments: dict[str, Any]) -> Any:
    model = bambi.Model(**arguments)
    model.build()
    return nutpie.compile_pymc_model(
        model.backend.model, var_names=[each.name for each in model.backend.model.free_RVs]
    )


def gradient(folder: str, seconds: float = 0.7) -> Figures:
    """From the difference between two short runs with the same warm-up, so that no fixed cost is scaled up."""
    arguments = _arguments(folder)
    compiled, building = timed(lambda: _compiled(arguments))

    def run(iterations: int) -> tuple[int, float]:
        options = {"chains": 1, "cores": 1, "seed": 1, "maxdepth": 4, "progress_bar": False, "save_warmup": False}
        trace, took = timed(lambda: nutpie.sample(compiled, tune=12, draws=iterations, **options))
        return trace["sample_stats"]["n_steps"].values.sum(), took

    iterations, (first_steps, first) = 4, run(4)
    steps, took = first_steps, first
    while took - first < seconds:
        steps, took = run(iterations := 4 * iterations)
    return {"building": building, "gradient": (took - first) / (steps - first_steps)}


def fill_cache(folder: str, scaled: bool) -> Figures:
    gradient(folder, 1e-3) if scaled else _fitted(_arguments(folder), 4)
    return {}


def _take_step(step: str, model: bambi.Model, fitted: Any) -> None:
    trace, names = fitted.copy(), list(fitted.posterior.data_vars)
    if step in ("posterior_epred", "posterior_predict"):
        model.predict(trace, kind="response" if step == "posterior_predict" else "response_params")
        return
    model.compute_log_likelihood(trace)
    if step == "loo":
        az.loo(trace, pointwise=True)
    else:
        model.compute_log_prior(trace)
        az.psense_summary(trace, var_names=names)


@lru_cache(1)
def _kept_fit(folder: str, draws: int) -> tuple[bambi.Model, Any]:
    return _fitted(_arguments(folder), draws)


def get_ready(folder: str, draws: int, step: str) -> Figures:
    _kept_fit(folder, draws)
    _take_step(step, *load())
    return {}


def after_fit(folder: str, draws: int, step: str) -> Figures:
    fitted = _kept_fit(folder, draws)
    return {"seconds": timed(lambda: _take_step(step, *fitted))[1]}


@lru_cache(1)
def load() -> tuple[bambi.Model, Any]:
    return _fitted({"formula": "y ~ 1", "data": pd.DataFrame(TINY)}, 1000)


if __name__ == "__main__":
    serve(load, fit, gradient, fill_cache, get_ready, after_fit)
