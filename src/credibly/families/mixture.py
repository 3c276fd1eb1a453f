"""A finite mixture of families. Each one's parameters get its number: mu1, sigma1, mu2..."""

from collections.abc import Sequence
from dataclasses import replace

from credibly.distributions.base import REAL
from credibly.distributions.mixture import Mixture
from credibly.errors import ArgumentError
from credibly.families.family import ANY_SPAN, Dpar, Family
from credibly.kernel.expr import Value

MOST_COMPONENTS = 20


def _values(family: Family) -> tuple[object, ...]:
    """What components must share. A probability at 0 can't be added to another component's density there."""
    support = family.support
    example = family.distribution(**dict.fromkeys([*family.data, *(dpar.name for dpar in family.parameters)], 0.5))
    return support.lower, support.upper, support.whole, family.data, example.has_mass_at_least and support.closed


def mixture(components: Sequence[Family], ordered: bool | None) -> Family:
    """Like components are told apart by the order of their intercepts, unless `ordered` says otherwise."""
    first = components[0]
    if not 2 <= len(components) <= MOST_COMPONENTS:
        raise ArgumentError(f"A mixture has 2 to {MOST_COMPONENTS} components, as in mixture(gaussian, gaussian).")
    for each in components:
        if each.outcome != "number" or each.shared:
            raise ArgumentError(f"The {each.name} family can't be part of a mixture.")
        if _values(each) != _values(first):
            raise ArgumentError(
                f"A mixture's families must be for the same values, and {first.name} and {each.name} aren't."
            )
    ordered = len({each.name for each in components}) == 1 if ordered is None else ordered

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
        shared=("shares", "rising intercepts") if ordered else ("shares",),
        text=f"mixture({', '.join(map(repr, components))}, order={'mu' if ordered else 'none'!r})",
    )
