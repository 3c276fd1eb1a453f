"""From formulas, a family, priors and a table to a model. It knows nothing of how that is sampled."""
