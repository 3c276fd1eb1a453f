"""How far the estimates move in a refit without one row."""

from dataclasses import dataclass, replace

import numpy as np

from credibly.checks.rows import affordable_refits
from credibly.errors import CrediblyError
from credibly.fit.fit import Fit
from credibly.fit.sampling import sample_fit
from credibly.wording import with_interval


@dataclass(frozen=True)
class Shift:
    """How far the most affected variable's mean moves, in units of the larger of its two posterior sds."""

    sds: float
    text: str


def shift_without(fit: Fit, position: int) -> Shift | None:
    """Refit without the row at this position. The result is None if the refit would be slow, or fails."""
    if not affordable_refits(fit):
        return None
    settings = replace(fit.settings, sample_prior="no", refresh=0)
    try:
        refit = sample_fit(fit.model, settings, np.arange(fit.nobs) != position)
    except CrediblyError:
        return None
    names = [name for name in fit.parameters if name in refit.draws and np.ptp(fit.draws[name])]
    if not (names and refit.diagnostics.ok):
        return None
    before, after = (np.array([each.draws[name] for name in names]) for each in (fit, refit))
    sds = np.abs(before.mean(axis=1) - after.mean(axis=1)) / np.maximum(before.std(axis=1), after.std(axis=1))
    at = int(np.argmax(sds))
    text = f"With it, {names[at]} is {with_interval(before[at])}. Without it, it is {with_interval(after[at])}."
    return Shift(float(sds[at]), text)
