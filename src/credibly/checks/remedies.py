"""The family or the term to try next, for each way in which a model misses its data."""

import numpy as np

from credibly.model.structure import Structure

_WIDER = {
    "poisson": "negbinomial",
    "geometric": "negbinomial",
    "binomial": "beta_binomial",
    "exponential": "weibull",
    "zero_inflated_poisson": "zero_inflated_negbinomial",
    "hurdle_poisson": "hurdle_negbinomial",
}
_ZERO_INFLATED = {
    "poisson": "zero_inflated_poisson",
    "negbinomial": "zero_inflated_negbinomial",
    "geometric": "zero_inflated_negbinomial",
    "binomial": "zero_inflated_binomial",
    "beta_binomial": "zero_inflated_binomial",
}
_LOOK = "Look at fit.pp_check(), and try another family or a missing predictor."


def for_wide_spread(structure: Structure) -> str:
    if wider := _WIDER.get(structure.family):
        return f"Refit with family='{wider}', which allows more spread."
    if "se" in structure.additions:
        return "Let the rows differ by more than their standard errors: add a group term with a level for each row."
    return "Look for mistyped values and for a prior that holds the spread down, or add a missing predictor."


def for_many_zeros(structure: Structure, y: np.ndarray, *, wide: bool) -> str:
    if inflated := _ZERO_INFLATED.get(structure.family):
        if wide and (wider := _WIDER.get(structure.family)):
            return (
                f"More spread may explain them, so try family='{wider}' first, and a zero-inflated one if they remain."
            )
        return f"Refit with family='{inflated}', which allows extra zeros."
    if "zi" in structure.parameters or "hu" in structure.parameters or y.min() < 0:
        return _LOOK
    family = "hurdle_lognormal" if (y % 1).any() else "negbinomial' or 'zero_inflated_negbinomial"
    return f"Refit with family='{family}', which can give exact zeros."


def for_few_zeros(structure: Structure, y: np.ndarray) -> str:
    if not (y == 0).any():
        return f"If a zero can't be recorded, say so in the formula: {structure.response} | trunc(lb = 1) ~ ..."
    if structure.family in ("poisson", "negbinomial"):
        return f"Refit with family='hurdle_{structure.family}', which gives zeros a chance of their own."
    return _LOOK


def for_heavy_tails(structure: Structure) -> str:
    robust = (
        "refit with family='student', which they sway less" if structure.family == "gaussian" else "try another family"
    )
    return f"Check the most extreme rows for mistakes. If they are real, {robust}."


def for_shape(structure: Structure, y: np.ndarray, skew: float) -> str:
    """`skew` is how much more the residuals lean to the right than they should."""
    if structure.family not in ("gaussian", "student"):
        return _LOOK
    whole, distinct = not (y % 1).any(), len(np.unique(y))
    if distinct == 2:
        return "The outcome has two values: refit with family='bernoulli'."
    if whole and y.min() >= 0 and distinct <= 11:
        return "The outcome has few values. Refit with family='cumulative' for ratings, or 'negbinomial' for counts."
    if y.min() > 0 and y.max() < 1:
        return "The outcome lies between 0 and 1. If it is a proportion, refit with family='beta'."
    if skew > 0 and y.min() >= 0:
        family = "lognormal" if y.min() > 0 else "negbinomial" if whole else "hurdle_lognormal"
        return f"Try family='{family}', which suits amounts with a long right tail."
    return "Try family='skew_normal', which can lean to either side." if skew else _LOOK
