"""Rare functions, which call SciPy's compiled code one lane at a time."""

import ctypes
from collections.abc import Callable

import numpy as np
from scipy import special

from credibly.kernel.expr import Op, Value
from credibly.kernel.functions import LOG_2PI, exp, lgamma, log, log1m, log_beta, normal_cdf


def scipy_address(name: str, arity: int) -> int:
    """Where the version of `scipy.special.<name>` for doubles is."""
    from numba.extending import get_cython_function_address
    from scipy.special import cython_special

    signature = f"double ({'double, ' * arity}int __pyx_skip_dispatch)".encode()
    is_valid = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_IsValid", ctypes.pythonapi)
    )
    versions = (name, *(f"__pyx_fuse_{version}{name}" for version in range(4)))
    exported = next(key for key in versions if is_valid(cython_special.__pyx_capi__.get(key), signature))
    return get_cython_function_address(cython_special.__name__, exported)


def _by_shape(function: Callable[[Value], Value], shape: Value) -> Value:
    """A derivative that SciPy lacks, by central differences. An inexact gradient doesn't bias the draws."""
    return (function(shape * (1 + 1e-6)) - function(shape * (1 - 1e-6))) / (2e-6 * shape)


def _gamma_density(a: Value, x: Value) -> Value:
    return exp((a - 1) * log(x) - x - lgamma(a))


gammainc: Op = Op(
    "gammainc", special.gammainc, lambda _, a, x: (_by_shape(lambda s: gammainc(s, x), a), _gamma_density(a, x))
)
gammaincc: Op = Op(
    "gammaincc", special.gammaincc, lambda _, a, x: (_by_shape(lambda s: gammaincc(s, x), a), -_gamma_density(a, x))
)
betainc: Op = Op(
    "betainc",
    special.betainc,
    lambda _, a, b, x: (
        _by_shape(lambda s: betainc(s, b, x), a),
        _by_shape(lambda s: betainc(a, s, x), b),
        exp((a - 1) * log(x) + (b - 1) * log1m(x) - log_beta(a, b)),
    ),
)
owens_t = Op(
    "owens_t",
    special.owens_t,
    lambda _, h, a: (
        exp(-0.5 * (h * h + LOG_2PI)) * (0.5 - normal_cdf(a * h)),
        exp(-0.5 * h * h * (1 + a * a) - LOG_2PI) / (1 + a * a),
    ),
)
i1e = Op("i1e", special.i1e)
i0e = Op("i0e", special.i0e, lambda value, x: (i1e(x) - value,))  # for x >= 0

SCIPY_OPS = frozenset({gammainc, gammaincc, betainc, owens_t, i0e, i1e})

sin: Op = Op("sin", np.sin, lambda _, x: (cos(x),))
cos: Op = Op("cos", np.cos, lambda _, x: (-sin(x),))
tan = Op("tan", np.tan, lambda value, x: (1 + value * value,))
atan = Op("atan", np.arctan, lambda _, x: (1 / (1 + x * x),))
