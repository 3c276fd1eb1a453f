"""Families with extra zeros, each a wrapper of another family."""

from dataclasses import replace

from credibly.distributions.base import PROBABILITY, Distribution
from credibly.distributions.inflated import Hurdle, ZeroInflated, ZeroOneInflated
from credibly.families.basic import BINOMIAL
from credibly.families.counts import NEGBINOMIAL, POISSON
from credibly.families.family import Dpar, Family
from credibly.families.parameters import chance
from credibly.families.positive import GAMMA, LOGNORMAL
from credibly.families.proportions import BETA, beta
from credibly.families.traits import DparMeaning, MuMeaning, Relatives
from credibly.kernel.expr import Value

EXTRA_ZEROS = chance("zi", meaning=DparMeaning.EXTRA_ZEROS)
HURDLE = chance("hu", meaning=DparMeaning.HURDLE)


def _with_zeros(name: str, base: Family, wrapper: type[ZeroInflated], zeros: Dpar, overdispersed: str) -> Family:
    """A new family, which inherits none of the base's traits: with the zeros, its mu is no longer the mean."""

    def distribution(**arguments: Value) -> Distribution:
        probability = arguments.pop(zeros.name)
        return wrapper(base.distribution(**arguments), probability)

    is_inflated_rate = wrapper is ZeroInflated and base.mu_meaning is MuMeaning.MEAN
    return Family(
        name,
        distribution,
        replace(base.support, closed=(True, base.support.closed[1])),
        (*base.parameters, zeros),
        base.data,
        tuple(addition for addition in base.additions if addition != "mi"),
        mu_meaning=MuMeaning.RATE_WITHOUT_EXTRA_ZEROS if is_inflated_rate else MuMeaning.UNSTATED,
        relatives=Relatives(overdispersed=overdispersed),
    )


def _zero_inflated(base: Family, wrapper: type[ZeroInflated] = ZeroInflated, overdispersed: str = "") -> Family:
    return _with_zeros(f"zero_inflated_{base.name}", base, wrapper, EXTRA_ZEROS, overdispersed)


def _hurdle(base: Family, overdispersed: str = "") -> Family:
    return _with_zeros(f"hurdle_{base.name}", base, Hurdle, HURDLE, overdispersed)


def zero_one_inflated_beta(mu: Value, phi: Value, zoi: Value, coi: Value) -> Distribution:
    return ZeroOneInflated(beta(mu, phi), zoi, coi)


FAMILIES = (
    _zero_inflated(POISSON, overdispersed="zero_inflated_negbinomial"),
    _zero_inflated(NEGBINOMIAL),
    _zero_inflated(BINOMIAL),
    _zero_inflated(BETA, Hurdle),  # a beta gives no zeros of its own
    _hurdle(POISSON, overdispersed="hurdle_negbinomial"),
    _hurdle(NEGBINOMIAL),
    _hurdle(GAMMA),
    _hurdle(LOGNORMAL),
    Family(
        "zero_one_inflated_beta",
        zero_one_inflated_beta,
        PROBABILITY,
        (*BETA.parameters, chance("zoi"), chance("coi")),
        additions=(),
    ),
)
