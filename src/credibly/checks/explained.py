"""The share of the outcome's variation that a fit explains."""

from typing import Any, Unpack

import numpy as np

from credibly.errors import ModelError
from credibly.fit.prediction import Options
from credibly.fit.predictive import Predictive


def bayes_r2(fit: Predictive, newdata: Any = None, **options: Unpack[Options]) -> np.ndarray:
    """Draws of var(means) / (var(means) + var(residuals)), with a column for each response if there are several."""
    prediction, y = fit.residual_parts(newdata, "posterior_epred", options, bayes_r2)
    if prediction.rows < 2:
        raise ModelError("R2 needs at least two rows.")
    centre = y.mean(axis=0)

    def add_moments(sums: Any, rows: slice, means: np.ndarray) -> np.ndarray:
        parts = means - centre, y[rows, None] - means
        return sums + np.array([[part.sum(axis=0), np.einsum("i...,i...->...", part, part)] for part in parts])

    explained, unexplained = (
        squares - total**2 / prediction.rows for total, squares in prediction.fold(add_moments, 0)
    )
    return np.maximum(explained, 0) / (explained + unexplained)
