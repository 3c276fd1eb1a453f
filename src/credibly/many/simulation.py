"""A whole data set drawn from a model at one draw of its parameters, and the model that observes it."""

from dataclasses import replace
from typing import Any

import numpy as np

from credibly.distributions.censored import EXACT, INTERVAL, LEFT, RIGHT
from credibly.draws import Draws
from credibly.errors import ModelError
from credibly.families.family import BELOW_OUTCOMES
from credibly.fit.parallel import job_seed
from credibly.fit.posterior import DrawsByKey
from credibly.fit.prediction import Prediction
from credibly.fit.predictive import Predictive
from credibly.formula import Column, Factor, Name, Node, Table, clean_name, columns_used, deparse
from credibly.inference.settings import Settings
from credibly.many.frozen import on_table
from credibly.model.declared import DeclaredModel
from credibly.model.definition import Request
from credibly.regression.regression import Regression
from credibly.regression.response import Response
from credibly.regression.terms.term import View

Simulable = Regression | DeclaredModel
_ONE_THREAD = Settings(cores=1, seed=0)


def _column(node: Node) -> str:
    if not isinstance(node, Name):
        raise ModelError(f"Calibration simulates {deparse(node)}, so it must be a plain column. Store it in one.")
    return node.name


def _outcome_columns(response: Response) -> list[str]:
    outcome = response.outcome
    return list(map(_column, outcome.nodes if response.family.outcome == "columns" else [outcome.node]))


def _measured_columns(model: Regression) -> list[str]:
    """The column of each me() term."""
    by_label = {f"me{clean_name(name)}": name for name in model.frame.table.names}
    if not by_label.keys() >= {each.name for each in model.graph.observations}:
        raise ModelError("Calibration simulates what me() measures, so that must be a plain column. Store it in one.")
    return [by_label[each.name] for each in model.graph.observations]


def simulable(model: Simulable) -> Simulable:
    """The model with a prior that no longer depends on its outcomes, or an error if it can't generate data."""
    model.graph.require_proper_priors("Calibration")
    if isinstance(model, DeclaredModel):
        weights = [each.weights for each in model.graph.observations]
    else:
        weights = [each.data.get("weights") for each in model.responses]
    if not weights:
        raise ModelError("The model observes nothing, so there is nothing to simulate. Add an observe().")
    if any(each is not None and (each != 1).any() for each in weights):
        raise ModelError("Weights tell no story of how the data arose, so they can't be calibrated. Leave them out.")
    if isinstance(model, DeclaredModel):
        return model
    priors = {each.key: each for each in model.priors}
    for response in model.responses:
        for dpar in response.family.parameters:
            if dpar.prior == BELOW_OUTCOMES and (choice := response.single_priors.get(dpar.name)):
                upper = float(choice.distribution.bounds()[1])
                if np.isfinite(upper):  # it would otherwise follow the least of each simulated set of outcomes
                    priors[choice.slot.key] = replace(choice.slot, text=choice.row.text, lb=choice.row.lb, ub=upper)
    return Regression(model.specification, list(priors.values()), model.frame, model.memory, model.origin)


def at_truth(model: Simulable, truth: Draws) -> Predictive:
    return Predictive(model, truth, _ONE_THREAD)


def _carried_forwards(response: Response, fit: Predictive, y: np.ndarray, seed: int) -> np.ndarray:
    """Independent outcomes made into a series. No observed residual enters it."""
    assert response.serial is not None
    view = View(response.frame, Request("predict", incl_autocor=False), DrawsByKey(fit), np.random.default_rng(seed))
    return response.serial.simulated(view, response.observation(view).distribution, y[:, None])[:, 0]


def _outcomes(model: Regression, truth: Draws, seed: int) -> list[np.ndarray]:
    fit = at_truth(model, truth)
    if model.factor:
        drawn = list(fit.posterior_predict(seed=seed, incl_autocor=False)[0].T)
    else:
        drawn = [
            Prediction.of(fit, "predict", resp=each.label, seed=job_seed(seed, at), incl_autocor=False).array()[0]
            for at, each in enumerate(model.responses)
        ]
    return [
        _carried_forwards(each, fit, y, job_seed(seed, len(drawn) + 1 + at)) if each.serial else y
        for at, (each, y) in enumerate(zip(model.responses, drawn, strict=True))
    ]


def _recorded(response: Response, y: np.ndarray) -> dict[str, Column]:
    """The outcomes as this study would have recorded them: with its gaps, and cut off where its rows were censored."""
    names, categories = _outcome_columns(response), response.outcome.categories
    if response.family.outcome == "columns":
        return dict(zip(names, y.T, strict=True))
    if categories:
        return {names[0]: Factor(y.astype(np.intp) - (response.family.outcome != "number"), categories)}
    if "cens" not in response.additions:
        return {names[0]: np.where(np.isnan(response.y), np.nan, y)}
    kinds, limit = response.data["cens"], response.y
    hidden = np.select(
        [kinds == LEFT, kinds == RIGHT, kinds == INTERVAL],
        [y <= limit, y > limit, (y > limit) & (y <= response.data.get("y2", np.inf))],
        False,
    )
    return {
        names[0]: np.where(hidden, limit, y),
        _column(response.additions.arguments["cens"]["x"]): np.where(hidden, kinds, EXACT),
    }


def _with_missing_values(model: Regression, truth: Draws, outcomes: list[np.ndarray]) -> Draws:
    """What mi() imputes is part of the truth."""
    values = truth.values.copy()
    for response, y in zip(model.responses, outcomes, strict=True):
        if array := truth.arrays.get(response.address.name(stem="Ymi")):
            values[array.rows, 0] = y[np.isnan(response.y)]
    return Draws(values, truth.names, 1, truth.arrays)


def _simulated_regression(model: Regression, truth: Draws, seed: int) -> tuple[Regression, Draws]:
    table, rng = model.frame.table, np.random.default_rng(job_seed(seed, len(model.responses)))
    columns: dict[str, Any] = {name: table[name] for name in table.names}
    given = DrawsByKey(at_truth(model, truth))
    for name, each in zip(_measured_columns(model), model.graph.observations, strict=True):
        columns[name] = each.distribution.evaluated(given).random(rng, (each.size, 1))[:, 0]
    # Where responses predict each other, each pass repeats the same random numbers and settles one more of them.
    used = columns_used([node for each in model.responses for node in each.formulas.nodes], table)
    chained = any("mi" in each.additions or set(used) & set(_outcome_columns(each)) for each in model.responses)
    current, last = model, None
    for _ in range(len(model.responses) + 2):
        outcomes = _outcomes(current, truth, seed)
        if last is not None and all(map(np.array_equal, outcomes, last)):
            return current, truth
        for response, y in zip(model.responses, outcomes, strict=True):
            columns |= _recorded(response, y)
        current = on_table(model, Table(columns, table.rows))
        truth, last = _with_missing_values(model, truth, outcomes), outcomes
        if not (chained or model.graph.observations):
            return current, truth
    raise ModelError("The responses predict each other in a circle, so none can be simulated first. Drop one term.")


def simulated(model: Simulable, truth: Draws, seed: int) -> tuple[Simulable, Draws]:
    """The model of a new data set, and the one draw of its variables that the data came from."""
    if isinstance(model, Regression):
        return _simulated_regression(model, truth, seed)
    fit, changed = at_truth(model, truth), model.frozen()
    changed.graph.observations = [
        replace(each, y=fit.posterior_predict(resp=each.name, seed=job_seed(seed, at))[0])
        for at, each in enumerate(model.graph.observations)
    ]
    return changed, truth
