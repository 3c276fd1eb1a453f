"""The share of the outcome's variation that a fit explains."""

from typing import Any, Unpack

import numpy as np

from credibly.errors import ModelError
from credibly.fit.observed import observed_rows
from credibly.fit.posterior import Posterior
from credibly.fit.prediction import Options
from credibly.fit.residuals import predictions_and_outcomes


def bayes_r2(fit: Posterior, newdata: Any = None, **options: Unpack[Options]) -> np.ndarray:
    """Draws of var(means) / (var(means) + var(residuals)), with a column for each response if there are several.

    Rows whose outcome is missing are left out. As in brms, weights are ignored.
    """
    prediction, y = predictions_and_outcomes(fit, newdata, "posterior_epred", options, bayes_r2)
    if any(np.any(each.censoring) for each in observed_rows(fit, resp=options.get("resp"))):
        raise ModelError("Censored outcomes have no residuals, and so no R2. Compare models with loo_compare().")
    known = ~np.isnan(y)
    if np.min(counts := known.sum(axis=0)) < 2:
        raise ModelError("R2 needs at least two rows.")
    centre = np.nanmean(y, axis=0)

    def add_moments(sums: Any, rows: slice, means: np.ndarray) -> np.ndarray:
        parts = [means - centre, y[rows, None] - means]
        if not known[rows].all():
            parts = [np.where(known[rows, None], part, 0) for part in parts]
        return sums + np.array([[part.sum(axis=0), np.einsum("i...,i...->...", part, part)] for part in parts])

    explained, unexplained = (squares - total**2 / counts for total, squares in prediction.fold(add_moments, 0))
    return np.maximum(explained, 0) / (explained + unexplained)
