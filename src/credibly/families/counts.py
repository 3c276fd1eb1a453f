"""Families for counts with no upper limit. `rate` is each row's exposure, which multiplies the mean and the shape."""

from credibly.distributions.base import COUNT
from credibly.distributions.counts import NegativeBinomial, Poisson
from credibly.families.family import ANY_SPAN, Family
from credibly.families.parameters import DISPERSION, RATE
from credibly.kernel.expr import Value
from credibly.kernel.functions import positive_product


def poisson(mu: Value, rate: Value = 1) -> Poisson:
    return Poisson(positive_product(mu, rate))


def negbinomial(mu: Value, shape: Value = 1, rate: Value = 1) -> NegativeBinomial:
    return NegativeBinomial(positive_product(mu, rate), positive_product(shape, rate))


POISSON = Family("poisson", poisson, COUNT, (RATE,), additions=(*ANY_SPAN, "rate"))
NEGBINOMIAL = Family("negbinomial", negbinomial, COUNT, (RATE, DISPERSION), additions=(*ANY_SPAN, "rate"))
FAMILIES = (POISSON, NEGBINOMIAL, Family("geometric", negbinomial, COUNT, (RATE,), additions=(*ANY_SPAN, "rate")))
