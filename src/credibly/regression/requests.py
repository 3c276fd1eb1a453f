"""Answer a request for predictions with the observations that it asks for."""

from collections.abc import MutableMapping, Sequence
from dataclasses import replace

import numpy as np

from credibly.distributions.base import NON_NEGATIVE
from credibly.errors import ArgumentError, listing, suggestion
from credibly.families.outcomes import require
from credibly.formula import Name, column_names, columns_used, deparse, read_table
from credibly.formula.columns import stored
from credibly.formula.table import Table
from credibly.kernel.small_matrices import Lower
from credibly.model.observation import Observation
from credibly.model.request import Purpose, Request
from credibly.regression.marginal import predicted
from credibly.regression.rescor import joined
from credibly.regression.response import Response
from credibly.regression.response_data import ResponseData
from credibly.regression.rows import PredictionDraws, Rows
from credibly.streams import stream


def answer(
    request: Request,
    responses: Sequence[Response],
    rescor_factor: Lower | None,
    draws: MutableMapping[str, np.ndarray],
    rng: np.random.Generator,
) -> Sequence[Observation]:
    chosen = named(responses, request.resp)
    if len(chosen) > 1 and not all(_has_one_number_a_row(each.data, request) for each in chosen):
        labels = listing(each.label for each in responses)
        raise ArgumentError(f"The responses' predictions differ in shape. Choose one with `resp`: {labels}.")
    groups = [term for each in responses for predictor in each.predictors.values() for term in predictor.groups]
    if (request.kept_effects or frozenset()).difference(*(term.group_effects for term in groups)):
        raise ArgumentError(f"re_formula={request.re_formula!r} has a term that the model's formula lacks.")
    for response in chosen:
        _require_parameter(response, request)
    rows = _rows(request, chosen, PredictionDraws(draws, request.ndraws, rng, int(rng.integers(2**63))))
    observations = [predicted(response, rows) for response in chosen]
    if not (rescor_factor and len(chosen) > 1 and request.purpose.is_about_single_outcomes):
        return observations
    is_forecast = request.newdata is not None and request.purpose is Purpose.PREDICT
    if is_forecast and any(each.row_covariance for each in chosen):
        raise ArgumentError("Responses with correlated residuals are forecast one at a time. Choose one with `resp`.")
    return [joined(observations, rescor_factor)]


def named(responses: Sequence[Response], resp: str | None) -> list[Response]:
    """The response of this name, or all of them."""
    if chosen := [each for each in responses if resp is None or resp in (each.label, each.key.resp)]:
        return chosen
    labels = [each.label for each in responses]
    raise ArgumentError(f"The model has no response {resp!r}. {suggestion(str(resp), labels)}")


def row_weights(response: ResponseData, newdata: object) -> np.ndarray:
    frame = response.frame
    if newdata is None:
        return response.columns.get("weights", np.ones(len(frame)))
    nodes = [response.additions.arguments["weights"]["x"]] if "weights" in response.additions else []
    if not nodes or not set(columns_used(nodes, frame.table)) <= set(column_names(newdata)):
        return np.ones(len(frame.on(newdata, [])))
    frame = frame.on(newdata, nodes)
    require(NON_NEGATIVE, weights := frame.numbers(nodes[0]), f"The weight {deparse(nodes[0])!r}", frame.table.rows)
    return weights


def _has_one_number_a_row(response: ResponseData, request: Request) -> bool:
    if request.dpar is not None or request.purpose is Purpose.LOG_LIK:
        return True
    if request.purpose is Purpose.PREDICT:
        return response.family.outcome != "columns"
    return response.family.outcome == "number" and (request.purpose is Purpose.EPRED or len(response.mains) == 1)


def _require_parameter(response: Response, request: Request) -> None:
    own = {dpar.name for dpar in response.family.parameters}
    nonlinear = [name for name in response.predictors if name not in own]
    if request.nonlinear and request.dpar not in nonlinear:
        hint = f"Write dpar={request.dpar!r}." if request.dpar in own else suggestion(str(request.dpar), nonlinear)
        raise ArgumentError(f"{response.label!r} has no non-linear parameter {request.dpar!r}. {hint}")


def _rows(request: Request, chosen: Sequence[Response], draws: PredictionDraws) -> Rows:
    """The rows that the request is about, with its changes made."""
    training, changes = chosen[0].training, request.changes
    fitted = training.frame
    if request.newdata is None and (changes.values or changes.shifts):
        request = replace(request, newdata=fitted.table, fitted_rows=True)
    if request.newdata is None:
        return training.predicting(request, draws)
    nodes = [node for response in chosen for node in response.needs(request)]
    names = columns_used(nodes, fitted.table.names)
    table = read_table(request.newdata, [name for name in names if name not in changes.values], nodes)
    # Other rows get other random numbers, or the difference of two predictions would lose its noise.
    own_stream = stream(draws.seed, [stored(table[name]) for name in table.names])
    draws.rng.bit_generator.state = own_stream.bit_generator.state
    columns = {name: table[name] for name in table.names}
    values = read_table({name: [value] for name, value in changes.values.items()} or table, changes.values)
    columns |= {name: values[name][np.zeros(len(table), np.intp)] for name in values.names}
    table = Table(columns, table.rows, table.integers | values.integers)
    frame, unshifted = fitted.on(table, nodes), None
    if shifts := {name: shift for name, shift in changes.shifts.items() if name in table}:
        columns |= {name: frame.numbers(Name(name)) + shift for name, shift in shifts.items()}
        anchor = table if changes.for_slope else None
        frame, unshifted = fitted.on(Table(columns, table.rows), nodes, anchor=anchor), frame
    return Rows(frame, False, request, draws, unshifted=unshifted)
