"""stanli's side. Writing brms's program and its data isn't counted, which favours it."""

import re
import time
from contextlib import suppress
from functools import cache, partial

import numpy as np
import stanli

from benchmarks.contestants.serving import Figures, serve, timed

UNREPORTED = re.compile(r"z(?!i|oi)|L|Cor|lprior|Intercept|hs_|R2D2_|scales")  # leaving one out can only help stanli


def _built(folder: str) -> tuple[stanli.Model, float]:
    return timed(lambda: stanli.Model(stan_file=f"{folder}/model.stan", data=f"{folder}/stan.json"))


def fit(folder: str, draws: int, draws_file: str) -> Figures:
    model, building = _built(folder)
    result, sampling = timed(lambda: model.sample(seed=1, warmup=draws, samples=draws, refresh=0, parallel_chains=1))
    np.save(draws_file, [result.draws(name) for name in result.names if not UNREPORTED.match(name)])
    return {"seconds": building + sampling, "sampling": sampling, "kept_gradients": result["n_leapfrog__"].sum()}


def _fastest_gradient(model: stanli.Model, seconds: float) -> float:
    rng, times, began = np.random.default_rng(0), [], time.perf_counter()
    while time.perf_counter() - began < (seconds if len(times) >= 5 else 5):
        with suppress(RuntimeError):  # the point is outside the model's domain
            (log_density, _), took = timed(partial(model.log_prob_grad, rng.uniform(-0.5, 0.5, model.n_unconstrained)))
            times += [took] * bool(np.isfinite(log_density))
    return min(times)


def gradient(folder: str) -> Figures:
    """The fastest of many, less what it costs to ask for one from Python."""
    model, building = _built(folder)
    return {"building": building, "gradient": _fastest_gradient(model, 0.4) - _fastest_gradient(load(), 0.02)}


@cache
def load() -> stanli.Model:
    model = stanli.Model(stan_code="parameters { real y; } model { y ~ normal(0, 1); }")
    model.sample(refresh=0)
    return model


if __name__ == "__main__":
    serve(load, fit, gradient)
