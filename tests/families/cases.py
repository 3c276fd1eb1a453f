"""A case for each family: its density by SciPy, and values to try it at. A new family needs one entry here."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf, pi

import numpy as np
from scipy import interpolate, special, stats


@dataclass
class Case:
    log_density: Callable  # of the outcome and then the parameters, `n` trials and `rate`, by name
    parameters: dict
    outcomes: tuple  # ordinary ones, in rising order
    far: tuple = (None, None)  # an outcome far into the lower tail, and one far into the upper
    ends: tuple = (-inf, inf)
    whole: bool = False
    atoms: tuple = ()  # where a continuous outcome has a probability of its own
    kinks: tuple = ()  # the parameters at whose values the density isn't smooth
    draws: dict = field(default_factory=dict)  # the model's other variables
    learned: Callable = lambda outcomes: {}  # the density's arguments that come from the fitted outcomes
    mean: str | None = "integral"  # or the parameter that stands for it


def real(log_density, far=(-90, 90), **options):
    kinks = options.pop("kinks", ())
    return Case(log_density, {"mu": 1.3, "sigma": 1.6} | options, (-1.5, -0.4, 0.7, 1.5, 2.6, 4.1), far, kinks=kinks)


def positive(log_density, far, **parameters):
    return Case(log_density, parameters, (0.4, 0.9, 1.4, 2.2, 3.3, 5.0), far, (0, inf))


def count(log_density, far, **parameters):
    return Case(log_density, parameters, (0, 2, 3, 4, 6, 9), far, (0, inf), whole=True)


def zero_inflated(base):
    def log_density(y, zi, **rest):
        others = np.log1p(-zi) + base.log_density(y, **rest)
        return np.where(y == 0, np.logaddexp(np.log(zi), others), others)

    return Case(log_density, base.parameters | {"zi": 0.2}, base.outcomes, base.far, base.ends, whole=True)


def hurdle(base, name="hu"):
    def log_density(y, **rest):
        zero = rest.pop(name)
        lost = np.exp(base.log_density(0, **rest)) if base.whole else 0
        return np.where(y == 0, np.log(zero), np.log1p(-zero) - np.log1p(-lost) + base.log_density(y, **rest))

    parameters, outcomes = base.parameters | {name: 0.2}, (0, *base.outcomes[1:])
    return Case(log_density, parameters, outcomes, base.far, base.ends, base.whole, () if base.whole else (0,))


def skew_normal(y, mu, sigma, alpha):
    mean, variance = stats.skewnorm.stats(alpha)
    scale = sigma / np.sqrt(variance)
    return stats.skewnorm.logpdf(y, alpha, mu - scale * mean, scale)


def asym_laplace(y, mu, sigma, quantile):
    kappa, scale = np.sqrt(quantile / (1 - quantile)), sigma / np.sqrt(quantile * (1 - quantile))
    return stats.laplace_asymmetric.logpdf(y, kappa, mu, scale)


def negbinomial(y, mu, shape=1, rate=1):
    return stats.nbinom.logpmf(y, shape * rate, shape / (shape + mu))


def zero_one_inflated_beta(y, mu, phi, zoi, coi):
    between = np.log1p(-zoi) + BETA.log_density(y, mu, phi)
    return np.select([y == 0, y == 1], [np.log(zoi * (1 - coi)), np.log(zoi * coi)], between)


COX_SHARES = np.array([0.1, 0.3, 0.2, 0.25, 0.15])


def cox_knots(times):
    margin = np.ptp(times) / 50
    return {"first": max(times.min() - margin, 0), "middle": np.median(times), "last": times.max() + margin}


def cox(y, mu, first, middle, last):
    knots = np.array([first] * 4 + [middle] + [last] * 4)
    hazard, inside = interpolate.BSpline(knots, COX_SHARES * 4 / (knots[4:] - knots[:-4]), 3), np.clip(y, first, last)
    return np.log(mu * hazard(inside) * (y >= first)) - mu * (
        hazard.antiderivative()(inside) + hazard(inside) * (y - inside)
    )


def mixture(first, second, **parameters):
    def log_density(y, **values):
        one, two = ({name[:-1]: value for name, value in values.items() if name[-1] == at} for at in "12")
        return np.logaddexp(np.log(0.3) + first.log_density(y, **one), np.log(0.7) + second.log_density(y, **two))

    shares = {"theta1": 0.3, "theta2": 0.7}
    return Case(log_density, parameters, first.outcomes, first.far, first.ends, first.whole, first.atoms, draws=shares)


GAUSSIAN = real(lambda y, mu, sigma: stats.norm.logpdf(y, mu, sigma))
STUDENT = real(lambda y, mu, sigma, nu: stats.t.logpdf(y, nu, mu, sigma), (-1e6, 1e6), nu=7)
POISSON = count(lambda y, mu, rate=1: stats.poisson.logpmf(y, mu * rate), (None, 400), mu=3)
NEGBINOMIAL = count(negbinomial, (None, 1900), mu=3, shape=2.5)
BINOMIAL = count(lambda y, mu, n: stats.binom.logpmf(y, n, mu), (3, 1900), mu=0.35)
GAMMA = positive(lambda y, mu, shape: stats.gamma.logpdf(y, shape, 0, mu / shape), (1e-90, 900), mu=2.1, shape=4)
LOGNORMAL = positive(lambda y, mu, sigma: stats.lognorm.logpdf(y, sigma, 0, np.exp(mu)), (1e-9, 1e9), mu=0.6, sigma=0.5)
BETA = Case(
    lambda y, mu, phi: stats.beta.logpdf(y, mu * phi, (1 - mu) * phi),
    {"mu": 0.4, "phi": 11},
    (0.1, 0.22, 0.35, 0.48, 0.6, 0.8),
    (1e-90, 1 - 2**-16),
    (0, 1),
)

NUMBERS = {
    "gaussian": GAUSSIAN,
    "student": STUDENT,
    "skew_normal": real(skew_normal, (-40, 120), alpha=3),
    "exgaussian": real(
        lambda y, mu, sigma, beta: stats.exponnorm.logpdf(y, beta / sigma, mu - beta, sigma), (-90, 1500), beta=1.4
    ),
    "asym_laplace": real(asym_laplace, (-2000, 5000), quantile=0.3, kinks=("mu",)),
    "von_mises": Case(
        lambda y, mu, kappa: stats.vonmises.logpdf(y, kappa, mu),
        {"mu": 0.8, "kappa": 2.5},
        (-3, -0.4, 0.7, 1.5, 2.6, pi),
        ends=(-pi, pi),
        mean="mu",
    ),
    "gamma": GAMMA,
    "lognormal": LOGNORMAL,
    "shifted_lognormal": Case(
        lambda y, mu, sigma, ndt: stats.lognorm.logpdf(y, sigma, ndt, np.exp(mu)),
        {"mu": 0.6, "sigma": 0.5, "ndt": 0.2},
        GAMMA.outcomes,
        (None, 1e9),
        (0, inf),
        kinks=("ndt",),
    ),
    "exponential": positive(lambda y, mu: stats.expon.logpdf(y, 0, mu), (1e-90, 2000), mu=2.1),
    "weibull": positive(
        lambda y, mu, shape: stats.weibull_min.logpdf(y, shape, 0, mu / special.gamma(1 + 1 / shape)),
        (1e-90, 150),
        mu=2.1,
        shape=1.7,
    ),
    "inverse.gaussian": positive(
        lambda y, mu, shape: stats.invgauss.logpdf(y, mu / shape, 0, shape), (0.002, 2000), mu=2.1, shape=5
    ),
    "cox": Case(
        cox,
        {"mu": 2.1},
        (0.05, 0.9, 1.4, 2.2, 3.3, 5.05),
        (1e-9, 2500),
        (0, inf),
        kinks=("first", "middle", "last"),
        learned=cox_knots,
        draws={f"sbhaz[{at}]": share for at, share in enumerate(COX_SHARES, 1)},
        mean=None,
    ),
    "beta": BETA,
    "bernoulli": Case(lambda y, mu: stats.bernoulli.logpmf(y, mu), {"mu": 0.35}, (0, 0, 1), ends=(0, 1), whole=True),
    "binomial": BINOMIAL,
    "beta_binomial": count(
        lambda y, mu, phi, n: stats.betabinom.logpmf(y, n, mu * phi, (1 - mu) * phi), (3, 20), mu=0.35, phi=9
    ),
    "poisson": POISSON,
    "negbinomial": NEGBINOMIAL,
    "geometric": count(negbinomial, (None, 1900), mu=1.5),
    "zero_inflated_poisson": zero_inflated(POISSON),
    "zero_inflated_negbinomial": zero_inflated(NEGBINOMIAL),
    "zero_inflated_binomial": zero_inflated(BINOMIAL),
    "zero_inflated_beta": hurdle(BETA, "zi"),
    "zero_one_inflated_beta": Case(
        zero_one_inflated_beta,
        BETA.parameters | {"zoi": 0.3, "coi": 0.6},
        (0, 0.22, 0.35, 0.6, 1),
        ends=(0, 1),
        atoms=(0, 1),
    ),
    "hurdle_poisson": hurdle(POISSON),
    "hurdle_negbinomial": hurdle(NEGBINOMIAL),
    "hurdle_gamma": hurdle(GAMMA),
    "hurdle_lognormal": hurdle(LOGNORMAL),
    "mixture(gaussian, student)": mixture(GAUSSIAN, STUDENT, mu1=-0.3, sigma1=0.05, mu2=2, sigma2=1.2, nu2=7),
    "mixture(poisson, negbinomial)": mixture(POISSON, NEGBINOMIAL, mu1=1.5, mu2=5, shape2=4),
    "mixture(hurdle_lognormal, hurdle_lognormal)": mixture(
        hurdle(LOGNORMAL), hurdle(LOGNORMAL), mu1=0.2, sigma1=0.4, hu1=0.2, mu2=1.1, sigma2=0.3, hu2=0.1
    ),
}


def stopping(stops):
    return np.append(stops, 1) * np.append(1, np.cumprod(1 - stops))


def adjacent(ups):
    weights = np.append(1, np.cumprod(ups / (1 - ups)))
    return weights / weights.sum()


# The probabilities of the categories, from the inverse link and disc * (thresholds - mu).
ORDERED = {
    "cumulative": lambda cdf, z: np.diff(cdf(z), prepend=0, append=1),
    "sratio": lambda cdf, z: stopping(cdf(z)),
    "cratio": lambda cdf, z: stopping(1 - cdf(-z)),
    "acat": lambda cdf, z: adjacent(cdf(-z)),
}

# The left side of the formula, and the distribution of (a, b, c) from the categories' probabilities.
UNORDERED = {
    "categorical": ("y", lambda p: stats.multinomial(1, p)),
    "multinomial": ("cbind(a, b, c) | trials(7)", lambda p: stats.multinomial(7, p)),
    "dirichlet": ("cbind(a, b, c)", lambda p: stats.dirichlet(6 * p)),
}

# Each link and its inverse.
LINKS = {
    "identity": (lambda mu: mu, lambda eta: eta),
    "log": (np.log, np.exp),
    "sqrt": (np.sqrt, np.square),
    "inverse": (lambda mu: 1 / mu, lambda eta: 1 / eta),
    "1/mu^2": (lambda mu: mu**-2, lambda eta: eta**-0.5),
    "softplus": (lambda mu: np.log(np.expm1(mu)), lambda eta: np.logaddexp(0, eta)),
    "logm1": (lambda mu: np.log(mu - 1), lambda eta: 1 + np.exp(eta)),
    "tan_half": (lambda mu: np.tan(mu / 2), lambda eta: 2 * np.arctan(eta)),
    "logit": (special.logit, special.expit),
    "probit": (special.ndtri, special.ndtr),
    "cloglog": (stats.gumbel_l.ppf, stats.gumbel_l.cdf),
    "cauchit": (stats.cauchy.ppf, stats.cauchy.cdf),
}
