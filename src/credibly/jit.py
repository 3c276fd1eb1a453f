"""The one way in which credibly compiles its model-independent loops."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., object])

_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "reassoc"}}
_IMPORT = re.compile(rb"\n(?:from|import) (credibly[\w.]*)")


@cache
def _sources(module: str) -> list[bytes]:
    """A module's text, or that of each module in a package."""
    place = Path(__file__).parents[1].joinpath(*module.split("."))
    paths = sorted(place.glob("*.py")) if place.is_dir() else [place.with_suffix(".py")]
    return [path.read_bytes() for path in paths if path.is_file()]  # a frozen application has no source


@cache
def _digest(module: str) -> str:
    """A hash of a module's source and of all of credibly that it imports, directly or not."""
    modules, digest = [module], hashlib.sha256()
    for name in modules:
        for text in _sources(name):
            digest.update(text)
            modules += sorted({found.decode() for found in _IMPORT.findall(text)}.difference(modules))
    return digest.hexdigest()[:12]


def _named_for_its_source(function: Function) -> Function:
    """Numba files compiled code under the function's name, and checks only the function's own file for changes.

    That code also holds the functions and constants of other files, so the name has to change when they do.
    """
    function.__qualname__ += f"_{_digest(function.__module__)}"
    return function


def jit(function: Function) -> Function:
    """Compile with Numba on first use. The result is kept on disk, and runs without the GIL."""
    compiled = numba.njit(_named_for_its_source(function), nogil=True, **_OPTIONS)
    # Where neither the package nor the user's cache folder can be written, each process compiles afresh.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


class CFunction:
    """For other compiled code to call by its `address`. It is compiled when that is first asked for."""

    def __init__(self, function: Callable[..., None], signature: str) -> None:
        self._function, self._signature = _named_for_its_source(function), signature

    @cached_property
    def _compiled(self) -> Any:
        with suppress(RuntimeError):
            return numba.cfunc(self._signature, cache=True, **_OPTIONS)(self._function)
        return numba.cfunc(self._signature, **_OPTIONS)(self._function)

    @property
    def address(self) -> int:
        return self._compiled.address
