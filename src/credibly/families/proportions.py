"""Families for proportions, and for successes whose chance varies from row to row."""

from dataclasses import dataclass, replace

import numpy as np

from credibly.distributions.base import COUNT, POSITIVE, UNIT, Distribution, Shape
from credibly.distributions.bounded import Beta
from credibly.distributions.counts import log_choose
from credibly.families import moments
from credibly.families.family import ANY_SPAN, Family
from credibly.families.parameters import PRECISION, PROPORTION
from credibly.families.traits import MuMeaning, Relatives
from credibly.kernel import functions as f
from credibly.kernel.expr import Expr, Value, gather, scatter, size_of


@dataclass(eq=False)
class BetaBinomial(Distribution):
    alpha: Value
    beta: Value
    trials: Value
    support, domains = COUNT, (POSITIVE, POSITIVE, COUNT)

    def log_density(self, x: Value) -> Value:
        def log_rising(start: Value, steps: Value) -> Value:
            return f.log_gamma_ratio(start, steps) + steps * f.log(start)

        rising = log_rising(self.alpha, x) + log_rising(self.beta, self.trials - x)
        return log_choose(self.trials, x) + rising - log_rising(self.alpha + self.beta, self.trials)

    def log_cdf(self, x: Value) -> Value:
        """There is no closed form, so this sums the probability of each count up to x, in each row."""
        arrays = [value for value in (x, *self.values()) if not isinstance(value, Expr)]
        shape = np.broadcast_shapes(*map(np.shape, arrays))
        flat = self.map(lambda value: value if isinstance(value, Expr) else np.broadcast_to(value, shape).ravel())
        last = np.clip(np.broadcast_to(np.asarray(x), shape).ravel(), 0, np.asarray(flat.trials)).astype(np.intp)
        rows = np.repeat(np.arange(len(last)), last + 1)
        counts = np.arange(len(rows)) - np.repeat(np.cumsum(last + 1) - last - 1, last + 1)
        scale = f.maximum(flat.log_density(last * 1.0), -600)
        terms = flat.map(lambda value: gather(value, rows) if size_of(value) else value).log_density(counts * 1.0)
        result = scale + f.log(scatter(f.exp(terms - gather(scale, rows)), rows, len(last)))
        return result if isinstance(result, Expr) else result.reshape(shape)

    def log_sf(self, x: Value) -> Value:
        return BetaBinomial(self.beta, self.alpha, self.trials).log_cdf(self.trials - x - 1)

    def mean(self) -> Value:
        return self.trials * Beta(self.alpha, self.beta).mean()

    def size_biased(self) -> Distribution:
        return BetaBinomial(self.alpha + 1, self.beta, f.maximum(self.trials - 1, 0))

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        chances = rng.beta(np.asarray(self.alpha), np.asarray(self.beta), shape)
        return rng.binomial(np.asarray(self.trials, dtype=np.int64), chances) * 1.0

    def bounds(self) -> tuple[Value, Value]:
        return 0, self.trials


def beta(mu: Value, phi: Value) -> Beta:
    return Beta(mu * phi, f.complement(mu) * phi)


def beta_binomial(mu: Value, phi: Value, trials: Value) -> BetaBinomial:
    chance = beta(mu, phi)
    return BetaBinomial(chance.alpha, chance.beta, trials)


PHI = replace(PRECISION, size=moments.beta_precision)
BETA = Family("beta", beta, UNIT, (PROPORTION, PHI), additions=(*ANY_SPAN, "mi"), mu_meaning=MuMeaning.MEAN)
BETA_BINOMIAL = Family(
    "beta_binomial",
    beta_binomial,
    COUNT,
    (PROPORTION, PRECISION),
    data=("trials",),
    mu_meaning=MuMeaning.PROBABILITY,
    relatives=Relatives(zero_inflated="zero_inflated_binomial"),
)
FAMILIES = (BETA, BETA_BINOMIAL)
