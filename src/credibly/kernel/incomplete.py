"""Logs of the incomplete gamma and beta functions, which stay finite where the functions themselves underflow.

That far into a tail their continued fractions (Abramowitz and Stegun 6.5.31 and 26.5.8) converge in a few terms.
"""

from collections.abc import Sequence

from credibly.kernel.expr import Value, divide, less, where
from credibly.kernel.external import betainc, gammainc, gammaincc
from credibly.kernel.functions import lgamma, log, log1m, log_beta

UNDERFLOW, TERMS = 1e-290, 3


def _log_or_tail(value: Value, log_front: Value, numerators: Sequence[Value]) -> Value:
    """log(value) or, if that is too small, the log of front / (1 + n1 / (1 + n2 / ...))."""
    fraction: Value = 1
    for numerator in reversed(numerators):
        fraction = 1 + divide(numerator, fraction)
    return where(less(value, UNDERFLOW), log_front - log(fraction), log(value))


def log_gammainc(a: Value, x: Value) -> Value:
    pairs = [
        (-(a + k) * x / ((a + 2 * k) * (a + 2 * k + 1)), (k + 1) * x / ((a + 2 * k + 1) * (a + 2 * k + 2)))
        for k in range(TERMS)
    ]
    return _log_or_tail(gammainc(a, x), a * log(x) - x - lgamma(a + 1), [term for pair in pairs for term in pair])


def log_gammaincc(a: Value, x: Value) -> Value:
    excess = x + 1 - a
    terms = [divide(k * (a - k), (excess + 2 * k - 2) * (excess + 2 * k)) for k in range(1, TERMS + 2)]
    return _log_or_tail(gammaincc(a, x), a * log(x) - x - lgamma(a) - log(excess), terms)


def log_betainc(a: Value, b: Value, x: Value) -> Value:
    pairs = [
        (
            divide(-(a + k) * (a + b + k) * x, (a + 2 * k) * (a + 2 * k + 1)),
            (k + 1) * (b - k - 1) * x / ((a + 2 * k + 1) * (a + 2 * k + 2)),
        )
        for k in range(TERMS)
    ]
    log_front = a * log(x) + b * log1m(x) - log(a) - log_beta(a, b)
    return _log_or_tail(betainc(a, b, x), log_front, [term for pair in pairs for term in pair])
