"""A user's own family. Its functions are traced once, so it is compiled, differentiated and saved like any other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from inspect import signature
from math import inf
from numbers import Real
from typing import Self

import numpy as np

from credibly.arguments import one_of
from credibly.distributions.base import STATIC, Distribution, Shape, Support, log_within
from credibly.distributions.numerical import numerical_draws, numerical_mean, quantiles
from credibly.errors import ArgumentError, CrediblyError, ModelError, listing
from credibly.families.family import ANY_SPAN, SCALED_TO_RESPONSE, Dpar, Family
from credibly.families.links import LINKS
from credibly.kernel.expr import Expr, Value, placeholder
from credibly.kernel.stored_graphs import graph_from_state, graph_state
from credibly.records import Record

OUTCOME = "(outcome)"


@dataclass(eq=False)
class Traced(Distribution):
    """A distribution whose methods replay the expression graphs in a custom family's definition."""

    parameters: tuple[Value, ...]
    definition: Record = field(metadata=STATIC)

    @property
    def support(self) -> Support:  # type: ignore[override]
        return _support(self.definition)

    def _apply(self, function: str, x: Value | None = None) -> Value:
        inputs = dict(zip(self.definition["links"], self.parameters, strict=True))
        if x is not None:
            inputs[OUTCOME] = x
        return graph_from_state(self.definition["functions"][function], inputs)["value"]

    def _has(self, function: str) -> bool:
        return function in self.definition["functions"]

    def log_density(self, x: Value) -> Value:
        return self._apply("log_density", x)

    def has_mass_at(self, x: np.ndarray) -> np.ndarray:
        return self.support.whole | np.isin(x, self.definition.get("mass_at", []))

    def log_cdf(self, x: Value) -> Value:
        return self._apply("log_cdf", x)

    def mean(self) -> Value:
        return self._apply("mean") if self._has("mean") else numerical_mean(self)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        if self._has("quantile"):
            return np.asarray(self._apply("quantile", rng.random(shape)))
        if not self._has("log_cdf"):
            return numerical_draws(self, rng, shape)
        draws = quantiles(self, rng.random(shape), self.parameters[0], self.log_cdf)
        if np.isnan(self.log_cdf(draws)).any():
            raise ModelError("`log_cdf` gives NaN among likely outcomes. Mend it, or give custom_family() `quantile`.")
        return draws

    def _domains(self) -> list[Support]:
        return [LINKS[link].reaches for link in self.definition["links"].values()]

    def within_domains(self) -> Self:
        return replace(self, parameters=tuple(map(Support.nudged, self._domains(), self.parameters)))

    def log_validity(self) -> Value:
        return log_within(self._domains(), self.parameters)


def _support(definition: Record) -> Support:
    lower, upper = (
        default if end is None else end for end, default in zip(definition["ends"], (-inf, inf), strict=True)
    )
    return Support(lower, upper, (lower > -inf, upper < inf), definition["discrete"])


def from_definition(definition: Record) -> Family:
    def dpar(position: int, name: str, link: str) -> Dpar:
        support = LINKS[link].reaches
        middle = float(LINKS[link].inverse(0.0))
        typical = middle if position and support.lower < middle < support.upper else 1.0
        positive = support.lower == 0 and support.upper == inf
        prior = SCALED_TO_RESPONSE if positive else "beta(1, 1)" if support.upper == 1 else "student_t(3, 0, 2.5)"
        # Nothing is known of what it does, whatever its name, so a flat prior is the user's to judge.
        return Dpar(name, support, (link,), prior, typical=typical, main=not position, may_be_flat=True)

    names = list(definition["links"])
    return Family(
        definition["name"],
        lambda **values: Traced(tuple(values[name] for name in names), definition),
        _support(definition),
        tuple(dpar(position, *item) for position, item in enumerate(definition["links"].items())),
        additions=ANY_SPAN if "log_cdf" in definition["functions"] else (),
        custom_definition=definition,
    )


def _is_one_number(value: object) -> bool:
    return value.size is None if isinstance(value, Expr) else isinstance(value, Real)


def _traced(role: str, function: Callable[..., Value], inputs: list[Expr]) -> Record:
    try:
        value = function(*inputs)
    except CrediblyError:
        raise
    except Exception as error:
        arguments = ", ".join(str(each.payload).replace(OUTCOME, "p" if role == "quantile" else "y") for each in inputs)
        raise ModelError(
            f"`{role}` failed ({error}). Write it as a function of ({arguments}), with arithmetic and credibly.math."
        ) from error
    if not _is_one_number(value):
        raise ModelError(f"`{role}` must return one number for one row, not {value!r:.60}.")
    return graph_state({"value": value})


def _ends(lb: float | None, ub: float | None, discrete: bool) -> list[float | None]:
    lower, upper = (0 if discrete else -inf) if lb is None else lb, inf if ub is None else ub
    if not (isinstance(lower, Real) and isinstance(upper, Real) and lower < upper):
        raise ArgumentError(f"`lb` and `ub` must be numbers, with `lb` the smaller, not {lower!r} and {upper!r}.")
    ends = (np.ceil(lower), np.floor(upper)) if discrete else (lower, upper)
    return [float(end) if abs(end) < inf else None for end in ends]


def custom_family(
    log_density: Callable[..., Value],
    links: Mapping[str, str] | None = None,
    *,
    name: str | None = None,
    lb: float | None = None,
    ub: float | None = None,
    discrete: bool = False,
    mass_at: Sequence[float] = (),
    mean: Callable[..., Value] | None = None,
    log_cdf: Callable[..., Value] | None = None,
    quantile: Callable[..., Value] | None = None,
) -> Family:
    """A family from its log density, a function `(y, mu, ...)` of numbers written with `credibly.math` or NumPy.

    `links` gives parameters a link, and so a range: {"sigma": "log"} keeps sigma positive. `lb`, `ub` and `discrete`
    say what outcomes can be, and `mass_at` lists those values of a continuous one that have a probability of their own,
    as a hurdle's 0 does. `log_cdf(y, mu, ...)` allows censoring and truncation. Without `mean(mu, ...)` and
    `quantile(p, mu, ...)`, predictions are worked out numerically, which is slower.
    """
    names = list(signature(log_density).parameters)[1:] if callable(log_density) else []
    if names[:1] != ["mu"]:
        raise ArgumentError("`log_density` must be a function of the outcome, then `mu`, then any other parameters.")
    if unknown := set(links or ()) - set(names):
        raise ArgumentError(f"`links` names {listing(unknown)}, but the parameters are {listing(names)}.")
    if np.ndim(mass_at) != 1 or not all(isinstance(value, Real) for value in mass_at):
        raise ArgumentError(f"`mass_at` is a list of numbers, such as [0], not {mass_at!r:.60}.")
    inputs = [placeholder(each) for each in (OUTCOME, *names)]
    roles = {"log_density": log_density, "log_cdf": log_cdf, "quantile": quantile, "mean": mean}
    functions = {
        role: _traced(role, function, inputs[1:] if role == "mean" else inputs)
        for role, function in roles.items()
        if function
    }
    used = {payload for op, _, _, payload in functions["log_density"]["nodes"] if op == "input"}
    if unused := [each for each in (OUTCOME, *names) if each not in used]:
        raise ModelError(f"`log_density` doesn't depend on {listing(unused)}. Use each argument, or drop it.")
    return from_definition(
        {
            "name": name or getattr(log_density, "__name__", "custom").replace("<lambda>", "custom"),
            "links": {each: one_of(f"links[{each!r}]", (links or {}).get(each, "identity"), LINKS) for each in names},
            "ends": _ends(lb, ub, discrete),
            "discrete": bool(discrete),
            "functions": functions,
            **({"mass_at": [float(value) for value in mass_at]} if len(mass_at) else {}),
        }
    )
