"""Basis functions for smooths, Gaussian processes and baseline hazards, as plain arrays."""
