"""Families for measurements, and for yes or no."""

from credibly.distributions.base import BINARY, COUNT, REAL
from credibly.distributions.counts import Bernoulli, Binomial
from credibly.distributions.real import Normal, StudentT
from credibly.families.family import ANY_SPAN, Family
from credibly.families.parameters import CHANCE, LOCATION, NU, SIGMA
from credibly.families.traits import MuMeaning, Relatives

GAUSSIAN = Family(
    "gaussian",
    Normal,
    REAL,
    (LOCATION, SIGMA),
    additions=(*ANY_SPAN, "se", "mi"),
    mu_meaning=MuMeaning.MEAN,
    has_symmetric_noise=True,
    relatives=Relatives(heavy_tailed="student"),
    symbol="Normal",
)
STUDENT = Family(
    "student",
    StudentT,
    REAL,
    (LOCATION, SIGMA, NU),
    additions=(*ANY_SPAN, "se", "mi"),
    mu_meaning=MuMeaning.MEAN,
    has_symmetric_noise=True,
    symbol="StudentT",
)
BERNOULLI = Family("bernoulli", Bernoulli, BINARY, (CHANCE,), additions=(), mu_meaning=MuMeaning.PROBABILITY)
BINOMIAL = Family(
    "binomial",
    Binomial,
    COUNT,
    (CHANCE,),
    data=("trials",),
    mu_meaning=MuMeaning.PROBABILITY,
    relatives=Relatives(overdispersed="beta_binomial", zero_inflated="zero_inflated_binomial"),
)
FAMILIES = (GAUSSIAN, STUDENT, BERNOULLI, BINOMIAL)
