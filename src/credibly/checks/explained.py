"""The share of the outcome's variation that a fit explains."""

from typing import Any, Unpack

import numpy as np

from credibly.errors import ModelError
from credibly.fit.observed import observed_rows
from credibly.fit.posterior import Posterior
from credibly.fit.prediction import Options
from credibly.fit.residuals import around, predictions_and_outcomes


def bayes_r2(fit: Posterior, newdata: Any = None, **options: Unpack[Options]) -> np.ndarray:
    """Draws of var(means) / (var(means) + var(residuals)), with a column for each response if there are several.

    Rows count by their weights, and those whose outcome is missing are left out.
    """
    prediction, y = predictions_and_outcomes(fit, newdata, "posterior_epred", options, bayes_r2)
    if any(np.any(each.censoring) for each in observed_rows(fit, resp=options.get("resp"))):
        raise ModelError("Censored outcomes have no residuals, and so no R2. Compare models with loo_compare().")
    weights = np.column_stack(fit.model.row_weights(newdata, options.get("resp")))
    weights = np.where(np.isnan(y), 0, weights if y.ndim > 1 else weights[:, 0])
    if np.count_nonzero(weights, axis=0).min() < 2:
        raise ModelError("R2 needs at least two rows.")
    shares, y = weights / weights.sum(axis=0), np.nan_to_num(y)
    centre = (shares * y).sum(axis=0)

    def add_moments(sums: Any, rows: slice, means: np.ndarray) -> np.ndarray:
        parts, own = np.array([means - centre, around(prediction, y[rows, None] - means)]), shares[rows, None]
        return sums + np.array([np.einsum("i...,ki...->k...", own, power) for power in (parts, parts * parts)])

    first, second = prediction.fold(add_moments, 0)
    explained, unexplained = second - first**2
    return np.maximum(explained, 0) / (explained + unexplained)
