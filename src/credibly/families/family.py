"""What a family declares. Every other layer asks for these traits, and never for which family it is.

Each default claims nothing, so a family that declares only its distribution gets cautious and correct wording.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from credibly.distributions.base import BINARY, Distribution, Support
from credibly.errors import ArgumentError, listing
from credibly.families.links import LINKS, Link
from credibly.families.traits import DparMeaning, MuMeaning, Relatives, Structured
from credibly.records import Record

SCALED_TO_RESPONSE = "student_t(3, 0, {scale})"
BELOW_OUTCOMES = "uniform(0, {least})"
VAGUE_GAMMA = "gamma(0.01, 0.01)"
ANY_SPAN = ("cens", "trunc")  # the additions that need only a distribution function


@dataclass(frozen=True)
class Dpar:
    """A distributional parameter, such as mu or sigma."""

    name: str
    support: Support
    links: tuple[str, ...]  # the links that it allows, with the one in use first
    prior: str = ""  # the default prior where no formula predicts it
    intercept_prior: str = ""  # the default for its intercept where a formula does, if that isn't the usual one
    typical: float | None = 1.0  # where chains start; None for the response's sd
    fixed: float | None = None  # its value unless a formula predicts it
    main: bool = False  # whether the model's main formula predicts it, as it does mu
    meaning: DparMeaning = DparMeaning.UNSTATED  # for any parameter but mu, whose meaning the family declares
    log_scale: bool = False  # whether it describes the log of the response
    link_inside: bool = False  # whether the distribution applies the link itself, and so takes it as `link`
    on_request: bool = False  # whether it exists only if a formula predicts it
    may_be_flat: bool = False  # whether the data can rule out its far values, so that a flat prior will do
    size: Callable[[np.ndarray], float] | None = None  # a rough estimate from the outcomes, to widen a gamma `prior`

    @property
    def link(self) -> Link:
        return LINKS[self.links[0]]


@dataclass(frozen=True, eq=False)
class Family:
    """A kind of outcome with its distribution. The name is a label, and nothing else depends on it."""

    name: str
    distribution: Callable[..., Distribution]  # takes the parameters, the data and the structured parts by name
    support: Support
    parameters: tuple[Dpar, ...]  # mu comes first
    data: tuple[str, ...] = ()  # the additions that the distribution needs, such as "trials"
    additions: tuple[str, ...] = ANY_SPAN  # the optional additions that it allows, besides `weights`
    outcome: Literal["number", "ordered", "nominal", "columns"] = "number"
    structured: tuple[Structured, ...] = ()
    mu_meaning: MuMeaning = MuMeaning.UNSTATED
    compounds_predictor: bool = False  # whether the predictor counts again at each category, so its effect is steeper
    circular: bool = False  # whether outcomes are angles, so that -pi and pi are the same
    has_symmetric_noise: bool = False  # whether an outcome is mu plus scaled, symmetric noise
    relatives: Relatives = field(default_factory=Relatives)
    symbol: str = ""  # its name in mathematical notation, if that isn't its own name in CamelCase
    text: str = ""  # the text that reads back as this family, where its name and links aren't enough
    custom_definition: Record | None = None  # what custom_family() traced, which is saved with a fit

    @property
    def link(self) -> Link:
        return self.parameters[0].link

    @property
    def notation(self) -> str:
        """The distribution's name in mathematical notation, such as "Normal"."""
        return self.symbol or self.name.title().replace("_", "")

    @property
    def is_mixture(self) -> bool:
        return Structured.MIXING_PROPORTIONS in self.structured

    @property
    def is_yes_or_no(self) -> bool:
        """Whether each outcome is 0 or 1, and mu is the probability of a 1."""
        return self.support == BINARY and self.mu_meaning is MuMeaning.PROBABILITY

    def parameter_for(self, meaning: DparMeaning) -> str | None:
        """The name of the parameter that has this meaning for every outcome. A mixture's components don't count."""
        if self.is_mixture:
            return None
        return next((dpar.name for dpar in self.parameters if dpar.meaning is meaning), None)

    @property
    def residual_sd(self) -> str | None:
        return self.parameter_for(DparMeaning.SPREAD)

    @property
    def tail_weight(self) -> str | None:
        return self.parameter_for(DparMeaning.TAIL_WEIGHT)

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
