"""Averages over the rows of a pooled fit, in which each draw must meet the rows of its own data set."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from credibly.errors import ReliabilityWarning, warn
from credibly.fit.fit import Fit
from credibly.fit.imputations import data_set_numbers, model_on_data_set
from credibly.fit.options import PredictionOptions
from credibly.formula import TableLike
from credibly.regression.regression import Regression

Result = TypeVar("Result")
Rest = ParamSpec("Rest")
OverRows: TypeAlias = Callable[Concatenate[Fit, TableLike | None, PredictionOptions, Rest], Result]

_DATA_SETS: WeakKeyDictionary[Fit, list[tuple[Fit, np.ndarray | None]]] = WeakKeyDictionary()


def data_sets(fit: Fit) -> list[tuple[Fit, np.ndarray | None]]:
    """The model on each data set that was fitted, with the ids of that data set's draws, or None for all draws."""
    if fit.imputations is None:
        return [(fit, None)]
    numbers, tables = data_set_numbers(fit.draws), fit.imputations.datasets
    if numbers is None or not tables:
        warn(
            "This fit holds only the first data set, so the average is over its rows. It may be off by what was "
            "imputed in them. For the pooled average, call brm_multiple() again.",
            ReliabilityWarning,
        )
        return [(fit, None)]
    if fit not in _DATA_SETS:
        assert isinstance(fit.model, Regression)
        ids = fit.draws.ids()[".draw"]
        models = {at: model_on_data_set(fit.model, tables[at - 1], at) for at in np.unique(numbers).tolist()}
        _DATA_SETS[fit] = [(Fit(model, fit.draws, fit.settings), ids[numbers == at]) for at, model in models.items()]
    return _DATA_SETS[fit]


def in_each_data_set(
    join: Callable[[list[Result]], Result],
) -> Callable[[OverRows[Rest, Result]], OverRows[Rest, Result]]:
    """Make a function of the fitted rows run once for each data set of a pooled fit, and `join` its results."""

    def decorate(function: OverRows[Rest, Result]) -> OverRows[Rest, Result]:
        @wraps(function)
        def pooled(
            fit: Fit, newdata: TableLike | None, options: PredictionOptions, /, *args: Rest.args, **kwargs: Rest.kwargs
        ) -> Result:
            if fit.imputations is None or newdata is not None:
                return function(fit, newdata, options, *args, **kwargs)
            wanted = options.ids_in(fit.draws)
            parts = [(part, wanted if ids is None else np.intersect1d(wanted, ids)) for part, ids in data_sets(fit)]
            return join(
                [function(part, None, options.with_draw_ids(ids), *args, **kwargs) for part, ids in parts if len(ids)]
            )

        return pooled

    return decorate
