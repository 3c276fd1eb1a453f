"""The families of everyday regression: measurements, yes or no, and counts."""

from credibly.distributions.base import BINARY, COUNT, NON_NEGATIVE, POSITIVE, PROBABILITY, REAL, Support
from credibly.distributions.counts import Bernoulli, Binomial, NegativeBinomial, Poisson
from credibly.distributions.real import Normal, StudentT
from credibly.families.family import SCALED_TO_RESPONSE, Dpar, Family

LOCATION = Dpar("mu", REAL, ("identity", "log", "inverse", "sqrt"))
CHANCE = Dpar("mu", PROBABILITY, ("logit", "probit", "cloglog", "identity", "log"))
RATE = Dpar("mu", NON_NEGATIVE, ("log", "identity", "sqrt"))
SIGMA = Dpar("sigma", POSITIVE, ("log", "identity"), SCALED_TO_RESPONSE)
NU = Dpar("nu", Support(1), ("identity",), "gamma(2, 0.1)", typical=10)
DISPERSION = Dpar("shape", POSITIVE, ("log", "identity"), "inv_gamma(0.4, 0.3)")

FAMILIES = (
    Family("gaussian", Normal, REAL, (LOCATION, SIGMA), additions=("se",)),
    Family("student", StudentT, REAL, (LOCATION, SIGMA, NU), additions=("se",)),
    Family("bernoulli", Bernoulli, BINARY, (CHANCE,)),
    Family("binomial", Binomial, COUNT, (CHANCE,), data=("trials",)),
    Family("poisson", Poisson, COUNT, (RATE,)),
    Family("negbinomial", NegativeBinomial, COUNT, (RATE, DISPERSION)),
)
