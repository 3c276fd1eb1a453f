"""Outcomes beside their predictions, where the difference between them means something."""

from collections.abc import Callable
from typing import Any

import numpy as np

from credibly.arguments import one_of
from credibly.errors import ModelError
from credibly.fit.observed import observed_rows, stacked_outcomes
from credibly.fit.posterior import Posterior
from credibly.fit.prediction import Options, Prediction, parameter_in
from credibly.model.request import Purpose


def around(prediction: Prediction, values: np.ndarray, centre: np.ndarray | float = 0.0) -> np.ndarray:
    """The values, with any angles turned to within pi of `centre`. Several responses lie on the last axis."""
    circular = [each.circular for each in prediction.observations]
    if not any(circular) or prediction.purpose == Purpose.LINPRED:
        return values
    return np.where(circular, centre + (values - centre + np.pi) % (2 * np.pi) - np.pi, values)


def predictions_and_outcomes(
    fit: Posterior, newdata: Any, method: str, options: Options, caller: Callable[..., Any]
) -> tuple[Prediction, np.ndarray]:
    """An outcome that is censored or missing is NaN: the value in its row is not the outcome."""
    simulated = one_of("method", method, ("posterior_predict", "posterior_epred")) == "posterior_predict"
    prediction = Prediction.plan(fit, Purpose.PREDICT if simulated else Purpose.EPRED, newdata, options, caller)
    observations = observed_rows(fit, newdata, options.get("resp"))
    if parameter_in(options) or any(each.labels and not isinstance(each.y, tuple) for each in observations):
        raise ModelError(f"{caller.__name__}() needs an outcome that is a number. For categories, use pp_check().")
    return prediction, stacked_outcomes(observations, exact_only=True)
