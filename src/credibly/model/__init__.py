"""The model graph: named parameters, their priors and the observations. It knows no formulas and no sampler."""
