"""The family or the term to try next, for each way in which a model misses its data."""

import numpy as np

from credibly.families.family import Family
from credibly.families.traits import DparMeaning

_LOOK = "Look at fit.pp_check(), and try another family or a missing predictor."


def for_wide_spread(family: Family, *, has_known_errors: bool) -> str:
    """`has_known_errors` says that the formula gives each row's standard error with se()."""
    if wider := family.relatives.overdispersed:
        return f"Refit with family='{wider}', which allows more spread."
    if has_known_errors:
        return "Let the rows differ by more than their standard errors: add a group term with a level for each row."
    return "Look for mistyped values and for a prior that holds the spread down, or add a missing predictor."


def for_many_zeros(family: Family, y: np.ndarray, *, overdispersed: bool) -> str:
    if inflated := family.relatives.zero_inflated:
        if overdispersed and (wider := family.relatives.overdispersed):
            return (
                f"More spread may explain them, so try family='{wider}' first, and a zero-inflated one if they remain."
            )
        return f"Refit with family='{inflated}', which allows extra zeros."
    if family.parameter_for(DparMeaning.EXTRA_ZEROS) or family.parameter_for(DparMeaning.HURDLE) or y.min() < 0:
        return _LOOK
    choices = "'hurdle_lognormal'" if (y % 1).any() else "'negbinomial' or 'zero_inflated_negbinomial'"
    return f"Refit with family={choices}, which can give exact zeros."


def for_few_zeros(family: Family, y: np.ndarray, response: str) -> str:
    if not (y == 0).any():
        return f"If a zero can't be recorded, say so in the formula: {response} | trunc(lb = 1) ~ ..."
    if hurdle := family.relatives.hurdle:
        return f"Refit with family='{hurdle}', which gives zeros a chance of their own."
    return _LOOK


def for_heavy_tails(family: Family) -> str:
    robust = family.relatives.heavy_tailed
    step = f"refit with family='{robust}', which they sway less" if robust else "try another family"
    return f"Check the most extreme rows for mistakes. If they are real, {step}."


def for_shape(family: Family, y: np.ndarray, skew: float) -> str:
    """`skew` is positive if the residuals lean further right than they should, and negative if further left."""
    # Any other family was chosen for its kind of outcome, which the values alone shouldn't overrule.
    if not family.has_symmetric_noise:
        return _LOOK
    whole, distinct = not (y % 1).any(), len(np.unique(y))
    if distinct == 2:
        return "The outcome has two values: refit with family='bernoulli'."
    if whole and y.min() >= 0 and distinct <= 11:
        return "The outcome has few values. Refit with family='cumulative' for ratings, or 'negbinomial' for counts."
    if y.min() > 0 and y.max() < 1:
        return "The outcome lies between 0 and 1. If it is a proportion, refit with family='beta'."
    if skew > 0 and y.min() >= 0:
        skewed = "lognormal" if y.min() > 0 else "negbinomial" if whole else "hurdle_lognormal"
        return f"Try family='{skewed}', which suits amounts with a long right tail."
    return "Try family='skew_normal', which can lean to either side." if skew else _LOOK
