"""A finite mixture of families. Each one's parameters get its number: mu1, sigma1, mu2..."""

from collections.abc import Sequence
from dataclasses import replace

from credibly.distributions.base import REAL
from credibly.distributions.mixture import Mixture
from credibly.errors import ArgumentError
from credibly.families.family import ANY_SPAN, Dpar, Family
from credibly.families.traits import Structured
from credibly.kernel.expr import Value

MOST_COMPONENTS = 20


def _possible_outcomes(family: Family) -> tuple[object, ...]:
    """What must be equal in all components. One's probability at 0 can't be added to another's density there."""
    support = family.support
    example = family.distribution(**dict.fromkeys([*family.data, *(dpar.name for dpar in family.parameters)], 0.5))
    return support.lower, support.upper, support.whole, family.data, example.has_mass_at_least and support.closed


def _are_alike(one: Family, other: Family) -> bool:
    """Whether two components differ at most in their links, so that swapping them gives the same mixture."""
    names = [[dpar.name for dpar in each.parameters] for each in (one, other)]
    return one.distribution is other.distribution and names[0] == names[1]


def mixture(components: Sequence[Family], ordered: bool | None) -> Family:
    """Components of one family are identified by the order of their intercepts, unless `ordered` says otherwise."""
    first = components[0]
    if not 2 <= len(components) <= MOST_COMPONENTS:
        raise ArgumentError(f"A mixture has 2 to {MOST_COMPONENTS} components, as in mixture(gaussian, gaussian).")
    for each in components:
        if each.outcome != "number" or each.structured:
            raise ArgumentError(f"The {each.name} family can't be part of a mixture.")
        if _possible_outcomes(each) != _possible_outcomes(first):
            raise ArgumentError(
                f"A mixture's families must be for the same values, and {first.name} and {each.name} aren't."
            )
    if ordered is None:
        ordered = all(_are_alike(each, first) for each in components)

    def distribution(shares: tuple[Value, ...], **arguments: Value) -> Mixture:
        data = {name: arguments[name] for name in first.data}
        own = (
            {dpar.name: arguments[f"{dpar.name}{at}"] for dpar in each.parameters}
            for at, each in enumerate(components, 1)
        )
        return Mixture(
            tuple(each.distribution(**values, **data) for each, values in zip(components, own, strict=True)), shares
        )

    parameters = [
        replace(dpar, name=f"{dpar.name}{at}") for at, each in enumerate(components, 1) for dpar in each.parameters
    ]
    parameters += [
        Dpar(f"theta{at}", REAL, ("identity",), "logistic(0, 1)", typical=0, on_request=True)
        for at in range(1, len(components) + 1)
    ]
    return Family(
        f"mixture({', '.join(each.name for each in components)})",
        distribution,
        min((each.support for each in components), key=lambda support: support.closed),
        tuple(parameters),
        first.data,
        tuple(addition for addition in ANY_SPAN if all(addition in each.additions for each in components)),
        structured=(Structured.MIXING_PROPORTIONS, *([Structured.RISING_INTERCEPTS] if ordered else [])),
        text=f"mixture({', '.join(map(repr, components))}, order={'mu' if ordered else 'none'!r})",
    )
