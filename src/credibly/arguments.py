"""Checks on the arguments of public calls, with errors that name the way out."""

from collections.abc import Callable, Collection, Iterable
from functools import wraps
from inspect import Parameter, cleandoc, signature
from numbers import Integral, Real
from typing import ParamSpec, TypeVar

import numpy as np

from credibly.errors import ArgumentError, listing, suggestion

Choice = TypeVar("Choice")
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# What people bring from brms, Bambi and PyMC.
_ELSEWHERE = {
    "backend": "credibly has one engine, so leave it out.",
    "class": "It is spelt `class_`, or give it as the second argument.",
    "control": "Give `adapt_delta` and `max_treedepth` directly.",
    "draws": "Use `iter`: half of it is kept from each chain.",
    "file_refit": "`file=` refits by itself whenever something has changed.",
    "link": "The link goes in the family: family=\"binomial(link='probit')\".",
    "moment_match": "Use reloo=True, which refits exactly.",
    "random_seed": "Use `seed`.",
    "save_pars": "Nothing needs saving ahead of time, so leave it out.",
    "silent": "Use refresh=0.",
    "target_accept": "Use `adapt_delta`.",
    "tune": "Use `warmup`.",
    "weights": "Weights go in the formula: 'y | weights(w) ~ x'.",
}


def refuse_unknown(function: Callable[..., object], unknown: Iterable[str], also: Collection[str] = ()) -> None:
    for name in unknown:
        if name not in also:
            known = [key for key, each in signature(function).parameters.items() if each.kind != Parameter.VAR_KEYWORD]
            advice = _ELSEWHERE.get(name) or suggestion(
                name, [key for key in (*known, *also) if key not in ("self", "fit")]
            )
            raise ArgumentError(f"{function.__name__}() has no argument {name!r}. {advice}")


def strict(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The function, with an error that names the way out where Python's would only reject an unknown keyword."""
    known = signature(function).parameters

    @wraps(function)
    def checked(*args: Arguments.args, **options: Arguments.kwargs) -> Result:
        refuse_unknown(function, options, also=known)
        return function(*args, **options)

    return checked


def with_help(shared: str) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Add to a function's docstring the help on arguments that it shares with other functions."""

    def add(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        function.__doc__ = f"{cleandoc(function.__doc__ or '')}\n\n{shared}"
        return function

    return add


def whole_number(name: str, value: object, least: int, most: float = np.inf) -> int:
    if (isinstance(value, Integral) and not isinstance(value, bool)) or (
        isinstance(value, float) and value.is_integer()
    ):
        whole = int(value)
        if least <= whole <= most:
            return whole
    span = f"from {least} to {most:,}" if most < np.inf else f"of at least {least}"
    raise ArgumentError(f"`{name}` must be a whole number {span}, not {value!r}.")


def fraction(name: str, value: object) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ArgumentError(f"`{name}` must lie between 0 and 1, such as 0.95, not {value!r}.")
    return float(value)


def one_of(name: str, value: Choice, choices: Collection[Choice]) -> Choice:
    if value not in list(choices):
        raise ArgumentError(f"`{name}` must be one of {listing(choices, 30)}, not {value!r}.")
    return value


def generator(seed: int | None) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(None if seed is None else whole_number("seed", seed, 0)))
