"""Bayesian regression with brms's answers, no compiler and no wait."""
