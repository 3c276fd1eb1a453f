"""Families for measurements, and for yes or no."""

from credibly.distributions.base import BINARY, COUNT, REAL
from credibly.distributions.counts import Bernoulli, Binomial
from credibly.distributions.real import Normal, StudentT
from credibly.families.family import ANY_SPAN, Family
from credibly.families.parameters import CHANCE, LOCATION, NU, SIGMA

BINOMIAL = Family("binomial", Binomial, COUNT, (CHANCE,), data=("trials",))

FAMILIES = (
    Family("gaussian", Normal, REAL, (LOCATION, SIGMA), additions=(*ANY_SPAN, "se", "mi"), has_symmetric_noise=True),
    Family(
        "student", StudentT, REAL, (LOCATION, SIGMA, NU), additions=(*ANY_SPAN, "se", "mi"), has_symmetric_noise=True
    ),
    Family("bernoulli", Bernoulli, BINARY, (CHANCE,), additions=()),
    BINOMIAL,
)
