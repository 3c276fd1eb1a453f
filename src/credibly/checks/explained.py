"""The share of the outcome's variation that a fit explains."""

import numpy as np

from credibly.errors import ModelError
from credibly.fit.fit import Fit
from credibly.fit.options import PredictionOptions
from credibly.fit.pooling import in_each_data_set
from credibly.fit.residuals import Residuals
from credibly.formula import TableLike


@in_each_data_set(np.concatenate)
def bayes_r2(fit: Fit, newdata: TableLike | None, options: PredictionOptions) -> np.ndarray:
    residuals = Residuals.plan(fit, newdata, "posterior_epred", options, "bayes_r2")
    prediction, y = residuals.prediction, residuals.y
    if any(np.any(each.censoring) for each in fit.model.observed(None, options.resp)):
        raise ModelError("Censored outcomes have no residuals, and so no R2. Compare models with loo_compare().")
    weights = np.column_stack(fit.model.row_weights(newdata, options.resp))
    weights = np.where(np.isnan(y), 0, weights if y.ndim > 1 else weights[:, 0])
    if np.count_nonzero(weights, axis=0).min() < 2:
        raise ModelError("R2 needs at least two rows.")
    shares, y = weights / weights.sum(axis=0), np.nan_to_num(y)
    centre = (shares * y).sum(axis=0)

    # The first two moments of the means and of the residuals add up block by block, so no whole array is held.
    def add_moments(sums: np.ndarray, rows: slice, means: np.ndarray) -> np.ndarray:
        parts, own = np.array([means - centre, prediction.wrap_angles(y[rows, None] - means)]), shares[rows, None]
        return sums + np.array([np.einsum("i...,ki...->k...", own, power) for power in (parts, parts * parts)])

    first, second = prediction.fold(add_moments, np.zeros(()))
    explained, unexplained = second - first**2
    return np.maximum(explained, 0) / (explained + unexplained)
