"""Refuse a fit that can't answer a question. Each `purpose` names the question, and opens the error's sentence."""

from credibly.errors import ModelError
from credibly.fit.fit import Fit


def require_posterior(fit: Fit, purpose: str) -> None:
    """Refuse a fit whose draws come from the prior alone."""
    if fit.prior_only:
        raise ModelError(f"{purpose} needs a fit to the data. Use fit.update(sample_prior='no').")


def require_one_posterior(fit: Fit, purpose: str) -> None:
    """Refuse a pooled fit too, as its draws don't all rest on the same likelihood."""
    require_posterior(fit, purpose)
    if fit.imputations is not None:
        raise ModelError(f"{purpose} needs the fit of one data set, and this pools several. Use brm() on each.")
