"""Priors that can't mean what they say: a bound that the data press against, or numbers on the wrong scale.

The draws show which priors are in doubt, and only those cost a short run without them.
"""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from credibly.checks.misstated.bounds import pressed_bounds
from credibly.checks.misstated.link_scale import links_in_arithmetic, links_in_formulas, wrong_scales
from credibly.checks.misstated.non_linear import formulas_on_wrong_scales
from credibly.checks.misstated.outgrown import outgrown_defaults
from credibly.checks.misstated.stated import Misstated, stated_priors
from credibly.draws import Draws
from credibly.model.definition import ModelDefinition
from credibly.model.variables import Role
from credibly.regression.regression import Regression

__all__ = ["Misstated", "misstated_priors", "prior_problems"]

_PROBLEMS: WeakKeyDictionary[ModelDefinition, tuple[Draws, tuple[str, ...]]] = WeakKeyDictionary()


def misstated_priors(model: ModelDefinition, draws: Draws, *, thorough: bool) -> list[Misstated]:
    """The priors in doubt, with the problems first.

    If `thorough`, it also looks into priors that are seldom at fault, such as sign constraints that barely bind.
    """
    with np.errstate(all="ignore"):
        priors = stated_priors(model, draws)
        if isinstance(model, Regression):
            found = wrong_scales(model, links_in_formulas(model, priors), thorough=thorough)
            if not any(each.problem for each in found):
                found += formulas_on_wrong_scales(model, priors)
            defaults = list(outgrown_defaults(model, draws))
        else:
            found, defaults = wrong_scales(model, links_in_arithmetic(model, priors), thorough=thorough), []
        # A prior on the wrong scale is often pressed against its bound too, which is only the symptom.
        explained = {each.name for each in found if each.problem}
        found += pressed_bounds(model, priors, explained, thorough=thorough) + defaults
    centred = " An intercept's prior is for a row with average predictors."
    intercepts = {name for each in model.graph.variables if each.role is Role.CENTRED_INTERCEPT for name in each.names}
    found = [replace(each, next_step=each.next_step + centred) if each.name in intercepts else each for each in found]
    return sorted(found, key=lambda each: not each.problem)


def prior_problems(model: ModelDefinition, draws: Draws) -> tuple[str, ...]:
    """The warnings that a fit gives of its own accord, for draws from the posterior. They are computed once."""
    if model not in _PROBLEMS or _PROBLEMS[model][0] is not draws:
        problems = [each for each in misstated_priors(model, draws, thorough=False) if each.problem]
        _PROBLEMS[model] = draws, tuple(f"{each.finding} {each.next_step}" for each in problems[:3])
    return _PROBLEMS[model][1]
