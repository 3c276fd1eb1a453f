"""The answer in plain words: how the outcome differs with each predictor.

A coefficient is read directly only where it alone carries its column. Everything else, such as interactions, curves and
probit links, is read from predictions, which are right for any model.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from credibly.errors import ModelError
from credibly.fit.prediction import Options
from credibly.fitting import Fit
from credibly.formula import Call, label_text, parse
from credibly.model.structure import Coefficient, Equation, Structure
from credibly.report import scales
from credibly.report.scales import Scale
from credibly.report.sentences import change, level
from credibly.verdicts.columns import effects_on, in_special_terms, is_serial, predictors_of
from credibly.verdicts.examination import quietly
from credibly.verdicts.rows import SEED, some_rows
from credibly.wording import joined, reason, with_interval

_MOST_COLUMNS, _MOST_LEVELS, _MOST_ROWS = 10, 6, 1000


@dataclass(frozen=True)
class Statement:
    """A finding about one predictor, and the sentences that spell it out."""

    column: str
    sentences: tuple[str, ...]


def _own_coefficients(equation: Equation, column: str) -> list[Coefficient]:
    """The coefficients that carry the column, if each can be read alone."""
    found = [each for each in equation.coefficients if column in each.columns]
    in_parts = column in in_special_terms(equation)
    plain = all(each.kind in ("number", "level") and each.columns == (column,) for each in found)
    return found if plain and not in_parts and len({each.term for each in found}) == 1 else []


def _step(values: pd.Series) -> float:
    """One unit, unless that is tiny or huge beside the column's spread."""
    spread = float(values.std())
    if not spread > 0 or (spread <= 30 and np.ptp(values.dropna()) >= 1 and (spread >= 0.3 or not (values % 1).any())):
        return 1
    return 10.0 ** math.floor(math.log10(spread))


def _shown(value: Any) -> str:
    return f"{value:,.10g}" if isinstance(value, float) and abs(value) >= 1e4 else label_text(value)


class _Reader:
    """Reads one response's findings from a fit."""

    def __init__(self, fit: Fit, structure: Structure) -> None:
        self.fit, self.structure, self.data = fit, structure, fit.data
        self.options: Options = {"resp": structure.response if len(fit.responses) > 1 else None, "seed": SEED}
        self.outcomes = fit.observed(self.options["resp"])
        self.rows = some_rows(fit, _MOST_ROWS).table
        trials = scales.bare_column(structure, "trials")
        self.per_trial = bool(trials) and (trials,) not in fit.effects
        if self.per_trial:
            self.rows = self.rows.assign(**{trials: 1})

    @cached_property
    def shares(self) -> np.ndarray:
        weights = np.ones(len(self.rows)) if self.outcomes.weights is None else self.outcomes.weights[self.rows.index]
        return weights / weights.sum()

    def means(self, at: Mapping[str, Any]) -> list[tuple[Scale, np.ndarray]]:
        """Draws of the average prediction with these columns set: one, or one for each category without an order."""
        if is_serial(self.fit):
            raise ModelError("Each prediction depends on the rows before it.")
        expected = self.fit.posterior_epred(self.rows.assign(**at), **self.options)
        means, y = np.einsum("dr...,r->d...", expected, self.shares), self.structure.response
        if means.ndim == 1:
            return [(scales.of_mean(self.structure, self.per_trial), means)]
        labels = [label_text(each) for each in self.outcomes.categories]
        labels = labels or [f"category number {at + 1}" for at in range(means.shape[1])]
        if self.structure.family in scales.ORDINAL:
            outcomes = self.fit.outcomes(resp=self.options["resp"])
            first = min(range(1, len(labels)), key=lambda cut: abs(np.mean(outcomes > cut) - 0.5))
            above = " or a higher category" * (first < len(labels) - 1)
            return [
                (scales.chance_of(f"the probability that {y} is {labels[first]}{above}"), means[:, first:].sum(axis=1))
            ]
        if self.fit.outcomes(resp=self.options["resp"]).ndim > 1:
            subjects = [scales.chance_of(f"the share of {label}") for label in labels]
            means = means / means.sum(axis=1, keepdims=True)
        else:
            subjects = [scales.chance_of(f"the probability that {y} is {label}") for label in labels]
        return list(zip(subjects, means.T, strict=True))[:_MOST_LEVELS]

    def settings(self, column: str, quantiles: list[float]) -> list[Any]:
        """A column's levels, or some of its values, rounded where that keeps them in its range."""
        values = self.data[column].dropna()
        if column in self.fit.categorical_columns or values.nunique() == 2:
            return values.drop_duplicates().sort_values().tolist()
        chosen = np.unique(np.quantile(values, quantiles, method="nearest"))
        chosen = chosen if len(chosen) > 1 else np.unique([values.min(), values.max()])
        rounded = np.round(chosen, 1 - math.floor(math.log10(np.ptp(chosen) or 1)))
        safe = values.min() <= rounded[0] and rounded[-1] <= values.max() and len(set(rounded)) == len(chosen)
        return (rounded if safe and (values % 1).any() else chosen).tolist()

    def contrasts(self, column: str, *, curved: bool, given: Mapping[str, Any]) -> Iterator[str]:
        values = self.settings(column, [0.1, 0.5, 0.9] if curved else [0.25, 0.75])
        shown = values[:_MOST_LEVELS]
        means = [self.means({**given, column: value}) for value in shown]
        where = "".join(f"{name} is {_shown(value)} and " for name, value in given.items())
        for at in range(1, len(shown)):
            base = 0 if column in self.fit.categorical_columns else at - 1
            for (scale, after), (_, before) in zip(means[at], means[base], strict=True):
                if (after != before).any():
                    opening = f"Where {where}{column} is {_shown(shown[at])} rather than {_shown(shown[base])}"
                    yield f"{opening}, {change(scale, after - before)}"
        if len(shown) > 2 and column not in self.fit.categorical_columns and not given:
            yield f"The association with {column} needn't be a straight line, so these hold only for the values named."
        if len(values) > len(shown):
            yield f"These are the first {len(shown)} of the {len(values):,} values of {column}."

    def from_coefficients(self, column: str, equation: Equation, scale: Scale) -> Iterator[str]:
        own, values = _own_coefficients(equation, column), self.data[column]
        for each in own[: _MOST_LEVELS - 1]:
            draws = self.fit.draws[each.variable]
            if each.kind == "level":
                name = column if each.term.removeprefix("factor(").strip("`)") == column else each.term
                yield f"Where {name} is {each.level} rather than {each.reference}, {change(scale, draws)}"
            elif values.nunique() == 2:
                low, high = self.settings(column, [])
                yield (
                    f"Where {column} is {_shown(high)} rather than {_shown(low)}, {change(scale, draws * (high - low))}"
                )
            else:
                step = _step(values)
                yield f"Where {column} is higher by {_shown(step)}, {change(scale, draws * step)}"
        if len(own) >= _MOST_LEVELS:
            yield f"These are the first {_MOST_LEVELS} of the {len(own) + 1:,} values of {column}."

    def sentences(self, column: str) -> Iterator[str]:
        structure = self.structure
        readable = [
            (equation, scale)
            for equation in structure.equations
            if (scale := scales.of_coefficients(structure, equation)) and _own_coefficients(equation, column)
        ]
        main = next((scale for equation, scale in readable if equation.name == structure.parameters[0]), None)
        for equation, scale in readable:
            yield from self.from_coefficients(column, equation, scale)
        # People misread odds, so those are also given as chances. So is a rate that leaves out the extra zeros.
        if main and not (main.plural or "zi" in structure.parameters):
            return
        linear = any(_own_coefficients(equation, column) for equation in structure.equations)
        others = [
            name
            for pair in effects_on(self.fit, structure)
            if len(pair) == 2 and column in pair
            for name in pair
            if name != column
        ]
        if not others:
            yield from self.contrasts(column, curved=not linear, given={})
            return
        yield f"The model lets the association with {column} depend on {joined(others)}, so it has no single figure."
        for value in self.settings(others[0], [0.25, 0.75])[:4]:
            yield from self.contrasts(column, curved=self._is_curved(column), given={others[0]: value})

    def _is_curved(self, column: str) -> bool:
        """Whether the column enters through anything but itself and products of itself."""
        equations = self.structure.equations
        terms = [each.term for equation in equations for each in equation.coefficients if column in each.columns]
        special = any(column in in_special_terms(equation) for equation in equations)
        return special or any("(" in term for term in terms)

    def statement(self, column: str) -> Statement:
        found: list[str] = []
        try:
            found.extend(self.sentences(column))
        except Exception as error:  # the other predictors' findings still stand
            if not found:
                found.append(
                    f"The part of {column} can't be put into words. {reason(error)} See its plot and estimates."
                )
        return Statement(column, tuple(found))

    def overall(self) -> Statement:
        try:
            return Statement("", tuple(f"Overall, {level(scale, draws)}" for scale, draws in self.means({})))
        except Exception:  # some families have no mean, but every one has parameters
            return _of_parameters(self.fit)


def _of_parameters(fit: Fit) -> Statement:
    names = list(fit.summary().table.index)[:_MOST_COLUMNS]
    return Statement("", tuple(f"{name} is about {with_interval(fit.draws[name])}." for name in names))


def statements(fit: Fit) -> list[Statement]:
    structures = fit.structure()
    if not any(each.equations for each in structures):
        return [_of_parameters(fit)]
    found = []
    with quietly():
        for structure in structures:
            reader = _Reader(fit, structure)
            own = [
                each for each in map(reader.statement, predictors_of(fit, structure)[:_MOST_COLUMNS]) if each.sentences
            ]
            found += own or [reader.overall()]
    return found


def caveats(fit: Fit) -> list[str]:
    """How to read the statements."""
    structures = fit.structure()
    columns = max((predictors_of(fit, each) for each in structures), key=len, default=[])
    parts = [part for each in structures for equation in each.equations for part in equation.parts]
    groups = list(dict.fromkeys(part.text for part in parts if part.kind == "group"))
    texts = []
    if columns:
        alike = ", comparing rows that are alike in the other predictors" * (len(columns) > 1)
        texts.append(f"These are associations{alike}. They don't by themselves show that one thing causes another.")
    if columns and groups:
        texts.append(
            f"Rows are grouped by {joined(groups)}. Each comparison is for a typical group, or is averaged over "
            "the groups "
            "in the data; single groups can differ."
        )
    if len(columns) > _MOST_COLUMNS:
        texts.append(f"These are the first {_MOST_COLUMNS} of {len(columns):,} predictors.")
    plain = [
        each.response for each in structures if each.equations and scales.of_mean(each).subject.startswith("average")
    ]
    if any(isinstance(parse(response), Call) for response in plain):
        texts.append("The outcome is transformed, so differences are in the transformed units.")
    return [*texts, "If the model is right, each interval has a 95% chance of holding the true value."]
