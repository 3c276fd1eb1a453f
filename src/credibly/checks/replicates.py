"""One response's outcomes beside those that the fit simulates, and how a statistic of the two compares."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from credibly.checks.columns import predictors_of
from credibly.checks.rows import SEED, Rows, some_draws
from credibly.errors import ModelError
from credibly.families.traits import MuMeaning
from credibly.fit.fit import Fit
from credibly.fit.observed import coded_outcomes
from credibly.fit.options import PredictionOptions
from credibly.fit.prediction import Prediction
from credibly.formula import variables
from credibly.model.request import Purpose
from credibly.model.structure import Structure

_DRAWS, _BANDS, _LEAST_IN_BAND, _MOST_COLUMNS = 500, 6, 10, 40
_RARE = 0.004  # of simulated data sets; several checks are made of each fit, so one in twenty would give false alarms


@dataclass(frozen=True)
class Comparison:
    """A statistic's typical value in the data and in simulations, and the share of those that lie further out."""

    observed: float
    simulated: float
    tail: float

    @classmethod
    def of(cls, observed: np.ndarray, simulated: np.ndarray) -> "Comparison":
        tail = min(np.mean(simulated >= observed), np.mean(simulated <= observed))
        return cls(float(np.median(observed)), float(np.median(simulated)), float(tail))

    @property
    def beyond_chance(self) -> bool:
        return self.tail <= _RARE

    @property
    def excess(self) -> float:
        """The data's value less the simulations', or 0 if chance explains that."""
        return self.observed - self.simulated if self.beyond_chance else 0.0

    def figures(self, name: str) -> dict[str, float]:
        return {f"{name}_observed": self.observed, f"{name}_simulated": self.simulated, f"{name}_tail": self.tail}


class Replicates:
    """A response's outcomes and their simulations, as arrays of draws by rows.

    Each draw's residuals are from that draw's own means. In a correct model, the observed and the simulated residuals
    then have the same distribution, however many group effects it has fitted.
    """

    def __init__(self, fit: Fit, structure: Structure, rows: Rows, resp: str | None) -> None:
        self.fit, self.structure, self.family, self.rows = fit, structure, structure.definition, rows
        if fit.ndraws < _DRAWS // 2:
            raise ModelError(f"It takes {_DRAWS // 2} draws to tell a misfit from chance. Raise `iter`.")
        if self.family.mu_meaning is MuMeaning.QUANTILE:
            raise ModelError("Quantile regression aims at one quantile, and isn't meant to match the rest of the data.")
        self.options = PredictionOptions(draw_ids=some_draws(fit, _DRAWS), resp=resp, seed=SEED)
        self.outcomes = outcomes = coded_outcomes(fit, resp)
        y = outcomes.y[rows.positions]
        if y.ndim > 1:
            raise ModelError("Each row's outcome is several numbers, and this check needs one.")
        weights = np.ones(len(y)) if outcomes.weights is None else outcomes.weights[rows.positions]
        self.kept = np.isfinite(y) & (weights > 0)
        self.y, self.shares = y[self.kept], weights[self.kept] / weights[self.kept].sum()
        prediction = Prediction.plan(fit, Purpose.PREDICT, rows.newdata, self.options)
        self.simulated = prediction.array()[:, self.kept]
        if not np.isfinite(self.simulated).all():
            raise ModelError("Some simulated outcomes are infinite.")
        self.observed = np.broadcast_to(self.y, self.simulated.shape)
        if outcomes.censoring is not None:
            self.observed = self._completed(outcomes.censoring[rows.positions][self.kept])
        self.discrete = bool((self.simulated % 1 == 0).all())

    def _completed(self, censoring: np.ndarray) -> np.ndarray:
        """The outcomes, with each censored one drawn from its row's simulations beyond the limit."""
        if (censoring == 2).any():
            raise ModelError("Outcomes known only within an interval can't be set against simulated ones.")
        completed, rng = self.observed.copy(), np.random.default_rng(SEED)
        for row in np.flatnonzero(censoring):
            own = self.simulated[:, row]
            possible = own > self.y[row] if censoring[row] == 1 else own <= self.y[row]
            if possible.any():
                completed[:, row] = np.where(possible, own, rng.choice(own[possible], len(own)))
        return completed

    @cached_property
    def means(self) -> np.ndarray:
        try:
            means = Prediction.plan(self.fit, Purpose.EPRED, self.rows.newdata, self.options).array()[:, self.kept]
        except ModelError:  # a family with no mean
            return np.broadcast_to(self.simulated.mean(axis=0), self.simulated.shape)
        if not np.isfinite(means).all():
            raise ModelError("The outcome has no finite mean under this model.")
        return means if means.ndim == 2 else means @ np.arange(1, means.shape[2] + 1)

    @cached_property
    def residuals(self) -> tuple[np.ndarray, np.ndarray]:
        """The observed and the simulated residuals, in units of each row's spread."""
        observed, simulated = self.observed - self.means, self.simulated - self.means
        # The data count as one more simulation, or else a rare outcome would look extreme in them alone.
        squares = np.square(simulated).sum(axis=0) + np.square(observed).mean(axis=0)
        spread = np.sqrt(np.where(squares > 0, squares, 1) / (len(simulated) + 1))
        return observed / spread, simulated / spread

    def compare_outcomes(self, statistic: Callable[[np.ndarray], np.ndarray]) -> Comparison:
        return Comparison.of(statistic(self.observed), statistic(self.simulated))

    def compare_residuals(self, statistic: Callable[[np.ndarray], np.ndarray]) -> Comparison:
        return Comparison.of(*map(statistic, self.residuals))

    @cached_property
    def bands(self) -> dict[str, np.ndarray]:
        """Each predictor's values cut into a few bands with enough rows, as a matrix of weights, rows by bands."""
        found, outcomes = {}, variables(self.structure.response_node)
        predictors = [name for name in predictors_of(self.fit, self.structure) if name not in outcomes]
        for name in predictors[:_MOST_COLUMNS]:
            column = self.rows.table[name][self.kept]
            codes = pd.factorize(column)[0]
            if name not in self.fit.categorical_columns and codes.max() >= _BANDS:
                count = int(np.clip(len(codes) // _LEAST_IN_BAND, 1, _BANDS))
                codes = np.ceil(column.rank(pct=True).fillna(0).to_numpy() * count).astype(int) - 1
            sizes = np.bincount(codes[codes >= 0])
            wide = [code for code in np.argsort(-sizes)[: 4 * _BANDS] if sizes[code] >= _LEAST_IN_BAND]
            if len(wide) > 1:
                found[name] = (codes[:, None] == wide) * self.shares[:, None]
        return found

    def compare_bands(self, statistic: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> tuple[Comparison, str]:
        """Compare the statistic's maximum over the predictors, which allows for their number, and name the worst."""
        observed, simulated = (
            np.array([statistic(residuals, bands) for bands in self.bands.values()]) for residuals in self.residuals
        )
        worst = list(self.bands)[int(np.median(observed, axis=1).argmax())]
        return Comparison.of(observed.max(axis=0), simulated.max(axis=0)), worst
