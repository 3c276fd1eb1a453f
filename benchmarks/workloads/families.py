"""For every family, a regression on three continuous predictors, with outcomes simulated to suit it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from benchmarks.workloads.workload import Workload

Draw = Callable[[np.random.Generator, np.ndarray], Any]  # outcomes, or columns of them, from the linear predictor
TRIALS = 10
PREDICTORS = " ~ x1 + x2 + x3"


def _family(
    name: str, draw: Draw, bambi: str | None = None, response: str = "y", link: str = "", **more: Any
) -> Workload:
    def make(rows: int) -> pd.DataFrame:
        rng = np.random.default_rng(rows)
        x = rng.normal(size=(rows, 3))
        y = draw(rng, 0.5 + x @ [0.4, -0.3, 0.2])
        outcomes = y if isinstance(y, dict) else {"y": y}
        return pd.DataFrame(x, columns=["x1", "x2", "x3"]).assign(n=TRIALS, **outcomes)

    spelt = {"y | trials(n)": "p(y, n)", "cbind(a, b, c) | trials(n)": "counts(a, b, c)"}.get(response, response)
    peer = {"family": bambi, "formula": spelt + PREDICTORS} | ({"link": link} if link else {}) if bambi else None
    family = f"{name}(link='{link}')" if link else name
    return Workload(name.lower(), make, 200, [response + PREDICTORS], family, bambi=peer, **more)


def _with_zeros(draw: Draw) -> Draw:
    return lambda rng, eta: draw(rng, eta) * (rng.random(len(eta)) > 0.25)


def _poisson(rng: np.random.Generator, eta: np.ndarray) -> np.ndarray:
    return rng.poisson(3 * np.exp(eta))


def _negbinomial(rng: np.random.Generator, eta: np.ndarray) -> np.ndarray:
    return rng.negative_binomial(3, 1 / (1 + np.exp(eta)))


def _binomial(rng: np.random.Generator, eta: np.ndarray) -> np.ndarray:
    return rng.binomial(TRIALS, expit(eta))


def _beta(rng: np.random.Generator, eta: np.ndarray) -> np.ndarray:
    return rng.beta(10 * expit(eta), 10 * expit(-eta))


def _gamma(rng: np.random.Generator, eta: np.ndarray) -> np.ndarray:
    return rng.gamma(3, np.exp(eta) / 3)


def _lognormal(rng: np.random.Generator, eta: np.ndarray) -> np.ndarray:
    return rng.lognormal(eta, 0.5)


def _rating(rng: np.random.Generator, eta: np.ndarray) -> np.ndarray:
    return 1 + np.searchsorted([-1, 0, 1, 2], rng.logistic(eta))


def _chances(eta: np.ndarray) -> np.ndarray:
    return softmax(np.outer(eta, [0, 1, -0.5]), axis=1)


def _choice(rng: np.random.Generator, eta: np.ndarray) -> np.ndarray:
    return np.array(list("abc"))[rng.multinomial(1, _chances(eta)).argmax(axis=1)]


def _counts(rng: np.random.Generator, eta: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip("abc", rng.multinomial(TRIALS, _chances(eta)).T, strict=True))


def _shares(rng: np.random.Generator, eta: np.ndarray) -> dict[str, np.ndarray]:
    parts = rng.gamma(20 * _chances(eta)).T
    return dict(zip("abc", parts / parts.sum(axis=0), strict=True))


def _survival(rng: np.random.Generator, eta: np.ndarray) -> dict[str, np.ndarray]:
    time, limit = rng.exponential(np.exp(-eta)), rng.uniform(0.5, 2, len(eta))
    return {"y": np.minimum(time, limit), "stopped": (time > limit).astype(int)}


def _with_ends(rng: np.random.Generator, eta: np.ndarray) -> np.ndarray:
    return np.where(rng.random(len(eta)) < 0.25, rng.integers(2, size=len(eta)), _beta(rng, eta))


def _skewed(rng: np.random.Generator, eta: np.ndarray) -> np.ndarray:
    return rng.normal(eta, 0.3) + np.abs(rng.normal(size=len(eta)))


OUT_OF = "y | trials(n)"
FAMILIES = [
    _family("bernoulli", lambda rng, eta: rng.binomial(1, expit(eta)), "bernoulli"),
    _family("gaussian", lambda rng, eta: rng.normal(eta), "gaussian"),
    _family("student", lambda rng, eta: eta + rng.standard_t(4, len(eta)), "t"),
    _family("skew_normal", _skewed),
    _family("exgaussian", lambda rng, eta: rng.normal(eta, 0.5) + rng.exponential(1, len(eta)), "exgaussian"),
    # Bambi's asymmetric Laplace estimates the skew, so it is another model.
    _family("asym_laplace", lambda rng, eta: rng.laplace(eta), options={"quantile": 0.25}),
    _family("von_mises", lambda rng, eta: rng.vonmises(2 * np.arctan(eta), 4), "vonmises"),
    _family("binomial", _binomial, "binomial", OUT_OF),
    _family("beta_binomial", lambda rng, eta: rng.binomial(TRIALS, _beta(rng, eta)), "beta_binomial", OUT_OF),
    _family("poisson", _poisson, "poisson"),
    _family("negbinomial", _negbinomial, "negativebinomial"),
    _family("geometric", lambda rng, eta: rng.geometric(expit(-eta)) - 1),
    _family("lognormal", _lognormal),
    _family("shifted_lognormal", lambda rng, eta: 1 + _lognormal(rng, eta)),
    _family("Gamma", _gamma, "gamma", link="log"),
    _family("exponential", lambda rng, eta: rng.exponential(np.exp(eta)), "exponential"),
    _family("weibull", lambda rng, eta: np.exp(eta) * rng.weibull(2, len(eta)), "weibull"),
    _family("inverse.gaussian", lambda rng, eta: rng.wald(np.exp(eta), 5), "wald", link="log"),
    _family("Beta", _beta, "beta"),
    _family("zero_inflated_poisson", _with_zeros(_poisson), "zero_inflated_poisson"),
    _family("zero_inflated_negbinomial", _with_zeros(_negbinomial), "zero_inflated_negativebinomial"),
    _family("zero_inflated_binomial", _with_zeros(_binomial), "zero_inflated_binomial", OUT_OF),
    _family("zero_inflated_beta", _with_zeros(_beta)),
    _family("zero_one_inflated_beta", _with_ends),
    _family("hurdle_poisson", _with_zeros(_poisson), "hurdle_poisson"),
    _family("hurdle_negbinomial", _with_zeros(_negbinomial), "hurdle_negativebinomial"),
    _family("hurdle_gamma", _with_zeros(_gamma), "hurdle_gamma"),
    _family("hurdle_lognormal", _with_zeros(_lognormal), "hurdle_lognormal"),
    _family("cumulative", _rating, "cumulative"),
    _family("sratio", _rating, "sratio"),
    _family("cratio", _rating),
    _family("acat", _rating),
    _family("categorical", _choice, "categorical"),
    _family("multinomial", _counts, "multinomial", "cbind(a, b, c) | trials(n)"),
    _family("dirichlet", _shares, response="cbind(a, b, c)"),
    _family("cox", _survival, response="y | cens(stopped)"),
]
