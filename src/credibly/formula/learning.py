"""Functions that learn from whole columns. What they learn is frozen, so a row's value never depends on new rows.

They learn from every value that is present, before incomplete rows are dropped, as brms does.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from credibly.errors import DataError, FormulaError, suggestion
from credibly.formula import limits
from credibly.formula.arguments import FALSE, NULL, ONE, TRUE, Argument, Value
from credibly.formula.coercion import with_levels
from credibly.formula.columns import Factor, Logical, as_factor, missing
from credibly.formula.labels import label_text, match_levels
from credibly.formula.polynomials import evaluate_polynomials, learn_polynomials
from credibly.formula.registry import Freeze, function

_THREE, _DOT = Argument.literal(3.0), Argument.literal(".")


def _pooled(na_rm: Argument, *arguments: Argument) -> np.ndarray:
    for argument in arguments:
        if not na_rm.flag() and argument.by_row and missing(argument.column()).any():
            raise DataError(f"{argument.subject} has missing values, so with na.rm = FALSE it has no summary.")
    pooled = np.concatenate([argument.sample() for argument in arguments])
    if not len(pooled):
        raise FormulaError(f"{arguments[0].subject} holds no numbers.")
    return pooled


def _variance(sample: np.ndarray) -> float:
    return float(np.var(sample, ddof=1)) if len(sample) > 1 else np.nan


def _of_one(summary: Callable[..., float], freeze: Freeze, x: Argument, *, na_rm: Argument = TRUE) -> Value:
    return freeze(lambda: np.array(summary(_pooled(na_rm, x))))


def _of_all(
    summary: Callable[..., float], freeze: Freeze, x: Argument, *others: Argument, na_rm: Argument = TRUE
) -> Value:
    return freeze(lambda: np.array(summary(_pooled(na_rm, x, *others))))


function("mean", learns=True)(partial(_of_one, np.mean))
function("median", learns=True)(partial(_of_one, np.median))
function("var", learns=True)(partial(_of_one, _variance))
function("sd", learns=True)(partial(_of_one, lambda sample: np.sqrt(_variance(sample))))
function("min", learns=True)(partial(_of_all, np.min))
function("max", learns=True)(partial(_of_all, np.max))
function("sum", learns=True)(partial(_of_all, np.sum))


@function("quantile", learns=True)
def quantile(freeze: Freeze, x: Argument, probs: Argument = NULL, na_rm: Argument = TRUE) -> Value:
    shares = probs.fixed_numbers() if probs.given else np.linspace(0, 1, 5)
    if not ((shares >= 0) & (shares <= 1)).all():
        raise FormulaError(f"The probabilities {probs.subject} of quantile() must be between 0 and 1.")
    found = freeze(lambda: np.quantile(_pooled(na_rm, x), shares))
    return found.reshape(()) if len(found) == 1 else tuple(found.tolist())


@function("scale", learns=True)
def scale(freeze: Freeze, x: Argument, center: Argument = TRUE, scale: Argument = TRUE) -> Value:
    def learn() -> np.ndarray:
        sample = x.sample()
        shift = center.number() * (sample.mean() if isinstance(center.value, Logical) else 1)
        if not isinstance(scale.value, Logical):
            return np.array([shift, scale.number()])
        if not scale.flag():
            return np.array([shift, 1.0])
        if sample.min() == sample.max():
            raise DataError(f"{x.subject} has the same value in every row, so it can't be scaled. Leave it out.")
        return np.array([shift, np.sqrt(np.sum((sample - shift) ** 2) / (len(sample) - 1))])

    shift, spread = freeze(learn)
    return np.asarray((x.numbers() - shift) / spread)


@function("poly", learns=True)
def poly(freeze: Freeze, x: Argument, degree: Argument = ONE, *, raw: Argument = FALSE) -> Value:
    x.column()
    highest = degree.whole_number(least=1)
    limits.require_at_most(limits.POLYNOMIAL_DEGREE, highest, "degrees in poly()")
    limits.require_at_most(limits.DESIGN_CELLS, highest * len(x.rows), "cells in poly()")

    def learn() -> list[np.ndarray]:
        sample = x.sample()
        if (distinct := len(np.unique(sample))) <= highest:
            raise DataError(
                f"poly() of degree {highest} needs {highest + 1} distinct values, but {x.subject} has {distinct}. "
                "Lower the degree."
            )
        return [np.array(sample.mean()), learn_polynomials(sample - sample.mean(), highest)[1]]

    if raw.flag():
        basis = x.numbers()[:, None] ** np.arange(1, highest + 1)
    else:
        centre, recurrence = freeze(learn)
        basis = evaluate_polynomials(x.numbers() - centre, recurrence)
    return basis[:, 0] if highest == 1 else basis


def _frozen_levels(freeze: Freeze, factor: Factor, x: Argument) -> Factor:
    learned = freeze(lambda: replace(factor.without_unused(), declared=True)[np.empty(0, dtype=np.intp)])
    return with_levels(factor, learned, x.subject, x.rows)


def _labelled(factor: Factor, labels: Argument) -> Factor:
    if not labels.given:
        return factor
    if len(labels.labels()) != len(factor.levels):
        raise FormulaError(f"{labels.subject} must hold one label for each of the {len(factor.levels)} levels.")
    return factor.relabelled(labels.labels())


@function("factor", learns=True, stepwise=True)
def factor(
    freeze: Freeze, x: Argument, levels: Argument = NULL, labels: Argument = NULL, *, ordered: Argument = NULL
) -> Factor:
    found = as_factor(x.column())
    if isinstance(x.value, np.ndarray):
        x.require_defined()
    if levels.given:
        if len(set(map(label_text, levels.labels()))) < len(levels.labels()):
            raise FormulaError(f"{levels.subject} names a level twice.")
        found = found.recoded(match_levels(found.levels, levels.labels()), levels.labels())
    else:
        found = _frozen_levels(freeze, found, x)
    return replace(_labelled(found, labels), ordered=ordered.flag() if ordered.given else found.ordered, declared=True)


@function("as.factor", learns=True, stepwise=True)
def as_factor_(freeze: Freeze, x: Argument) -> Factor:
    return x.value if isinstance(x.value, Factor) and x.value.declared else factor(freeze, x)


@function("ordered", "as.ordered", learns=True, stepwise=True)
def ordered(freeze: Freeze, x: Argument, levels: Argument = NULL, labels: Argument = NULL) -> Value:
    return factor(freeze, x, levels, labels, ordered=TRUE)


@function("relevel", learns=True)
def relevel(freeze: Freeze, x: Argument, ref: Argument) -> Value:
    found, label = as_factor_(freeze, x), ref.label()
    if found.ordered:
        raise DataError(f"{x.subject} is ordered, so it has no reference level. Use factor(x, ordered = FALSE) first.")
    first = int(match_levels([label], found.levels)[0])
    if isinstance(label, int) and not isinstance(label, bool) and label in range(1, len(found.levels) + 1):
        if first not in (-1, label - 1):
            raise FormulaError(
                f"In relevel(), ref = {label} could be the level '{label}' of {x.subject}, or its level at position "
                f"{label}. Put the level that you mean in quotes."
            )
        first = label - 1
    if first < 0:
        wanted = label_text(label)
        raise DataError(f"{x.subject} has no level {wanted!r}. {suggestion(wanted, map(label_text, found.levels))}")
    return found.selected([first, *(position for position in range(len(found.levels)) if position != first)])


@function("interaction", learns=True, stepwise=True)
def interaction(freeze: Freeze, x: Argument, *others: Argument, sep: Argument = _DOT, drop: Argument = TRUE) -> Value:
    """Combinations that no row has are always left out, whatever `drop` says: they could have no coefficient."""
    crossed, joint = as_factor(x.column()), label_text(sep.label())
    for other in others:
        slower, count = as_factor(other.column()), len(crossed.levels)
        pairs = as_factor(np.where(missing(crossed) | missing(slower), np.nan, crossed.codes + count * slower.codes))
        labels = tuple(
            label_text(crossed.levels[pair % count]) + joint + label_text(slower.levels[pair // count])
            for pair in np.array(pairs.levels, dtype=int).tolist()
        )
        if len(set(labels)) < len(labels):
            raise DataError(f"Two combinations in interaction() have the same label. Give a sep other than {joint!r}.")
        crossed = Factor(pairs.codes, labels)
    return _frozen_levels(freeze, crossed, x)


@function("cut", learns=True, stepwise=True)
def cut(
    freeze: Freeze,
    x: Argument,
    breaks: Argument,
    labels: Argument = NULL,
    include_lowest: Argument = FALSE,
    right: Argument = TRUE,
    dig_lab: Argument = _THREE,
    ordered_result: Argument = FALSE,
) -> Value:
    x.column()
    edges, numbers = freeze(lambda: _edges(x, breaks)), x.numbers()
    codes = np.searchsorted(edges, numbers, side="left" if right.flag() else "right") - 1
    if include_lowest.flag():
        codes[numbers == edges[0]], codes[numbers == edges[-1]] = 0, len(edges) - 2
    codes[codes >= len(edges) - 1] = -1
    if isinstance(labels.value, Logical) and not labels.flag():
        return np.where(codes < 0, np.nan, codes + 1.0)
    names = _interval_names(edges, dig_lab.whole_number(least=1), right.flag(), include_lowest.flag())
    return _labelled(Factor(codes, names, ordered_result.flag()), labels)


def _edges(x: Argument, breaks: Argument) -> np.ndarray:
    edges = np.sort(breaks.fixed_numbers())
    if len(edges) < 2:
        pieces, sample = breaks.whole_number(least=2), x.sample()
        limits.require_at_most(limits.RANGE_LENGTH, pieces, "intervals in cut()")
        edges = np.linspace(sample.min(), sample.max(), pieces + 1)
        edges[[0, -1]] += np.ptp(sample) / 1000 * np.array([-1, 1])  # So that both extremes fall inside.
    if not (np.diff(edges) > 0).all():
        raise DataError(f"The breaks {breaks.subject} for {x.subject} aren't all different. Ask for fewer intervals.")
    return edges


def _interval_names(edges: np.ndarray, least_digits: int, right: bool, include_lowest: bool) -> tuple[str, ...]:
    for digits in range(min(least_digits, 17), 18):
        texts = [f"{edge + 0.0:.{digits}g}".replace("inf", "Inf") for edge in edges]
        if len(set(texts)) == len(texts):
            break
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(texts)]
    if include_lowest:
        end = 0 if right else -1
        names[end] = f"[{names[end][1:-1]}]"
    return tuple(names)
