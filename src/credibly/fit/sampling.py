"""Sample a model to make a fit, and warn of the checks that a fit fails."""

import numpy as np

from credibly.errors import SamplerWarning, warn
from credibly.fit.fit import Fit
from credibly.inference.pipeline import sample_posterior
from credibly.inference.settings import Settings
from credibly.model.definition import ModelDefinition


def sample_fit(model: ModelDefinition, settings: Settings, keep: np.ndarray | None = None) -> Fit:
    """A fit to the rows where the mask `keep` is true, or to all. It gives no warning if it fails a check."""
    model, draws, attempts = sample_posterior(model, settings, keep)
    return Fit(model, draws, settings, attempts)


def warn_of_sampler_problems(fit: Fit) -> None:
    for problem in fit.diagnostics.problems:
        warn(problem, SamplerWarning)
