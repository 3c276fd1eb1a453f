"""Flat priors are refused where the data can't limit them, and only there."""

import numpy as np
import pandas as pd
import pytest
from regression.regression_support import examined, table
from scipy import optimize, special

import credibly as cb

DATA = table().assign(one=1.0, twice=lambda d: 2 * d.x + 1, row=np.arange(120))
IN_B, ORDINAL = DATA.f == "b", ["cumulative", "sratio", "cratio", "acat"]


@pytest.mark.parametrize(
    ("formula", "family", "outcome", "culprit"),
    [
        *(("k ~ x + z", f"bernoulli(link='{link}')", DATA.x > 0, "x") for link in ("logit", "probit", "cloglog")),
        *(("k ~ x + z", family, np.digitize(DATA.x, [-1, 1]) + 1, "x") for family in [*ORDINAL, "categorical"]),
        *(("k ~ f + z", family, DATA.r.mask(IN_B, 4), "fb") for family in [*ORDINAL, "categorical"]),
        *(
            ("k ~ f + z", family, DATA["count"].mask(IN_B, 0), "fb")
            for family in ("poisson", "negbinomial", "geometric", "zero_inflated_poisson", "hurdle_negbinomial")
        ),
        *(("k | trials(n) ~ f", family, DATA.m1.mask(IN_B, DATA.n), "fb") for family in ("binomial", "beta_binomial")),
        *(("pos | cens(k) ~ f", family, DATA.b.mask(IN_B, 1), "fb") for family in ("weibull", "lognormal", "cox")),
        ("k ~ cs(f)", "sratio", DATA.r.mask(IN_B & (DATA.r == 2), 3), "fb"),
        ("k ~ x", "categorical", 1 + DATA.b + 2 * (DATA.x > 0), "x"),
        ("k | trunc(lb = 1) ~ f", "poisson", DATA.m3.mask(IN_B, 1), "fb"),
        ("k ~ 1; hu ~ f", "hurdle_gamma", DATA.pos.where(IN_B | (DATA.b == 1), 0), "fb"),
        ("cbind(m1, k, m3) | trials(m1 + k + m3) ~ f", "multinomial", DATA.m2.mask(IN_B, 0), "fb"),
    ],
)
def test_separation_is_refused_until_a_prior_mends_it(formula, family, outcome, culprit):
    data = DATA.assign(k=outcome)
    with pytest.raises(cb.ModelError, match=rf"by '{culprit}' \(separation\).*cb.prior"):
        examined(formula, data, family)
    examined(formula, data, family, cb.weak_priors(cb.bf(*formula.split("; ")), data, family))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + z + twice", "'x', 'twice' are collinear"),
        ("y ~ 1; sigma ~ x + twice", "collinear.*dpar='sigma'"),
        ("y ~ x + s(x)", "'x', 'sx_1' are collinear"),
        ("y ~ x + one", "'one': the value is the same"),
        ("twice ~ x", "follows exactly from 'x'"),
        ("one ~ x", "same in every row"),
        ("y ~ (1 | one)", "only one level"),
        ("y ~ (1 | row)", "can't be told apart from sigma"),
    ],
)
def test_what_cannot_be_told_apart_is_named(formula, message):
    with pytest.raises(cb.CrediblyError, match=message):
        examined(formula, DATA)


def test_a_flat_intercept_needs_both_outcomes():
    with pytest.raises(cb.ModelError, match="Every outcome is the same"):
        examined("one ~ 1", DATA, "bernoulli", cb.prior("flat", "Intercept"))


def test_a_bound_on_the_side_that_runs_off_is_enough():
    data = DATA.assign(k=DATA.x > 0)
    examined("k ~ x", data, "bernoulli", cb.prior("flat", ub=5))
    with pytest.raises(cb.ModelError, match="separation"):
        examined("k ~ x", data, "bernoulli", cb.prior("flat", lb=0))


def separable(demands):
    """By linear programming: whether some direction meets every demand, and one of them strictly."""
    best = optimize.linprog(-demands.sum(axis=0), -demands, np.zeros(len(demands)), bounds=(-1, 1))
    return -best.fun > 1e-6


def random_design(rng, family):
    """Some data, and what its rows demand of a direction along which no likelihood falls."""
    rows = int(rng.choice([12, 25, 60, 150]))
    x, z, other = rng.normal(size=rows), rng.exponential(size=rows), np.arange(rows) % 3 == 0
    eta = rng.normal() * x + rng.normal() * other + rng.normal(0, 0.5)
    data = pd.DataFrame({"x": (x + rng.choice([0, 1000])) * 10.0 ** rng.integers(-4, 7), "z": z, "f": other})
    columns = np.column_stack([x, z, other, np.ones(rows)])
    if family == "poisson":
        y = rng.poisson(np.exp(eta - 1))
        return data.assign(y=y), np.vstack([-columns, columns[y > 0]])
    if family == "bernoulli":
        y = rng.random(rows) < special.expit(2 * eta)
        return data.assign(y=y), columns * np.where(y, 1, -1)[:, None]
    y = np.digitize(eta := 3 * eta + rng.logistic(size=rows), np.quantile(eta, [0.3, 0.7]))
    splits = [np.column_stack([columns[:, :3], np.tile(np.eye(2)[k], (rows, 1))]) for k in (0, 1)]
    return data.assign(y=y + 1), np.vstack([each * np.where(y > k, 1, -1)[:, None] for k, each in enumerate(splits)])


@pytest.mark.parametrize("family", ["bernoulli", "poisson", "cumulative"])
def test_random_designs_are_refused_exactly_when_they_are_separable(family):
    rng, verdicts = np.random.default_rng(5), []
    for _ in range(80):
        data, demands = random_design(rng, family)
        try:
            examined("y ~ x + z + f", data, family)
            verdicts.append(False)
        except cb.ModelError:
            verdicts.append(True)
        assert verdicts[-1] == separable(demands), data
    assert 0 < sum(verdicts) < 40
