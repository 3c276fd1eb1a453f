"""One small model for every kind of family and term, on one simulated table, each fitted once."""

import warnings
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

import credibly as cb

ROWS = 60


@cache
def _table():
    rng, n = np.random.default_rng(11), ROWS
    x, z, g, f = rng.normal(size=n), rng.uniform(1, 3, n), np.arange(n) % 6, rng.choice(["a", "b", "c"], n)
    eta, noise = 0.6 * x + 0.4 * (f == "b") + np.linspace(-0.8, 0.8, 6)[g], rng.normal(size=(4, n))
    trials, time = rng.integers(3, 9, n), rng.weibull(1.5, n) * np.exp(eta / 2)
    shares = rng.dirichlet([3, 4, 5], n)
    counts = np.array([rng.multinomial(total, share) for total, share in zip(trials, shares, strict=True)])
    columns = {
        "x": x,
        "z": z,
        "f": f,
        "g": [f"g{level}" for level in g],
        "h": [f"g{level}" for level in rng.integers(6, size=n)],
        "t": np.arange(n) + 1.0,
        "day": pd.date_range("2024-01-01", periods=n, freq="3D"),
        "grade": rng.integers(1, 5, n),
        "y": 1 + eta + 0.7 * noise[0],
        "y2": 0.5 * x + 0.5 * noise[0] + noise[1],
        "curve": np.sin(2 * x) + 0.3 * noise[2],
        "lumpy": np.where(np.arange(n) % 2, 4, -4) + noise[3],
        "gappy": np.where(np.arange(n) % 10 == 3, np.nan, x + 0.5 * noise[2]),
        "se": rng.uniform(0.2, 0.4, n),
        "w": rng.integers(1, 4, n),
        "trials": trials,
        "wins": rng.binomial(trials, 1 / (1 + np.exp(-eta))),
        "answer": np.where(eta + rng.logistic(size=n) > 0, "yes", "no"),
        "count": rng.poisson(z * np.exp(eta / 2)),
        "few": rng.poisson(3, n).clip(2, 6),
        "time": time,
        "later": time + 0.5,
        "censored": (rng.random(n) < 0.25).astype(int),
        "how": rng.choice(["none", "left", "right", "interval"], n, p=[0.55, 0.15, 0.15, 0.15]),
        "spend": np.where(rng.random(n) < 0.3, 0, time),
        "share": shares[:, 0],
        "angle": rng.vonmises(0.3 * x, 4),
        "rating": pd.cut(eta + rng.logistic(size=n), [-99, -0.7, 0.7, 99], labels=["low", "mid", "high"]),
        "choice": rng.choice(["bus", "car", "foot"], n),
        "private_note": [f"secret-{row}" for row in range(n)],
    }
    columns |= {f"p{at + 1}": shares[:, at] for at in range(3)} | {f"n{at + 1}": counts[:, at] for at in range(3)}
    return pd.DataFrame(columns)


def table():
    return _table().copy()


def laplace():
    def laplace(y, mu, scale):
        return -np.abs(y - mu) / scale - np.log(2 * scale)

    def quantile(p, mu, scale):
        return mu + scale * cb.math.where(p < 0.5, np.log(2 * p), -np.log(2 - 2 * p))

    return cb.custom_family(laplace, {"scale": "log"}, mean=lambda mu, scale: mu, quantile=quantile)


@dataclass(frozen=True)
class Case:
    formula: object
    family: object = "gaussian"
    priors: tuple = ()
    resp: str | None = None  # the response to look at, where there are several
    rows_stand_alone: bool = True  # whether a fitted row, given as new data, has the same expectation
    data2: dict | None = None

    @property
    def options(self):
        """Only those that it needs, so that a release from before an option can still fit the other cases."""
        return {"data2": self.data2} if self.data2 else {}


_NONLINEAR = (cb.prior("normal(1, 1)", nlpar="a"), cb.prior("normal(0, 0.5)", nlpar="k"))
_LEVELS = [f"g{level}" for level in range(7)]
_RELATED = pd.DataFrame(0.6 ** np.abs(np.subtract.outer(range(7), range(7))), _LEVELS, _LEVELS)
CASES = {
    "gaussian": Case("y ~ x * f"),
    "learned": Case("y ~ poly(x, 2) + scale(z)", "student"),
    "dated": Case("y ~ as.numeric(day) + x"),
    "bernoulli": Case("answer ~ x", "bernoulli"),
    "binomial": Case("wins | trials(trials) + weights(w) ~ x", "binomial"),
    "offset": Case("count ~ x + offset(log(z))", "poisson"),
    "rate": Case("count | rate(z) ~ x", "negbinomial"),
    "inflated": Case(cb.bf("count ~ x", "zi ~ z"), "zero_inflated_poisson", (cb.prior("normal(0, 1)", dpar="zi"),)),
    "hurdle": Case("spend ~ x", "hurdle_lognormal"),
    "beta": Case("share ~ x", "beta"),
    "circular": Case("angle ~ x", "von_mises", (cb.prior("normal(0, 1)"), cb.prior("normal(0, 1)", "Intercept"))),
    "truncated": Case("few | trunc(lb = 2, ub = 6) ~ x", "poisson"),
    "censored": Case("time | cens(censored) ~ x + f", "weibull"),
    "interval": Case("time | cens(how, later) + weights(w) ~ x", "lognormal"),
    "cox": Case("time | cens(censored) ~ x + f", "cox"),
    "meta": Case("y | se(se) ~ 1 + (1 | g)"),
    "ordinal": Case("rating ~ x + f", "cumulative"),
    "specific": Case("rating ~ cs(x)", "sratio"),
    "nominal": Case("choice ~ x", "categorical"),
    "multinomial": Case("cbind(n1, n2, n3) | trials(trials) ~ x", "multinomial"),
    "dirichlet": Case("cbind(p1, p2, p3) ~ x", "dirichlet"),
    "mixture": Case("lumpy ~ 1", "mixture(gaussian, gaussian)"),
    "custom": Case("y ~ x", laplace()),
    "distributional": Case(cb.bf("y ~ x + (1 | p | g)", "sigma ~ z + (1 | p | g)")),
    "nonlinear": Case(cb.bf("y ~ a * exp(k * x)", "a ~ f", "k ~ 1", nl=True), priors=_NONLINEAR),
    "groups": Case("y ~ x + (1 + x | g) + (1 | h)"),
    "membership": Case("y ~ x + (1 | mm(g, h))"),
    "related": Case("y ~ x + (1 + x | gr(g, cov = A))", data2={"A": _RELATED}),
    "smooth": Case("curve ~ s(x, k = 6) + f"),
    "process": Case("curve ~ gp(x, k = 10, c = 2)"),
    "monotonic": Case("y ~ mo(grade) + x"),
    "shrinkage": Case("y ~ x + z + f", priors=(cb.prior("horseshoe(3)"),)),
    "serial": Case(
        "y | weights(w) ~ x + arma(time = t, p = 1, q = 1)",
        priors=(cb.prior("normal(0, 0.3)", "ar"), cb.prior("normal(0, 0.3)", "ma")),
        rows_stand_alone=False,
    ),
    "noisy": Case("y | weights(w) ~ me(x, se)", rows_stand_alone=False),
    "missing": Case(cb.mvbf("y ~ mi(gappy)", "gappy | mi() ~ x", rescor=False), resp="gappy", rows_stand_alone=False),
    "rescor": Case("mvbind(y, y2) ~ x", resp="y2"),
    "mixed": Case(
        cb.mvbf("time | cens(censored) + weights(w) ~ z", "rating ~ x"),
        ["weibull", "cumulative"],
        resp="rating",
    ),
}


def quietly(call, *args, **options):
    """Short runs fail the self-check, which is not what these tests are about."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cb.CrediblyWarning)
        return call(*args, **options)


def refit(name, data=None, **options):
    case = CASES[name]
    settings = {"prior": case.priors, "chains": 2, "iter": 200, "cores": 1, "seed": 1, "refresh": 0, "adapt_delta": 0.8}
    return quietly(
        cb.brm, case.formula, table() if data is None else data, case.family, **settings | case.options | options
    )


def proper_priors(name):
    """The case's own, and weak ones for all else that would be flat."""
    case = CASES[name]
    own = {(each.class_, each.dpar, each.nlpar) for each in case.priors}
    weak = [] if name == "nonlinear" else cb.weak_priors(case.formula, table(), case.family, **case.options)
    return [*case.priors, *(each for each in weak if (each.class_, each.dpar, each.nlpar) not in own)]


@cache
def fitted(name):
    return refit(name)
