"""A family's parameters that have a structure of their own. Each becomes arguments of its distribution."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from credibly.errors import FormulaError, listing
from credibly.kernel.expr import Value
from credibly.model.blocks import Block
from credibly.model.structured import Rising
from credibly.regression.baseline import declare_baseline
from credibly.regression.predictor import LinearPredictor
from credibly.regression.terms.context import COEFFICIENTS, FURTHER, Context, Rank
from credibly.regression.terms.term import View

if TYPE_CHECKING:
    from credibly.regression.response import Response

Arguments = Callable[[View, Mapping[str, Value]], dict[str, Any]]  # from the rows and the other parameters


def _put_in_order(context: Context, keys: list[str]) -> None:
    blocks = context.graph.blocks
    places = [next(at for at, block in enumerate(blocks) if key in block.gives()) for key in keys]
    run: list[Block] = [*Rising.run_of([blocks[at] for at in places])]
    for at, block in zip(places, run, strict=True):
        blocks[at] = block


def thresholds(context: Context, response: "Response", *, rising: bool = False) -> Arguments:
    """They take the intercept's place. Their priors are for the predictors at their means."""
    predictor, address, graph = response.predictors["mu"], response.address, context.graph
    population = predictor.population if isinstance(predictor, LinearPredictor) else None
    if population and not population.centred:
        raise FormulaError(
            "An ordinal model's thresholds are its intercepts, so its formula can't have `0 +` or `- 1`."
        )
    counts = np.bincount(response.y.astype(np.intp), minlength=len(response.outcome.categories) + 1)[1:] + 0.5
    shares = np.cumsum(counts)[:-1] / counts.sum() if rising else (counts / np.cumsum(counts[::-1])[::-1])[:-1]
    centred, at_zero = [], []
    for number, typical in enumerate(response.family.link.forward(shares), 1):
        name, plain = f"{address.name(stem='Intercept')}[{number}]", address.name(f"Intercept[{number}]", stem="b")
        choice = context.priors.choose("Intercept", address, coef=str(number), default="student_t(3, 0, 2.5)")
        centred.append(context.scalar(name, choice, typical))
        at_zero.append(graph.derive(plain, centred[-1] + (population.moved() if population else 0)))
        graph.report(centred[-1], [name], Rank.CENTRED_INTERCEPT)
        graph.report(at_zero[-1], [plain], Rank.INTERCEPT, COEFFICIENTS, [address.name(f"Intercept[{number}]")])
    for values in (centred, at_zero):
        graph.index(values[0].payload.rpartition("[")[0], [each.payload for each in values], range(1, len(values) + 1))
    if rising:
        _put_in_order(context, [each.payload for each in centred])

    def arguments(view: View, parameters: Mapping[str, Value]) -> dict[str, Any]:
        values = centred if view.sampling else at_zero
        return {
            "thresholds": tuple(value - shift for value, shift in zip(values, response.by_threshold(view), strict=True))
        }

    return arguments


def baseline(context: Context, response: "Response") -> Arguments:
    splines, value = declare_baseline(context, response)
    return lambda view, parameters: {"shares": tuple(value), "baseline": splines}


def shares(context: Context, response: "Response") -> Arguments:
    """A mixture's proportions. Predicted ones are log odds against the one that has no formula."""
    thetas = [dpar.name for dpar in response.family.parameters if dpar.on_request]
    predicted = [name for name in thetas if name in response.predictors]
    if not predicted:
        names = [response.address.name(stem=name) for name in thetas]
        value = context.simplex(
            response.address.name(stem="theta"), "theta", response.address, names, Rank.DPAR, FURTHER
        )
        return lambda view, parameters: {"shares": tuple(value)}
    if len(predicted) != len(thetas) - 1:
        raise FormulaError(
            f"Give a formula to all of {listing(thetas)} but one, which the others are measured against."
        )
    return lambda view, parameters: {"shares": tuple(parameters[name] for name in thetas)}


def rising_intercepts(context: Context, response: "Response") -> Arguments:
    mains = [response.predictors[name] for name in response.mains]
    if not all(isinstance(each, LinearPredictor) and each.population.centred for each in mains):
        raise FormulaError("A mixture's components are ordered by their intercepts. Without those, use order='none'.")
    _put_in_order(context, [replace(response.address, dpar=name).name(stem="Intercept") for name in response.mains])
    return lambda view, parameters: {}


SHARED: dict[str, Callable[[Context, "Response"], Arguments]] = {
    "thresholds": thresholds,
    "rising thresholds": lambda context, response: thresholds(context, response, rising=True),
    "baseline": baseline,
    "shares": shares,
    "rising intercepts": rising_intercepts,
}
