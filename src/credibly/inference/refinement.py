"""Whether a model's approximation, such as the basis of a Gaussian process, was fine enough for its draws."""

from credibly.draws import Draws
from credibly.inference.pilot import Pilot
from credibly.inference.reparameterise import reparameterised
from credibly.model.definition import ModelDefinition
from credibly.model.draws_by_key import DrawsByKey

MOST_REFINEMENTS = 5  # how many approximations are sampled, the first included


def finer_model(model: ModelDefinition, draws: Draws) -> ModelDefinition | None:
    """The model with a finer approximation, or None if it needs none.

    A coarse basis can mistake rapid variation for noise, and then its own draws ask for nothing finer. So the model is
    also shown the mode of its probe, which is a version with a much finer basis.
    """
    probe = model.probe()
    probe_mode = None if probe is None else Pilot(reparameterised(probe.posterior())).at_highest_mode()
    return model.refined(DrawsByKey(model.graph, draws), probe_mode)
