"""Named parameters, their priors and observations: a log density and its gradient. Knows no tables."""
