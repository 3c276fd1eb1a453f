"""A choice of rows small enough that checks of a large fit stay quick."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from credibly.fit.posterior import Posterior
from credibly.verdicts.columns import is_serial

SEED = 0  # fixed, so that one fit always gets the same verdicts


@dataclass(frozen=True)
class Rows:
    """`newdata` is `table`, or None where that is all the fitted rows."""

    positions: np.ndarray
    table: pd.DataFrame
    newdata: pd.DataFrame | None
    remark: str


def some_rows(fit: Posterior, most: int) -> Rows:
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


def some_draws(fit: Posterior, most: int) -> np.ndarray:
    """Evenly spaced values of `.draw`."""
    return fit.draws.ids()[".draw"][np.linspace(0, fit.ndraws - 1, min(most, fit.ndraws)).astype(int)]
