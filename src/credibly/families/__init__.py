"""Families: a distribution for the outcome, with the names, links and default priors of its parameters."""
