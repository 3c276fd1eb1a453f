"""Checks and comparisons of fits: cross-validation, the priors' influence, hypotheses and Bayes factors."""
