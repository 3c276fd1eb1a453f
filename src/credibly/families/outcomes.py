"""Refuse outcomes that a family can't produce, and say which family could."""

from collections.abc import Mapping

import numpy as np

from credibly.distributions.base import BINARY, COUNT, NON_NEGATIVE, POSITIVE, PROBABILITY, UNIT, Support
from credibly.errors import DataError
from credibly.families.circular import RADIANS
from credibly.families.family import Family


def require(support: Support, values: np.ndarray, label: str, rows: np.ndarray, advice: str = "") -> None:
    """Raise unless all values are in the support. `rows` are their positions in the user's data."""
    inside = np.asarray(support.holds(values))
    if not inside.all():
        first, others = int(np.argmin(inside)), int((~inside).sum()) - 1
        more = f" (and {others} more {'row is' if others == 1 else 'rows are'} wrong too)" if others else ""
        raise DataError(
            f"{label} is {values[first]:.15g} in row {rows[first] + 1}{more}, but must be {support}{advice}."
        )


def _all_in(support: Support, y: np.ndarray) -> bool:
    return bool(np.asarray(support.holds(y)).all())


def _fitting_family(y: np.ndarray) -> str:
    for support, advice in (
        (BINARY, "'bernoulli'"),
        (COUNT, "'negbinomial' for counts, or 'binomial' with `y | trials(n)` for successes out of n"),
        (UNIT, "'beta'"),
        (PROBABILITY, "'zero_one_inflated_beta'"),
        (POSITIVE, "'lognormal' or 'gamma'"),
        (NON_NEGATIVE, "'hurdle_lognormal' or 'hurdle_gamma'"),
    ):
        if _all_in(support, y):
            return f"the family {advice}"
    return "the family 'gaussian' or 'student'"


def _way_out(family: Family, y: np.ndarray, data: Mapping[str, np.ndarray], name: str) -> str:
    """The chosen family says what the outcome is, so other units or a near relative come before any other family."""
    support, least, most = family.support, y.min(), y.max()
    if support == RADIANS:
        unit, angle = ("radians", name) if np.abs(y).max() <= 2 * np.pi + 0.01 else ("degrees", f"{name} * pi / 180")
        return f"If the angles are in {unit}, write I(({angle} + pi) %% (2 * pi) - pi) as the response"
    if not support.whole and (support.lower, support.upper) == (0, 1) and most > 1:
        inflated = "" if _all_in(support, y / 100) else ", with the family 'zero_one_inflated_beta'"
        if least >= 0 and most <= 100:
            return f"Correct the value or, if these are percentages, write I({name} / 100) as the response{inflated}"
        return "Correct the value or, if the scale has other ends, rescale the outcome so that they are 0 and 1"
    if support == UNIT and least >= 0:
        return f"Correct the value, or use the family '{'zero_one' if most == 1 else 'zero'}_inflated_beta'"
    if support == POSITIVE and least == 0 and most > 0:
        half = y[y > 0].min() / 2
        time = f"give it a time below the least that was recorded, as in pmax({name}, {half:.3g})"
        if "cens" in data:
            return f"If the event came too soon to be timed, {time}, or use the family 'cox'"
        return (
            "Correct the value, or use the family 'hurdle_lognormal' or 'hurdle_gamma' for amounts that can be "
            f"zero. If it is a time too short to be measured, {time}"
        )
    if "cens" in data and not support.whole:
        return "Correct the value, or leave the row out"
    if "trials" in data and least >= 0 and most <= 1:
        return f"If it is a share of the trials, give the number of successes, as in round({name} * n) | trials(n)"
    ratings = ", or 'cumulative' for ratings" if _all_in(COUNT, y) and 1 < most <= 10 else ""
    return f"Correct the value, or use {_fitting_family(y)}{ratings}"


def _check_columns(
    family: Family, y: tuple[np.ndarray, ...], data: Mapping[str, np.ndarray], label: str, rows: np.ndarray
) -> None:
    for position, column in enumerate(y, 1):
        require(family.support, column, f"Column {position} of {label}", rows, f" for the {family.name} family")
    wanted, totals = np.broadcast_arrays(data.get("trials", 1.0), np.sum(y, axis=0))
    if ("trials" in data or not family.data) and (wrong := np.abs(totals - wanted) > 1e-6).any():
        first = int(np.argmax(wrong))
        raise DataError(
            f"{label} adds up to {totals[first]:.10g} in row {rows[first] + 1}, but must add up to {wanted[first]:g}."
        )


def check_outcomes(
    family: Family, y: np.ndarray | tuple[np.ndarray, ...], data: Mapping[str, np.ndarray], name: str, rows: np.ndarray
) -> None:
    label = repr(name)
    if isinstance(y, tuple):
        _check_columns(family, y, data, label, rows)
        return
    if not _all_in(family.support, y):
        advice = f" for the {family.name} family. {_way_out(family, y, data, name)}"
        require(family.support, y, label, rows, advice)
    if "trials" in data and (y > data["trials"]).any():
        first = int(np.argmax(y > data["trials"]))
        raise DataError(
            f"{label} is {y[first]:.15g} in row {rows[first] + 1}, which is more than its {data['trials'][first]:.15g} "
            "trials. trials() takes the number of attempts, successes and failures together."
        )
