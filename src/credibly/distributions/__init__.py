"""Each distribution once: log density, distribution function, mean and random draws. Priors and families share them."""
