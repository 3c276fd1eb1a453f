"""Rough sizes of parameters, from the outcomes' mean and variance with no predictors."""

import numpy as np


def sd(y: np.ndarray) -> float:
    return float(y.std())


def gamma_shape(y: np.ndarray) -> float:
    y = y[y > 0]
    return float(y.mean() ** 2 / y.var()) if len(y) else np.nan


def inverse_gaussian_shape(y: np.ndarray) -> float:
    return gamma_shape(y) * float(y.mean())


def beta_precision(y: np.ndarray) -> float:
    y = y[(y > 0) & (y < 1)]
    return float(y.mean() * (1 - y.mean()) / y.var() - 1) if len(y) else np.nan


def von_mises_concentration(y: np.ndarray) -> float:
    """An approximation that is accurate for a large concentration."""
    return float(0.5 / (1 - np.abs(np.exp(1j * y).mean())))
