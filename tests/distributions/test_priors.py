"""Every prior against SciPy: whole, bounded and far in a tail."""

from math import inf

import numpy as np
import pytest
from distributions.truth import Truth, assert_follows
from kernel.slopes import assert_gradient
from scipy import special, stats

import credibly as cb
from credibly.distributions.truncated import Truncated
from credibly.kernel.compiled import Compiled
from credibly.kernel.expr import placeholder
from credibly.model.priors import PRIORS, read_prior

# The truth, two ordinary bounds, an upper bound far into the lower tail, and a lower one far into the upper.
CASES = {
    "normal(1, 2)": (stats.norm(1, 2), (-0.5, 4), -100, 100),
    "student_t(9, 1, 2)": (stats.t(9, 1, 2), (1, 4), -1e6, 1e6),
    "cauchy(1, 2)": (stats.cauchy(1, 2), (0, 4), -1e9, 1e9),
    "logistic(1, 2)": (stats.logistic(1, 2), (-0.5, 4), -2000, 2000),
    "double_exponential(1, 2)": (stats.laplace(1, 2), (-0.5, 4), -1000, 1000),
    "exponential(2)": (stats.expon(0, 0.5), (0.2, 1), 1e-50, 500),
    "gamma(3, 2)": (stats.gamma(3, 0, 0.5), (0.5, 2), 1e-120, 500),
    "inv_gamma(9, 2)": (stats.invgamma(9, 0, 2), (0.2, 0.4), 0.002, 1e6),
    "lognormal(1, 0.5)": (stats.lognorm(0.5, 0, np.e), (2, 4), 1e-9, 1e9),
    "weibull(2, 3)": (stats.weibull_min(2, 0, 3), (1, 4), 1e-50, 100),
    "beta(3, 5)": (stats.beta(3, 5), (0.2, 0.6), 1e-120, 0.99999),
    "uniform(-1, 3)": (stats.uniform(-1, 4), (0, 2), -0.9999, 2.9999),
}
BOUNDED = [
    (text, *bounds)
    for text, (_, (lb, ub), low, high) in CASES.items()
    for bounds in [(None, None), (lb, None), (None, ub), (lb, ub), (None, low), (high, None), (high, 1.01 * high)]
]


def test_every_prior_has_a_case():
    structured = {"constant", "dirichlet", "horseshoe", "R2D2", "lkj", "lkj_corr", "lkj_corr_cholesky"}
    assert {text.partition("(")[0] for text in CASES} == set(PRIORS) - structured


@pytest.mark.parametrize(("text", "lb", "ub"), BOUNDED)
def test_density_and_draws(text, lb, ub):
    (reference, *_), prior = CASES[text], cb.prior(text, lb=lb, ub=ub)
    lower, upper = np.clip([-inf if lb is None else lb, inf if ub is None else ub], *reference.support())
    truth, draws = Truth(reference.logpdf, lower, upper, breaks=(1,)), prior.sample(2000, seed=1)
    assert_follows(draws, truth, mean="cauchy" not in text)
    distribution, x = prior.distribution(), draws[:3]
    np.testing.assert_allclose(distribution.log_density(x), truth.log_density(x), atol=1e-7)
    np.testing.assert_allclose(distribution.log_cdf(x), [truth.log_between(-inf, each) for each in x], atol=1e-6)
    np.testing.assert_allclose(distribution.log_sf(x), [truth.log_between(each, inf) for each in x], atol=1e-6)


@pytest.mark.parametrize("text", CASES)
def test_arguments_that_are_parameters(text):
    """Then the truncated mass is compiled too, and has a gradient."""
    (reference, (lb, ub), *_), fixed = CASES[text], read_prior(text)
    nodes = [placeholder(name) for name in ("x", *fixed.arguments())]
    code = Compiled(Truncated(type(fixed)(*nodes[1:]), lb, ub).log_density(nodes[0]), nodes).workspace()
    position = np.array([0.7 * lb + 0.3 * ub, *fixed.values()])
    expected = reference.logpdf(position[0]) - np.log(reference.cdf(ub) - reference.cdf(lb))
    assert code(position)[0] == pytest.approx(expected, abs=1e-10)
    assert_gradient(code, position)


@pytest.mark.parametrize(
    ("text", "class_", "truth"),
    [
        ("normal(0, 2)", "sigma", Truth(stats.halfnorm(0, 2).logpdf, 0)),
        ("gamma(2, 0.1)", "nu", Truth(stats.gamma(2, 0, 10).logpdf, 1)),
        ("normal(0.5, 1)", "zi", Truth(stats.norm(0.5).logpdf, 0, 1)),
        ("std_normal()", "b", Truth(stats.norm.logpdf)),
        ("normal(log(20), 1 / 2^2)", "b", Truth(stats.norm(np.log(20), 0.25).logpdf, breaks=(3,))),
        ("normal(sigma = 2, mu = -1)", "b", Truth(stats.norm(-1, 2).logpdf)),
        ("lkj(2)", "cor", Truth(stats.beta(2, 2, -1, 2).logpdf, -1, 1)),
        ("dirichlet(2, 3, 4)", "simo", Truth(stats.beta(2, 7).logpdf, 0, 1)),
    ],
)
def test_spellings_and_the_range_of_a_class(text, class_, truth):
    prior = cb.prior(text, class_)
    assert_follows(draws := prior.sample(seed=1), truth)
    np.testing.assert_allclose(prior.distribution().log_density(draws[:3]), truth.log_density(draws[:3]), atol=1e-8)


def test_constant_and_bounded_flat():
    assert (cb.prior("constant(1.5)").sample(3) == 1.5).all()
    assert_follows(cb.prior("flat", lb=1, ub=3).sample(seed=1), Truth(np.zeros_like, 1, 3))


def test_draws_that_underflow_stay_positive():
    draws = cb.prior("gamma(0.01, 0.01)", "shape").sample(20_000, seed=1)
    assert draws.min() > 0
    assert stats.binomtest(int((draws < 1e-100).sum()), 20_000, special.gammainc(0.01, 1e-102)).pvalue > 1e-8


@pytest.mark.parametrize(
    ("text", "options", "advice"),
    [
        ("normal(0)", {}, r"takes 2 arguments: normal\(mu, sigma\)"),
        ("normal(0, 1, 2)", {}, "takes 2 arguments"),
        ("normal(0, -1)", {}, "sigma must be a number that is above 0"),
        ("normal(1 / 0, 1)", {}, "mu must be a finite number"),
        ("normal(a, 1)", {}, "'a' is no number"),
        ("normal('a', 1)", {}, "is not a number"),
        ("normal(log(x = 2), 1)", {}, "names an argument"),
        ("normal(exp(1, 2), 1)", {}, "wrong number of arguments"),
        ("normal(open(1), 1)", {}, "can't be used here"),
        ("nromal(0, 1)", {}, "Did you mean 'normal'"),
        ("half_normal(1)", {}, "cuts it at 0 itself"),
        ("normal(0, 1", {}, "can't be used"),
        ("1 + 2", {}, "Write a distribution"),
        (3, {}, "A prior is text"),
        ("uniform(2, 1)", {}, "lower end must be below"),
        ("uniform(-2, -1)", {"class_": "sigma"}, "has no probability"),
        ("gamma(1, 1)", {"ub": -1}, "has no probability"),
        ("normal(0, 1)", {"lb": 2, "ub": 1}, "has no probability"),
        ("constant(-1)", {"class_": "sigma"}, "outside the parameter's range"),
        ("flat", {"lb": 0}, "flat prior has no draws"),
        ("horseshoe(1)", {}, "sample_prior='only'"),
    ],
)
def test_errors(text, options, advice):
    with pytest.raises(cb.PriorError, match=advice):
        cb.prior(text, **options).sample()
