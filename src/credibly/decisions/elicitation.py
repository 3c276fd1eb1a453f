"""A prior from a stated range, such as "95% sure that it is between 150 and 800"."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Real

import numpy as np
from scipy import special

from credibly.arguments import fraction, one_of, strict
from credibly.errors import PriorError
from credibly.regression.prior import Prior, prior


def _solved(gap: Callable[[float], float]) -> float:
    """The positive number at which a monotone function is zero."""
    from scipy.optimize import brentq  # slow to load, and on the way to every fit

    return math.exp(brentq(lambda log: gap(math.exp(log)), -25, 30))


def _normal(low: float, high: float, tail: float) -> tuple[float, float]:
    return (low + high) / 2, (low - high) / 2 / special.ndtri(tail)


def _lognormal(low: float, high: float, tail: float) -> tuple[float, float]:
    return _normal(math.log(low), math.log(high), tail)


def _gamma(low: float, high: float, tail: float) -> tuple[float, float]:
    shape = _solved(lambda shape: special.gammainc(shape, special.gammaincinv(shape, tail) * high / low) - (1 - tail))
    return shape, special.gammaincinv(shape, tail) / low


def _beta(low: float, high: float, tail: float) -> tuple[float, float]:
    a = _solved(lambda a: special.betainc(a, special.btdtrib(a, tail, low), high) - (1 - tail))
    return a, special.btdtrib(a, tail, low)


_SOLVERS = {"normal": _normal, "lognormal": _lognormal, "gamma": _gamma, "beta": _beta}


@strict
def prior_from_range(
    lower: float,
    upper: float,
    class_: str = "b",
    *,
    prob: float = 0.95,
    distribution: str | None = None,
    coef: str | None = None,
    group: str | None = None,
    dpar: str | None = None,
    nlpar: str | None = None,
    resp: str | None = None,
    lb: float | None = None,
    ub: float | None = None,
) -> Prior:
    """The prior that has `prob` between the two values, and half of the rest on each side.

    `distribution` is "normal", "lognormal", "gamma" or "beta". By default it is the first that suits the class's range.
    The values are on the parameter's own scale: log odds, say, under a logit link. The arguments from `coef` on
    are those of `prior`.
    """
    tail = (1 - fraction("prob", prob)) / 2
    if not (isinstance(lower, Real) and isinstance(upper, Real) and -math.inf < lower < upper < math.inf):
        raise PriorError(f"A range is two numbers, the lower first, not {lower!r} and {upper!r}.")
    with_text = partial(prior, class_=class_, coef=coef, group=group, dpar=dpar, nlpar=nlpar, resp=resp, lb=lb, ub=ub)
    least, most = map(float, with_text("flat").distribution().bounds())
    default = "normal" if least < 0 else "beta" if most <= 1 else "lognormal"
    kind = one_of("distribution", distribution or default, _SOLVERS)
    least, most = least if kind == "normal" else max(least, 0), min(most, 1) if kind == "beta" else most
    if not least < lower < upper < most:
        raise PriorError(
            f"A {kind} prior on {class_} lies strictly between {least:g} and {most:g}, and so must the range. "
            "Move its ends inside."
        )
    try:
        first, second = _SOLVERS[kind](float(lower), float(upper), tail)
    except ValueError:
        raise PriorError(f"No {kind} prior has that range. Try another `distribution`.") from None
    # The fewest digits that still give the range, in the prior as it is after any cut at the parameter's bounds.
    for digits in range(3, 16):
        stated = with_text(f"{kind}({float(f'{first:.{digits}g}'):.15g}, {float(f'{second:.{digits}g}'):.15g})")
        shares = np.exp(stated.distribution().log_cdf(np.array([lower, upper], dtype=float)))
        if np.allclose(shares, [tail, 1 - tail], rtol=0, atol=tail / 50):
            return stated
    raise PriorError(
        f"The bounds of {class_} would cut a {kind} prior so that it missed that range. Try another `distribution`, or "
        "state the prior with cb.prior()."
    )
