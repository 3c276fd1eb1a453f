"""A prior for a whole class gives way to narrower ones, so it may reach fewer parameters than the user thinks.

`own_rows` holds the narrowest prior that each of the model's parameters could be given.
"""

from collections.abc import Sequence
from dataclasses import replace

from credibly.errors import PriorWarning, warn
from credibly.regression.prior import Prior
from credibly.wording import joined


def _covers(prior: Prior, other: Prior) -> bool:
    """Whether the other is for only some of the parameters that the prior is for."""
    narrowed = replace(prior, group=prior.group or other.group, coef=other.coef)
    return not prior.coef and prior.key != other.key == narrowed.key


def _narrower(prior: Prior, others: Sequence[Prior]) -> list[Prior]:
    return [each for each in others if _covers(prior, each) and each.text]


def _is_hidden(prior: Prior, narrower: Sequence[Prior], own_rows: Sequence[Prior]) -> bool:
    keys, wider = {each.key for each in narrower}, [each for each in narrower if not each.coef]
    return all(row.key in keys or any(_covers(each, row) for each in wider) for row in own_rows if _covers(prior, row))


def kept_beside(new: Sequence[Prior], old: Sequence[Prior], own_rows: Sequence[Prior]) -> list[Prior]:
    """The old priors that stay in an update. A new one takes the place of narrower ones that would hide it wholly."""
    replaced = {prior.key for prior in new}
    kept = [each for each in old if each.key not in replaced]
    for prior in new:
        if not (prior.text and (narrower := _narrower(prior, kept))):
            continue
        if _is_hidden(prior, narrower, own_rows):
            kept = [each for each in kept if each not in narrower]
        else:
            warn(
                f"{prior!r} doesn't reach the parameters that have their own priors: {joined(map(repr, narrower), 3)}. "
                "To change those too, name each with `coef` or `group`.",
                PriorWarning,
            )
    return kept


def warn_of_hidden(priors: Sequence[Prior], own_rows: Sequence[Prior], inherited: Sequence[Prior]) -> None:
    """Its bounds still apply, so a prior that has any is of use."""
    for prior in priors:
        if prior.coef or prior in inherited or (prior.lb, prior.ub) != (None, None):
            continue
        if (narrower := _narrower(prior, priors)) and _is_hidden(prior, narrower, own_rows):
            warn(
                f"{prior!r} has no effect, as each of its parameters has a prior of its own: "
                f"{joined(map(repr, narrower), 3)}. For it to apply, leave those out.",
                PriorWarning,
            )
