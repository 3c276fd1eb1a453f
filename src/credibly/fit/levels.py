"""Tables of group-level effects, and of their sds and correlations."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from credibly.draws.labels import Label
from credibly.errors import ModelError
from credibly.fit.fitted_model import FittedModel, draws_of
from credibly.fit.info import GroupInfo
from credibly.fit.summary import coefficients, estimates, summarised
from credibly.model.variables import Role


class LevelDraws(NamedTuple):
    """One grouping factor's levels, and each coefficient's draws as levels by draws, under its label."""

    levels: tuple[Label, ...]
    terms: dict[str, np.ndarray]


def _groups(fit: FittedModel) -> Mapping[str, GroupInfo]:
    if not fit.info.groups:
        raise ModelError("The model has no group terms. They are written as in 'y ~ x + (1 | g)'.")
    return fit.info.groups


def draws_by_level(fit: FittedModel, totals: bool) -> dict[str, LevelDraws]:
    """The effects of each grouping factor. `totals` adds the population's coefficients to them."""
    population, found = coefficients(fit) if totals else [], {}
    for name, group in _groups(fit).items():
        shape = (len(group.levels), fit.draws.ndraws)
        terms = {each.label: np.broadcast_to(fit.draws[each.name], shape) for each in population}
        for effects in group.effects:
            deviations = draws_of(fit.draws, effects.names)
            # An ordinal model has thresholds in place of an intercept, and the predictor is subtracted from them.
            thresholds = [
                each.label
                for each in population
                if each.role is Role.THRESHOLD and each.owner == effects.owner and effects.is_intercept
            ]
            terms |= {label: terms[label] - deviations for label in thresholds}
            if not thresholds:
                terms[effects.label] = terms.get(effects.label, 0) + deviations
        found[name] = LevelDraws(group.levels, terms)
    return found


def level_table(fit: FittedModel, prob: float, robust: bool, *, totals: bool) -> pd.DataFrame:
    """A summary of `draws_by_level`, indexed by group, level and term."""
    index, tables = [], []
    for group, (levels, terms) in draws_by_level(fit, totals).items():
        for term, draws in terms.items():
            index += [(group, level, term) for level in levels]
            tables.append(estimates(draws, prob, robust))
    columns = [pd.factorize(pd.Index(column, dtype=object, tupleize_cols=False)) for column in zip(*index, strict=True)]
    codes, labels = zip(*columns, strict=True)
    table = pd.concat(tables).set_axis(pd.MultiIndex(labels, codes, names=["group", "level", "term"]))
    return table.iloc[np.lexsort(codes[::-1])]


def variance_table(fit: FittedModel, prob: float, robust: bool) -> pd.DataFrame:
    """A summary of each group's sds and correlations, and of any residual sd that isn't fixed at 0."""
    variables = summarised(fit)
    rows = {
        each.name: (group, each.label)
        for group in _groups(fit)
        for each in variables
        if each.role in (Role.GROUP_SD, Role.GROUP_CORRELATION) and each.group == group
    }
    residual = [each.name for each in variables if each.role is Role.RESIDUAL_SD and fit.draws[each.name].any()]
    rows |= {name: ("residual", name) for name in residual}
    index = pd.MultiIndex.from_tuples(rows.values(), names=["group", "parameter"])
    return estimates(draws_of(fit.draws, rows), prob, robust, index)
