"""The one way in which credibly compiles its model-independent loops."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "reassoc"}}


def jit(function: Function) -> Function:
    """Compile with Numba on first use. The result is kept on disk, and runs without the GIL."""
    compiled = numba.njit(function, nogil=True, **_OPTIONS)
    # Where neither the package nor the user's cache folder can be written, each process compiles afresh.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def c_function(function: Callable[..., Any], signature: str) -> Any:
    """Compile now, for other compiled code to call by its `address`."""
    with suppress(RuntimeError):
        return numba.cfunc(signature, cache=True, **_OPTIONS)(function)
    return numba.cfunc(signature, **_OPTIONS)(function)
