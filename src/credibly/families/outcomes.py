"""Refuse outcomes that a family can't produce, and say which family could."""

from collections.abc import Mapping

import numpy as np

from credibly.distributions.base import BINARY, COUNT, Support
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
    if BINARY.holds(y).all():
        return "family='bernoulli'"
    if COUNT.holds(y).all():
        return "family='negbinomial' for counts, or family='binomial' with `y | trials(n)` for successes out of n"
    return "family='gaussian'"


def check_outcomes(family: Family, y: np.ndarray, data: Mapping[str, np.ndarray], label: str, rows: np.ndarray) -> None:
    if not family.support.holds(y).all():
        advice = f" for the {family.name} family. Correct the value, or use {_fitting_family(y)}"
        require(family.support, y, label, rows, advice)
    if "trials" in data and (y > data["trials"]).any():
        first = int(np.argmax(y > data["trials"]))
        raise DataError(
            f"{label} is {y[first]:.15g} in row {rows[first] + 1}, which is more than its {data['trials'][first]:.15g} "
            "trials. trials() takes the number of attempts, successes and failures together."
        )
