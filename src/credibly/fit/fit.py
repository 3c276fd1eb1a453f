"""The `Fit` class: a model with its draws, and everything that a user can ask of it.

Each method states its arguments and hands the work to a function in another module. Where that module belongs to a
higher layer, the method imports it when it is called. So fitting a model loads no plotting code.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from credibly.arguments import strict, with_help
from credibly.atomic import PathLike
from credibly.distributions.base import Distribution
from credibly.draws import Convergence, Draws, Elpd, convergence, gather_draws, spread_draws
from credibly.draws.labels import Label
from credibly.errors import DataError, no_such_name, suggestion
from credibly.fit.export import to_arviz
from credibly.fit.fitted_model import draws_of, parameter_names
from credibly.fit.imputations import Imputations, data_set_count, pooled_convergence
from credibly.fit.info import ModelInfo
from credibly.fit.levels import level_table, variance_table
from credibly.fit.namesakes import Namesakes
from credibly.fit.observed import Observed, on_own_scale, one_response, stacked_outcomes
from credibly.fit.options import DEFAULT_NEW_LEVELS, PREDICTION_HELP, PredictionOptions
from credibly.fit.parallel import ExecutorLike
from credibly.fit.prediction import Prediction
from credibly.fit.residuals import Residuals
from credibly.fit.sampler_arguments import AS_BEFORE, SAMPLER_HELP, Init, Same, sampler_arguments
from credibly.fit.statements import probability
from credibly.fit.summary import Summary, coefficient_table, draws_line, sections, summary_of
from credibly.fit.supplied_draws import draws_from_table
from credibly.fit.tables import long_table, row_summaries, simulated_outcomes
from credibly.formula import TableLike
from credibly.inference.diagnostics import Attempt, Diagnostics, diagnose
from credibly.inference.settings import Settings
from credibly.model.definition import ModelDefinition
from credibly.model.request import MARGINAL, Purpose
from credibly.model.structure import Structure
from credibly.regression.prior import Prior, Priors
from credibly.regression.regression import Regression
from credibly.regression.specification import Families, Formula, Specification

if TYPE_CHECKING:
    from plotnine import ggplot
    from xarray import DataTree

    from credibly.checks.verdict import Verdicts


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The result of `brm`, `brm_multiple` or `Model.sample`. It never changes.

    Attributes:
        model: The model, with its data and priors.
        draws: The draws of every variable.
        settings: The sampler's arguments.
        attempts: Each run that the sampler made. There are none for draws from the prior or from `with_draws`.
        imputations: The data sets that `brm_multiple` pooled. It is None for the fit of one data set.
    """

    model: ModelDefinition
    draws: Draws
    settings: Settings
    attempts: tuple[Attempt, ...] = ()
    imputations: Imputations | None = None

    # The model and its data

    @cached_property
    def info(self) -> ModelInfo:
        """What the model is made of: the part that each variable and each column plays."""
        return ModelInfo(self.model)

    @property
    def description(self) -> str:
        """The model in one line."""
        return "; ".join(self.info.lines).replace("\n", "; ")

    @property
    def stated(self) -> tuple[Specification, tuple[Prior, ...]] | None:
        """The formula, with its family, and the priors that `brm` was given. A `Model`'s fit has none."""
        return (self.model.parts.specification, self.model.parts.priors) if isinstance(self.model, Regression) else None

    def structure(self) -> list[Structure]:
        """For each response: its family, and the terms that predict each parameter."""
        return self.model.structure()

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return self.model.nobs

    @property
    def data(self) -> pd.DataFrame:
        """A copy of the rows and columns that the model used. A pooled fit gives those of its first data set."""
        return self.model.data()

    @strict
    def column(self, name: str) -> pd.Series:
        """One column of `data`."""
        if name not in (data := self.data).columns:
            raise DataError(f"The model uses no column {name!r}. {suggestion(name, data.columns)}")
        return data[name]

    @property
    def effects(self) -> tuple[tuple[str, ...], ...]:
        """Each column that predicts the outcome, and each pair of them that interacts."""
        return self.info.columns.effects

    @property
    def categorical_columns(self) -> tuple[str, ...]:
        """The columns that the model reads as categories."""
        return self.info.columns.categorical

    def reference_row(self) -> pd.DataFrame:
        """One typical row: numbers at their means, dates at the middle one, categories at the first, and one trial."""
        from credibly.effects.reference import typical_row

        return typical_row(self)

    # The observed outcomes

    @property
    def responses(self) -> tuple[str, ...]:
        """The name of each response."""
        return self.info.response_names

    @property
    def response_name(self) -> str:
        """The response as the formula has it."""
        return ", ".join(self.responses)

    @strict
    def outcomes(self, newdata: TableLike | None = None, *, resp: str | None = None) -> np.ndarray:
        """The observed outcomes, on the scale of `posterior_predict`."""
        return stacked_outcomes([on_own_scale(each) for each in self.model.observed(newdata, resp)])

    @strict
    def observed(self, resp: str | None = None) -> Observed:
        """One response in the fitted rows: its outcomes `y`, and their `categories`, `weights` and `censoring`."""
        return Observed.of(on_own_scale(one_response(self.model, resp)))

    @property
    def categories(self) -> tuple[Label, ...]:
        """The labels of an ordinal or nominal outcome. With several responses, use `observed(resp)`."""
        return self.observed().categories if len(self.responses) == 1 else ()

    @property
    def weights(self) -> np.ndarray | None:
        """Each row's weight, if the model has any. With several responses, use `observed(resp)`."""
        return self.observed().weights if len(self.responses) == 1 else None

    @property
    def censoring(self) -> np.ndarray | None:
        """How each row is censored. With several responses, use `observed(resp)`."""
        return self.observed().censoring if len(self.responses) == 1 else None

    # The draws

    @property
    def ndraws(self) -> int:
        """The number of draws in all chains together."""
        return self.draws.ndraws

    @property
    def prior_only(self) -> bool:
        """Whether the draws come from the prior alone."""
        return self.settings.sample_prior == "only"

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """The variables of the model itself: not lprior, copies of priors, or the sampler's records."""
        return parameter_names(self.model, self.draws)

    def get_variables(self) -> list[str]:
        """Every variable's name, as brms has it."""
        return list(self.draws.names)

    @strict
    def values(self, names: Sequence[str]) -> np.ndarray:
        """The draws of these variables, a row each."""
        return draws_of(self.draws, names)

    def as_draws_df(self) -> pd.DataFrame:
        """A row for each draw and a column for each variable, with `.chain`, `.iteration` and `.draw`."""
        return self.draws.to_frame()

    @strict
    def spread_draws(self, *specs: str, regex: bool = False) -> pd.DataFrame:
        """A column for each variable named, and for each index: "b_x", "r_g[g,term]"."""
        Namesakes.of(self).refuse_unclear(specs)
        return spread_draws(self.draws, *specs, regex=regex)

    @strict
    def gather_draws(self, *specs: str, regex: bool = False) -> pd.DataFrame:
        """As `spread_draws`, but long: names go in `.variable`, and draws in `.value`."""
        Namesakes.of(self).refuse_unclear(specs)
        return gather_draws(self.draws, *specs, regex=regex)

    @strict
    def with_draws(self, table: TableLike) -> Fit:
        """The same model with these draws: a subset of `as_draws_df()`, or draws made elsewhere."""
        return replace(self, draws=draws_from_table(table, self.model.graph, self.draws), attempts=())

    # Summaries

    @strict
    def summary(self, prob: float = 0.95, robust: bool = False, interval: str = "qi") -> Summary:
        """Estimates, intervals ("qi" or "hdi") and the sampler's checks."""
        from credibly.checks.misstated import prior_problems

        pooled = None if self.imputations is None else data_set_count(self.draws)
        origin = draws_line(self.settings, self.attempts, self.ndraws, pooled)
        problems = prior_problems(self.model, self.draws) if self.attempts else ()
        return summary_of(self, self._convergence, self.diagnostics, origin, problems, prob, robust, interval)

    def sections(self) -> dict[str, dict[str, str]]:
        """Under each heading of the summary, the variables' names and their labels there."""
        return {heading.key: {each.name: each.label for each in own} for heading, own in sections(self).items()}

    @strict
    def fixef(self, prob: float = 0.95, robust: bool = False) -> pd.DataFrame:
        """The population-level coefficients. `robust` gives medians and MADs, in place of means and sds."""
        return coefficient_table(self, prob, robust)

    @strict
    def ranef(self, prob: float = 0.95, robust: bool = False) -> pd.DataFrame:
        """How far each level's effects lie from the population's, indexed by group, level and term."""
        return level_table(self, prob, robust, totals=False)

    @strict
    def coef(self, prob: float = 0.95, robust: bool = False) -> pd.DataFrame:
        """Each level's own coefficients, which are the population's plus its deviations."""
        return level_table(self, prob, robust, totals=True)

    @strict
    def varcorr(self, prob: float = 0.95, robust: bool = False) -> pd.DataFrame:
        """The sds and correlations of each group's effects, and the residual sd, indexed by group and parameter."""
        return variance_table(self, prob, robust)

    @strict
    def prob(self, text: str) -> float:
        """The share of draws in which a statement about the variables holds: "b_x > 60 & sigma < 200"."""
        return probability(self, text)

    @strict
    def hypothesis(
        self,
        hypothesis: str | Sequence[str] | Mapping[str, str],
        class_: str | None = "b",
        *,
        group: str | None = None,
        scope: str = "standard",
        alpha: float = 0.05,
        robust: bool = False,
    ) -> pd.DataFrame:
        """A row for each statement, such as "x > 0" or "x = 0", with names as in the summary or in full.

        For > and <, `Evid.Ratio` is the posterior odds that it holds. For =, it is the Savage-Dickey Bayes factor,
        which needs proper priors; where the value lies too far in the tail, it and `Post.Prob` are upper bounds, and
        `Bound` holds "<". With class_="sd" and a `group`, names are of that group's sds. With scope "ranef" or "coef",
        each level is tested.
        """
        from credibly.checks.hypothesis import hypothesis_table

        return hypothesis_table(self, hypothesis, class_, group=group, scope=scope, alpha=alpha, robust=robust)

    # Predictions as arrays

    @strict
    @with_help(PREDICTION_HELP)
    def posterior_linpred(
        self,
        newdata: TableLike | None = None,
        *,
        transform: bool = False,
        ndraws: int | None = None,
        draw_ids: ArrayLike | None = None,
        re_formula: str | None = None,
        allow_new_levels: bool = False,
        sample_new_levels: str = DEFAULT_NEW_LEVELS,
        dpar: str | None = None,
        nlpar: str | None = None,
        resp: str | None = None,
        incl_autocor: bool = True,
        seed: int | None = None,
    ) -> np.ndarray:
        """The linear predictor, as draws by rows. With `transform`, it is put through the inverse link."""
        options = PredictionOptions.among(locals())
        return Prediction.linear(self, newdata, options, transform).array()

    @strict
    @with_help(PREDICTION_HELP)
    def posterior_epred(
        self,
        newdata: TableLike | None = None,
        *,
        ndraws: int | None = None,
        draw_ids: ArrayLike | None = None,
        re_formula: str | None = None,
        allow_new_levels: bool = False,
        sample_new_levels: str = DEFAULT_NEW_LEVELS,
        dpar: str | None = None,
        nlpar: str | None = None,
        resp: str | None = None,
        incl_autocor: bool = True,
        seed: int | None = None,
    ) -> np.ndarray:
        """The outcome's mean, as draws by rows: uncertain about the parameters, but free of one outcome's noise."""
        options = PredictionOptions.among(locals())
        return Prediction.plan(self, Purpose.EPRED, newdata, options).array()

    @strict
    @with_help(PREDICTION_HELP)
    def posterior_predict(
        self,
        newdata: TableLike | None = None,
        *,
        ndraws: int | None = None,
        draw_ids: ArrayLike | None = None,
        re_formula: str | None = None,
        allow_new_levels: bool = False,
        sample_new_levels: str = DEFAULT_NEW_LEVELS,
        dpar: str | None = None,
        nlpar: str | None = None,
        resp: str | None = None,
        incl_autocor: bool = True,
        seed: int | None = None,
    ) -> np.ndarray:
        """Simulated outcomes, as draws by rows.

        An ordered scale of numbers gives those numbers. Other categories are counted from 1, as `categories` has them.
        """
        options = PredictionOptions.among(locals())
        return simulated_outcomes(Prediction.plan(self, Purpose.PREDICT, newdata, options))

    @strict
    @with_help(PREDICTION_HELP)
    def log_lik(
        self,
        newdata: TableLike | None = None,
        *,
        ndraws: int | None = None,
        draw_ids: ArrayLike | None = None,
        re_formula: str | None = None,
        allow_new_levels: bool = False,
        sample_new_levels: str = DEFAULT_NEW_LEVELS,
        dpar: str | None = None,
        nlpar: str | None = None,
        resp: str | None = None,
        incl_autocor: bool = True,
        seed: int | None = None,
    ) -> np.ndarray:
        """Each row's log likelihood, times its weight, as draws by rows."""
        options = PredictionOptions.among(locals())
        return Prediction.plan(self, Purpose.LOG_LIK, newdata, options).array()

    # Predictions as long tables

    @strict
    @with_help(PREDICTION_HELP)
    def linpred_draws(
        self,
        newdata: TableLike | None = None,
        *,
        transform: bool = False,
        ndraws: int | None = None,
        draw_ids: ArrayLike | None = None,
        re_formula: str | None = None,
        allow_new_levels: bool = False,
        sample_new_levels: str = DEFAULT_NEW_LEVELS,
        dpar: str | None = None,
        nlpar: str | None = None,
        resp: str | None = None,
        incl_autocor: bool = True,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """`posterior_linpred` as a long table: the data's columns, `.row`, the draw's ids and `.linpred`."""
        options = PredictionOptions.among(locals())
        return long_table(self.model, Prediction.linear(self, newdata, options, transform), newdata, ".linpred")

    @strict
    @with_help(PREDICTION_HELP)
    def epred_draws(
        self,
        newdata: TableLike | None = None,
        *,
        ndraws: int | None = None,
        draw_ids: ArrayLike | None = None,
        re_formula: str | None = None,
        allow_new_levels: bool = False,
        sample_new_levels: str = DEFAULT_NEW_LEVELS,
        dpar: str | None = None,
        nlpar: str | None = None,
        resp: str | None = None,
        incl_autocor: bool = True,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """`posterior_epred` as a long table: the data's columns, `.row`, the draw's ids and `.epred`."""
        options = PredictionOptions.among(locals())
        return long_table(self.model, Prediction.plan(self, Purpose.EPRED, newdata, options), newdata, ".epred")

    @strict
    @with_help(PREDICTION_HELP)
    def predicted_draws(
        self,
        newdata: TableLike | None = None,
        *,
        ndraws: int | None = None,
        draw_ids: ArrayLike | None = None,
        re_formula: str | None = None,
        allow_new_levels: bool = False,
        sample_new_levels: str = DEFAULT_NEW_LEVELS,
        dpar: str | None = None,
        nlpar: str | None = None,
        resp: str | None = None,
        incl_autocor: bool = True,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """`posterior_predict` as a long table: the data's columns, `.row`, the draw's ids and `.prediction`."""
        options = PredictionOptions.among(locals())
        return long_table(self.model, Prediction.plan(self, Purpose.PREDICT, newdata, options), newdata, ".prediction")

    @strict
    @with_help(PREDICTION_HELP)
    def residual_draws(
        self,
        newdata: TableLike | None = None,
        *,
        method: str = "posterior_predict",
        ndraws: int | None = None,
        draw_ids: ArrayLike | None = None,
        re_formula: str | None = None,
        allow_new_levels: bool = False,
        sample_new_levels: str = DEFAULT_NEW_LEVELS,
        dpar: str | None = None,
        nlpar: str | None = None,
        resp: str | None = None,
        incl_autocor: bool = True,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """`residuals` as a long table: the data's columns, `.row`, the draw's ids and `.residual`."""
        options = PredictionOptions.among(locals())
        return Residuals.plan(self, newdata, method, options, "residual_draws").long_table()

    # Predictions summarised row by row

    @strict
    @with_help(PREDICTION_HELP)
    def fitted(
        self,
        newdata: TableLike | None = None,
        *,
        prob: float = 0.95,
        robust: bool = False,
        ndraws: int | None = None,
        draw_ids: ArrayLike | None = None,
        re_formula: str | None = None,
        allow_new_levels: bool = False,
        sample_new_levels: str = DEFAULT_NEW_LEVELS,
        dpar: str | None = None,
        nlpar: str | None = None,
        resp: str | None = None,
        incl_autocor: bool = True,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """`posterior_epred`, summarised row by row."""
        options = PredictionOptions.among(locals())
        return row_summaries(self.model, Prediction.plan(self, Purpose.EPRED, newdata, options), newdata, prob, robust)

    @strict
    @with_help(PREDICTION_HELP)
    def predict(
        self,
        newdata: TableLike | None = None,
        *,
        prob: float = 0.95,
        robust: bool = False,
        ndraws: int | None = None,
        draw_ids: ArrayLike | None = None,
        re_formula: str | None = None,
        allow_new_levels: bool = False,
        sample_new_levels: str = DEFAULT_NEW_LEVELS,
        dpar: str | None = None,
        nlpar: str | None = None,
        resp: str | None = None,
        incl_autocor: bool = True,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """`posterior_predict`, summarised row by row."""
        options = PredictionOptions.among(locals())
        prediction = Prediction.plan(self, Purpose.PREDICT, newdata, options)
        return row_summaries(self.model, prediction, newdata, prob, robust)

    @strict
    @with_help(PREDICTION_HELP)
    def residuals(
        self,
        newdata: TableLike | None = None,
        *,
        method: str = "posterior_predict",
        summary: bool = True,
        prob: float = 0.95,
        robust: bool = False,
        ndraws: int | None = None,
        draw_ids: ArrayLike | None = None,
        re_formula: str | None = None,
        allow_new_levels: bool = False,
        sample_new_levels: str = DEFAULT_NEW_LEVELS,
        dpar: str | None = None,
        nlpar: str | None = None,
        resp: str | None = None,
        incl_autocor: bool = True,
        seed: int | None = None,
    ) -> pd.DataFrame | np.ndarray:
        """Outcomes minus simulated ones, or minus their means with method="posterior_epred".

        They are summarised row by row or, without `summary`, given as draws by rows. A censored row has NaN.
        """
        options = PredictionOptions.among(locals())
        residuals = Residuals.plan(self, newdata, method, options, "residuals")
        return residuals.summary(prob, robust) if summary else residuals.array()

    # Averages over rows

    @strict
    @with_help(PREDICTION_HELP)
    def average_prediction(
        self,
        newdata: TableLike | None = None,
        *,
        at: Mapping[str, object] | None = None,
        by: str | Sequence[str] | None = None,
        ndraws: int | None = None,
        draw_ids: ArrayLike | None = None,
        re_formula: str | None = None,
        allow_new_levels: bool = False,
        sample_new_levels: str = DEFAULT_NEW_LEVELS,
        dpar: str | None = None,
        nlpar: str | None = None,
        resp: str | None = None,
        incl_autocor: bool = False,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """Draws of the mean outcome over the rows, as `.epred`. `at` sets columns to one value in every row.

        It describes those rows, in their own groups. With re_formula="marginal", it is for the population of groups.
        `by` gives an average for each value of a column. `.attrs["estimand"]` says what was averaged over.
        """
        from credibly.effects.averages import average_prediction

        options = PredictionOptions.among(locals())
        return average_prediction(self, newdata, options, at=at, by=by)

    @strict
    @with_help(PREDICTION_HELP)
    def average_contrast(
        self,
        column: str,
        values: Sequence[object] | None = None,
        newdata: TableLike | None = None,
        *,
        at: Mapping[str, object] | None = None,
        by: str | Sequence[str] | None = None,
        comparison: str = "difference",
        ndraws: int | None = None,
        draw_ids: ArrayLike | None = None,
        re_formula: str | None = MARGINAL,
        allow_new_levels: bool = False,
        sample_new_levels: str = DEFAULT_NEW_LEVELS,
        dpar: str | None = None,
        nlpar: str | None = None,
        resp: str | None = None,
        incl_autocor: bool = False,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """Draws, as `.value`, of how the mean outcome changes if every row has another value of a column.

        Each of `values` is compared with the first. They default to a categorical column's levels, and otherwise to
        each row's own value and that plus 1. `comparison` is "difference" or "ratio". `at` and `by` are as in
        `average_prediction`. The result is for the population of groups, but for those named in `by`, `at` or
        `column`. With re_formula=None, it is for the fitted groups.
        """
        from credibly.effects.averages import average_contrast

        options = PredictionOptions.among(locals())
        return average_contrast(self, newdata, options, column, values, at=at, by=by, comparison=comparison)

    @strict
    @with_help(PREDICTION_HELP)
    def average_slope(
        self,
        column: str,
        newdata: TableLike | None = None,
        *,
        at: Mapping[str, object] | None = None,
        by: str | Sequence[str] | None = None,
        ndraws: int | None = None,
        draw_ids: ArrayLike | None = None,
        re_formula: str | None = MARGINAL,
        allow_new_levels: bool = False,
        sample_new_levels: str = DEFAULT_NEW_LEVELS,
        dpar: str | None = None,
        nlpar: str | None = None,
        resp: str | None = None,
        incl_autocor: bool = False,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """Draws, as `.value`, of how fast the mean outcome changes with a numeric column, averaged over the rows.

        A jump, such as I(x >= 40) makes, is no part of a slope. A column with two values gets the slope of the
        line between them. `at`, `by` and groups are treated as in `average_contrast`.
        """
        from credibly.effects.averages import average_slope

        options = PredictionOptions.among(locals())
        return average_slope(self, newdata, options, column, at=at, by=by)

    # Checks

    def check(self) -> Verdicts:
        """Whether to trust the fit: the sampler, priors, predictions and influential rows, each with a next step.

        The result prints as a list, and its `.ok` is false if any check found a problem.
        """
        from credibly.checks.examination import check

        return check(self)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """The sampler's checks: divergences, R-hat and effective sample sizes, and every attempt made."""
        flat = {name for block in self.model.graph.blocks for name in block.improper()}
        return diagnose(self.draws, self.parameters, self._convergence, self.attempts, flat)

    @cached_property
    def _convergence(self) -> Convergence:
        chains = self.draws.by_chain()[: len(self.parameters)]
        return convergence(chains) if self.imputations is None else pooled_convergence(chains, self.draws)

    @strict
    def loo_pit(self, *, resp: str | None = None, seed: int | None = None) -> np.ndarray:
        """Where each outcome falls among its leave-one-out predictions, from 0 to 1. A good fit makes these uniform.

        A tie with a discrete prediction is broken at random, as is the place of a censored outcome beyond its limit.
        A missing outcome gives NaN.
        """
        from credibly.checks.crossvalidation import loo_pit

        return loo_pit(self, resp, seed)

    # Priors

    def prior_summary(self) -> pd.DataFrame:
        """The prior that each parameter got, and whether it was stated or a default."""
        return self.model.prior_table()

    def priors(self) -> dict[str, Distribution]:
        """The prior of each variable that has one of its own."""
        return {name: prior for block in self.model.graph.blocks for name, prior in block.marginals().items()}

    @strict
    def log_prior(self, priors: str | Sequence[str] | None = None) -> np.ndarray:
        """Each draw's log prior density: of all top-level priors, or of those of these classes or variables."""
        from credibly.checks.influence import log_prior

        return log_prior(self, priors)

    def total_log_lik(self) -> np.ndarray:
        """Each draw's log likelihood of all the rows together."""
        from credibly.checks.influence import total_log_lik

        return total_log_lik(self)

    @strict
    def powerscale_sensitivity(
        self,
        variable: str | Sequence[str] | None = None,
        *,
        priors: str | Sequence[str] | None = None,
        threshold: float = 0.05,
    ) -> pd.DataFrame:
        """How far each variable's posterior moves when the priors, or the likelihood, count a little more or less.

        Sensitivity to both suggests that they conflict; to the priors alone, that the data say little. `priors`
        chooses which to scale, by class or variable.
        """
        from credibly.checks.influence import powerscale_sensitivity

        return powerscale_sensitivity(self, variable, priors, threshold)

    @strict
    def compare_priors(
        self,
        alternatives: Mapping[str, Priors],
        variable: str | Sequence[str] | None = None,
        *,
        summary: bool = True,
        prob: float = 0.95,
        executor: ExecutorLike | None = None,
    ) -> pd.DataFrame:
        """Refit under each named change of priors, and set the posteriors beside this one, which is named "original".

        Without `summary`, it gives their draws as a long table, with the name in `.prior`. The refits run on
        `executor`, or on threads. One that can't be sampled gets a warning, and is left out.
        """
        from credibly.checks.influence import compare_priors

        return compare_priors(self, alternatives, variable, summary=summary, prob=prob, executor=executor)

    @strict
    def without_prior(self, name: str, *others: str) -> Fit:
        """A new fit in which these variables' priors are flat, and all other priors are kept."""
        from credibly.checks.influence import without_priors

        return without_priors(self, (name, *others))

    # Comparing models

    @strict
    def loo(self, *, reloo: bool = False, resp: str | None = None, executor: ExecutorLike | None = None) -> Elpd:
        """Leave-one-out cross-validation, by Pareto-smoothed importance sampling.

        With `reloo`, the model is refitted without each row for which that approximation fails. `resp` scores one of
        several responses.
        """
        from credibly.checks.crossvalidation import loo

        return loo(self, resp, reloo=reloo, executor=executor)

    @strict
    def kfold(
        self,
        K: int = 10,
        *,
        folds: str | ArrayLike | None = None,
        group: str | ArrayLike | None = None,
        resp: str | None = None,
        seed: int = 0,
        executor: ExecutorLike | None = None,
    ) -> Elpd:
        """Cross-validation by refitting without each of `K` folds of the rows.

        With `group`, whole groups are left out together, which tests prediction for new groups. `folds` gives each
        row's fold directly. Each is the name of a column of the data, a Series, which is matched by its index, or an
        array. The default seed gives all fits of the same rows the same folds.

        If a fold can't be fitted, its rows and the total are NaN, and the other rows are kept. `resp` scores one of
        several responses, though whole rows are still left out.
        """
        from credibly.checks.crossvalidation import kfold

        return kfold(self, K, folds=folds, group=group, resp=resp, seed=seed, executor=executor)

    @strict
    @with_help(PREDICTION_HELP)
    def bayes_r2(
        self,
        newdata: TableLike | None = None,
        *,
        ndraws: int | None = None,
        draw_ids: ArrayLike | None = None,
        re_formula: str | None = None,
        allow_new_levels: bool = False,
        sample_new_levels: str = DEFAULT_NEW_LEVELS,
        dpar: str | None = None,
        nlpar: str | None = None,
        resp: str | None = None,
        incl_autocor: bool = True,
        seed: int | None = None,
    ) -> np.ndarray:
        """Draws of var(means) / (var(means) + var(residuals)), with a column for each response if there are several.

        Rows count by their weights, and those whose outcome is missing are left out.
        """
        from credibly.checks.explained import bayes_r2

        options = PredictionOptions.among(locals())
        return bayes_r2(self, newdata, options)

    @strict
    def log_marginal_likelihood(self, *, seed: int | None = None) -> float:
        """The log probability of the data under the model, averaged over its priors, which must be proper.

        It samples again, as bridge sampling needs the sampler's own coordinates. Unlike a posterior, it depends
        strongly on how wide the priors are. It is conditional on the predictors, the measured values in me() included.
        """
        from credibly.checks.evidence import log_marginal_likelihood

        return log_marginal_likelihood(self, seed)

    # Plots

    @strict
    def plot(self, variable: str | Sequence[str] | None = None) -> ggplot:
        """Each variable's density beside the trace of each chain, with divergences marked under the traces."""
        from credibly.plots import plot

        return plot(self, variable)

    @strict
    def plot_ranks(self, variable: str | Sequence[str] | None = None, *, bins: int = 20) -> ggplot:
        """How each chain's draws rank among those of all chains. Chains that agree give level lines."""
        from credibly.plots import plot_ranks

        return plot_ranks(self, variable, bins=bins)

    @strict
    def pairs(self, variable: str | Sequence[str] | None = None, *, ndraws: int = 1000) -> ggplot:
        """The draws of each pair of variables: `ndraws` of them, and in red every one that diverged."""
        from credibly.plots import pairs

        return pairs(self, variable, ndraws=ndraws)

    @strict
    def plot_ranef(self, group: str | None = None, *, prob: float = 0.95) -> ggplot:
        """The median and interval of every level's effect, with a panel for each grouping factor and coefficient."""
        from credibly.plots import plot_ranef

        return plot_ranef(self, group, prob=prob)

    @strict
    def plot_prior_posterior(self, variable: str | Sequence[str] | None = None) -> ggplot:
        """Each variable's prior, likelihood and posterior.

        The likelihood is the variable's posterior in a refit where its own prior is flat, and other priors are kept.
        """
        from credibly.plots import plot_prior_posterior

        return plot_prior_posterior(self, variable)

    @strict
    def powerscale_plot_dens(
        self, variable: str | Sequence[str] | None = None, priors: str | Sequence[str] | None = None
    ) -> ggplot:
        """Each variable's posterior with the prior, and then the likelihood, raised to the powers 0.8, 1 and 1.25.

        `priors` chooses the priors to scale, as in `powerscale_sensitivity`.
        """
        from credibly.plots import powerscale_plot_dens

        return powerscale_plot_dens(self, variable, priors)

    @strict
    def conditional_effects(
        self,
        effects: str | Sequence[str | tuple[str, ...]] | None = None,
        *,
        conditions: TableLike | None = None,
        int_conditions: Mapping[str, ArrayLike] | None = None,
        method: str = "posterior_epred",
        spaghetti: bool = False,
        ndraws: int | None = None,
        prob: float = 0.95,
        points: bool = False,
        re_formula: str | None = "NA",
        dpar: str | None = None,
        nlpar: str | None = None,
        resp: str | None = None,
        resolution: int = 100,
        seed: int | None = None,
    ) -> ggplot:
        """The median prediction and its interval along each effect ("x", or "x:g" for a curve at each value of g).

        Other numbers are held at their means and other categories at their first levels, or as `conditions` sets them,
        with a panel for each setting. `int_conditions` gives the values for an effect's own columns. `spaghetti` draws
        `ndraws` single lines in place of the band, and `points` adds the data. The plot's `.data` has the predictors
        with `estimate__`, `se__`, `lower__` and `upper__`. Autocorrelation is left out, and a Cox model shows hazard
        ratios.
        """
        from credibly.plots import conditional_effects

        return conditional_effects(
            self,
            effects,
            conditions=conditions,
            int_conditions=int_conditions,
            method=method,
            spaghetti=spaghetti,
            ndraws=ndraws,
            prob=prob,
            points=points,
            re_formula=re_formula,
            dpar=dpar,
            nlpar=nlpar,
            resp=resp,
            resolution=resolution,
            seed=seed,
        )

    @strict
    def pp_check(
        self,
        type: str | None = None,
        *,
        ndraws: int | None = None,
        stat: str | Callable[[np.ndarray], float] | Sequence[str | Callable[[np.ndarray], float]] | None = None,
        group: str | ArrayLike | None = None,
        newdata: TableLike | None = None,
        resp: str | None = None,
        seed: int | None = None,
    ) -> ggplot:
        """The observed outcomes against `ndraws` data sets simulated from the fit.

        `type` is "dens_overlay", "ecdf_overlay", "hist", "bars", "rootogram", "km_overlay", "stat", "stat_2d",
        "intervals", "scatter_avg" or "loo_pit"; left out, it suits the outcome. `stat` is a name such as "sd" or a
        function of the outcomes ("mean" by default), or two for "stat_2d". `group` is a column's name or a value for
        each row, and gives a panel for each group.
        """
        from credibly.plots import pp_check

        return pp_check(self, type, ndraws=ndraws, stat=stat, group=group, newdata=newdata, resp=resp, seed=seed)

    # Refitting, saving and sharing

    @strict
    @with_help(SAMPLER_HELP)
    def update(
        self,
        formula: Formula | None = None,
        *,
        newdata: TableLike | Sequence[TableLike] | None = None,
        family: Families | None = None,
        prior: Priors = None,
        data2: Mapping[str, pd.DataFrame] | None = None,
        sample_prior: str | Same = AS_BEFORE,
        chains: int | Same = AS_BEFORE,
        iter: int | Same = AS_BEFORE,
        warmup: int | Same | None = AS_BEFORE,
        thin: int | Same = AS_BEFORE,
        cores: int | Same | None = AS_BEFORE,
        seed: int | Same | None = AS_BEFORE,
        refresh: int | Same | None = AS_BEFORE,
        adapt_delta: float | Same | None = AS_BEFORE,
        max_treedepth: int | Same = AS_BEFORE,
        init: Init | Same = AS_BEFORE,
        file: PathLike | None = None,
        executor: ExecutorLike | None = None,
    ) -> Fit:
        """A new fit, with these changed and all else as it was. In a formula, `.` is what stood there: ". ~ . + z".

        New priors replace the old ones for the same parameters, and join the rest. A fit from `brm_multiple` is
        refitted on every data set: it takes a list of them as `newdata`, and an `executor`, but no `file`.
        """
        from credibly.refitting import ModelChanges, update

        sampler = sampler_arguments(locals())
        return update(self, ModelChanges(formula, newdata, family, prior, data2), sampler, file, executor)

    @strict
    def save(self, path: PathLike) -> None:
        """Write the fit to one file, which `credibly.load` reads. It holds only the data columns that the model uses.

        An earlier fit at that path is replaced. Any other file is not.
        """
        from credibly.storage.fits import save

        save(self, path)

    @strict
    def report(
        self, path: PathLike, *, ask: str | Sequence[str] = (), title: str | None = None, data_code: str | None = None
    ) -> Path:
        """Write the answer in plain words, with the verdict on the fit and all the evidence, and return the path.

        Args:
            path: Ends in .html for one page that opens offline, or in .md for Markdown beside a folder of figures.
            ask: Statements whose chances to give, as in `prob`: ["b_x > 60"].
            title: The heading.
            data_code: How the data were loaded, such as "cb.read_data('sales.csv')". It is shown, and never run.
        """
        from credibly.report import report

        return report(self, path, ask=ask, title=title, data_code=data_code)

    @strict
    def to_arviz(
        self, *, log_likelihood: bool = True, posterior_predictive: bool = False, seed: int | None = None
    ) -> DataTree:
        """An xarray DataTree in ArviZ's layout, on which az.summary, az.loo and az.psense_summary work.

        Rows with a missing outcome or no weight are left out. With several responses, az.loo takes them together, and
        its `var_name` and az.loo_pit take them one at a time.

        ArviZ reads a DataTree only from version 1, so where an older one is installed this is its InferenceData.
        """
        return to_arviz(self, log_likelihood=log_likelihood, posterior_predictive=posterior_predictive, seed=seed)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def __reduce__(self) -> tuple[type[Fit], tuple[object, ...]]:
        # A pickle holds the fields alone, and nothing that was cached.
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    if not TYPE_CHECKING:  # a type checker that saw this method would accept any misspelt name

        def __getattr__(self, name: str) -> object:
            raise no_such_name("A fit", name, dir(type(self)))
