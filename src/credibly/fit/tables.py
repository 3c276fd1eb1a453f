"""Predictions as the user gets them: outcomes on their own scale, long tables, and summaries of each row."""

from collections.abc import Mapping

import narwhals as nw
import numpy as np
import pandas as pd

from credibly.draws import summarise
from credibly.draws.intervals import UNSTABLE_MEAN, unstable_means
from credibly.errors import ArgumentError, ReliabilityWarning, listing, warn
from credibly.fit.prediction import Prediction
from credibly.fit.summary import estimate_columns
from credibly.formula import Table, TableLike
from credibly.formula.index import index_of
from credibly.formula.reading import aligned_columns, foreign_frame
from credibly.model.definition import ModelDefinition
from credibly.model.request import Purpose

ADDED_COLUMNS = 7  # about how many arrays of its own length a long table takes, besides the data's columns


def as_pandas(data: TableLike) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Table):
        return data.to_pandas()
    if isinstance(data, Mapping):  # its Series are matched by their labels, as they are for a model
        aligned = aligned_columns(data, list(data))
        columns = {name: each.array if isinstance(each, pd.Series) else each for name, each in aligned.items()}
        table = pd.DataFrame(columns, index=None if any(np.asarray(each).ndim for each in columns.values()) else [0])
        return table.set_axis(index_of(data, len(table)))
    frame = foreign_frame(data)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    return pd.DataFrame(frame.to_dict(as_series=False))


def simulated_outcomes(prediction: Prediction) -> np.ndarray:
    """Draws by rows (by responses). An ordered scale of numbers, such as 0 to 10, gets those numbers back."""
    outcomes, several = prediction.array(), len(prediction.observations) > 1
    for at, each in enumerate(prediction.observations):
        if each.scores:
            own = outcomes[..., at] if several else outcomes
            own[:] = each.scored(own)
    return outcomes


def _refuse_mixed_outcomes(prediction: Prediction) -> None:
    """A category's position is no quantity, so it can't share a table with another response."""
    observations = prediction.observations
    if len(observations) > 1 and prediction.purpose == Purpose.PREDICT and any(each.labels for each in observations):
        names = listing(each.name for each in observations)
        raise ArgumentError(f"Categories and other outcomes can't share a table. Choose one with `resp`: {names}.")


def long_table(model: ModelDefinition, prediction: Prediction, newdata: TableLike | None, column: str) -> pd.DataFrame:
    """The data's columns, `.row`, the draw's ids, and the prediction in `column`."""
    _refuse_mixed_outcomes(prediction)
    data = (model.data() if newdata is None else as_pandas(newdata)).iloc[: prediction.rows]
    return prediction.long(data, prediction.array(copies=data.shape[1] + ADDED_COLUMNS).swapaxes(0, 1), column)


def row_summaries(
    model: ModelDefinition,
    prediction: Prediction,
    newdata: TableLike | None,
    prob: float,
    robust: bool,
    subtract_from: np.ndarray | None = None,
) -> pd.DataFrame:
    """An estimate and an interval for each row, or each category's share of the simulated outcomes.

    With `subtract_from`, which holds the observed outcomes, it summarises the residuals.
    """
    _refuse_mixed_outcomes(prediction)
    labels = prediction.observations[0].labels if prediction.purpose == Purpose.PREDICT else ()
    unstable: list[bool] = []

    def summarise_block(rows: slice, values: np.ndarray) -> np.ndarray:
        if labels and values.ndim == 2:
            return np.stack([(values == code).mean(axis=1) for code in range(1, len(labels) + 1)], axis=1)
        values = values if subtract_from is None else subtract_from[rows, None] - values
        if any(each.circular for each in prediction.observations):
            values = prediction.wrap_angles(values, np.angle(np.exp(1j * values).sum(axis=1, keepdims=True)))
        items = np.moveaxis(values, 1, -1).reshape(-1, prediction.ndraws)
        figures = summarise(items, prob, robust)
        # A mean can be unstable only where the sd is larger than the whole interval.
        wide = figures[:, 1] > figures[:, 3] - figures[:, 2]
        unstable.append(not robust and bool(unstable_means(np.sort(items[wide])).any()))
        return figures

    columns = estimate_columns(prob)
    table = np.concatenate(prediction.map(summarise_block))
    if any(unstable):
        warn(f"{UNSTABLE_MEAN} Pass robust=True for medians.", ReliabilityWarning)
    index = model.index[: prediction.rows] if newdata is None else index_of(newdata, prediction.rows)
    if (width := len(table) // prediction.rows) > 1:
        levels = [index.get_level_values(level).repeat(width) for level in range(index.nlevels)]
        categories = pd.Index(prediction.last_axis(width) * prediction.rows, name=".category")
        index = pd.MultiIndex.from_arrays([*levels, categories])
    elif labels:
        columns = [f"P(Y = {label})" for label in labels]
    return pd.DataFrame(table, index=index, columns=columns)
