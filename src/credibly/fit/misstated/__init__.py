"""Priors that can't mean what they say: a bound that the data press against, or numbers on the wrong scale.

The draws show which priors are in doubt, and only those cost a short run without them.
"""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from credibly.draws import Draws
from credibly.fit.misstated.bounds import pressed_bounds
from credibly.fit.misstated.link_scale import wrong_scales
from credibly.fit.misstated.non_linear import formulas_on_wrong_scales
from credibly.fit.misstated.outgrown import outgrown_defaults
from credibly.fit.misstated.stated import Misstated, stated_priors
from credibly.model.source import Source
from credibly.regression.regression import Regression

__all__ = ["Misstated", "misstated_priors", "prior_problems"]

_PROBLEMS: WeakKeyDictionary[Source, tuple[Draws, tuple[str, ...]]] = WeakKeyDictionary()


def misstated_priors(source: Source, draws: Draws, *, thorough: bool) -> list[Misstated]:
    """Problems first. If `thorough`, it also looks into priors that are seldom at fault, such as sign constraints
    that the draws barely lean on."""
    with np.errstate(all="ignore"):
        priors = stated_priors(source, draws)
        found = wrong_scales(source, priors, thorough=thorough)
        if isinstance(source, Regression) and not any(each.problem for each in found):
            found += formulas_on_wrong_scales(source, priors)
        # A prior on the wrong scale is often pressed against its bound too, which is only the symptom.
        explained = {each.name for each in found if each.problem}
        found += pressed_bounds(source, priors, explained, thorough=thorough)
        found += outgrown_defaults(source, draws) if isinstance(source, Regression) else ()
    centred = " An intercept's prior is for a row with average predictors."
    found = [
        replace(each, next_step=each.next_step + centred * (source.outline.classes.get(each.name) == "Intercept"))
        for each in found
    ]
    return sorted(found, key=lambda each: not each.problem)


def prior_problems(source: Source, draws: Draws) -> tuple[str, ...]:
    """What to tell a user who never runs the checks, for draws from the posterior."""
    if source not in _PROBLEMS or _PROBLEMS[source][0] is not draws:
        problems = [each for each in misstated_priors(source, draws, thorough=False) if each.problem]
        _PROBLEMS[source] = draws, tuple(f"{each.finding} {each.next_step}" for each in problems[:3])
    return _PROBLEMS[source][1]
