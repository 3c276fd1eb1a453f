"""Refuse outcomes that a family can't produce, and say which family could."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from credibly.distributions.base import BINARY, COUNT, NON_NEGATIVE, POSITIVE, PROBABILITY, UNIT, Support
from credibly.errors import DataError
from credibly.families.family import Family


def require(support: Support, values: np.ndarray, label: str, rows: np.ndarray, advice: str = "") -> None:
    """Raise unless all values are in the support. `rows` are their positions in the user's data."""
    inside = support.holds(values)
    if not inside.all():
        first, others = int(np.argmin(inside)), int((~inside).sum()) - 1
        more = f" (and {others} more {'row is' if others == 1 else 'rows are'} wrong too)" if others else ""
        raise DataError(
            f"{label} is {values[first]:.15g} in row {rows[first] + 1}{more}, but must be {support}{advice}."
        )


def _fitting_family(y: np.ndarray) -> str:
    for support, advice in (
        (BINARY, "'bernoulli'"),
        (COUNT, "'negbinomial' for counts, or 'binomial' with `y | trials(n)` for successes out of n"),
        (UNIT, "'beta'"),
        (PROBABILITY, "'zero_one_inflated_beta'"),
        (POSITIVE, "'lognormal' or 'gamma'"),
        (NON_NEGATIVE, "'hurdle_lognormal' or 'hurdle_gamma'"),
    ):
        if support.holds(y).all():
            return f"the family {advice}"
    return "the family 'gaussian' or 'student'"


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


def check_outcomes(family: Family, y: Any, data: Mapping[str, np.ndarray], label: str, rows: np.ndarray) -> None:
    if isinstance(y, tuple):
        _check_columns(family, y, data, label, rows)
        return
    if not family.support.holds(y).all():
        advice = f" for the {family.name} family. Correct the value, or use {_fitting_family(y)}"
        require(family.support, y, label, rows, advice)
    if "trials" in data and (y > data["trials"]).any():
        first = int(np.argmax(y > data["trials"]))
        raise DataError(
            f"{label} is {y[first]:.15g} in row {rows[first] + 1}, which is more than its {data['trials'][first]:.15g} "
            "trials. trials() takes the number of attempts, successes and failures together."
        )
