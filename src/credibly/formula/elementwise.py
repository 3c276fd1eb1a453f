"""Operators and functions whose result for a row depends on that row alone."""

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from credibly.errors import DataError, FormulaError, suggestion
from credibly.formula import limits
from credibly.formula.arguments import FALSE, NULL, ONE, ZERO, Argument, Value
from credibly.formula.coercion import conform, spelt_numbers
from credibly.formula.columns import Factor, Logical, missing, undeclared_factor
from credibly.formula.dates import dates_as_days
from credibly.formula.labels import label_number, label_text, match_levels
from credibly.formula.registry import function


def _map(operation: Callable[..., np.ndarray], *arguments: Argument) -> Value:
    """Apply an operation along the rows, or along a list as in `0:4 / 4`."""
    if any(isinstance(item.value, tuple) for item in arguments) and not any(item.by_row for item in arguments):
        lists = [item.fixed_numbers() for item in arguments]
        if len({len(numbers) for numbers in lists} - {1}) > 1:
            raise FormulaError(f"{' and '.join(item.subject for item in arguments)} have unequal lengths.")
        return tuple(operation(*lists).tolist())
    return np.asarray(operation(*(item.numbers() for item in arguments)))


def _truth(holds: np.ndarray, unknown: np.ndarray) -> Logical:
    return Logical(np.where(unknown, np.nan, holds))


def _of_one(operation: np.ufunc, x: Argument) -> Value:
    return _map(operation, x)


def _of_two(operation: np.ufunc, x: Argument, y: Argument) -> Value:
    # NumPy makes 1 of NaN^0 and 1^NaN, which would hide an undefined value.
    return _map(lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, operation(a, b)), x, y)


for _name in ("log2", "log10", "log1p", "exp", "expm1", "sqrt", "abs", "sin", "cos", "tan", "tanh"):
    function(_name)(partial(_of_one, getattr(np, _name)))
for _name, _ufunc in {"sign": np.sign, "floor": np.floor, "ceiling": np.ceil, "trunc": np.trunc}.items():
    function(_name, stepwise=True)(partial(_of_one, _ufunc))
for _name, _binary in {"*": np.multiply, "/": np.divide, "^": np.power}.items():
    function(_name)(partial(_of_two, _binary))
function("%/%", stepwise=True)(partial(_of_two, np.floor_divide))


@function("%%")
def remainder(x: Argument, y: Argument) -> Value:
    if x.scope is None or x.scope.anchor is None or not (x.by_row or y.by_row):
        return _of_two(np.mod, x, y)
    return x.numbers() - y.numbers() * np.floor_divide(x.anchored().numbers(), y.anchored().numbers())


@function("(", "I")
def identity(x: Argument) -> Value:
    return x.value


@function("+")
def plus(x: Argument, y: Argument | None = None) -> Value:
    return _map(np.positive, x) if y is None else _map(np.add, x, y)


@function("-")
def minus(x: Argument, y: Argument | None = None) -> Value:
    return _map(np.negative, x) if y is None else _map(np.subtract, x, y)


@function("log")
def log(x: Argument, base: Argument = NULL) -> Value:
    if not base.given:
        return _map(np.log, x)
    # Exact at the powers of the usual bases, where floor(log(1000, 10)) must be 3.
    return _map(lambda a, b: np.where(b == 10, np.log10(a), np.log2(a) / np.log2(b)), x, base)


@function("round", stepwise=True)
def round_(x: Argument, digits: Argument = ZERO) -> Value:
    def nearest(numbers: np.ndarray, places: np.ndarray) -> np.ndarray:
        # Whichever neighbour is nearer as a float, so that 0.15, which is stored just below, gives 0.1 as in R.
        unit = 10.0 ** np.round(places)
        floor = np.floor(numbers * unit)
        down, up = floor / unit, np.ceil(numbers * unit) / unit
        below, above = numbers - down, up - numbers
        return np.where((below < above) | ((below == above) & (floor % 2 == 0)), down, up)

    return _map(nearest, x, digits)


@function("plogis")
def plogis(q: Argument, location: Argument = ZERO, scale: Argument = ONE) -> Value:
    return _distribution("expit", q, location, scale)


@function("qlogis")
def qlogis(p: Argument, location: Argument = ZERO, scale: Argument = ONE) -> Value:
    return _quantiles("logit", p, location, scale)


@function("pnorm")
def pnorm(q: Argument, mean: Argument = ZERO, sd: Argument = ONE) -> Value:
    return _distribution("ndtr", q, mean, sd)


@function("qnorm")
def qnorm(p: Argument, mean: Argument = ZERO, sd: Argument = ONE) -> Value:
    return _quantiles("ndtri", p, mean, sd)


def _special(name: str) -> np.ufunc:
    import scipy.special  # Slow to import, and seldom needed.

    return getattr(scipy.special, name)


def _distribution(standard: str, *arguments: Argument) -> Value:
    return _map(lambda q, at, scale: np.where(scale > 0, _special(standard)((q - at) / scale), np.nan), *arguments)


def _quantiles(standard: str, *arguments: Argument) -> Value:
    return _map(lambda p, at, scale: np.where(scale > 0, at + scale * _special(standard)(p), np.nan), *arguments)


@function("pmin")
def pmin(x: Argument, *others: Argument, na_rm: Argument = FALSE) -> Value:
    return _map(lambda *columns: reduce(np.fmin if na_rm.flag() else np.minimum, columns), x, *others)


@function("pmax")
def pmax(x: Argument, *others: Argument, na_rm: Argument = FALSE) -> Value:
    return _map(lambda *columns: reduce(np.fmax if na_rm.flag() else np.maximum, columns), x, *others)


@function("!", stepwise=True)
def negate(x: Argument) -> Value:
    return _truth(x.numbers() == 0, np.isnan(x.numbers()))


@function("&", "&&", stepwise=True)
def both(x: Argument, y: Argument) -> Value:
    a, b = x.numbers(), y.numbers()
    false = (a == 0) | (b == 0)
    return _truth(~false, ~false & (np.isnan(a) | np.isnan(b)))


@function("|", "||", stepwise=True)
def either(x: Argument, y: Argument) -> Value:
    a, b = x.numbers(), y.numbers()
    true = (np.abs(a) > 0) | (np.abs(b) > 0)
    return _truth(true, ~true & (np.isnan(a) | np.isnan(b)))


def _compare(relation: np.ufunc, x: Argument, y: Argument) -> Value:
    ordered = any(isinstance(side.value, Factor) and side.value.ordered for side in (x, y))
    if (x.is_text or y.is_text) and (ordered or relation in (np.equal, np.not_equal)):
        a, b = _ranks(x, y) if isinstance(x.value, Factor) or not y.by_row else _ranks(y, x)[::-1]
    else:
        a, b = x.numbers(), y.numbers()
    return _truth(relation(a, b), np.isnan(a) | np.isnan(b))


def _ranks(x: Argument, y: Argument) -> tuple[np.ndarray, np.ndarray]:
    """Both sides as numbers that compare as their labels do."""
    if x.by_row and not x.is_text and not y.by_row:
        return x.numbers(), _listed_numbers(x, y)[0]
    left, right = x.factor(), y.factor()
    if y.by_row and (left.ordered or right.ordered) and left.levels != right.levels:
        raise DataError(f"{x.subject} and {y.subject} have different levels, so they can't be compared.")
    positions = match_levels(right.levels, left.levels) if y.by_row or not x.by_row else _listed_levels(x, y)
    return left.spread(np.arange(len(left.levels))), right.spread(positions[: len(right.levels)])


def _listed_levels(x: Argument, listed: Argument) -> np.ndarray:
    """Where the listed labels are among the levels. Finding none means a misspelling, not a column of FALSE."""
    levels, labels = x.factor().levels, listed.labels()
    positions = match_levels(labels, levels)
    if labels and (positions < 0).all():
        wanted = label_text(labels[0])
        raise DataError(f"{x.subject} has no level {wanted!r}. {suggestion(wanted, map(label_text, levels))}")
    return positions


def _listed_numbers(x: Argument, listed: Argument) -> np.ndarray:
    numbers = np.array([label_number(label) for label in listed.labels()])
    if np.isnan(numbers).any():
        raise DataError(f"{x.subject} holds numbers or truth values, so it can't be compared with {listed.subject}.")
    return numbers


_RELATIONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
for _name, _relation in {**_RELATIONS, "==": np.equal, "!=": np.not_equal}.items():
    function(_name, stepwise=True)(partial(_compare, _relation))


@function("%in%", stepwise=True)
def among(x: Argument, table: Argument) -> Value:
    if isinstance(x.value, Factor):
        return _truth(np.isin(x.value.codes, _listed_levels(x, table)), missing(x.value))
    return _truth(np.isin(x.numbers(), _listed_numbers(x, table)), np.isnan(x.numbers()))


@function("is.na")
def is_na(x: Argument) -> Value:
    return Logical(missing(x.column()).astype(np.float64))


@function("ifelse")
def ifelse(test: Argument, yes: Argument, no: Argument) -> Value:
    tested = test.anchored().numbers()
    holds, unknown = tested != 0, np.isnan(tested)
    if all(side.is_text or not side.by_row for side in (yes, no)) and (yes.is_text or no.is_text):
        first, second = yes.factor(), no.factor()
        codes = np.where(holds, first.codes, np.where(second.codes < 0, -1, second.codes + len(first.levels)))
        if codes.ndim == 0:
            return yes.value if holds else no.value
        return undeclared_factor(np.where(unknown, -1, codes), first.levels + second.levels)
    chosen = np.where(unknown, np.nan, np.where(holds, yes.numbers(), no.numbers()))
    truths = [isinstance(side.value, Logical) for side in (yes, no) if side.by_row or not np.isnan(side.numbers())]
    return Logical(chosen) if truths and all(truths) else chosen


@function("as.numeric", "as.double")
def as_numeric(x: Argument) -> np.ndarray:
    x = dates_as_days(x)
    if not isinstance(x.value, Factor):
        return x.numbers()
    if x.value.declared:
        return x.value.spread(np.arange(1, len(x.value.levels) + 1))
    return spelt_numbers(x.value, x.subject, x.rows)


@function("as.integer", stepwise=True)
def as_integer(x: Argument) -> Value:
    return np.asarray(np.trunc(as_numeric(x)))


@function("as.logical", stepwise=True)
def as_logical(x: Argument) -> Value:
    if isinstance(x.value, Factor):
        return conform(x.value, Logical(np.empty(0)), x.subject, x.rows)
    return _truth(x.numbers() != 0, np.isnan(x.numbers()))


@function("as.character", stepwise=True)
def as_character(x: Argument) -> Value:
    factor = x.factor()
    return undeclared_factor(factor.codes, list(map(label_text, factor.levels))) if x.by_row else label_text(x.label())


@function("c")
def combine(*values: Argument) -> Value:
    return tuple(label for value in values for label in value.labels())


@function(":")
def range_(start: Argument, end: Argument) -> Value:
    if start.by_row or end.by_row:
        raise FormulaError(
            f"Inside a function, ':' makes a range of numbers, so it can't join {start.subject} and {end.subject}. "
            "Multiply numbers with *, and cross categories with interaction()."
        )
    span = end.number() - start.number()
    limits.require_at_most(limits.RANGE_LENGTH, abs(span) + 1, "numbers in the range")
    return tuple(start.number() + math.copysign(step, span) for step in range(int(abs(span) + 1e-10) + 1))
