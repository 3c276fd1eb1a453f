"""Open a saved fit as the kind of fit that it was."""

from typing import Any

from credibly.fitting import Fit
from credibly.many.imputed import IMPUTATION, Pooled
from credibly.storage import fits as storage


def load(path: Any) -> Fit:
    """Read a fit that `Fit.save` or `file=` wrote."""
    fit = storage.load(Fit, path)
    return Pooled(fit.model, fit.draws, fit.settings, fit.attempts) if IMPUTATION in fit.draws else fit
