"""Tell inference how each response's likelihood depends on the effects by level, so that it can standardise them."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from credibly.distributions.real import Normal
from credibly.kernel.expr import Value
from credibly.model.observation import Observation
from credibly.model.predictors import PredictedParameter, TermSum
from credibly.regression.predictor import LinearPredictor
from credibly.regression.response import Response


def predicted_parameters(
    response: Response, observed: Observation, effects: Collection[str]
) -> Iterator[PredictedParameter]:
    """For each of the family's parameters that rests on any of the `effects`, which are given by their keys."""
    sums = {
        name: TermSum(parts := each.parts(response.training), sum(parts.values()), each.info.scale.width)
        for name, each in response.predictors.items()
        if isinstance(each, LinearPredictor)
    }
    for dpar in response.family.parameters:
        own = {sums[name]: name for name in response.data.involved([dpar.name]) if name in sums}
        if any(key in effects for each in own for key in each.parts):
            yield _predicted(response, observed, dpar.name, own)


def _predicted(response: Response, observed: Observation, name: str, sums: dict[TermSum, str]) -> PredictedParameter:
    rows, info = response.training, response.predictors[name].info
    has_identity_link = response.family.link.name == "identity"

    def value_with(changed: TermSum, value: Value) -> Value:
        return response.predictor_value(name, rows, {sums[changed]: value})

    def log_lik_at(value: Value) -> Value:
        return replace(response.observation(rows, {name: value}), weights=observed.weights).log_lik()

    return PredictedParameter(
        rows=observed.size,
        value=response.predictor_value(name, rows, {own: each.value for each, own in sums.items()}),
        width=info.scale.width,
        sums=list(sums),
        value_with=value_with,
        log_lik_at=log_lik_at,
        residual_sd=info.residual_sd,
        is_quadratic=type(observed.distribution) is Normal
        and has_identity_link
        and list(response.predictors) == [name]
        and not (response.additions.switch("se", "sigma") or response.row_covariance),
    )
