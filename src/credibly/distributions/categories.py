"""Choices among several categories, and shares that sum to 1."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from credibly.distributions.base import Distribution, Shape, Support
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, scale

POSITIONS = Support(1, closed=(True, False), whole=True)


def log_softmax(values: Sequence[Value]) -> list[Value]:
    largest = f.untracked(reduce(f.maximum, values))
    shifted = [value - largest for value in values]
    log_total = f.log(sum(map(f.exp, shifted)))
    return [value - log_total for value in shifted]


def choose(rng: np.random.Generator, chances: tuple[Value, ...], shape: Shape) -> np.ndarray:
    """A position from 0 in each cell, with these chances."""
    remaining, position = rng.random(shape), np.zeros(shape, dtype=np.intp)
    for chance in chances[:-1]:
        remaining -= np.asarray(chance)
        position += remaining >= 0
    return position


class Categories(Distribution):
    """An outcome that is a category's position, from 1. Its mean is the probability of each."""

    support = POSITIONS

    def log_probabilities(self) -> Sequence[Value]:
        raise NotImplementedError

    def log_density(self, x: Value) -> Value:
        return f.select(x, self.log_probabilities())

    def mean(self) -> tuple[Value, ...]:  # type: ignore[override]
        return tuple(map(f.exp, self.log_probabilities()))

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return choose(rng, self.mean(), shape) + 1.0


def dirichlet_term(share: Value, alpha: Value) -> Value:
    """A Dirichlet's log density is the sum of these over the shares, plus lgamma of the sum of the alphas."""
    return scale(alpha - 1, f.log(share)) - f.lgamma(alpha)


def dirichlet_draws(rng: np.random.Generator, alphas: Sequence[Value], shape: Shape) -> list[np.ndarray]:
    """Dirichlet draws, made from the logs of gamma draws because the draws underflow for a small alpha."""
    arrays = map(np.asarray, alphas)
    logs = [np.log(rng.standard_gamma(alpha + 1, shape)) - rng.standard_exponential(shape) / alpha for alpha in arrays]
    return [np.exp(each) for each in log_softmax(logs)]
