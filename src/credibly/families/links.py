"""Links between a parameter's range and the real line."""

from collections.abc import Callable
from dataclasses import dataclass

from scipy import special

from credibly.distributions.base import NON_NEGATIVE, POSITIVE, REAL, UNIT, Support
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, divide


@dataclass(frozen=True)
class Link:
    name: str
    forward: Callable[[Value], Value]  # from the parameter to the linear predictor, for data
    inverse: Callable[[Value], Value]
    reaches: Support  # the values that the inverse takes
    scales_priors: bool = False  # whether default priors follow the response, put through this link
    saturates: bool = False  # whether the inverse only approaches the ends of its range, as the predictor runs off


LINKS = {
    link.name: link
    for link in (
        Link("identity", lambda mu: mu, lambda eta: eta, REAL, scales_priors=True),
        Link("log", f.log, f.exp, POSITIVE, scales_priors=True, saturates=True),
        Link("sqrt", f.sqrt, f.square, NON_NEGATIVE, scales_priors=True),
        Link("inverse", lambda mu: divide(1, mu), lambda eta: divide(1, eta), REAL, scales_priors=True),
        Link("logit", f.logit, f.inv_logit, UNIT, saturates=True),
        Link("probit", special.ndtri, f.normal_cdf, UNIT, saturates=True),
        Link("cloglog", lambda mu: f.log(-f.log1m(mu)), f.inv_cloglog, UNIT, saturates=True),
    )
}
