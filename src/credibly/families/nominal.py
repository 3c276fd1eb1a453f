"""Families for unordered categories. Each but the first has a predictor: its log odds against the first."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from credibly.distributions.base import COUNT, POSITIVE, REAL, UNIT, Distribution, Shape
from credibly.distributions.categories import POSITIONS, Categories, dirichlet_draws, dirichlet_term, log_softmax
from credibly.families.family import Dpar, Family
from credibly.families.parameters import PRECISION
from credibly.kernel import functions as f
from credibly.kernel.expr import Value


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

    def log_density(self, x: tuple[Value, ...]) -> Value:  # type: ignore[override]  # a value for each column
        orders = f.lgamma(self.trials + 1) - sum(f.lgamma(count + 1) for count in x)
        return orders + sum(
            count * each for count, each in zip(x, Categorical(self.mu).log_probabilities(), strict=True)
        )

    def mean(self) -> tuple[Value, ...]:  # type: ignore[override]
        return tuple(self.trials * chance for chance in Categorical(self.mu).mean())

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        chances = np.stack(
            [np.broadcast_to(np.asarray(chance), shape) for chance in Categorical(self.mu).mean()], axis=-1
        )
        trials = np.asarray(self.trials, dtype=np.int64)
        return rng.multinomial(trials, chances / chances.sum(axis=-1, keepdims=True)) * 1.0


@dataclass(eq=False)
class Dirichlet(Distribution):
    phi: Value
    mu: tuple[Value, ...]
    support, domains = UNIT, (POSITIVE,)

    def log_density(self, x: tuple[Value, ...]) -> Value:  # type: ignore[override]  # a value for each column
        return f.lgamma(self.phi) + sum(map(dirichlet_term, x, self._alphas()))

    def _alphas(self) -> list[Value]:
        return [self.phi * share for share in self.mean()]

    def mean(self) -> tuple[Value, ...]:  # type: ignore[override]
        return Categorical(self.mu).mean()

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return np.stack(dirichlet_draws(rng, self._alphas(), shape), axis=-1)


LOG_ODDS = Dpar("mu", REAL, ("logit",), main=True, link_inside=True)

FAMILIES = (
    Family("categorical", Categorical, POSITIONS, (LOG_ODDS,), additions=(), outcome="nominal"),
    Family("multinomial", Multinomial, COUNT, (LOG_ODDS,), data=("trials",), additions=(), outcome="columns"),
    Family("dirichlet", Dirichlet, UNIT, (LOG_ODDS, PRECISION), additions=(), outcome="columns"),
)
