"""Links between a parameter's range and the real line."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from credibly.distributions.base import NON_NEGATIVE, POSITIVE, REAL, UNIT, Support
from credibly.kernel import functions as f
from credibly.kernel.expr import Value, divide
from credibly.kernel.external import atan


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
        Link("1/mu^2", lambda mu: divide(1, mu * mu), lambda eta: divide(1, f.sqrt(eta)), POSITIVE, scales_priors=True),
        Link("softplus", lambda mu: mu + f.log1m_exp(-mu), f.log1p_exp, POSITIVE),
        Link("logm1", lambda mu: f.log(mu - 1), lambda eta: 1 + f.exp(eta), Support(1), saturates=True),
        Link("tan_half", lambda mu: np.tan(mu / 2), lambda eta: 2 * atan(eta), Support(-np.pi, np.pi), saturates=True),
        Link(
            "cauchit", lambda mu: np.tan(np.pi * (mu - 0.5)), lambda eta: 0.5 + atan(eta) / np.pi, UNIT, saturates=True
        ),
        Link("logit", f.logit, f.inv_logit, UNIT, saturates=True),
        Link("probit", special.ndtri, f.normal_cdf, UNIT, saturates=True),
        Link("cloglog", lambda mu: f.log(-f.log1m(mu)), f.inv_cloglog, UNIT, saturates=True),
    )
}
