"""From a model to its draws: starts, modes, reparameterisation, reruns and the checks of the sampler."""
