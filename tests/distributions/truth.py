"""What a log density implies, by direct summation or quadrature, and a check of draws against that."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import inf

import numpy as np
from scipy import special, stats

FALSE_ALARM = 1e-8  # for each comparison of draws with the truth. There are under 10,000, so 1e-4 for them all.
STEPS, STEP = np.linspace(-4.5, 4.5, 721, retstep=True)
STRETCHED, LOG_SLOPE = np.pi / 2 * np.sinh(STEPS), np.log(np.pi / 2 * np.cosh(STEPS) * STEP)


def _rule(low, high):
    """Points and log weights of double exponential quadrature, which resolves any scale at either end."""
    if np.isinf(low) or np.isinf(high):
        return (low + np.exp(STRETCHED) if np.isinf(high) else high - np.exp(STRETCHED)), STRETCHED + LOG_SLOPE
    z = 2 * STRETCHED
    x = np.where(z < 0, low + (high - low) * special.expit(z), high - (high - low) * special.expit(-z))
    return x, np.log(2 * (high - low)) + special.log_expit(z) + special.log_expit(-z) + LOG_SLOPE


@dataclass
class Truth:
    """The distribution with this log density, kept between `lower` and `upper`, both included."""

    raw: object
    lower: float = -inf
    upper: float = inf
    whole: bool = False
    atoms: tuple = ()
    breaks: tuple = ()  # where the density bends sharply

    def _points(self, above=-inf, through=inf):
        low, high = max(above, self.lower), min(through, self.upper)
        own = (
            np.arange(np.ceil(low), np.floor(min(high, low + (1000 if high == inf else 3000))) + 1)
            if self.whole
            else np.array(self.atoms)
        )
        own = own[(own > above) & (own >= low) & (own <= high)]
        parts = [(own, np.zeros(len(own)))]
        if not self.whole and low < high:
            edges = [low, *sorted({at for at in (0, *self.breaks) if low < at < high}), high]
            for x, log_weights in (_rule(*ends) for ends in pairwise(edges)):
                parts.append((x[~np.isin(x, self.atoms)], log_weights[~np.isin(x, self.atoms)]))
        x, log_weights = map(np.concatenate, zip(*parts, strict=True))
        with np.errstate(all="ignore"):
            return x, np.nan_to_num(self.raw(x) + log_weights, nan=-inf, posinf=-inf, neginf=-inf)

    @cached_property
    def log_total(self):
        return np.logaddexp.reduce(self._points()[1])

    def log_density(self, x):
        with np.errstate(all="ignore"):
            return self.raw(x) - self.log_total

    def log_between(self, above, through):
        return np.logaddexp.reduce(self._points(above, through)[1]) - self.log_total

    def moments(self):
        x, logs = self._points()
        masses = special.softmax(logs)
        return (mean := masses @ x), np.sqrt(masses @ (x - mean) ** 2)


def assert_share(count, size, chance):
    """An exact binomial test. The slack of 1e-6 allows for the quadrature's own error."""
    low, high = np.clip([chance - 1e-6, chance + 1e-6], 0, 1)
    assert np.all(special.bdtr(count, size, low) > FALSE_ALARM / 2), (count / size, chance)
    assert np.all(special.bdtrc(count - 1, size, high) > FALSE_ALARM / 2), (count / size, chance)


def assert_mean(draws, mean, sd):
    assert np.all(np.abs(draws.mean(axis=0) - mean) <= stats.norm.isf(FALSE_ALARM / 2) * sd / np.sqrt(len(draws)))


def assert_follows(draws, truth, *, mean=True):
    """The draws are possible values, and have the right distribution function and mean."""
    assert truth.lower <= draws.min() <= draws.max() <= truth.upper
    assert not truth.whole or not (draws % 1).any()
    for probe in {*np.quantile(draws[:100], [0.05, 0.3, 0.6, 0.95], method="nearest"), *truth.atoms}:
        assert_share((draws[100:] <= probe).sum(), len(draws) - 100, np.exp(truth.log_between(-inf, probe)))
    if mean:
        centre, sd = truth.moments()
        assert_mean(draws, centre, sd + 1e-9 * abs(centre))
