"""Each group's departure from the population, ranked from lowest to highest."""

import numpy as np
import pandas as pd

from credibly.draws import summarise
from credibly.errors import ArgumentError, ModelError, suggestion
from credibly.fit.fit import Fit
from credibly.fit.info import GroupEffects
from credibly.model.variables import ParameterKey


def _title(group: str, owner: ParameterKey) -> str:
    """The grouping factor, with the parameter whose formula it is in, as brms writes it: "g__sigma"."""
    return "__".join(filter(None, (group, owner.prefix)))


def _ranked(fit: Fit, group: str, effects: GroupEffects, prob: float) -> pd.DataFrame:
    draws = fit.draws.values[[fit.draws.row(name) for name in effects.names]]
    estimate, _, lower, upper = summarise(draws, prob, robust=True).T
    labels = {"group": _title(group, effects.owner), "term": effects.coef, "level": list(fit.info.groups[group].levels)}
    table = pd.DataFrame({**labels, "estimate": estimate, "lower": lower, "upper": upper})
    return table.sort_values("estimate").assign(rank=np.arange(len(table)) + 1)


def ranked_group_effects(fit: Fit, group: str | None, prob: float) -> list[pd.DataFrame]:
    """A table of medians and intervals for each coefficient that varies by `group`, or by any grouping factor."""
    varying = [(name, effects) for name, info in fit.info.groups.items() for effects in info.effects]
    if not varying:
        raise ModelError("The model has no group terms, such as (1 | g), so it has no group effects to plot.")
    chosen = [(name, effects) for name, effects in varying if group in (None, name, _title(name, effects.owner))]
    if not chosen:
        titles = dict.fromkeys(_title(name, effects.owner) for name, effects in varying)
        raise ArgumentError(f"The model has no group {group!r}. {suggestion(str(group), titles)}")
    return [_ranked(fit, name, effects, prob) for name, effects in chosen]
