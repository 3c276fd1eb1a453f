"""How the outcome differs with each predictor, as numbers. Each finding declares the quantity that it estimates.

A coefficient is read directly only where its column enters in no other way. Everything else, such as interactions,
curves and probit links, is read from average predictions, which are right for any model.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from credibly.checks.columns import effects_on, outside_coefficients
from credibly.checks.rows import SEED
from credibly.effects.averager import Averager
from credibly.effects.derived_columns import require_free
from credibly.effects.estimand import Estimand
from credibly.errors import ModelError
from credibly.families.traits import DparMeaning
from credibly.fit.fit import Fit
from credibly.fit.observed import coded_outcomes
from credibly.fit.options import PredictionOptions
from credibly.fit.pooling import data_sets
from credibly.formula import Name, label_text
from credibly.formula.nodes import children, is_call
from credibly.model.request import MARGINAL, Changes
from credibly.model.structure import Coefficient, Equation, Structure
from credibly.report import scales
from credibly.report.scales import Scale

MOST_LEVELS, MOST_MODERATOR_VALUES = 6, 4
MOST_ROWS, MOST_ROWS_WITH_GROUPS = 1000, 250  # worked out in every draw; integrating over groups costs more


@dataclass(frozen=True, eq=False)
class Finding:
    """Draws of a difference on `scale`. If there is no `column`, they are of the outcome's overall level.

    The difference is between the two values in `compared`, the reference first, or else for a rise of `step`. `held`
    holds the columns that are set alike on both sides.
    """

    scale: Scale
    draws: np.ndarray
    column: str = ""  # or the term, where it compares levels that the formula made
    compared: tuple[object, object] | None = None
    step: float = 0.0
    held: Mapping[str, object] = field(default_factory=dict)
    averaged: Estimand | None = None  # None for a coefficient, which is the same in every row
    typical_of: tuple[str, ...] = ()  # the groupings for whose typical level a coefficient holds
    extrapolated: bool = False  # whether the data have no rows like those that it compares


def _own_coefficients(fit: Fit, equation: Equation, column: str) -> list[Coefficient]:
    """The coefficients of the column, or none if it also enters the equation in some other way."""
    found = [each for each in equation.coefficients if column in each.columns]
    in_parts = column in outside_coefficients(fit, equation)
    plain = all(each.kind in ("number", "level") and each.columns == (column,) for each in found)
    return found if plain and not in_parts and len({each.term for each in found}) == 1 else []


def _is_column_itself(coefficient: Coefficient, column: str) -> bool:
    """Whether the coefficient's levels are the column's own values, as in g or factor(g)."""
    node = coefficient.nodes[0]
    return (children(node) if is_call(node, "factor") else (node,)) == (Name(column),)


def _step(values: pd.Series) -> float:
    """The rise in a predictor to describe: one unit, unless that is tiny or huge beside the column's spread."""
    spread = float(values.std())
    if not spread > 0 or (spread <= 30 and np.ptp(values.dropna()) >= 1 and (spread >= 0.3 or not (values % 1).any())):
        return 1
    return 10.0 ** math.floor(math.log10(spread))


class Reader:
    """Reads one response's findings from a fit."""

    def __init__(self, fit: Fit, structure: Structure) -> None:
        self.fit, self.structure, self.data = fit, structure, fit.data
        self.resp = structure.response if len(fit.responses) > 1 else None
        self.outcomes = coded_outcomes(fit, self.resp)
        self.log_base = fit.info.columns.by_response[structure.response].log_base
        trials = structure.addition("trials")
        self.trials = trials.name if isinstance(trials, Name) else ""  # only a bare column can be set to 1
        self.per_trial = bool(self.trials) and (self.trials,) not in fit.effects

    def findings(self, column: str) -> Iterator[Finding]:
        require_free(self.fit, column)
        structure = self.structure
        readable = [
            (equation, scale)
            for equation in structure.equations
            if (scale := scales.of_coefficients(structure, equation, self.log_base))
            and _own_coefficients(self.fit, equation, column)
        ]
        main = next((scale for equation, scale in readable if equation.name == structure.parameters[0]), None)
        for equation, scale in readable:
            yield from self._from_coefficients(column, equation, scale)
        # People misread odds, so those are also stated as chances. So is a rate that leaves out the extra zeros.
        if main and not (main.is_odds or structure.definition.parameter_for(DparMeaning.EXTRA_ZEROS)):
            return
        if not (moderators := self.moderators(column)):
            linear = any(_own_coefficients(self.fit, equation, column) for equation in structure.equations)
            yield from self._contrasts(column, curved=not linear, held={})
            return
        for value in self._settings(moderators[0], [0.25, 0.75])[:MOST_MODERATOR_VALUES]:
            yield from self._contrasts(column, curved=self._is_curved(column), held={moderators[0]: value})

    def overall(self) -> list[Finding]:
        estimand, (means,) = self._averages([{}])
        return [Finding(scale, draws, averaged=estimand) for scale, draws in means]

    def moderators(self, column: str) -> list[str]:
        pairs = (pair for pair in effects_on(self.fit, self.structure) if len(pair) == 2 and column in pair)
        return [name for pair in pairs for name in pair if name != column]

    def _settings(self, column: str, quantiles: list[float]) -> list[object]:
        """A column's levels, or some of its values, rounded where that keeps them in its range."""
        values = self.data[column].dropna()
        if self._has_levels(column):
            return values.drop_duplicates().sort_values().tolist()
        chosen = np.unique(np.quantile(values, quantiles, method="nearest"))
        chosen = chosen if len(chosen) > 1 else np.unique([values.min(), values.max()])
        rounded = np.round(chosen, 1 - math.floor(math.log10(np.ptp(chosen) or 1)))
        safe = values.min() <= rounded[0] and rounded[-1] <= values.max() and len(set(rounded)) == len(chosen)
        return (rounded if safe and (values % 1).any() else chosen).tolist()

    def _from_coefficients(self, column: str, equation: Equation, scale: Scale) -> Iterator[Finding]:
        values = self.data[column]
        # Through any link but the identity, a coefficient isn't the population's average effect.
        groups = (part.text for part in equation.parts if part.kind == "group" and equation.link != "identity")
        typical_of = tuple(dict.fromkeys(groups))
        for each in _own_coefficients(self.fit, equation, column)[: MOST_LEVELS - 1]:
            draws = self.fit.draws[each.variable]
            found = Finding(scale, draws, column, typical_of=typical_of)
            if each.kind == "level":
                name = column if _is_column_itself(each, column) else each.term
                yield replace(found, column=name, compared=(each.reference, each.level))
            elif values.nunique() == 2:
                low, high = np.unique(values.dropna()).tolist()
                yield replace(found, draws=draws * (high - low), compared=(low, high))
            else:
                yield replace(found, draws=draws * _step(values), step=_step(values))

    def _contrasts(self, column: str, *, curved: bool, held: Mapping[str, object]) -> Iterator[Finding]:
        values = self._settings(column, [0.1, 0.5, 0.9] if curved else [0.25, 0.75])[:MOST_LEVELS]
        estimand, means = self._averages([{**held, column: value} for value in values])
        for at in range(1, len(values)):
            base = 0 if column in self.fit.categorical_columns else at - 1
            for (scale, after), (_, before) in zip(means[at], means[base], strict=True):
                if not np.isfinite([after, before]).all():
                    raise ModelError("Some of its predictions are infinite.")
                if not np.allclose(after, before, rtol=1e-12, atol=0):
                    compared = (values[base], values[at])
                    found = Finding(scale, after - before, column, compared, held=held, averaged=estimand)
                    yield replace(
                        found, extrapolated=not all(self._occurs({**held, column: each}) for each in compared)
                    )

    def _occurs(self, setting: Mapping[str, object]) -> bool:
        """Whether there are rows of these categories, and their range takes in these numbers."""
        rows, numbers = self.data, [name for name in setting if not self._has_levels(name)]
        for name in setting.keys() - set(numbers):
            rows = rows[rows[name] == setting[name]]
        return len(rows) > 0 and all(rows[name].min() <= setting[name] <= rows[name].max() for name in numbers)

    def _has_levels(self, column: str) -> bool:
        return column in self.fit.categorical_columns or self.data[column].nunique() == 2

    def _is_curved(self, column: str) -> bool:
        """Whether the column enters through anything but itself and products of itself."""
        equations = self.structure.equations
        terms = [each.nodes for equation in equations for each in equation.coefficients if column in each.columns]
        special = any(column in outside_coefficients(self.fit, equation) for equation in equations)
        return special or any(not isinstance(node, Name) for nodes in terms for node in nodes)

    def _averages(self, settings: list[dict[str, object]]) -> tuple[Estimand, list[list[tuple[Scale, np.ndarray]]]]:
        """The average prediction under each setting: for the population of groups, unless that has no mean."""
        try:
            return self._averages_for(MARGINAL, settings)
        except ModelError:
            return self._averages_for("NA", settings)

    def _averages_for(
        self, re_formula: str, settings: list[dict[str, object]]
    ) -> tuple[Estimand, list[list[tuple[Scale, np.ndarray]]]]:
        # A row of n trials counts as n rows of one.
        one_trial = {self.trials: 1} if self.per_trial else {}
        means = []
        for fit, ids in data_sets(self.fit):
            options = PredictionOptions(
                draw_ids=ids, re_formula=re_formula, resp=self.resp, incl_autocor=False, seed=SEED
            )
            sizes = fit.column(self.trials).to_numpy(float) if self.per_trial else 1.0
            average = Averager(fit, None, options, varied=[*settings[0], *one_trial], sizes=sizes)
            most = MOST_ROWS_WITH_GROUPS if average.estimand.population else MOST_ROWS
            means.append([average(Changes(at | one_trial), most_rows=most)[0] for at in settings])
        estimand = replace(average.estimand, weights=(*average.estimand.weights, *one_trial))
        return estimand, [self._on_scales(np.concatenate(each)) for each in zip(*means, strict=True)]

    @cached_property
    def _middle_category(self) -> int:
        """The position of the ordered category that most nearly splits the outcomes in half."""
        above = [np.average(self.outcomes.y > cut, weights=self.outcomes.weights) for cut in range(len(self._labels))]
        return 1 + int(np.argmin(np.abs(np.array(above[1:]) - 0.5)))

    @cached_property
    def _labels(self) -> list[str]:
        return [label_text(each) for each in self.outcomes.categories]

    def _on_scales(self, means: np.ndarray) -> list[tuple[Scale, np.ndarray]]:
        """Draws of an average prediction: one, or one for each category without an order."""
        y = self.structure.response
        if means.ndim == 1:
            return [(scales.of_mean(self.structure, self.log_base, per_trial=self.per_trial), means)]
        labels = self._labels or [f"category number {at + 1}" for at in range(means.shape[1])]
        if self.structure.definition.outcome == "ordered":
            first = self._middle_category
            above = " or a higher category" if first < len(labels) - 1 else ""
            scale = scales.chance_of(f"the probability that {y} is {labels[first]}{above}")
            return [(scale, means[:, first:].sum(axis=1))]
        if self.outcomes.y.ndim > 1:
            subjects = [scales.chance_of(f"the share of {label}") for label in labels]
            means = means / means.sum(axis=1, keepdims=True)
        else:
            subjects = [scales.chance_of(f"the probability that {y} is {label}") for label in labels]
        return list(zip(subjects, means.T, strict=True))[:MOST_LEVELS]
