"""A non-linear formula that gives the outcome's own scale, under a link that takes it for a log or for log odds."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from credibly.checks.misstated.link_scale import ABSURD, SCALES, UNLIKELY, link_of, middle_and_spread
from credibly.checks.misstated.stated import Misstated, Stated
from credibly.families.family import Dpar
from credibly.kernel.evaluate import evaluate
from credibly.model.priors import is_improper
from credibly.regression.predictor import LinearPredictor, NonLinearPredictor
from credibly.regression.regression import Regression
from credibly.regression.response import Response
from credibly.wording import joined, number


def _distance(variable: Stated) -> float:
    """How many of the prior's sds its middle is from the estimate. It is 0 for a prior that doesn't pull there."""
    if is_improper(variable.prior) or not np.ptp(variable.draws):
        return 0
    (middle, spread), centre = middle_and_spread(variable.prior_draws), np.median(variable.draws)
    pulls = variable.prior.log_density(middle) > max(variable.prior.log_density(x) for x in (centre, 0.0)) + 0.05
    return abs(middle - centre) / spread if pulls else 0


def _typical(response: Response, name: str, values: Mapping[str, float]) -> float:
    """The predictor's median over the rows, with these coefficients and no other terms."""
    parts = {}
    for used in response.data.involved([name]):
        if isinstance(predictor := response.predictors[used], LinearPredictor):
            terms = predictor.population
            parts[used] = terms.columns @ [values[terms.key.name(label, stem="b")] for label in terms.names]
    return float(np.median(evaluate([response.predictor_value(name, response.training, parts)], {})[0]))


def _judged(response: Response, dpar: Dpar, priors: Mapping[str, Stated]) -> Misstated | None:
    link, used = link_of(dpar), [response.predictors[name] for name in response.data.involved([dpar.name])]
    terms = [each.population for each in used if isinstance(each, LinearPredictor)]
    names = [each.key.name(label, stem="b") for each in terms for label in each.names]
    distances = {name: distance for name in names if name in priors and (distance := _distance(priors[name]))}
    if not distances:
        return None
    worst = priors[max(distances, key=distances.__getitem__)]
    estimates = {name: float(np.median(worst.all_draws[name])) for name in names}
    middles = {name: middle_and_spread(priors[name].prior_draws)[0] for name in distances}
    fitted, expected = (_typical(response, dpar.name, each) for each in (estimates, estimates | middles))
    gap = abs(expected - fitted)
    fits_as_meant = abs(float(link.forward(np.float64(expected))) - fitted) < gap / 3
    if not (fits_as_meant and (gap > ABSURD or distances[worst.name] > UNLIKELY)):
        return None
    scale, is_log = SCALES[link.name], link.name == "log"
    finding = (
        f"The non-linear formula for {replace(response.key, dpar=dpar.name).prefix} is on the {scale} scale, but "
        f"the priors on {joined(distances)} suit the outcome's own. They make it about {number(expected, 3)}, which "
        f"the model reads as {f'exp({number(expected, 3)})' if is_log else f'{link.inverse(expected):.0%}'}. So "
        f"{worst.name} is estimated at {number(estimates[worst.name], 3)}, though its prior is {worst.text}."
    )
    remedy = "put the formula's right side in log()" if is_log else "give the family link='identity'"
    step = f"To keep the parameters' meaning, {remedy}. Otherwise state the priors on the {scale} scale."
    return Misstated(worst.name, True, finding, step)


def formulas_on_wrong_scales(model: Regression, priors: Mapping[str, Stated]) -> Iterator[Misstated]:
    for response in model.responses:
        for dpar in response.family.parameters:
            is_non_linear = isinstance(response.predictors.get(dpar.name), NonLinearPredictor)
            if is_non_linear and link_of(dpar).name in SCALES and (found := _judged(response, dpar, priors)):
                yield found
