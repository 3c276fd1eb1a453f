"""Run every check that suits a fit. One that can't be made is skipped, with the reason."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from weakref import WeakKeyDictionary

import numpy as np

from credibly.checks import predictive, priors, sampler
from credibly.checks.left_out import shift_without
from credibly.checks.replicates import Replicates
from credibly.checks.rows import rows_named, some_draws, some_rows
from credibly.checks.verdict import Verdict, Verdicts
from credibly.draws import Elpd, loo_pointwise
from credibly.errors import CrediblyWarning
from credibly.fit.fit import Fit
from credibly.model.structure import Structure
from credibly.wording import counted, reason

_MOST_ROWS, _MOST_LOO_ROWS = 4000, 10_000
_SLIGHT, _DECISIVE_K = 0.1, 1.2  # a row's share of p_loo, and its Pareto k
_DECISIVE_SHIFT = 3.0  # posterior sds
_BY_EYE = {"prior": "fit.plot_prior_posterior()", "pareto_k": "fit.pp_check('intervals')"}
_JUDGED: WeakKeyDictionary[Fit, Verdicts] = WeakKeyDictionary()  # a fit never changes


@contextmanager
def quietly() -> Iterator[None]:
    """Silence warnings, for work that states its doubts in its own result."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", CrediblyWarning)
        yield


def _skipped(name: str, error: Exception) -> Verdict:
    step = f"Judge it from {_BY_EYE.get(name, 'fit.pp_check()')}."
    return Verdict(name, "skipped", f"This check couldn't be made. {reason(error)}", step)


def _attempted(name: str, make: Callable[[], Verdict | None]) -> Verdict | None:
    try:
        return make()
    except Exception as error:  # a user's own family can raise anything, and the other checks still stand
        return _skipped(name, error)


class Examination:
    """A fit's verdicts, with the costly results behind them kept for the report."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.rows = fit, some_rows(fit, _MOST_ROWS)
        self.loo_rows = some_rows(fit, _MOST_LOO_ROWS)

    def resp(self, structure: Structure) -> str | None:
        return structure.response if len(self.fit.responses) > 1 else None

    @cached_property
    def loo(self) -> Elpd:
        """Leave-one-out cross-validation of `loo_rows`."""
        if self.loo_rows.newdata is None:
            return self.fit.loo()
        log_lik = self.fit.log_lik(self.loo_rows.newdata, draw_ids=some_draws(self.fit, 2200))
        return Elpd(loo_pointwise(log_lik.T), ndraws=len(log_lik))

    @property
    def verdicts(self) -> Verdicts:
        if self.fit not in _JUDGED:
            _JUDGED[self.fit] = self._judge()
        return _JUDGED[self.fit]

    def _judge(self) -> Verdicts:
        fit = self.fit
        if fit.prior_only:
            finding = "These draws come from the priors alone, so they say nothing about the data."
            return Verdicts((Verdict("data", "problem", finding, "Fit the data with fit.update(sample_prior='no')."),))
        with quietly():
            found = [
                *(judge(fit) for judge in (sampler.modes, sampler.rhat, sampler.ess, sampler.divergences)),
                _attempted("prior", partial(priors.prior, fit)),
                *(verdict for structure in fit.structure() for verdict in self._predictive(structure)),
                _attempted("pareto_k", self._pareto_k),
            ]
        return Verdicts(tuple(filter(None, found)))

    def _predictive(self, structure: Structure) -> list[Verdict]:
        resp = self.resp(structure)
        try:
            data = Replicates(self.fit, structure, self.rows, resp)
        except Exception as error:
            return [replace(_skipped("shape", error), response=resp or "")]
        found = filter(None, (_attempted(name, partial(judge, data)) for name, judge in predictive.CHECKS.items()))
        # Every response gets the check of shape, so that is the one to say which rows were used.
        remarks = {"shape": self.rows.remark}
        return [
            replace(each, response=resp or "", finding=each.finding + remarks.get(each.check, "")) for each in found
        ]

    def _pareto_k(self) -> Verdict:
        loo, rows = self.loo, self.loo_rows
        k, high = np.nan_to_num(np.asarray(loo.pareto_k), nan=0, posinf=np.inf), loo.unreliable
        figures = {"max_pareto_k": float(k.max()), "rows_above_threshold": float(len(high)), "threshold": loo.threshold}
        weight = loo.pointwise["p_loo"].to_numpy()
        has_parts = any(equation.parts for each in self.fit.structure() for equation in each.equations)
        plain = not has_parts and len(self.fit.parameters) * 10 <= self.fit.nobs
        # Pareto k varies too much with the draws to decide by, so the most influential row is left out in a refit.
        heaviest = int(np.argmax(np.nan_to_num(weight)))
        shift = shift_without(self.fit, rows.positions[heaviest]) if plain and weight[heaviest] > 1 else None
        if shift is not None and shift.sds > _DECISIVE_SHIFT:
            finding = f"One row ({rows_named(self.fit, rows.positions[[heaviest]])}) decides the fit. {shift.text}"
            if len(others := high[(high != heaviest) & ~(weight[high] < _SLIGHT)]):
                finding += f" Pareto k is high for others too ({rows_named(self.fit, rows.positions[others])})."
            step = "Check that row for mistakes. If it is right, report the answer with and without it."
            return Verdict("pareto_k", "problem", finding + rows.remark, step, figures | {"shift": shift.sds})
        if not len(high):
            finding = f"No single row sways the fit: every Pareto k is under {loo.threshold:.2g}.{rows.remark}"
            return Verdict("pareto_k", "ok", finding, figures=figures)
        # A row that is predicted almost surely can have a high k, though nothing would change without it.
        if not len(high := high[~(weight[high] < _SLIGHT)]):
            finding = (
                f"No single row sways the fit. Some have a Pareto k above {loo.threshold:.2g}, but too little "
                "weight to matter."
            )
            return Verdict("pareto_k", "ok", finding + rows.remark, figures=figures)
        named = rows_named(self.fit, rows.positions[high[np.argsort(-k[high])]])
        which = f"Pareto k is above {loo.threshold:.2g} for {counted(len(high), 'row')} of {len(k):,} ({named})"
        exact = "fit.loo(reloo=True)" if len(high) <= 10 else "fit.kfold()"
        if len(self.fit.parameters) * 10 > self.fit.nobs:
            finding = (
                f"{which}. That is common when a model has many parameters for its rows. It makes the LOO score "
                f"unreliable, and need not mean that the estimates are wrong.{rows.remark}"
            )
            return Verdict("pareto_k", "note", finding, f"To compare this model with others, use {exact}.", figures)
        finding = f"{which}: leaving out such a row would move the estimates noticeably.{rows.remark}"
        step = (
            f"Check those rows for mistakes, and see if the answer holds without them. To compare models, use {exact}."
        )
        decisive = plain and shift is None and ((k > _DECISIVE_K) & (weight > 1)).any()
        return Verdict("pareto_k", "problem" if decisive else "note", finding, step, figures)


def check(fit: Fit) -> Verdicts:
    """Whether to trust the fit: the sampler, the priors, the predictions and influential rows, each with a next step.

    The result prints as a list, and its `.ok` is false if any check found a problem.
    """
    return Examination(fit).verdicts
