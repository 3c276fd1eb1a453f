"""What a family declares. Every other layer asks for these facts, and never for which family it is."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from credibly.distributions.base import Distribution, Support
from credibly.errors import ArgumentError, listing
from credibly.families.links import LINKS, Link

SCALED_TO_RESPONSE = "student_t(3, 0, {scale})"


@dataclass(frozen=True)
class Dpar:
    """A distributional parameter. It has the first of its links, and `prior` where no formula predicts it."""

    name: str
    support: Support
    links: tuple[str, ...]
    prior: str = ""
    typical: float = 1.0  # where chains start, unless the prior is scaled to the response

    @property
    def link(self) -> Link:
        return LINKS[self.links[0]]


@dataclass(frozen=True)
class Family:
    """`distribution` takes the parameters and the `data` columns by name. The formula predicts the first parameter."""

    name: str
    distribution: Callable[..., Distribution]
    support: Support
    parameters: tuple[Dpar, ...]
    data: tuple[str, ...] = ()  # such as "trials"
    additions: tuple[str, ...] = ()  # those that it takes beyond the ones that suit any family, such as "se"

    @property
    def link(self) -> Link:
        return self.parameters[0].link

    def with_link(self, parameter: str, link: str) -> "Family":
        dpar = next(dpar for dpar in self.parameters if dpar.name == parameter)
        if link not in dpar.links:
            raise ArgumentError(
                f"{link!r} is no link for {parameter} of {self.name}. Choose from {listing(dpar.links)}."
            )
        relinked = replace(dpar, links=(link, *(other for other in dpar.links if other != link)))
        return replace(self, parameters=tuple(relinked if known is dpar else known for known in self.parameters))

    def __str__(self) -> str:
        """Text that reads back as this family."""
        first, *others = self.parameters
        links = [f"link={first.links[0]!r}", *(f"link_{dpar.name}={dpar.links[0]!r}" for dpar in others)]
        return f"{self.name}({', '.join(links)})"
