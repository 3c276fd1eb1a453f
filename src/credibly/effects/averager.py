"""Average a fit's expectations over rows, with the rows changed in the ways asked for."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd

from credibly.arguments import generator
from credibly.effects.estimand import Estimand, named_groups
from credibly.errors import ArgumentError, listing, suggestion
from credibly.fit.fit import Fit
from credibly.fit.options import PredictionOptions
from credibly.fit.prediction import Prediction
from credibly.fit.tables import as_pandas
from credibly.formula import TableLike
from credibly.kernel.rows import row_data
from credibly.model.request import MARGINAL, Changes, Purpose
from credibly.model.shortcuts import distinct_rows

CORRECTING_DRAWS = 4  # the draws on which all rows are evaluated, to correct an average over a sample of them


def _first_equal_rows(prediction: Prediction) -> np.ndarray:
    """For each row, the first row that is sure to have the same prediction. Only those need to be evaluated."""
    parts = [
        part
        for each in prediction.observations
        for value in (*each.distribution.values(), *each.parameters.values())
        for part in (value if isinstance(value, tuple) else (value,))
    ]
    arrays = row_data(parts)
    if arrays is None:
        return np.arange(prediction.rows)
    kept, matches = distinct_rows(arrays or [np.zeros(prediction.rows)])
    return kept[matches]


class Averager:
    """Call it with changes to the rows, to get the mean of each `by` group of rows in each draw.

    Every call uses the same draws and random numbers, so that results can be subtracted. `varied` names the columns
    that the calls will change. `sizes` multiplies the rows' weights.
    """

    def __init__(
        self,
        fit: Fit,
        newdata: TableLike | None,
        options: PredictionOptions,
        *,
        by: Sequence[str] = (),
        varied: Iterable[str] = (),
        sizes: np.ndarray | float = 1.0,
    ) -> None:
        self.fit, self.newdata = fit, None if newdata is None else as_pandas(newdata)
        self.rows = rows = (fit.data if self.newdata is None else self.newdata).reset_index(drop=True)
        if options.seed is None:
            # The draws are chosen before a seed is, so that without one they are those of any other prediction.
            options = options if options.ndraws is None else options.with_draw_ids(options.ids_in(fit.draws))
            options = replace(options, seed=int(generator(None).integers(2**63)))
        self.options = options
        for name in set(by) - set(rows.columns):
            raise ArgumentError(f"`by` names {name!r}, which the data lacks. {suggestion(name, rows.columns)}")
        named = [*by, *varied]
        self.fitted_groups = named_groups(fit, by, named) if options.re_formula == MARGINAL else frozenset()
        self.estimand = Estimand.of(fit, self.newdata, self.options, named, self.fitted_groups)

        grouped = rows.groupby(list(by), observed=True, dropna=False) if by else None
        self.codes = np.zeros(len(rows), int) if grouped is None else grouped.ngroup().to_numpy()
        self.keys = rows[list(by)].iloc[np.unique(self.codes, return_index=True)[1]]
        weights, *others = (each * sizes for each in fit.model.row_weights(self.newdata, options.resp))
        if not all(np.array_equal(weights, other) for other in others):
            raise ArgumentError("The responses weigh their rows differently. Choose one with `resp`.")
        totals = np.bincount(self.codes, weights)
        if not totals.all():
            keys = listing(f"{name} is {self.keys[name].iloc[totals.argmin()]}" for name in by)
            which = f" where {keys}" if by else ""
            raise ArgumentError(f"Every row{which} has a weight of 0, so there is no average. Leave those rows out.")
        self.shares = weights / totals[self.codes]

    def __call__(self, changes: Changes, factors: np.ndarray | float = 1.0, most_rows: float = np.inf) -> np.ndarray:
        """The averages, as `by` groups by draws (by categories or responses). `factors` multiplies each row's value.

        With more than `most_rows` distinct rows, it averages over a sample of that many. That can't go with `by`.
        """
        self.prediction = prediction = self._plan(changes, self.options)
        firsts, shares = _first_equal_rows(prediction), self.shares * factors
        if np.count_nonzero(firsts == np.arange(len(firsts))) <= most_rows:
            return self._sums(prediction, firsts, shares)
        return self._from_sample(changes, firsts, shares, int(most_rows))

    def on_few_draws(self, count: int) -> "Averager":
        """The same averager on about `count` of its draws, evenly spaced."""
        ids, few = self.options.ids_in(self.fit.draws), copy(self)
        few.options = self.options.with_draw_ids(ids[:: max(len(ids) // count, 1)])
        return few

    def _plan(self, changes: Changes, options: PredictionOptions) -> Prediction:
        return Prediction.plan(self.fit, Purpose.EPRED, self.newdata, options, changes, self.fitted_groups)

    def _from_sample(self, changes: Changes, firsts: np.ndarray, shares: np.ndarray, size: int) -> np.ndarray:
        """The average over a sample of the rows, less its error, which is nearly the same in every draw."""
        rng = generator(0)
        order = rng.permutation(len(shares))
        chosen = order[np.searchsorted(np.cumsum(shares[order]), (np.arange(size) + 0.5) / size)]
        sample = np.bincount(chosen, minlength=len(shares)) / size
        few = self._plan(changes, self.on_few_draws(CORRECTING_DRAWS).options)
        error = self._sums(few, firsts, sample - shares).mean(axis=1, keepdims=True)
        return self._sums(self.prediction, firsts, sample) - error

    def _sums(self, prediction: Prediction, firsts: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Each `by` group's sum of its rows' predictions times their `shares`, with equal rows evaluated once."""
        counted = np.flatnonzero(shares)
        counted = counted[np.argsort(firsts[counted], kind="stable")]
        kept, places = np.unique(firsts[counted], return_inverse=True)

        def add(sums: np.ndarray, block: slice, values: np.ndarray) -> np.ndarray:
            sums = np.zeros((len(self.keys), *values.shape[1:])) if block.start == 0 else sums
            within = slice(*np.searchsorted(places, [block.start, block.stop]))
            groups, lines = np.unique(self.codes[counted[within]], return_inverse=True)
            matrix = np.zeros((len(groups), len(values)))
            np.add.at(matrix, (lines, places[within] - block.start), shares[counted[within]])
            sums[groups] += np.tensordot(matrix, values, 1)
            return sums

        return prediction.taking(kept).fold(add, np.empty(0))

    def table(self, values: np.ndarray, column: str, **constant: str) -> pd.DataFrame:
        """The results of a call as a long table."""
        return self.prediction.long(self.keys.assign(**constant), values, column).drop(columns=".row")
