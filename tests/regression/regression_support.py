"""A table with a column of every kind, and shortcuts that the tests of regressions share."""

import warnings

import numpy as np
import pandas as pd

import credibly as cb
from credibly.inference.reparameterise import reparameterised
from credibly.regression.learning import new_regression


def table(rows=120):
    """Made of arithmetic alone, so that R gets the same one: see brms_priors.R."""
    i = np.arange(1, rows + 1)

    def u(step):
        return (i * i * step % 1009 + 0.5) / 1009

    def pick(step, labels):
        return np.array(labels)[(u(step) * len(labels)).astype(int)]

    d = pd.DataFrame({"x": 4 * u(37) - 2, "z": 3 * u(101), "w": 0.5 + u(211), "se": 0.2 + 0.3 * u(307)})
    d["f"], d["h"], d["g"], d["g2"] = (
        pick(401, [*"abc"]),
        pick(503, [*"uv"]),
        pick(601, [*"ijklmn"]),
        pick(701, [*"ijklmn"]),
    )
    d["o"], d["r"], d["cat"] = pick(809, [1, 2, 3, 4]), pick(907, [1, 2, 3, 4]), pick(53, ["A x", "B-1", "C_2"])
    d["t"], d["series"] = (i - 1) // 4, np.array([*"pqrs"])[i % 4]
    d["y"] = 30 + 10 * d.x + 8 * np.sin(2 * d.z) + 12 * (u(149) - 0.5)
    d["y2"], d["pos"], d["p"] = d.z + 3 * u(251), np.exp(1 + 0.4 * d.x + 2 * u(353)), u(457)
    d["b"], d["count"] = pick(557, [0, 1]), pick(653, range(7))
    d["m1"], d["m2"], d["m3"] = pick(757, range(5)), pick(857, range(5)), pick(953, range(1, 5))
    d["n"] = d.m1 + d.m2 + d.m3
    return d


def model(text):
    """Formulas with ; between parameters and ;; between responses. A formula for `a` makes it non-linear."""
    parts = [cb.bf(*part.split("; "), nl="; a " in part) for part in text.split(";; ")]
    return cb.mvbf(*parts, rescor=False) if len(parts) > 1 else parts[0]


def examined(formula, data, family="gaussian", prior=None):
    """All that `brm` does before it samples."""
    return reparameterised(
        new_regression(model(formula) if isinstance(formula, str) else formula, data, family, prior).posterior()
    )


def fitted(formula, data, family="gaussian", prior=None, **options):
    """A short run, which is bound to warn of too few draws."""
    with warnings.catch_warnings(action="ignore", category=cb.SamplerWarning):
        return cb.brm(formula, data, family, prior, **{"chains": 2, "iter": 1000, "seed": 1, "refresh": 0} | options)


def at_values(formula, data, values, family="gaussian", draws=1, prior=()):
    """A fit whose draws all have these values. Variables that aren't named take one draw from weak priors."""
    priors = [*cb.weak_priors(formula, data, family), *prior]
    fit = fitted(formula, data, family, priors, sample_prior="only", chains=1, iter=20)
    assert set(values) <= set(fit.get_variables())
    row = fit.as_draws_df().iloc[0].drop([".chain", ".iteration", ".draw"]).to_dict() | values
    return fit.with_draws(pd.DataFrame({name: np.full(draws, float(value)) for name, value in row.items()}))
