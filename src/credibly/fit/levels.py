"""Tables of group-level effects."""

from typing import Any

import numpy as np
import pandas as pd

from credibly.arguments import strict
from credibly.errors import ModelError
from credibly.fit.posterior import Posterior
from credibly.fit.summary import COEFFICIENTS, estimates


def _groups(fit: Posterior) -> dict[str, tuple[tuple[Any, ...], dict[str, list[str]]]]:
    if not fit.info.groups:
        raise ModelError("The model has no group terms. They are written as in 'y ~ x + (1 | g)'.")
    return {
        name: (each.levels, {own.label: list(own.names) for own in each.effects})
        for name, each in fit.info.groups.items()
    }


def draws_by_level(fit: Posterior, totals: bool) -> dict[str, tuple[tuple[Any, ...], dict[str, np.ndarray]]]:
    """For each group, its levels and each term's draws as levels by draws. `totals` adds the population's effects."""
    groups, labels = {}, fit.sections().get(COEFFICIENTS, {}) if totals else {}
    for group, (levels, names) in _groups(fit).items():
        terms = {label: np.broadcast_to(fit.draws[name], (len(levels), fit.ndraws)) for name, label in labels.items()}
        for term, own in names.items():
            # An ordinal model has thresholds in place of an intercept, and the predictor is subtracted from them.
            thresholds = [label for label in terms if term.endswith("Intercept") and label.startswith(f"{term}[")]
            terms |= {label: terms[label] - fit.values(own) for label in thresholds}
            if not thresholds:
                terms[term] = terms.get(term, 0) + fit.values(own)
        groups[group] = levels, terms
    return groups


def _table(fit: Posterior, totals: bool, prob: float, robust: bool) -> pd.DataFrame:
    index, tables = [], []
    for group, (levels, terms) in draws_by_level(fit, totals).items():
        for term, draws in terms.items():
            index += [(group, level, term) for level in levels]
            tables.append(estimates(draws, prob, robust))
    columns = [pd.factorize(pd.Index(column, dtype=object, tupleize_cols=False)) for column in zip(*index, strict=True)]
    codes, labels = zip(*columns, strict=True)
    table = pd.concat(tables).set_axis(pd.MultiIndex(labels, codes, names=["group", "level", "term"]))
    return table.iloc[np.lexsort(codes[::-1])]


@strict
def ranef(fit: Posterior, prob: float = 0.95, robust: bool = False) -> pd.DataFrame:
    """How far each level's effects lie from the population's, indexed by group, level and term."""
    return _table(fit, False, prob, robust)


@strict
def coef(fit: Posterior, prob: float = 0.95, robust: bool = False) -> pd.DataFrame:
    """Each level's own coefficients, which are the population's plus its deviations."""
    return _table(fit, True, prob, robust)


@strict
def varcorr(fit: Posterior, prob: float = 0.95, robust: bool = False) -> pd.DataFrame:
    """The sds and correlations of each group's effects, and the residual sd, indexed by group and parameter."""
    sections, groups = fit.sections(), _groups(fit)
    labels = {name: label for rows in sections.values() for name, label in rows.items()}
    rows = {
        name: (group, label)
        for group in groups
        for name, label in labels.items()
        if name.startswith((f"sd_{group}__", f"cor_{group}__"))
    }
    rows |= {name: ("residual", name) for name in labels if name.split("_")[0] == "sigma" and fit.draws[name].any()}
    index = pd.MultiIndex.from_tuples(rows.values(), names=["group", "parameter"])
    return estimates(fit.values(list(rows)), prob, robust, index)
