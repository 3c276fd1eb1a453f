"""Coefficients of class b, for any term that has columns to multiply."""

from collections.abc import Sequence

import numpy as np

from credibly.kernel.expr import Expr
from credibly.model.variables import Role
from credibly.regression.builder import Builder
from credibly.regression.predictor_info import PredictorInfo
from credibly.regression.scale import Scale, column_spreads, number
from credibly.regression.terms.term import Slopes


def _weak_sds(columns: np.ndarray, scale: Scale, typical: np.ndarray) -> np.ndarray:
    """Wide enough for one column to explain all the variation, or for 1 sd of it to move log odds by 5."""
    spreads, head = column_spreads(columns), columns[:: max(len(columns) // 500, 1)]
    deviations = np.sqrt(np.maximum(spreads**2 - columns.mean(axis=0) ** 2, 0))
    varies, low, high = deviations > 1e-7 * spreads, head.min(axis=0), head.max(axis=0)
    deviations = np.where(varies, deviations, spreads)
    indicators = ((head == low) | (head == high)).all(axis=0) & (high - low <= 1)
    sds = 2.5 * scale.width / deviations if scale.in_units else np.where(indicators, 2.5, 2.5 / deviations)
    # A column of ones is an intercept at zero, which has to make up for the other columns' distance from zero.
    return np.hypot(np.hypot(sds, typical), np.where(varies, 0, np.linalg.norm((sds * spreads)[varies]) / spreads))


def declare_slopes(
    builder: Builder,
    predictor: PredictorInfo,
    coefs: Sequence[str],
    columns: np.ndarray,
    *,
    key: str,
    stem: str = "bsp",
    role: Role = Role.SPECIAL_SLOPE,
    suffix: str = "",
    level: float = 0.0,
) -> tuple[Expr, Slopes]:
    """A vector with a coefficient for each column of the training rows, named as in bsp_coef.

    `key` tells it from the vectors of the predictor's other terms. `level` is the typical value that the columns have
    to add up to, where no intercept does that.
    """
    owner, scale, spreads = predictor.key, predictor.scale, column_spreads(columns)
    head, typical = columns[:: max(len(columns) // 500, 1)], np.zeros(len(coefs))
    if level:
        typical = np.linalg.lstsq(head / spreads, np.full(len(head), level), rcond=1e-6)[0] / spreads
    priors = [
        builder.priors.choose("b", owner, coef=coef, weak=f"normal(0, {number(sd, 2)})" if scale.known else "")
        for coef, sd in zip(coefs, _weak_sds(columns, scale, typical), strict=True)
    ]
    names = [owner.name(coef, stem=stem) + suffix for coef in coefs]
    widths, start = scale.width / spreads / np.sqrt(len(names)), typical if scale.known else None
    vector = builder.vector(owner.name(key, stem=stem), names, priors, start, widths, owner.name(stem=stem))
    labels = [owner.name(coef) + suffix for coef in coefs]
    builder.graph.report(vector, role, names, labels=labels, owner=owner, coefs=coefs)
    return vector, Slopes(coefs, columns, priors)
