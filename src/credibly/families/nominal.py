"""Families for unordered categories. Each but the first has a predictor: its log odds against the first."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from credibly.distributions.base import COUNT, POSITIVE, REAL, UNIT, Distribution, Shape, Support
from credibly.distributions.mixture import choose
from credibly.families.family import Dpar, Family
from credibly.families.parameters import PRECISION
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, scale

POSITIONS = Support(1, closed=(True, False), whole=True)


def log_softmax(values: Sequence[Value]) -> list[Value]:
    largest = f.untracked(reduce(f.maximum, values))
    log_total = largest + f.log(sum(f.exp(value - largest) for value in values))
    return [value - log_total for value in values]


class Categories(Distribution):
    """An outcome that is a category's position, from 1. Its mean is the probability of each."""

    support = POSITIONS

    def log_probabilities(self) -> Sequence[Value]:
        raise NotImplementedError

    def log_density(self, x: Value) -> Value:
        return f.select(x, self.log_probabilities())

    def mean(self) -> Value:
        return tuple(map(f.exp, self.log_probabilities()))

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return choose(rng, self.mean(), shape) + 1.0


@dataclass(eq=False)
class Categorical(Categories):
    mu: tuple[Value, ...]

    def log_probabilities(self) -> Sequence[Value]:
        return log_softmax([0, *self.mu])


@dataclass(eq=False)
class Multinomial(Distribution):
    mu: tuple[Value, ...]
    trials: Value
    support = COUNT

    def log_density(self, x: tuple[Value, ...]) -> Value:
        orders = f.lgamma(self.trials + 1) - sum(f.lgamma(count + 1) for count in x)
        return orders + sum(
            count * each for count, each in zip(x, Categorical(self.mu).log_probabilities(), strict=True)
        )

    def mean(self) -> Value:
        return tuple(self.trials * chance for chance in Categorical(self.mu).mean())

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        chances = np.stack([np.broadcast_to(chance, shape) for chance in Categorical(self.mu).mean()], axis=-1)
        return (
            rng.multinomial(np.asarray(self.trials, dtype=np.int64), chances / chances.sum(axis=-1, keepdims=True))
            * 1.0
        )


@dataclass(eq=False)
class Dirichlet(Distribution):
    phi: Value
    mu: tuple[Value, ...]
    support, domains = UNIT, (POSITIVE,)

    def log_density(self, x: tuple[Value, ...]) -> Value:
        return dirichlet_log_density(x, [self.phi * share for share in self.mean()], self.phi)

    def mean(self) -> Value:
        return Categorical(self.mu).mean()

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return np.stack(dirichlet_draws(rng, [self.phi * share for share in self.mean()], shape), axis=-1)


def dirichlet_log_density(x: Sequence[Value], alphas: Sequence[Value], total: Value) -> Value:
    return f.lgamma(total) + sum(
        scale(alpha - 1, f.log(share)) - f.lgamma(alpha) for share, alpha in zip(x, alphas, strict=True)
    )


def dirichlet_draws(rng: np.random.Generator, alphas: Sequence[Value], shape: Shape) -> list[np.ndarray]:
    """From the logs of gamma draws, which for a small alpha would underflow."""
    logs = [np.log(rng.standard_gamma(alpha + 1, shape)) - rng.standard_exponential(shape) / alpha for alpha in alphas]
    return [np.exp(each) for each in log_softmax(logs)]


LOG_ODDS = Dpar("mu", REAL, ("logit",), main=True, link_inside=True)

FAMILIES = (
    Family("categorical", Categorical, POSITIONS, (LOG_ODDS,), additions=(), outcome="nominal"),
    Family("multinomial", Multinomial, COUNT, (LOG_ODDS,), data=("trials",), additions=(), outcome="columns"),
    Family("dirichlet", Dirichlet, UNIT, (LOG_ODDS, PRECISION), additions=(), outcome="columns"),
)
