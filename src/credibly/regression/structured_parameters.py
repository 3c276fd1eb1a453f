"""A family's parameters that have a structure of their own, such as thresholds. They become its arguments."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from credibly.errors import FormulaError, listing
from credibly.families.traits import Structured
from credibly.kernel.expr import Expr, Value
from credibly.model.graph import ModelGraph
from credibly.model.structured import Rising
from credibly.model.variables import Role
from credibly.regression.baseline import declare_baseline
from credibly.regression.builder import Builder
from credibly.regression.parts import LearnedResponse
from credibly.regression.predictor import LinearPredictor
from credibly.regression.response_data import ResponseData
from credibly.regression.rows import Rows

# Gives the distribution's arguments, from the rows and the family's other parameters.
Arguments = Callable[[Rows, Mapping[str, Value]], dict[str, object]]


def _put_in_order(graph: ModelGraph, keys: Sequence[str]) -> None:
    places = [next(at for at, block in enumerate(graph.blocks) if key in block.defines()) for key in keys]
    for at, block in zip(places, Rising.run_of([graph.blocks[at] for at in places]), strict=True):
        graph.blocks[at] = block


def threshold_shifts(response: ResponseData, rows: Rows) -> list[Value]:
    """What the category-specific terms add to the predictor at each threshold."""
    parts = [term.by_threshold(rows) for term in response.terms if term.differs_by_threshold]
    return [sum(part[at] for part in parts) for at in range(len(response.categories) - 1)]


def thresholds(
    builder: Builder, response: ResponseData, learned: LearnedResponse, *, rising: bool = False
) -> Arguments:
    """An ordinal model's thresholds, in the intercept's place. Their priors are for the predictors at their means."""
    predictor, key, graph = response.predictors["mu"], response.key, builder.graph
    population = predictor.population if isinstance(predictor, LinearPredictor) else None
    if population and not population.centred:
        raise FormulaError(
            "An ordinal model's thresholds are its intercepts, so its formula can't have `0 +` or `- 1`."
        )
    counts = np.bincount(response.y.astype(np.intp), minlength=len(response.categories) + 1)[1:] + 0.5
    shares = np.cumsum(counts)[:-1] / counts.sum() if rising else (counts / np.cumsum(counts[::-1])[::-1])[:-1]
    centred_array, array = key.name(stem="Intercept"), key.name("Intercept", stem="b")
    centred: list[Expr] = []
    at_zero: list[Expr] = []
    for number, typical in enumerate(np.asarray(response.family.link.forward(shares)), 1):
        prior = builder.priors.choose("Intercept", key, coef=str(number), default="student_t(3, 0, 2.5)")
        centred.append(builder.scalar(f"{centred_array}[{number}]", prior, typical))
        at_zero.append(graph.derive(f"{array}[{number}]", centred[-1] + (population.centring() if population else 0)))
        coef = f"Intercept[{number}]"
        graph.report(centred[-1], Role.CENTRED_INTERCEPT, owner=key, coefs=[coef])
        graph.report(at_zero[-1], Role.THRESHOLD, labels=[key.name(coef)], owner=key, coefs=[coef])
    for name, values in ((centred_array, centred), (array, at_zero)):
        graph.index(name, [each.payload for each in values], range(1, len(values) + 1))
    if rising:
        _put_in_order(graph, [each.payload for each in centred])

    def arguments(rows: Rows, parameters: Mapping[str, Value]) -> dict[str, object]:
        # The sampler's predictor is centred, and a prediction's is not: see `Population.evaluate`.
        pairs = zip(centred if rows.for_sampler else at_zero, threshold_shifts(response, rows), strict=True)
        return {"thresholds": tuple(value - shift for value, shift in pairs)}

    return arguments


def baseline(builder: Builder, response: ResponseData, learned: LearnedResponse) -> Arguments:
    assert learned.baseline is not None
    shares = declare_baseline(builder, response, learned.baseline)
    return lambda rows, parameters: {"shares": tuple(shares), "baseline": learned.baseline}


def mixture_shares(builder: Builder, response: ResponseData, learned: LearnedResponse) -> Arguments:
    """A mixture's proportions. Predicted ones are log odds against the one that has no formula."""
    key, thetas = response.key, [dpar.name for dpar in response.family.parameters if dpar.on_request]
    predicted = [name for name in thetas if name in response.predictors]
    if not predicted:
        names = [key.name(stem=name) for name in thetas]
        shares = builder.simplex(key.name(stem="theta"), "theta", key, names)
        builder.graph.report(shares, Role.FAMILY_PARAMETER, names, owner=replace(key, dpar="theta"))
        return lambda rows, parameters: {"shares": tuple(shares)}
    if len(predicted) != len(thetas) - 1:
        raise FormulaError(
            f"Give a formula to all of {listing(thetas)} but one, which the others are measured against."
        )
    return lambda rows, parameters: {"shares": tuple(parameters[name] for name in thetas)}


def rising_intercepts(builder: Builder, response: ResponseData, learned: LearnedResponse) -> Arguments:
    mains = [response.predictors[name] for name in response.mains]
    if not all(isinstance(each, LinearPredictor) and each.population.centred for each in mains):
        raise FormulaError("A mixture's components are ordered by their intercepts. Without those, use order='none'.")
    _put_in_order(builder.graph, [replace(response.key, dpar=name).name(stem="Intercept") for name in response.mains])
    return lambda rows, parameters: {}


STRUCTURED: dict[Structured, Callable[[Builder, ResponseData, LearnedResponse], Arguments]] = {
    Structured.THRESHOLDS: thresholds,
    Structured.RISING_THRESHOLDS: partial(thresholds, rising=True),
    Structured.BASELINE_HAZARD: baseline,
    Structured.MIXING_PROPORTIONS: mixture_shares,
    Structured.RISING_INTERCEPTS: rising_intercepts,
}
