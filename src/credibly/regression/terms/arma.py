"""Each row's distribution given the earlier ones, under ARMA residuals. Those before a series starts count as zero."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from credibly.distributions.base import Distribution
from credibly.distributions.real import Normal, Symmetric
from credibly.errors import warn
from credibly.formula import Node, column_names, variables
from credibly.kernel import functions as f
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import Expr, Value, gather, recurrence, spread
from credibly.kernel.rows import RowChoice
from credibly.memory import require_memory
from credibly.model.priors import Fixed
from credibly.model.request import Purpose, Request
from credibly.regression.gaps import read_with_gaps, with_gaps
from credibly.regression.rows import PredictionDraws, Rows
from credibly.regression.terms import kalman
from credibly.regression.terms.clock import Clock
from credibly.regression.terms.gap_check import GapCheck
from credibly.regression.terms.row_covariance import Conditional, IndependentModel
from credibly.regression.terms.steps import Steps
from credibly.regression.terms.timeline import NO_ROWS, Timeline

FEWER_DRAWS = "Ask for fewer draws with `ndraws`."


class Arma:
    """A `RowCovariance`.

    Predictions are evaluated in blocks of rows, but here a row depends on all before it. So whatever carries over is
    worked out once for all rows, and added to the draws under `key`.
    """

    def __init__(self, clock: Clock, ar: Expr | None, ma: Expr | None, key: str, rescor: bool) -> None:
        self.clock, self.ar, self.ma, self.key, self.rescor = clock, ar, ma, key, rescor
        self.label, self.timeline = clock.label, clock.fitted
        self.lags = max(vector.size or 1 for vector in self.parameters())

    def parameters(self) -> Sequence[Expr]:
        return [vector for vector in (self.ar, self.ma) if vector is not None]

    def outcome_nodes(self, request: Request, outcome: Node) -> Sequence[Node]:
        """New data may give outcomes, for all rows or some. Later rows then follow on from them."""
        has_outcomes = request.newdata is not None and set(variables(outcome)) <= set(column_names(request.newdata))
        return with_gaps(outcome) if has_outcomes and request.incl_autocor else ()

    def conditional(self, rows: Rows, model: IndependentModel) -> Conditional:
        if not rows.is_training:
            return self._forecast(rows, model)
        residuals = model.training_residuals()
        if not self.clock.has_gaps:
            return Conditional(model.mean + self._carried_over(rows, residuals))
        steps = self._training_steps
        GapCheck(self.clock, model, rows, steps).require_exact(self.rescor)
        if rows.for_sampler:
            carried, variance = kalman.traced(steps.flags, steps.places, spread(residuals, len(rows)), self.ar, self.ma)
        else:
            self._require_memory(rows.draws, steps)
            known = np.zeros((len(steps.flags), rows.draws.count))
            known[steps.places] = evaluate([residuals], rows.draws.values)[0]
            carried, variance = self._means_and_variances(rows.draws, steps, known)
        return _widened(rows, model, model.mean + carried, variance)

    def simulate(self, draws: PredictionDraws, independent: Distribution, outcomes: np.ndarray) -> np.ndarray:
        assert isinstance(independent, Symmetric)
        steps = Steps.of(NO_ROWS, self.timeline, np.zeros(len(outcomes), dtype=bool))
        innovations, means = _innovations(draws, steps, independent), evaluate([independent.mu], draws.values)[0]
        innovations[steps.places] = outcomes - means
        return means + self._filtered(draws, steps, np.zeros_like(innovations), innovations)[0]

    # The training rows

    def _carried_over(self, rows: Rows, residuals: Value) -> Value:
        """With no gaps the state is known at every step, and the Kalman filter comes down to a regression on it."""
        errors, carried = self._errors(rows, residuals), 0
        for lag in range(self.lags):
            earlier, reached = self.timeline.lagged(lag + 1)
            weight = sum(vector[lag] for vector in self.parameters() if lag < (vector.size or 0))
            lagged = gather(errors, earlier) if rows.for_sampler else RowChoice(earlier)(errors)
            carried += reached * (weight * lagged)
        return carried

    def _errors(self, rows: Rows, residuals: Value) -> Value:
        """The training residuals, less their moving-average part."""
        if self.ma is None:
            return residuals
        order, residuals = self.timeline.order, spread(residuals, len(rows))
        errors = recurrence(residuals[order], -self.ma, self.timeline.depth[order])[np.argsort(order)]
        if rows.for_sampler:
            return errors
        require_memory(3 * len(order) * rows.draws.count, f"The residuals of {self.label}", FEWER_DRAWS)
        return rows.draws.add(self.key, evaluate([errors], rows.draws.values)[0])

    @cached_property
    def _training_steps(self) -> Steps:
        steps = Steps.of(NO_ROWS, self.timeline, np.ones(len(self.clock.frame), dtype=bool))
        require_memory(len(steps.flags) * (self.lags + 1) ** 2, f"The gaps of {self.label}", "Use fewer lags.")
        return steps

    # New rows

    def _forecast(self, rows: Rows, model: IndependentModel) -> Conditional:
        """A step passes on the residual of its new row if that has an outcome, and else that of its training row."""
        purpose, draws = rows.request.purpose, rows.draws
        has_outcomes = self.outcome_nodes(rows.request, model.outcome)
        y = read_with_gaps(rows.frame, model.outcome) if has_outcomes else np.full(len(rows), np.nan)
        observed = ~np.isnan(y)
        past, new = self.clock.with_new(rows.frame, continuing=not observed.any())
        steps = Steps.of(past, new, observed, self.lags if self.ma is None else None)
        if not purpose.needs_outcomes:
            _warn_of_later_outcomes(model.label, past, new, observed)
        check = GapCheck(self.clock, model, rows, steps)
        # With one autoregressive lag, an outcome is the whole state, whatever came before it.
        if purpose.needs_outcomes or self.ma is not None or self.lags > 1:
            check.require_exact(self.rescor)
        self._require_memory(draws, steps)
        known = np.zeros((len(steps.flags), draws.count))
        if len(steps.past_rows):
            residuals = RowChoice(steps.past_rows)(model.training_residuals())
            known[steps.past_places] = evaluate([residuals], draws.values)[0]
        if observed.any():
            known[steps.places[observed]] = evaluate([y - model.mean], draws.values)[0][observed]
        carried, variance = self._means_and_variances(draws, steps, known)
        if purpose is not Purpose.PREDICT:
            return _widened(rows, model, model.mean + carried, variance)
        check.require_one_sigma(steps.skipped)
        paths, _ = self._filtered(draws, steps, known, _innovations(draws, steps, model.distribution(model.mean)))
        return Conditional(model.mean + carried, Fixed(model.mean + draws.add(f"{self.key}#paths", paths)))

    # The Kalman filter, for many draws

    def _filtered(
        self, draws: PredictionDraws, steps: Steps, known: np.ndarray, innovations: np.ndarray | None = None
    ) -> np.ndarray:
        weights = np.zeros((draws.count, 2, self.lags))
        for row, vector in enumerate((self.ar, self.ma)):
            if vector is not None:
                weights[:, row, : vector.size] = draws.values[vector.payload].T
        shifts = np.empty((0, draws.count)) if innovations is None else np.ascontiguousarray(innovations)
        return kalman.filtered(steps.flags, known, shifts, weights, steps.places)

    def _means_and_variances(self, draws: PredictionDraws, steps: Steps, known: np.ndarray) -> tuple[Expr, Expr]:
        means, variances = self._filtered(draws, steps, known)
        return draws.add(f"{self.key}#means", means), draws.add(f"{self.key}#variances", variances)

    def _require_memory(self, draws: PredictionDraws, steps: Steps) -> None:
        numbers = (2 * len(steps.flags) + 4 * len(steps.places)) * draws.count
        require_memory(numbers, f"Predictions with {self.label}", FEWER_DRAWS)


def _innovations(draws: PredictionDraws, steps: Steps, distribution: Distribution) -> np.ndarray:
    """Random ones for each step. A step with no row takes the spread of the next that has one."""
    noise = copy(distribution)
    assert isinstance(noise, Symmetric)
    noise.mu = 0
    by_step = noise.map(RowChoice(steps.next_rows)).evaluated(draws.values)
    return by_step.random(draws.rng, (len(steps.flags), draws.count))


def _widened(rows: Rows, model: IndependentModel, mean: Value, variance: Value) -> Conditional:
    """After a gap, a row also has the variance of the innovations that weren't seen."""
    if rows.request.purpose.is_about_single_outcomes and isinstance(plain := model.distribution(mean), Normal):
        return Conditional(mean, replace(plain, sigma=plain.sigma * f.sqrt(variance)))
    return Conditional(mean)


def _warn_of_later_outcomes(response: str, past: Timeline, new: Timeline, observed: np.ndarray) -> None:
    ends = np.full(max(past.series.max(initial=0), new.series.max()) + 1, np.inf)
    ends[past.series[past.order]] = past.times[past.order]
    followed = np.isin(np.arange(len(observed)), new.previous[new.depth > 0])
    if (observed & followed & (new.times > ends[new.series])).any():
        warn(
            f"The new data holds {response!r} past the fitted times, so each row is predicted only one step "
            "ahead, from the outcomes before it. For a forecast, leave that column out."
        )
