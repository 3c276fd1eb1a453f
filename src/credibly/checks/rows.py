"""The rows that checks use, few enough to keep them quick, and the names that the user has for them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from credibly.checks.columns import is_serial
from credibly.fit.fit import Fit
from credibly.wording import joined

SEED = 0  # fixed, so that one fit always gets the same verdicts
_MOST_REFIT_WORK = 2e9  # rows times gradients


@dataclass(frozen=True)
class Rows:
    """A subset of the fitted rows. `newdata` is the same as `table`, or None where the subset is all of them."""

    positions: np.ndarray
    table: pd.DataFrame
    newdata: pd.DataFrame | None
    remark: str


def some_rows(fit: Fit, most: int) -> Rows:
    data = fit.data
    if fit.nobs <= most or not any(each.equations for each in fit.structure()):
        return Rows(np.arange(fit.nobs), data, None, "")
    if is_serial(fit):
        positions, which = np.arange(most), f"the first {most:,}"
    else:
        positions = np.sort(np.random.default_rng(SEED).choice(fit.nobs, most, replace=False))
        which = f"a random {most:,}"
    table = data.iloc[positions]
    return Rows(positions, table, table, f" This is from {which} of the {fit.nobs:,} rows.")


def affordable_refits(fit: Fit) -> int:
    return int(_MOST_REFIT_WORK // max(fit.nobs * fit.diagnostics.gradients, 1))


def _label(value: object) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_label, value))})"
    if isinstance(value, pd.Timestamp):
        return str(value.date() if value == value.normalize() else value)
    return repr(value) if isinstance(value, str) else str(value)


def rows_named(fit: Fit, positions: np.ndarray) -> str:
    """These positions among the rows used, by their labels in the user's table."""
    index = fit.model.index
    labels = [_label(value) for value in index[positions].tolist()]
    if index.is_unique:
        return f"at index {joined(labels, most=4)}"
    places = (f"{label} at fit.data.iloc[{at}]" for label, at in zip(labels, positions, strict=True))
    return f"index {joined(places, most=4)}"


def some_draws(fit: Fit, most: int) -> np.ndarray:
    """Evenly spaced values of `.draw`."""
    return fit.draws.ids()[".draw"][np.linspace(0, fit.ndraws - 1, min(most, fit.ndraws)).astype(int)]
