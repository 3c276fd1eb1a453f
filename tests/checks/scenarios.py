"""Simulated data sets with models that suit them, and with models that have a known fault."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import credibly as cb

WRONG_SLOPE = cb.prior("normal(-2, 0.2)", "b", coef="x")
WRONG_INTERCEPT = cb.prior("normal(0, 1)", "Intercept")
GROUPED = "y ~ x + (1 | g)"

# For each: the formula, the family, and the outcome given the generator, x, the predictor and the group effects.
SOUND = {
    "gaussian": ("y ~ x + z + f", "gaussian", lambda r, x, e, u: r.normal(e)),
    "student": ("y ~ x + z + f", "student", lambda r, x, e, u: e + r.standard_t(3, len(x))),
    "bernoulli": ("y ~ x + z + f", "bernoulli", lambda r, x, e, u: r.binomial(1, expit(e - 0.5))),
    "binomial": ("y | trials(n) ~ x + z", "binomial", lambda r, x, e, u: r.binomial(12, expit(e - 1))),
    "poisson": ("y ~ x + z + f", "poisson", lambda r, x, e, u: r.poisson(np.exp(e))),
    "rare_counts": ("y ~ x", "poisson", lambda r, x, e, u: r.poisson(np.exp(e - 2))),
    "negbinomial": ("y ~ x + f", "negbinomial", lambda r, x, e, u: r.poisson(np.exp(e + 1) * r.gamma(1, 1, len(x)))),
    "grouped_gaussian": (GROUPED, "gaussian", lambda r, x, e, u: r.normal(e + u)),
    "grouped_slopes": ("y ~ x + (x | g)", "gaussian", lambda r, x, e, u: r.normal(e + u + 0.5 * u * x)),
    "grouped_bernoulli": (GROUPED, "bernoulli", lambda r, x, e, u: r.binomial(1, expit(e + u))),
    "grouped_poisson": (GROUPED, "poisson", lambda r, x, e, u: r.poisson(np.exp(e + u))),
    "row_effects": ("y ~ x + (1 | id)", "poisson", lambda r, x, e, u: r.poisson(np.exp(r.normal(e + 1, 0.7)))),
    "ordinal": ("y ~ x + z", "cumulative", lambda r, x, e, u: 1 + np.digitize(r.logistic(e), [-0.5, 0.5, 1.5])),
    "lognormal": ("y ~ x + z", "lognormal", lambda r, x, e, u: r.lognormal(e, 0.8)),
    "gamma": ("y ~ x + z", "Gamma(link='log')", lambda r, x, e, u: r.gamma(2, np.exp(e) / 2)),
    "beta": ("y ~ x", "beta", lambda r, x, e, u: r.beta(10 * expit(e), 10 * expit(-e))),
    "inflated": (
        "y ~ x",
        "zero_inflated_poisson",
        lambda r, x, e, u: r.poisson(np.exp(e + 1)) * r.binomial(1, 0.7, len(x)),
    ),
}
# The same, then the prior, the check that should notice, and a word of its advice.
FAULTY = {
    "overdispersed": ("y ~ x", "poisson", SOUND["negbinomial"][2], None, "spread", "'negbinomial'"),
    "overdispersed_trials": (
        "y | trials(n) ~ x",
        "binomial",
        lambda r, x, e, u: r.binomial(12, expit(r.normal(e))),
        None,
        "spread",
        "beta_binomial",
    ),
    "extra_zeros": ("y ~ x", "poisson", SOUND["inflated"][2], None, "zeros", "zero_inflated_poisson"),
    "heavy_tails": ("y ~ x", "gaussian", lambda r, x, e, u: e + r.standard_t(2, len(x)), None, "shape", "student"),
    "skewed": ("y ~ x", "gaussian", lambda r, x, e, u: r.lognormal(e), None, "shape", "lognormal"),
    "curved": ("y ~ x", "gaussian", lambda r, x, e, u: r.normal(x**2), None, "trend", "s(x)"),
    "fanning": ("y ~ x", "gaussian", lambda r, x, e, u: r.normal(e, np.exp(0.6 * x)), None, "even_spread", "sigma ~ x"),
    "wrong_slope_prior": ("y ~ x", "gaussian", SOUND["gaussian"][2], WRONG_SLOPE, "prior", "widen"),
    "wrong_units": (
        "y ~ x",
        "gaussian",
        lambda r, x, e, u: r.normal(500 + e, 100),
        WRONG_INTERCEPT,
        "prior",
        "Intercept",
    ),
}


def simulated_fit(formula, family, outcome, prior=None, *, rows=200, seed=0):
    """`prior` may be "weak"."""
    rng = np.random.default_rng(seed)
    x, groups = rng.normal(size=rows), np.arange(rows) % max(rows // 8, 5)
    columns = {"x": x, "z": rng.uniform(size=rows), "f": rng.choice(list("abc"), rows), "g": groups, "n": 12}
    y = outcome(rng, x, 0.5 + 0.5 * x, rng.normal(0, 0.7, groups.max() + 1)[groups])
    data = pd.DataFrame(columns | {"id": np.arange(rows), "y": y})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cb.SamplerWarning)
        prior = cb.weak_priors(formula, data, family) if prior == "weak" else prior
        return cb.brm(formula, data, family, prior, seed=seed, refresh=0)
