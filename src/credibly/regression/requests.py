"""Answer a request for predictions with the observations that it asks for."""

from collections.abc import MutableMapping, Sequence
from dataclasses import replace

import numpy as np

from credibly.distributions.base import NON_NEGATIVE, Distribution
from credibly.errors import ArgumentError, listing, suggestion
from credibly.families.outcomes import require
from credibly.formula import Name, column_names, columns_used, deparse, read_table
from credibly.formula.columns import stored
from credibly.formula.table import Table
from credibly.kernel.small_matrices import Lower
from credibly.model.definition import Request
from credibly.model.observation import Observation
from credibly.regression.marginal import predicted
from credibly.regression.rescor import joined
from credibly.regression.response import Response
from credibly.regression.terms.group import GroupTerm, kept_terms
from credibly.regression.terms.term import View
from credibly.streams import stream

Given = MutableMapping[str, np.ndarray]


def _one_number_a_row(response: Response, request: Request) -> bool:
    if request.dpar is not None or request.purpose in ("log_lik", "weights", "outcome"):
        return True
    if request.purpose in ("linpred", "epred"):
        return response.family.outcome == "number" and (request.purpose == "epred" or response.mains == ["mu"])
    return response.family.outcome != "columns"


def _chosen(responses: Sequence[Response], request: Request) -> list[Response]:
    labels = [each.label for each in responses]
    chosen = [each for each in responses if request.resp is None or request.resp in (each.label, each.address.resp)]
    if not chosen:
        raise ArgumentError(f"The model has no response {request.resp!r}. {suggestion(str(request.resp), labels)}")
    if len(chosen) > 1 and not all(_one_number_a_row(each, request) for each in chosen):
        raise ArgumentError(f"The responses' predictions differ in shape. Choose one with `resp`: {listing(labels)}.")
    return chosen


def _require_parameter(response: Response, request: Request) -> None:
    own = {dpar.name for dpar in response.family.parameters}
    nonlinear = [name for name in response.predictors if name not in own]
    if request.nonlinear and request.dpar not in nonlinear:
        hint = f"Write dpar={request.dpar!r}." if request.dpar in own else suggestion(str(request.dpar), nonlinear)
        raise ArgumentError(f"{response.label!r} has no non-linear parameter {request.dpar!r}. {hint}")


def _weights(response: Response, newdata: object) -> Observation:
    weights, frame = response.data.get("weights"), response.frame
    if newdata is not None:
        nodes = [response.additions.arguments["weights"]["x"]] if weights is not None else []
        given = set(columns_used(nodes, frame.table)) <= set(column_names(newdata))
        frame = frame.on(newdata, nodes if given else [])
        weights = frame.numbers(nodes[0]) if nodes and given else None
        if weights is not None:
            require(NON_NEGATIVE, weights, f"The weight {deparse(nodes[0])!r}", frame.table.rows)
    return Observation(response.label, len(frame), Distribution(), weights=weights)


def _view(request: Request, chosen: Sequence[Response], given: Given, rng: np.random.Generator) -> View:
    """The rows that the request is about, with its changes made."""
    fitted, changes, seed = chosen[0].frame, request.changes, int(rng.integers(2**63))
    if request.newdata is None and (changes.values or changes.shifts):
        request = replace(request, newdata=fitted.table, fitted_rows=True)
    if request.newdata is None:
        return View(fitted, request, given, rng, request.ndraws, seed=seed)
    nodes = [node for response in chosen for node in response.needs(request)]
    names = columns_used(nodes, fitted.table.names)
    table = read_table(request.newdata, [name for name in names if name not in changes.values], nodes)
    # Other rows get other random numbers, or the difference of two predictions would lose its noise.
    rng.bit_generator.state = stream(seed, [stored(table[name]) for name in table.names]).bit_generator.state
    columns = {name: table[name] for name in table.names}
    values = read_table({name: [value] for name, value in changes.values.items()} or table, changes.values)
    columns |= {name: values[name][np.zeros(len(table), np.intp)] for name in values.names}
    table = Table(columns, table.rows, table.integers | values.integers)
    view = View(fitted.on(table, nodes), request, given, rng, request.ndraws, seed=seed)
    if shifts := {name: shift for name, shift in changes.shifts.items() if name in table}:
        columns |= {name: view.frame.numbers(Name(name)) + shift for name, shift in shifts.items()}
        shifted = fitted.on(Table(columns, table.rows), nodes, anchor=table if changes.for_slope else None)
        return replace(view, frame=shifted, unshifted=view.frame)
    return view


def answer(
    request: Request, responses: Sequence[Response], factor: Lower | None, given: Given, rng: np.random.Generator
) -> Sequence[Observation]:
    """`factor` is that of the residual correlations, if there are any."""
    chosen = _chosen(responses, request)
    if request.purpose == "weights":
        return [_weights(response, request.newdata) for response in chosen]
    offered = (term.offers() for response in responses for term in response.terms if isinstance(term, GroupTerm))
    if (kept_terms(request.re_formula) or set()).difference(*offered):
        raise ArgumentError(f"re_formula={request.re_formula!r} has a term that the model's formula lacks.")
    for response in chosen:
        _require_parameter(response, request)
    view = _view(request, chosen, given, rng)
    observations = [predicted(response, view) for response in chosen]
    if not (factor and len(chosen) > 1 and request.purpose in ("predict", "log_lik")):
        return observations
    if request.newdata is not None and request.purpose == "predict" and any(each.serial for each in chosen):
        raise ArgumentError("Responses with correlated residuals are forecast one at a time. Choose one with `resp`.")
    return [joined(observations, factor)]
