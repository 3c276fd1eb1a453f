"""Observed outcomes minus their predictions."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from credibly.arguments import one_of
from credibly.errors import ModelError
from credibly.fit.fitted_model import FittedModel
from credibly.fit.observed import stacked_outcomes
from credibly.fit.options import PredictionOptions
from credibly.fit.prediction import Prediction
from credibly.fit.tables import long_table, row_summaries
from credibly.formula import TableLike
from credibly.model.definition import ModelDefinition
from credibly.model.request import Purpose

_PURPOSES = {"posterior_predict": Purpose.PREDICT, "posterior_epred": Purpose.EPRED}


@dataclass(frozen=True, eq=False)
class Residuals:
    """The outcomes of some rows, with their prediction."""

    model: ModelDefinition
    newdata: TableLike | None
    prediction: Prediction
    y: np.ndarray  # NaN where the outcome is censored or missing, as the value in that row isn't the outcome

    @classmethod
    def plan(
        cls, fit: FittedModel, newdata: TableLike | None, method: str, options: PredictionOptions, caller: str
    ) -> Self:
        """`caller` is the public method to name in an error."""
        prediction = Prediction.plan(fit, _PURPOSES[one_of("method", method, _PURPOSES)], newdata, options)
        observations = fit.model.observed(newdata, options.resp)
        if options.parameter or any(each.labels and not isinstance(each.y, tuple) for each in observations):
            raise ModelError(f"{caller}() needs an outcome that is a number. For categories, use pp_check().")
        return cls(fit.model, newdata, prediction, stacked_outcomes(observations, exact_only=True))

    def array(self) -> np.ndarray:
        values = self.prediction.array()
        return self.prediction.wrap_angles(np.subtract(self.y, values, out=values))

    def summary(self, prob: float, robust: bool) -> pd.DataFrame:
        return row_summaries(self.model, self.prediction, self.newdata, prob, robust, subtract_from=self.y)

    def long_table(self) -> pd.DataFrame:
        y, table = self.y, long_table(self.model, self.prediction, self.newdata, ".residual")
        values = table[".residual"].to_numpy().reshape(len(y), self.prediction.ndraws, *y.shape[1:])
        table[".residual"] = self.prediction.wrap_angles(y[:, None] - values).ravel()
        return table
