"""Mathematical functions of numbers, arrays and traced expressions, each with its derivative.

The log of a function that is listed in `LOGS`, such as `log(inv_logit(x))`, is rewritten while tracing. So a density
written plainly in terms of a mean or a probability stays accurate on the link scale, far into the tails.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from credibly.kernel.expr import (
    LITERAL,
    UFUNCS,
    Expr,
    Op,
    Value,
    absolute,
    as_expr,
    equal,
    less,
    negative,
    scale,
    where,
)

LOG_2, LOG_2PI = math.log(2), math.log(2 * math.pi)
LOGS: dict[Op, Callable[[Value], Value]] = {}  # for a positive f: log(f(x))
COMPLEMENT_LOGS: dict[Op, Callable[[Value], Value]] = {}  # for an f between 0 and 1: log(1 - f(x))


def composite(partials: Callable[..., tuple[Value | None, ...]]) -> Callable[[Callable[..., Value]], Op]:
    """Define an operation by simpler ones, and give it a derivative of its own."""

    def define(function: Callable[..., Value]) -> Op:
        op = Op(function.__name__, partials=partials, expand=function)
        op.__doc__ = function.__doc__
        return op

    return define


def _simpler_log1p(x: Expr) -> Value | None:
    if x.op is negative and x.args[0].op in COMPLEMENT_LOGS:
        return COMPLEMENT_LOGS[x.args[0].op](*x.args[0].args)
    return None


sqrt = Op("sqrt", np.sqrt, lambda root, x: (0.5 / root,))
exp = Op("exp", np.exp, lambda result, x: (result,))
expm1 = Op("expm1", np.expm1, lambda result, x: (exp(x),))
log = Op("log", np.log, lambda _, x: (1 / x,), simplify=lambda x: LOGS[x.op](*x.args) if x.op in LOGS else None)
log1p = Op("log1p", np.log1p, lambda _, x: (1 / (1 + x),), simplify=_simpler_log1p)
log1p_unit = Op("log1p_unit", lambda x: np.log1p(x))  # cheaper, for 0 <= x <= 1
lgamma = Op("lgamma", special.gammaln, lambda _, x: (digamma(x),))  # for x >= 0
digamma: Op = Op("digamma", lambda x: special.digamma(x))  # for x >= 0
erfcx = Op("erfcx", lambda x: special.erfcx(x), lambda value, x: (_erfcx_derivative(value, x),))  # for x >= 0
maximum = Op("maximum", np.maximum, lambda _, a, b: (b < a, a <= b))
minimum = Op("minimum", np.minimum, lambda _, a, b: (a < b, b <= a))


def _erfcx_derivative(value: Value, x: Value) -> Value:
    """For a large x, the exact form is the difference of two nearly equal numbers."""
    return where(x > 1e3, -value / x, 2 * x * value - 2 / math.sqrt(math.pi))


@composite(lambda _, x: (None,))
def untracked(x: Value) -> Value:
    """x with no derivative, for use where the result doesn't depend on it, such as the shift in a softmax."""
    return x


def log1m(x: Value) -> Value:
    """log(1 - x)."""
    return log1p(-x)


@composite(lambda _, x: (2 * x,))
def square(x: Value) -> Value:
    """x times x."""
    return x * x


def power(base: Value, exponent: Value) -> Value:
    """base ** exponent. A negative base needs a whole Python number as its exponent."""
    if isinstance(exponent, Expr) and exponent.op is LITERAL:
        exponent = exponent.payload
    if not isinstance(exponent, int | float) or type(exponent) not in (int, float) or exponent % 1:
        return exp(scale(exponent, log(base)))
    if exponent < 0:
        return 1 / power(base, -exponent)
    if exponent < 2:
        return base if exponent else 1
    return square(power(base, exponent // 2)) * (base if exponent % 2 else 1)


def _logistic_derivative(p: Value, x: Value) -> tuple[Value]:
    return (p * inv_logit(-x),)


@composite(_logistic_derivative)
def inv_logit(x: Value) -> Value:
    """The logistic function, 1 / (1 + exp(-x))."""
    odds = exp(-absolute(x))
    return where(less(x, 0), odds, 1) * (1 / (1 + odds))


def logit(p: Value) -> Value:
    """The log odds."""
    return log(p) - log1m(p)


@composite(lambda _, x: (inv_logit(x),))
def log1p_exp(x: Value) -> Value:
    """log(1 + exp(x))."""
    return maximum(0, x) + log1p_unit(exp(-absolute(x)))


@composite(lambda _, x: (-1 / expm1(-x),))
def log1m_exp(x: Value) -> Value:
    """log(1 - exp(x)), for x <= 0."""
    return where(less(-LOG_2, x), log(-expm1(x)), log1p(-exp(x)))


@composite(lambda _, a, b: (inv_logit(a - b), inv_logit(-(a - b))))
def log_sum_exp(a: Value, b: Value) -> Value:
    """log(exp(a) + exp(b))."""
    larger = maximum(a, b)
    return where(less(absolute(larger), math.inf), larger + log1p_unit(exp(-absolute(a - b))), larger)


def log_diff_exp(a: Value, b: Value) -> Value:
    """log(exp(a) - exp(b)), for a >= b."""
    return a + log1m_exp(b - a)


@composite(lambda result, x: (1 - square(result),))
def tanh(x: Value) -> Value:
    """The hyperbolic tangent."""
    shrunk = expm1(-2 * absolute(x))
    return where(less(x, 0), shrunk, -shrunk) / (2 + shrunk)


def _scaled_tail(x: Value) -> Value:
    return 0.5 * erfcx(absolute(x) * math.sqrt(0.5))


def _bell(x: Value) -> Value:
    return exp(-0.5 * square(absolute(x)))


@composite(lambda _, x: (_bell(x) * math.exp(-0.5 * LOG_2PI),))
def normal_cdf(x: Value) -> Value:
    """The standard normal distribution function, the inverse of the probit link."""
    tail = _scaled_tail(x) * _bell(x)
    return where(less(x, 0), tail, 1 - tail)


def _normal_hazard(_: Value, x: Value) -> tuple[Value]:
    ratio = where(x < 0, 1 / _scaled_tail(x), _bell(x) / (1 - _scaled_tail(x) * _bell(x)))
    return (ratio * math.exp(-0.5 * LOG_2PI),)


@composite(_normal_hazard)
def log_normal_cdf(x: Value) -> Value:
    return where(less(x, 0), log(_scaled_tail(x)) - 0.5 * square(absolute(x)), log1p(-_scaled_tail(x) * _bell(x)))


@composite(lambda _, x: (exp(x - exp(x)),))
def inv_cloglog(x: Value) -> Value:
    """The inverse of the complementary log-log link, 1 - exp(-exp(x))."""
    return -expm1(-exp(x))


def complement(p: Value) -> Value:
    """1 - p, without losing precision if p came from an inverse link."""
    if isinstance(p, Expr) and p.op is inv_cloglog:
        return exp(-exp(p.args[0]))
    return p.op(-p.args[0]) if isinstance(p, Expr) and p.op in (inv_logit, normal_cdf) else 1 - p


def positive_product(a: Value, b: Value) -> Value:
    """a * b for positive factors, kept on the log scale if a is an exponential, so that its log stays accurate."""
    return exp(log(a) + log(b)) if isinstance(a, Expr) and a.op is exp and type(b) is not int else a * b


def select(position: Value, options: Sequence[Value]) -> Value:
    """The option at this position, from 1."""
    if any(isinstance(option, Expr) for option in options):
        position = as_expr(position)  # compared in the compiled code, not stored once for each option
    chosen = options[0]
    for number, option in enumerate(options[1:], 2):
        chosen = where(equal(position, number), option, chosen)
    return chosen


def log_chance(happened: Value, p: Value) -> Value:
    """log(p) where `happened` is 1, and log(1 - p) where it is 0."""
    if isinstance(p, Expr) and p.op in (inv_logit, normal_cdf):
        return log(p.op((2 * happened - 1) * p.args[0]))  # for these, 1 - f(x) = f(-x)
    return where(happened, log(p), log1m(p))


def log_gamma_ratio(x: Value, step: Value) -> Value:
    """log(gamma(x + step) / (gamma(x) x^step)), which tends to 0 as x grows, where the plain form cancels to noise."""
    stirling = (x + step - 0.5) * log1p(step / x) - step - step / (12 * x * (x + step))
    return where(less(2000, x), stirling, lgamma(x + step) - lgamma(x) - step * log(x))


def log_beta(a: Value, b: Value) -> Value:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


LOGS[exp] = lambda x: x
LOGS[square] = lambda x: 2 * log(absolute(x))
LOGS[inv_logit], COMPLEMENT_LOGS[inv_logit] = lambda x: -log1p_exp(-x), lambda x: -log1p_exp(x)
LOGS[normal_cdf], COMPLEMENT_LOGS[normal_cdf] = log_normal_cdf, lambda x: log_normal_cdf(-x)
LOGS[inv_cloglog], COMPLEMENT_LOGS[inv_cloglog] = lambda x: where(x < -37, x, log1m_exp(-exp(x))), lambda x: -exp(x)
UFUNCS.update(
    {
        np.logaddexp: log_sum_exp,
        np.power: power,
        np.square: square,
        np.tanh: tanh,
        special.expit: inv_logit,
        special.logit: logit,
    }
    | {special.ndtr: normal_cdf, special.log_ndtr: log_normal_cdf}
)
