"""Predictive checks: the observed outcomes against data sets simulated from the fit."""
