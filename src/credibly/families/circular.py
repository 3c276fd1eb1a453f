"""A family for angles."""

import math
from dataclasses import dataclass

import numpy as np

from credibly.distributions.base import POSITIVE, REAL, Distribution, Shape, Support
from credibly.families import moments
from credibly.families.family import Dpar, Family
from credibly.families.parameters import POSITIVE_LINKS
from credibly.kernel import functions as f
from credibly.kernel.expr import Expr, Value, is_literal, multiply
from credibly.kernel.external import atan, cos, i0e, sin

RADIANS = Support(-math.pi, math.pi, (True, True))


def _haversine(x: Value, mu: Value) -> Value:
    """Half of 1 - cos(x - mu). Under the tan_half link, only the data passes through a sine."""
    if isinstance(mu, Expr) and mu.op is multiply and is_literal(mu.args[0], 2) and mu.args[1].op is atan:
        (eta,) = mu.args[1].args
        return f.square(sin(0.5 * x) - eta * cos(0.5 * x)) / (1 + f.square(eta))
    return f.square(sin(0.5 * (x - mu)))


@dataclass(eq=False)
class VonMises(Distribution):
    """The von Mises distribution. `mean` gives the mean direction, mu."""

    mu: Value
    kappa: Value
    support, domains = RADIANS, (REAL, POSITIVE)

    def log_density(self, x: Value) -> Value:
        return -2 * self.kappa * _haversine(x, self.mu) - f.log(i0e(self.kappa)) - f.LOG_2PI

    def mean(self) -> Value:
        return self.mu

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.vonmises(np.asarray(self.mu), np.asarray(self.kappa), shape)


DIRECTION = Dpar("mu", REAL, ("tan_half", "identity"), intercept_prior="student_t(1, 0, 1)", main=True)
KAPPA = Dpar(
    "kappa",
    POSITIVE,
    POSITIVE_LINKS,
    "gamma(2, 0.01)",
    "normal(5.0, 0.8)",
    typical=2,
    size=moments.von_mises_concentration,
)
FAMILIES = (Family("von_mises", VonMises, RADIANS, (DIRECTION, KAPPA), additions=(), circular=True),)
