"""Fits whose draws are chosen, and the check that the sampler's density is the one that `log_lik` gives."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from kernel.slopes import assert_gradient

import credibly as cb
from credibly.inference.density import Density
from credibly.inference.reparameterise import reparameterised


def prior_fit(formula, data, family, prior=None, ndraws=4):
    prior = cb.weak_priors(formula, data, family) if prior is None else prior
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cb.SamplerWarning)
        return cb.brm(formula, data, family, prior, sample_prior="only", chains=1, iter=2 * ndraws, seed=1)


def at(fit, values, ndraws=1):
    return fit.with_draws({name: np.full(ndraws, float(value)) for name, value in values.items()})


def assert_sampler_agrees(fit, start=None):
    """The likelihood's part of the compiled density is the sum of `log_lik`, and the gradient is that density's."""
    graph = reparameterised(fit.model.posterior())
    whole, prior = Density(graph), Density(replace(graph, observations=[]))
    position = whole.target.centre + 0.02 * whole.target.spread * np.sin(1 + np.arange(len(whole.target.centre)))
    position = whole.start_at(start or {}, position)
    code = whole.target.workspace()
    value, written = code(position)
    names = [name for each in graph.reported() for name in each.names]
    log_lik = at(fit, dict(zip(names, written[len(position) :], strict=False))).log_lik().sum()
    assert np.isfinite(log_lik)
    assert value - prior.target.workspace()(position)[0] == pytest.approx(log_lik, rel=1e-9)
    assert_gradient(code, position)
