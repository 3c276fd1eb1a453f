"""What a family declares. Every other layer asks for these facts, and never for which family it is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from credibly.distributions.base import Distribution, Support
from credibly.errors import ArgumentError, listing
from credibly.families.links import LINKS, Link

SCALED_TO_RESPONSE = "student_t(3, 0, {scale})"
BELOW_OUTCOMES = "uniform(0, {least})"
VAGUE_GAMMA = "gamma(0.01, 0.01)"
ANY_SPAN = ("cens", "trunc")  # the additions that need only a distribution function


@dataclass(frozen=True)
class Dpar:
    """A distributional parameter. It has the first of its links."""

    name: str
    support: Support
    links: tuple[str, ...]
    prior: str = ""  # the default where no formula predicts it
    intercept_prior: str = ""  # the default where one does, if it isn't the usual one
    typical: float | None = 1.0  # where chains start; None for the response's sd
    fixed: float | None = None  # its value unless a formula predicts it
    main: bool = False  # whether the model's formula predicts it, unless it has one of its own
    log_scale: bool = False  # whether it describes the log of the response
    link_inside: bool = False  # whether the distribution applies the link itself, and so takes it as `link`
    on_request: bool = False  # whether it exists only if a formula predicts it
    may_be_flat: bool = False  # whether the data can rule out its far values, so that a flat prior will do
    scales_residuals: bool = False  # whether it is the spread of the outcomes about their predictions
    sets_tail_weight: bool = False  # whether it says how heavy the tails are, as degrees of freedom do
    size: Callable[[np.ndarray], float] | None = None  # a rough value, for a gamma `prior` that the data may outgrow

    @property
    def link(self) -> Link:
        return LINKS[self.links[0]]


@dataclass(frozen=True, eq=False)
class Family:
    """`distribution` takes, by name, the parameters, the `data` columns and the `shared` parts."""

    name: str
    distribution: Callable[..., Distribution]
    support: Support
    parameters: tuple[Dpar, ...]
    data: tuple[str, ...] = ()  # such as "trials"
    additions: tuple[str, ...] = ANY_SPAN  # those that it takes beside `weights` and its data
    outcome: Literal["number", "ordered", "nominal", "columns"] = "number"
    shared: tuple[str, ...] = ()  # parameters with a structure of their own, such as "thresholds"
    compounds_predictor: bool = False  # whether the predictor counts again at each category, so its effect is steeper
    circular: bool = False  # whether outcomes are angles, so that -pi and pi are the same
    has_symmetric_noise: bool = False  # whether an outcome is the first parameter plus scaled, symmetric noise
    text: str = ""  # what reads back as this family, where its name and links don't
    state: dict[str, Any] | None = None  # the definition of a user's own family

    @property
    def link(self) -> Link:
        return self.parameters[0].link

    @property
    def residual_sd(self) -> str | None:
        """The name of the one parameter that scales every outcome's residual. A mixture has none."""
        return next((dpar.name for dpar in self._own_parameters if dpar.scales_residuals), None)

    @property
    def tail_weight(self) -> str | None:
        """The name of the one parameter that says how heavy the tails are. A mixture has none."""
        return next((dpar.name for dpar in self._own_parameters if dpar.sets_tail_weight), None)

    @property
    def _own_parameters(self) -> tuple[Dpar, ...]:
        return self.parameters if sum(dpar.main for dpar in self.parameters) == 1 else ()

    def with_link(self, parameter: str, link: str) -> "Family":
        dpar = next(dpar for dpar in self.parameters if dpar.name == parameter)
        if link not in dpar.links:
            raise ArgumentError(
                f"{link!r} is no link for {parameter} of {self.name}. Choose from {listing(dpar.links)}."
            )
        if link == dpar.links[0]:
            return self
        relinked = replace(dpar, links=(link, *(other for other in dpar.links if other != link)), intercept_prior="")
        return replace(self, parameters=tuple(relinked if known is dpar else known for known in self.parameters))

    def __repr__(self) -> str:
        first, *others = self.parameters
        links = [f"link={first.links[0]!r}", *(f"link_{dpar.name}={dpar.links[0]!r}" for dpar in others)]
        return self.text or f"{self.name}({', '.join(links)})"
