"""A user's own family. Its functions are traced once, so it is compiled, differentiated and saved like any other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from inspect import signature
from math import inf
from typing import Any

import numpy as np

from credibly.arguments import one_of
from credibly.distributions.base import STATIC, Distribution, Shape, Support, log_within
from credibly.distributions.numerical import numerical_draws, numerical_mean
from credibly.distributions.truncated import quantiles
from credibly.errors import ArgumentError, CrediblyError, ModelError, listing
from credibly.families.family import ANY_SPAN, SCALED_TO_RESPONSE, Dpar, Family
from credibly.families.links import LINKS
from credibly.kernel.expr import Value, placeholder
from credibly.kernel.graph import graph_from_state, graph_state

OUTCOME = "(outcome)"


@dataclass(eq=False)
class Traced(Distribution):
    parameters: tuple[Value, ...]
    definition: Mapping[str, Any] = field(metadata=STATIC)

    @property
    def support(self) -> Support:  # type: ignore[override]
        return _support(self.definition)

    def _apply(self, function: str, x: Value = None) -> Value:
        inputs = dict(zip(self.definition["links"], self.parameters, strict=True)) | {OUTCOME: x}
        return graph_from_state(self.definition["functions"][function], inputs)["value"]

    def _has(self, function: str) -> bool:
        return function in self.definition["functions"]

    def log_density(self, x: Value) -> Value:
        return self._apply("log_density", x)

    def log_cdf(self, x: Value) -> Value:
        return self._apply("log_cdf", x)

    def mean(self) -> Value:
        return self._apply("mean") if self._has("mean") else numerical_mean(self)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        if self._has("quantile"):
            return self._apply("quantile", rng.random(shape))
        return quantiles(self, rng.random(shape)) if self._has("log_cdf") else numerical_draws(self, rng, shape)

    def log_validity(self) -> Value:
        return log_within((LINKS[link].reaches for link in self.definition["links"].values()), self.parameters)


def _support(definition: Mapping[str, Any]) -> Support:
    lower, upper = (
        default if end is None else end for end, default in zip(definition["ends"], (-inf, inf), strict=True)
    )
    return Support(lower, upper, (lower > -inf, upper < inf), definition["discrete"])


def from_definition(definition: dict[str, Any]) -> Family:
    def dpar(position: int, name: str, link: str) -> Dpar:
        support = LINKS[link].reaches
        typical = float(LINKS[link].inverse(0.0)) if position and link != "inverse" else 1.0
        positive = support.lower == 0 and support.upper == inf
        prior = SCALED_TO_RESPONSE if positive else "beta(1, 1)" if support.upper == 1 else "student_t(3, 0, 2.5)"
        return Dpar(name, support, (link,), prior, typical=typical, main=not position)

    names = list(definition["links"])
    return Family(
        definition["name"],
        lambda **values: Traced(tuple(values[name] for name in names), definition),
        _support(definition),
        tuple(dpar(position, *item) for position, item in enumerate(definition["links"].items())),
        additions=ANY_SPAN if "log_cdf" in definition["functions"] else (),
        state=definition,
    )


def custom_family(
    log_density: Callable[..., Any],
    links: Mapping[str, str] | None = None,
    *,
    name: str | None = None,
    lb: float | None = None,
    ub: float | None = None,
    discrete: bool = False,
    mean: Callable[..., Any] | None = None,
    log_cdf: Callable[..., Any] | None = None,
    quantile: Callable[..., Any] | None = None,
) -> Family:
    """A family from its log density, a function `(y, mu, ...)` of numbers that uses `credibly.math` or NumPy's functions.

    `links` gives parameters a link, and so a range: {"sigma": "log"} keeps sigma positive. `lb`, `ub` and `discrete`
    say what outcomes can be. `log_cdf(y, mu, ...)` allows censoring and truncation. Without `mean(mu, ...)` and
    `quantile(p, mu, ...)`, predictions are worked out numerically, which is slower.
    """
    names = list(signature(log_density).parameters)[1:] if callable(log_density) else []
    if names[:1] != ["mu"]:
        raise ArgumentError("`log_density` must be a function of the outcome, then `mu`, then any other parameters.")
    if unknown := set(links or ()) - set(names):
        raise ArgumentError(f"`links` names {listing(unknown)}, but the parameters are {listing(names)}.")
    inputs = [placeholder(each) for each in (OUTCOME, *names)]
    functions = {}
    for role, function in (("log_density", log_density), ("log_cdf", log_cdf), ("quantile", quantile), ("mean", mean)):
        if function is not None:
            try:
                functions[role] = graph_state({"value": function(*inputs[role == "mean" :])})
            except CrediblyError:
                raise
            except Exception as error:
                raise ModelError(
                    f"`{role}` failed ({error}). Write it with arithmetic and credibly.math alone."
                ) from error
    return from_definition(
        {
            "name": name or getattr(log_density, "__name__", "custom").replace("<lambda>", "custom"),
            "links": {each: one_of(f"links[{each!r}]", (links or {}).get(each, "identity"), LINKS) for each in names},
            "ends": [None if end is None else float(end) for end in (0 if lb is None and discrete else lb, ub)],
            "discrete": bool(discrete),
            "functions": functions,
        }
    )
