"""Families with extra zeros, each a wrapper of another family."""

from dataclasses import replace

from credibly.distributions.base import PROBABILITY, Distribution
from credibly.distributions.inflated import Hurdle, ZeroInflated, ZeroOneInflated
from credibly.families.basic import BINOMIAL
from credibly.families.counts import NEGBINOMIAL, POISSON
from credibly.families.family import Family
from credibly.families.parameters import chance
from credibly.families.positive import GAMMA, LOGNORMAL
from credibly.families.proportions import BETA, beta
from credibly.kernel.expr import Value


def _wrapped(prefix: str, extra: str, wrapper: type[ZeroInflated], base: Family) -> Family:
    def distribution(**arguments: Value) -> Distribution:
        zeros = arguments.pop(extra)
        return wrapper(base.distribution(**arguments), zeros)

    return replace(
        base,
        name=f"{prefix}_{base.name}",
        distribution=distribution,
        support=replace(base.support, closed=(True, base.support.closed[1])),
        parameters=(*base.parameters, chance(extra)),
        additions=tuple(addition for addition in base.additions if addition != "mi"),
    )


def zero_one_inflated_beta(mu: Value, phi: Value, zoi: Value, coi: Value) -> Distribution:
    return ZeroOneInflated(beta(mu, phi), zoi, coi)


FAMILIES = (
    *(_wrapped("zero_inflated", "zi", ZeroInflated, base) for base in (POISSON, NEGBINOMIAL, BINOMIAL)),
    _wrapped("zero_inflated", "zi", Hurdle, BETA),  # a beta gives no zeros of its own
    *(_wrapped("hurdle", "hu", Hurdle, base) for base in (POISSON, NEGBINOMIAL, GAMMA, LOGNORMAL)),
    Family(
        "zero_one_inflated_beta",
        zero_one_inflated_beta,
        PROBABILITY,
        (*BETA.parameters, chance("zoi"), chance("coi")),
        additions=(),
    ),
)
