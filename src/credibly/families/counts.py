"""Families for counts with no upper limit. `rate` is each row's exposure, which multiplies the mean and the shape."""

from credibly.distributions.base import COUNT
from credibly.distributions.counts import NegativeBinomial, Poisson
from credibly.families.family import ANY_SPAN, Family
from credibly.families.parameters import DISPERSION, RATE
from credibly.families.traits import MuMeaning, Relatives
from credibly.kernel.expr import Value
from credibly.kernel.functions import positive_product


def poisson(mu: Value, rate: Value = 1) -> Poisson:
    return Poisson(positive_product(mu, rate))


def negbinomial(mu: Value, shape: Value = 1, rate: Value = 1) -> NegativeBinomial:
    return NegativeBinomial(positive_product(mu, rate), positive_product(shape, rate))


ADDITIONS = (*ANY_SPAN, "rate")

POISSON = Family(
    "poisson",
    poisson,
    COUNT,
    (RATE,),
    additions=ADDITIONS,
    mu_meaning=MuMeaning.MEAN,
    relatives=Relatives(overdispersed="negbinomial", zero_inflated="zero_inflated_poisson", hurdle="hurdle_poisson"),
)
NEGBINOMIAL = Family(
    "negbinomial",
    negbinomial,
    COUNT,
    (RATE, DISPERSION),
    additions=ADDITIONS,
    mu_meaning=MuMeaning.MEAN,
    relatives=Relatives(zero_inflated="zero_inflated_negbinomial", hurdle="hurdle_negbinomial"),
    symbol="NegBinomial",
)
GEOMETRIC = Family(
    "geometric",
    negbinomial,
    COUNT,
    (RATE,),
    additions=ADDITIONS,
    mu_meaning=MuMeaning.MEAN,
    relatives=Relatives(overdispersed="negbinomial", zero_inflated="zero_inflated_negbinomial"),
)
FAMILIES = (POISSON, NEGBINOMIAL, GEOMETRIC)
