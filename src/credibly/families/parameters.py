"""Distributional parameters that several families have, with brms's links and default priors."""

from credibly.distributions.base import NON_NEGATIVE, POSITIVE, PROBABILITY, REAL, UNIT, Support
from credibly.families.family import SCALED_TO_RESPONSE, VAGUE_GAMMA, Dpar
from credibly.families.traits import DparMeaning

POSITIVE_LINKS = ("log", "identity", "softplus")
UNIT_LINKS = ("logit", "probit", "cloglog", "cauchit", "identity", "log")

LOCATION = Dpar("mu", REAL, ("identity", "log", "inverse", "sqrt", "softplus"), main=True)
LOG_LOCATION = Dpar("mu", REAL, ("identity", "inverse"), main=True, log_scale=True)
POSITIVE_MEAN = Dpar("mu", POSITIVE, (*POSITIVE_LINKS, "inverse"), main=True)
CHANCE = Dpar("mu", PROBABILITY, UNIT_LINKS, main=True)
PROPORTION = Dpar("mu", UNIT, UNIT_LINKS, main=True)
RATE = Dpar("mu", NON_NEGATIVE, (*POSITIVE_LINKS, "sqrt"), main=True)

SIGMA = Dpar(
    "sigma", POSITIVE, POSITIVE_LINKS, SCALED_TO_RESPONSE, typical=None, may_be_flat=True, meaning=DparMeaning.SPREAD
)
NU = Dpar(
    "nu",
    Support(1),
    ("logm1", "identity"),
    "gamma(2, 0.1)",
    "normal(2.7, 0.8)",
    typical=10,
    meaning=DparMeaning.TAIL_WEIGHT,
)
DISPERSION = Dpar("shape", POSITIVE, POSITIVE_LINKS, "inv_gamma(0.4, 0.3)")
SHAPE = Dpar("shape", POSITIVE, POSITIVE_LINKS, VAGUE_GAMMA)
PRECISION = Dpar("phi", POSITIVE, POSITIVE_LINKS, VAGUE_GAMMA, typical=5)


def chance(name: str, support: Support = PROBABILITY, meaning: DparMeaning = DparMeaning.UNSTATED) -> Dpar:
    """A further parameter that is a probability."""
    return Dpar(name, support, ("logit", "identity"), "beta(1, 1)", "logistic(0, 1)", typical=0.3, meaning=meaning)
