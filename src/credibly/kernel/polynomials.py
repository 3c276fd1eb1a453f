"""exp, log and related functions without branches, written in the traced language.

LLVM would call the C library once for each lane, which costs several times all the rest of a density.
"""

import math
from collections.abc import Callable, Sequence

from numpy.polynomial import chebyshev
from scipy import special

from credibly.kernel import functions as f
from credibly.kernel.expr import Expr, Op, where

# Operations on the bits of a double.
two_to = Op("two_to")  # 2^k, for k + ROUNDER, where k is a whole number from -1022 to 1023
exponent = Op("exponent")  # the k that brings x / 2^k between sqrt(1/2) and sqrt(2), for a normal x > 0
mantissa = Op("mantissa")  # that x / 2^k

ROUNDER = 1.5 * 2.0**52  # adding this rounds to a whole number, and leaves it in the lowest bits
LOG_2_HIGH = math.floor(f.LOG_2 * 2**32) / 2**32  # short enough that its whole multiples are exact
LOG_2_LOW = 1.9082149292705877e-10
GAMMA_SHIFT = 8
BERNOULLI_NUMBERS = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)


def _polynomial(x: Expr, coefficients: Sequence[float]) -> Expr:
    """Horner's rule on the even and the odd terms apart, which halves the chain of dependent steps."""
    x2, halves = x * x, []
    for part in (coefficients[::2], coefficients[1::2]):
        value: Expr | float = float(part[-1])
        for coefficient in part[-2::-1]:
            value = x2 * value + float(coefficient)
        halves.append(value)
    return x * halves[1] + halves[0]


def _small_expm1(x: Expr) -> Expr:
    return x * x * _polynomial(x, [1 / math.factorial(k) for k in range(2, 14)]) + x


def _exp(x: Expr) -> Expr:
    x = where(x < -746, -746, where(x > 710, 710, x))
    k = (x * (1 / f.LOG_2) + ROUNDER) - ROUNDER
    reduced = x - k * LOG_2_HIGH - k * LOG_2_LOW
    half = k * 0.5 + ROUNDER  # two factors reach both subnormal numbers and overflow
    return (1 + _small_expm1(reduced)) * two_to(half) * two_to(k - (half - ROUNDER) + ROUNDER)


def _expm1(x: Expr) -> Expr:
    return where(abs(x) < 0.35, _small_expm1(x), f.exp(x) - 1)


def _log_of_ratio(s: Expr) -> Expr:
    """log((1 + s) / (1 - s)), for |s| < 0.172."""
    return s * _polynomial(s * s, [2 / k for k in range(1, 21, 2)])


def _log(x: Expr) -> Expr:
    subnormal = x < 2.0**-1022
    normal = where(subnormal, x * 2.0**54, x)
    k, m = exponent(normal) - where(subnormal, 54, 0), mantissa(normal)
    finite = k * f.LOG_2 + _log_of_ratio((m - 1) / (m + 1))
    return where(x > 0, where(x < math.inf, finite, x), where(x == 0, -math.inf, math.nan))


def _log1p(x: Expr) -> Expr:
    rounded = 1 + x
    lost = (x - (rounded - 1)) / rounded
    return f.log(rounded) + where(abs(lost) < 1, lost, 0)


def _log1p_unit(x: Expr) -> Expr:
    halved = x > math.sqrt(2) - 1
    return where(halved, f.LOG_2, 0) + _log_of_ratio((x - halved) / (x + 2 + halved))


def _shifted(x: Expr) -> tuple[Expr, Expr, Expr]:
    """x moved to where Stirling's series is exact, the product of the steps taken, and that product's derivative."""
    product, derivative = x * (x + 1), 2 * x + 1
    for step in range(2, GAMMA_SHIFT):
        product, derivative = product * (x + step), derivative * (x + step) + product
    small = x < GAMMA_SHIFT
    return (
        where(x < 0, math.nan, where(small, x + GAMMA_SHIFT, x)),
        where(small, product, 1),
        where(small, derivative, 0),
    )


def _lgamma(x: Expr) -> Expr:
    z, product, _ = _shifted(x)
    inverse = 1 / z
    terms = [number / (2 * k * (2 * k - 1)) for k, number in enumerate(BERNOULLI_NUMBERS, 1)]
    series = inverse * _polynomial(inverse * inverse, terms)
    return (z - 0.5) * (f.log(z) - 1) + (0.5 * f.LOG_2PI - 0.5) + series - f.log(product)


def _digamma(x: Expr) -> Expr:
    z, product, derivative = _shifted(x)
    inverse = 1 / z
    terms = [number / (2 * k) for k, number in enumerate(BERNOULLI_NUMBERS, 1)]
    return f.log(z) - inverse * (0.5 + inverse * _polynomial(inverse * inverse, terms)) - derivative / product


def _erfcx(x: Expr) -> Expr:
    """(x + 4) erfcx(x) is smooth in t = (x - 4) / (x + 4) all the way to infinity, so one polynomial serves."""

    series = chebyshev.chebinterpolate(lambda t: 8 / (1 - t) * special.erfcx(4 * (1 + t) / (1 - t)), 23)
    coefficients = chebyshev.cheb2poly(series)
    inverse = 1 / (x + 4)
    return _polynomial(1 - 8 * inverse, coefficients.tolist()) * inverse


POLYNOMIALS: dict[Op, Callable[[Expr], Expr]] = {
    f.exp: _exp,
    f.expm1: _expm1,
    f.log: _log,
    f.log1p: _log1p,
    f.log1p_unit: _log1p_unit,
    f.lgamma: _lgamma,
    f.digamma: _digamma,
    f.erfcx: _erfcx,
}
