"""A fit's predictions, as arrays, long tables and summaries."""

from collections.abc import Mapping
from typing import Any, Unpack

import narwhals as nw
import numpy as np
import pandas as pd

from credibly.draws import summarise
from credibly.draws.intervals import UNSTABLE_MEAN, unstable_means
from credibly.errors import ArgumentError, ReliabilityWarning, listing, warn
from credibly.fit.observed import Observed, observed_rows, one_response, scored, stacked_outcomes
from credibly.fit.posterior import Posterior
from credibly.fit.prediction import Options, Prediction, parameter_in
from credibly.fit.residuals import around, predictions_and_outcomes
from credibly.fit.summary import estimates
from credibly.formula.index import index_of
from credibly.formula.reading import aligned_columns
from credibly.model.request import Purpose


def as_pandas(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping):  # paired as a model pairs them
        aligned = aligned_columns(data, list(data))
        columns = {name: each.array if isinstance(each, pd.Series) else each for name, each in aligned.items()}
        table = pd.DataFrame(columns, index=None if any(map(np.ndim, columns.values())) else [0])
        return table.set_axis(index_of(data, len(table)))
    frame = nw.from_native(data)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    return pd.DataFrame(frame.to_dict(as_series=False))


def _refuse_mixed_outcomes(prediction: Prediction) -> None:
    """A category's position is no quantity, so it can't share a table with another response."""
    observations = prediction.observations
    if len(observations) > 1 and prediction.purpose == Purpose.PREDICT and any(each.labels for each in observations):
        names = listing(each.name for each in observations)
        raise ArgumentError(f"Categories and other outcomes can't share a table. Choose one with `resp`: {names}.")


class Predictive(Posterior):
    """Every method here takes new data, or uses the fitted rows, and the `Options` of `credibly.fit.prediction`."""

    def posterior_linpred(
        self, newdata: Any = None, *, transform: bool = False, **options: Unpack[Options]
    ) -> np.ndarray:
        """The linear predictor, as draws by rows. With `transform`, it is put through the inverse link."""
        prediction = Prediction.plan(self, Purpose.LINPRED, newdata, options, self.posterior_linpred)
        return (prediction.through_inverse_link(parameter_in(options)) if transform else prediction).array()

    def posterior_epred(self, newdata: Any = None, **options: Unpack[Options]) -> np.ndarray:
        """The outcome's mean, as draws by rows: uncertain about the parameters, but free of one outcome's noise."""
        return Prediction.plan(self, Purpose.EPRED, newdata, options, self.posterior_epred).array()

    def posterior_predict(self, newdata: Any = None, **options: Unpack[Options]) -> np.ndarray:
        """Simulated outcomes, as draws by rows.

        An ordered scale of numbers gives those numbers. Other categories are counted from 1, as `categories` has them.
        """
        prediction = Prediction.plan(self, Purpose.PREDICT, newdata, options, self.posterior_predict)
        outcomes, several = prediction.array(), len(prediction.observations) > 1
        for at, each in enumerate(prediction.observations):
            if each.scores:
                own = outcomes[..., at] if several else outcomes
                own[:] = each.scored(own)
        return outcomes

    def log_lik(self, newdata: Any = None, **options: Unpack[Options]) -> np.ndarray:
        """Each row's log likelihood, times its weight, as draws by rows."""
        return Prediction.plan(self, Purpose.LOG_LIK, newdata, options, self.log_lik).array()

    def linpred_draws(
        self, newdata: Any = None, *, transform: bool = False, **options: Unpack[Options]
    ) -> pd.DataFrame:
        """`posterior_linpred` as a long table: the data's columns, `.row`, the draw's ids and `.linpred`."""
        prediction = Prediction.plan(self, Purpose.LINPRED, newdata, options, self.linpred_draws)
        return self._long(
            prediction.through_inverse_link(parameter_in(options)) if transform else prediction, newdata, ".linpred"
        )

    def epred_draws(self, newdata: Any = None, **options: Unpack[Options]) -> pd.DataFrame:
        """`posterior_epred` as a long table: the data's columns, `.row`, the draw's ids and `.epred`."""
        return self._long(Prediction.plan(self, Purpose.EPRED, newdata, options, self.epred_draws), newdata, ".epred")

    def predicted_draws(self, newdata: Any = None, **options: Unpack[Options]) -> pd.DataFrame:
        """`posterior_predict` as a long table: the data's columns, `.row`, the draw's ids and `.prediction`."""
        return self._long(
            Prediction.plan(self, Purpose.PREDICT, newdata, options, self.predicted_draws), newdata, ".prediction"
        )

    def fitted(
        self, newdata: Any = None, *, prob: float = 0.95, robust: bool = False, **options: Unpack[Options]
    ) -> pd.DataFrame:
        """`posterior_epred`, summarised row by row."""
        return self._summarised(
            Prediction.plan(self, Purpose.EPRED, newdata, options, self.fitted), newdata, prob, robust
        )

    def predict(
        self, newdata: Any = None, *, prob: float = 0.95, robust: bool = False, **options: Unpack[Options]
    ) -> pd.DataFrame:
        """`posterior_predict`, summarised row by row."""
        return self._summarised(
            Prediction.plan(self, Purpose.PREDICT, newdata, options, self.predict), newdata, prob, robust
        )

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

        They are summarised row by row or, without `summary`, given as draws by rows. A censored row has NaN.
        """
        prediction, y = predictions_and_outcomes(self, newdata, method, options, self.residuals)
        if not summary:
            values = prediction.array()
            return around(prediction, np.subtract(y, values, out=values))
        return self._summarised(prediction, newdata, prob, robust, y)

    def residual_draws(
        self, newdata: Any = None, *, method: str = "posterior_predict", **options: Unpack[Options]
    ) -> pd.DataFrame:
        """`residuals` as a long table: the data's columns, `.row`, the draw's ids and `.residual`."""
        prediction, y = predictions_and_outcomes(self, newdata, method, options, self.residual_draws)
        table = self._long(prediction, newdata, ".residual")
        values = table[".residual"].to_numpy().reshape(len(y), prediction.ndraws, *y.shape[1:])
        table[".residual"] = around(prediction, y[:, None] - values).ravel()
        return table

    def outcomes(self, newdata: Any = None, *, resp: str | None = None) -> np.ndarray:
        """The observed outcomes, on the scale of `posterior_predict`."""
        return stacked_outcomes(list(map(scored, observed_rows(self, newdata, resp))))

    def observed(self, resp: str | None = None) -> Observed:
        """One response in the fitted rows: its outcomes `y`, and their `categories`, `weights` and `censoring`."""
        return Observed.of(scored(one_response(self, resp)))

    @property
    def response_name(self) -> str:
        """The response as the formula has it."""
        return ", ".join(self.responses)

    @property
    def categories(self) -> tuple[Any, ...]:
        """The labels of an ordinal or nominal outcome. With several responses, use `observed(resp)`."""
        return self.observed().categories if len(self.responses) == 1 else ()

    @property
    def weights(self) -> np.ndarray | None:
        """Each row's weight, if the model has any. With several responses, use `observed(resp)`."""
        return self.observed().weights if len(self.responses) == 1 else None

    @property
    def censoring(self) -> np.ndarray | None:
        """How each row is censored, as `observed(resp)` gives it for one of several responses."""
        return self.observed().censoring if len(self.responses) == 1 else None

    def data_sets(self) -> list[tuple["Predictive", np.ndarray | None]]:
        """The model on each data set that was fitted, with the ids of its own draws, or None for all."""
        return [(self, None)]

    def _long(self, prediction: Prediction, newdata: Any, column: str) -> pd.DataFrame:
        _refuse_mixed_outcomes(prediction)
        data = (self.data if newdata is None else as_pandas(newdata)).iloc[: prediction.rows]
        return prediction.long(data, prediction.array(copies=data.shape[1] + 7).swapaxes(0, 1), column)

    def _summarised(
        self, prediction: Prediction, newdata: Any, prob: float, robust: bool, minuend: np.ndarray | None = None
    ) -> pd.DataFrame:
        _refuse_mixed_outcomes(prediction)
        labels = prediction.observations[0].labels if prediction.purpose == Purpose.PREDICT else ()

        unstable: list[bool] = []

        def summarise_block(rows: slice, values: np.ndarray) -> np.ndarray:
            if labels and values.ndim == 2:
                return np.stack([(values == code).mean(axis=1) for code in range(1, len(labels) + 1)], axis=1)
            values = values if minuend is None else minuend[rows, None] - values
            if any(each.circular for each in prediction.observations):
                values = around(prediction, values, np.angle(np.exp(1j * values).sum(axis=1, keepdims=True)))
            items = np.moveaxis(values, 1, -1).reshape(-1, prediction.ndraws)
            figures = summarise(items, prob, robust)
            wide = figures[:, 1] > figures[:, 3] - figures[:, 2]  # only these need a closer look
            unstable.append(not robust and bool(unstable_means(np.sort(items[wide])).any()))
            return figures

        columns = estimates(np.zeros((0, 2)), prob, robust).columns
        table = np.concatenate(prediction.map(summarise_block))
        if any(unstable):
            warn(f"{UNSTABLE_MEAN} Pass robust=True for medians.", ReliabilityWarning)
        index = self.model.index[: prediction.rows] if newdata is None else index_of(newdata, prediction.rows)
        if (width := len(table) // prediction.rows) > 1:
            levels = [index.get_level_values(level).repeat(width) for level in range(index.nlevels)]
            categories = pd.Index(prediction.last_axis(width) * prediction.rows, name=".category")
            index = pd.MultiIndex.from_arrays([*levels, categories])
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
