"""A fit's predictions, as arrays, long tables and summaries."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Unpack

import narwhals as nw
import numpy as np
import pandas as pd

from credibly.arguments import one_of
from credibly.draws import summarise
from credibly.errors import ModelError
from credibly.fit.posterior import Posterior, estimates
from credibly.fit.prediction import Options, Prediction
from credibly.model.observation import Observation
from credibly.model.source import Request


def as_pandas(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame | dict):
        return pd.DataFrame(data)
    frame = nw.from_native(data)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    return pd.DataFrame(frame.to_dict(as_series=False))


class Predictive(Posterior):
    """Every method here takes new data, or uses the fitted rows, and the `Options` of `credibly.fit.prediction`."""

    def posterior_linpred(
        self, newdata: Any = None, *, transform: bool = False, **options: Unpack[Options]
    ) -> np.ndarray:
        """The linear predictor, as draws by rows. With `transform`, it is put through the inverse link."""
        prediction = Prediction.plan(self, "linpred", newdata, options, self.posterior_linpred)
        return (prediction.through_inverse_link(options.get("dpar")) if transform else prediction).array()

    def posterior_epred(self, newdata: Any = None, **options: Unpack[Options]) -> np.ndarray:
        """The outcome's mean, as draws by rows: uncertain about the parameters, but free of one outcome's noise."""
        return Prediction.plan(self, "epred", newdata, options, self.posterior_epred).array()

    def posterior_predict(self, newdata: Any = None, **options: Unpack[Options]) -> np.ndarray:
        """Simulated outcomes, as draws by rows."""
        return Prediction.plan(self, "predict", newdata, options, self.posterior_predict).array()

    def log_lik(self, newdata: Any = None, **options: Unpack[Options]) -> np.ndarray:
        """Each row's log likelihood, times its weight, as draws by rows."""
        return Prediction.plan(self, "log_lik", newdata, options, self.log_lik).array()

    def linpred_draws(
        self, newdata: Any = None, *, transform: bool = False, **options: Unpack[Options]
    ) -> pd.DataFrame:
        """`posterior_linpred` as a long table: the data's columns, `.row`, the draw's ids and `.linpred`."""
        prediction = Prediction.plan(self, "linpred", newdata, options, self.linpred_draws)
        return self._long(
            prediction.through_inverse_link(options.get("dpar")) if transform else prediction, newdata, ".linpred"
        )

    def epred_draws(self, newdata: Any = None, **options: Unpack[Options]) -> pd.DataFrame:
        """`posterior_epred` as a long table: the data's columns, `.row`, the draw's ids and `.epred`."""
        return self._long(Prediction.plan(self, "epred", newdata, options, self.epred_draws), newdata, ".epred")

    def predicted_draws(self, newdata: Any = None, **options: Unpack[Options]) -> pd.DataFrame:
        """`posterior_predict` as a long table: the data's columns, `.row`, the draw's ids and `.prediction`."""
        return self._long(
            Prediction.plan(self, "predict", newdata, options, self.predicted_draws), newdata, ".prediction"
        )

    def fitted(
        self, newdata: Any = None, *, prob: float = 0.95, robust: bool = False, **options: Unpack[Options]
    ) -> pd.DataFrame:
        """`posterior_epred`, summarised row by row."""
        return self._summarised(Prediction.plan(self, "epred", newdata, options, self.fitted), newdata, prob, robust)

    def predict(
        self, newdata: Any = None, *, prob: float = 0.95, robust: bool = False, **options: Unpack[Options]
    ) -> pd.DataFrame:
        """`posterior_predict`, summarised row by row."""
        return self._summarised(Prediction.plan(self, "predict", newdata, options, self.predict), newdata, prob, robust)

    def residuals(
        self,
        newdata: Any = None,
        *,
        method: str = "posterior_predict",
        summary: bool = True,
        prob: float = 0.95,
        robust: bool = False,
        **options: Unpack[Options],
    ) -> Any:
        """Outcomes minus simulated ones, or minus their means with method="posterior_epred".

        They are summarised row by row or, without `summary`, given as draws by rows.
        """
        prediction, y = self.residual_parts(newdata, method, options, self.residuals)
        if not summary:
            values = prediction.array()
            return np.subtract(y, values, out=values)
        return self._summarised(prediction, newdata, prob, robust, y)

    def residual_draws(
        self, newdata: Any = None, *, method: str = "posterior_predict", **options: Unpack[Options]
    ) -> pd.DataFrame:
        """`residuals` as a long table: the data's columns, `.row`, the draw's ids and `.residual`."""
        prediction, y = self.residual_parts(newdata, method, options, self.residual_draws)
        table = self._long(prediction, newdata, ".residual")
        table[".residual"] = np.repeat(y, prediction.ndraws, axis=0).ravel() - table[".residual"]
        return table

    def residual_parts(self, newdata: Any, method: str, options: Options, caller: Any) -> tuple[Prediction, np.ndarray]:
        simulated = one_of("method", method, ("posterior_predict", "posterior_epred")) == "posterior_predict"
        prediction = Prediction.plan(self, "predict" if simulated else "epred", newdata, options, caller)
        if (prediction.observations[0].labels and self.outcomes(resp=options.get("resp")).ndim == 1) or options.get(
            "dpar"
        ):
            raise ModelError("Residuals need an outcome that is a number. For categories, use pp_check().")
        return prediction, self.outcomes(newdata, resp=options.get("resp"))

    def _observed(self, newdata: Any = None, resp: str | None = None) -> Sequence[Observation]:
        return self.source.observations(Request("outcome", newdata, resp=resp), {}, np.random.default_rng(0))

    def outcomes(self, newdata: Any = None, *, resp: str | None = None) -> np.ndarray:
        """The observed outcomes, on the scale of `posterior_predict`."""
        observations = self._observed(newdata, resp)
        columns = [
            np.stack(each.y, axis=-1) if isinstance(each.y, tuple) else np.array(each.y) for each in observations
        ]
        return (
            np.concatenate(columns) if len(columns) == 1 or observations[-1].first_row else np.stack(columns, axis=-1)
        )

    @cached_property
    def _fitted_rows(self) -> Sequence[Observation]:
        return self._observed() if self.nobs else ()

    @property
    def responses(self) -> tuple[str, ...]:
        """The name of each response."""
        return tuple(each.name for each in self._fitted_rows)

    @property
    def response_name(self) -> str:
        """The response as the formula has it."""
        return ", ".join(self.responses)

    @property
    def discrete(self) -> bool:
        """Whether the outcomes are whole numbers or categories."""
        return all(each.discrete for each in self._fitted_rows)

    @property
    def categories(self) -> tuple[Any, ...]:
        """The labels of an ordinal or nominal outcome."""
        return self._fitted_rows[0].labels if len(self._fitted_rows) == 1 else ()

    @property
    def weights(self) -> np.ndarray | None:
        """Each row's weight, if the model has any."""
        return self._fitted_rows[0].weights if len(self._fitted_rows) == 1 else None

    @property
    def censoring(self) -> np.ndarray | None:
        """For each row, -1 if it is censored on the left, 0 if not at all, 1 on the right and 2 within an interval."""
        return self._fitted_rows[0].censoring if len(self._fitted_rows) == 1 else None

    def _long(self, prediction: Prediction, newdata: Any, column: str) -> pd.DataFrame:
        data = (self.data if newdata is None else as_pandas(newdata)).iloc[: prediction.rows]
        return prediction.long(data, prediction.array(copies=data.shape[1] + 7).swapaxes(0, 1), column)

    def _summarised(
        self, prediction: Prediction, newdata: Any, prob: float, robust: bool, minuend: np.ndarray | None = None
    ) -> pd.DataFrame:
        labels = prediction.observations[0].labels if prediction.purpose == "predict" else ()

        def summarise_block(rows: slice, values: np.ndarray) -> np.ndarray:
            if labels and values.ndim == 2:
                return np.stack([(values == code).mean(axis=1) for code in range(1, len(labels) + 1)], axis=1)
            values = values if minuend is None else minuend[rows, None] - values
            return summarise(np.moveaxis(values, 1, -1).reshape(-1, prediction.ndraws), prob, robust)

        columns = estimates(np.zeros((0, 2)), prob, robust).columns
        table = np.concatenate(prediction.map(summarise_block))
        index = newdata.index if isinstance(newdata, pd.DataFrame) else pd.RangeIndex(prediction.rows)
        if len(table) > prediction.rows:
            index = pd.MultiIndex.from_product(
                [index, prediction.last_axis(len(table) // prediction.rows)], names=[index.name, ".category"]
            )
        elif labels:
            columns = [f"P(Y = {label})" for label in labels]
        return pd.DataFrame(table, index=index, columns=columns)


def add_linpred_draws(
    newdata: Any, fit: Predictive, *, transform: bool = False, **options: Unpack[Options]
) -> pd.DataFrame:
    """`fit.linpred_draws(newdata)`, with the table first for `.pipe`."""
    return fit.linpred_draws(newdata, transform=transform, **options)


def add_epred_draws(newdata: Any, fit: Predictive, **options: Unpack[Options]) -> pd.DataFrame:
    """`fit.epred_draws(newdata)`, with the table first for `.pipe`."""
    return fit.epred_draws(newdata, **options)


def add_predicted_draws(newdata: Any, fit: Predictive, **options: Unpack[Options]) -> pd.DataFrame:
    """`fit.predicted_draws(newdata)`, with the table first for `.pipe`."""
    return fit.predicted_draws(newdata, **options)
