"""How the prediction changes with one predictor, or two, while the others are held. The results are tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from credibly.arguments import fraction, generator, one_of, whole_number
from credibly.draws import summarise
from credibly.effects.arrays import clip_huge
from credibly.effects.estimand import named_groups
from credibly.effects.exposure import Exposure
from credibly.effects.grid import Effect, Effects, chosen_effects, condition_rows
from credibly.effects.labels import value_labels
from credibly.errors import ArgumentError
from credibly.families.traits import MuMeaning
from credibly.fit.fit import Fit
from credibly.fit.observed import Observed
from credibly.fit.options import PredictionOptions
from credibly.fit.prediction import Prediction
from credibly.formula.nodes import variables_in
from credibly.model.request import Purpose
from credibly.model.structure import Structure

METHODS = {"posterior_epred": Purpose.EPRED, "posterior_predict": Purpose.PREDICT, "posterior_linpred": Purpose.LINPRED}
_MOST_EFFECTS, _SINGLE_DRAWS = 9, 50
_NO_ERROR = 1e-12  # me() refuses a standard error of exactly zero


@dataclass(frozen=True)
class Target:
    """The quantity that is predicted."""

    response: Observed
    structure: Structure
    purpose: Purpose
    parameter: str | None  # a distributional or non-linear parameter, in place of the outcome
    is_hazard_ratio: bool  # whether it is mu as a multiple of the reference row's

    @classmethod
    def of(cls, fit: Fit, method: str, dpar: str | None, nlpar: str | None, resp: str | None) -> "Target":
        purpose, response = METHODS[one_of("method", method, METHODS)], fit.observed(resp)
        structure = fit.info.responses[fit.responses.index(response.name)]
        if response.categories and purpose is Purpose.PREDICT:
            raise ArgumentError(
                "Categories have no median or interval. Leave `method` out to plot their probabilities."
            )
        # A model of the hazard has no mean time to show.
        has_hazard = structure.definition.mu_meaning is MuMeaning.HAZARD_RATIO
        is_ratio = has_hazard and purpose is Purpose.EPRED and not (dpar or nlpar)
        return cls(response, structure, purpose, "mu" if is_ratio else nlpar or dpar, is_ratio)

    @property
    def is_on_outcome_scale(self) -> bool:
        return self.parameter is None and self.purpose is not Purpose.LINPRED

    def column_names(self, count: int) -> list[str]:
        """The categories, or the linear predictors, where each row has `count` predictions."""
        names, equations = value_labels(self.response.categories), self.structure.equations
        if self.is_on_outcome_scale:
            return names
        if any(part.kind == "cs" for part in equations[0].parts):
            return [f"{below} | {above}" for below, above in pairwise(names)]
        return names[1:] or [each.name for each in equations[:count]]


@dataclass(frozen=True)
class Estimates:
    """The predictions along one effect."""

    effect: Effect
    table: pd.DataFrame  # the grid, with `estimate__`, `se__`, `lower__`, `upper__` and, for categories, `cats__`
    single_draws: np.ndarray  # a few draws by the table's rows, if they were asked for


@dataclass(frozen=True)
class ConditionalEffects:
    target: Target
    estimates: Sequence[Estimates]
    available: int  # how many effects there are, of which only the first few may have been worked out
    data: pd.DataFrame
    categorical_conditions: frozenset[str]  # the categorical columns that `conditions` sets
    reference: pd.DataFrame  # the row whose values are used wherever nothing else sets them
    held: Mapping[str, object]  # those of its values that bear on the predictions
    groups_shown: frozenset[str]  # the groupings whose levels get their own effects
    groups_left_out: frozenset[str]  # the groupings whose effects are set to 0
    uses_true_values: bool  # whether predictors that are measured with error were taken as exact

    @property
    def effects(self) -> list[Effect]:
        return [each.effect for each in self.estimates]

    @property
    def exposure(self) -> Exposure:
        return Exposure.of(self.target.structure)

    def outcomes_at_reference(self) -> np.ndarray:
        """The observed outcomes, rescaled to the reference row's exposure."""
        y, sizes = self.target.response.y, self.exposure.size(self.data)
        return (y * self.exposure.size(self.reference) / np.where(sizes, sizes, 1))[~np.isnan(y)]

    def outcomes_beside(self, effect: Effect, setting: pd.Series, rows: np.ndarray) -> np.ndarray:
        """These rows' outcomes, rescaled to the exposure of the curve that `setting`, a row of a table, lies on.

        A row gives NaN if it belongs to another curve, or to other categories than the conditions name.
        """
        data, along, by = self.data.iloc[rows], effect.along, effect.by
        on_curve = data.assign(**{name: setting[name] for name in data if name not in effect.columns})
        with np.errstate(divide="ignore", invalid="ignore"):
            outcomes = self.target.response.y[rows] * self.exposure.size(on_curve) / self.exposure.size(data)
        kept = np.isfinite(outcomes)
        for name in self.categorical_conditions.difference(effect.columns):
            kept &= (data[name] == setting[name]).to_numpy()
        if by:
            kept &= by.nearest(data[by.column]) == by.labels.index(setting["effect2__"])
        if along.labels:
            kept &= data[along.column].isin(along.values).to_numpy()
        return np.where(kept, outcomes, np.nan)


def _standard_error_columns(structure: Structure) -> set[str]:
    """The columns that hold the standard errors of predictors that are measured with error."""
    parts = [part for equation in structure.equations for part in equation.parts if part.standard_errors]
    errors = variables_in(node for part in parts for node in part.standard_errors)
    return set(errors).difference(variables_in(node for part in parts for node in part.nodes))


def _summarised(target: Target, effect: Effect, grid: pd.DataFrame, draws: np.ndarray, prob: float) -> pd.DataFrame:
    table = grid.assign(effect__=effect.name)
    if draws.ndim == 3:
        table = table.merge(pd.DataFrame({"cats__": target.column_names(draws.shape[2])}), how="cross")
    figures = summarise(clip_huge(draws).reshape(len(draws), -1).T, prob, robust=True)
    table[["estimate__", "se__", "lower__", "upper__"]] = figures
    return table


def _held(reference: pd.DataFrame, relevant: set[str]) -> dict[str, object]:
    rounded = reference.round(dict.fromkeys(reference.select_dtypes("number"), 12))  # a mean of 0, and not 2e-16
    return {name: next(iter(rounded[name])) for name in rounded if name in relevant}


def conditional_effects(
    fit: Fit,
    effects: Effects = None,
    *,
    conditions: object = None,
    int_conditions: Mapping[str, ArrayLike] | None = None,
    method: str = "posterior_epred",
    single_draws: bool = False,
    ndraws: int | None = None,
    prob: float = 0.95,
    re_formula: str | None = "NA",
    dpar: str | None = None,
    nlpar: str | None = None,
    resp: str | None = None,
    resolution: int = 100,
    seed: int | None = None,
) -> ConditionalEffects:
    """The numbers behind `Fit.conditional_effects`, which describes the arguments.

    With `single_draws`, the summaries use every draw, and `ndraws` says how many are also kept one by one.
    """
    target, prob, data = Target.of(fit, method, dpar, nlpar, resp), fraction("prob", prob), fit.data
    structure, resolution = target.structure, whole_number("resolution", resolution, 2)
    available = chosen_effects(fit, structure, data, effects, int_conditions or {}, resolution)
    chosen = available[:_MOST_EFFECTS] if effects is None else available
    settings, reference, rng = condition_rows(data, conditions), fit.reference_row(), generator(seed)
    if errors := sorted(_standard_error_columns(structure).intersection(data.columns)):
        reference[errors] *= _NO_ERROR
    kept = whole_number("ndraws", ndraws or min(_SINGLE_DRAWS, fit.ndraws), 1, fit.ndraws) if single_draws else 0
    options = PredictionOptions(
        ndraws=None if single_draws else ndraws,
        re_formula=re_formula,
        dpar=target.parameter if target.is_hazard_ratio else dpar,
        nlpar=nlpar,
        resp=resp,
        incl_autocor=False,
        seed=seed,
    )

    estimates, shown, without_groups = [], frozenset[str](), re_formula == "NA"
    for effect in chosen:
        grid = effect.grid(reference, settings)
        rows = pd.concat([grid[data.columns], reference]) if target.is_hazard_ratio else grid[data.columns]
        # A curve for a named group includes that group's own effects, even when the others are left out.
        named = named_groups(fit, (), [*effect.columns, *settings.columns]) if without_groups else frozenset()
        shown |= named
        draws = Prediction.plan(fit, target.purpose, rows, options, fitted_groups=named).array()
        if target.is_hazard_ratio:
            draws = draws[:, :-1] / draws[:, -1:]
        table = _summarised(target, effect, grid, draws, prob)
        singles = draws[rng.choice(len(draws), kept, replace=False)].reshape(kept, len(table))
        estimates.append(Estimates(effect, table, clip_huge(singles)))

    columns = fit.info.columns
    groups = frozenset(columns.by_response[structure.response].groups).intersection(reference.columns)
    relevant = {name for effect in columns.effects for name in effect} & structure.predictors
    relevant |= {*Exposure.of(structure).columns, *(() if without_groups else groups)}
    varied = set.intersection(*(set(effect.columns) for effect in chosen)) | set(settings.columns)
    return ConditionalEffects(
        target,
        estimates,
        available=len(available),
        data=data,
        categorical_conditions=frozenset(settings.columns).intersection(columns.categorical),
        reference=reference,
        held=_held(reference, relevant - varied),
        groups_shown=shown,
        groups_left_out=groups - shown if without_groups else frozenset(),
        uses_true_values=bool(errors),
    )
