"""A whole data set drawn from a model at one draw of its parameters, and the model that observes it."""

from dataclasses import replace

import numpy as np

from credibly.distributions.censored import EXACT, INTERVAL, LEFT, RIGHT
from credibly.draws import Draws
from credibly.errors import ModelError
from credibly.families.family import BELOW_OUTCOMES
from credibly.fit.fit import Fit
from credibly.fit.options import PredictionOptions
from credibly.fit.parallel import job_seed
from credibly.fit.prediction import Prediction
from credibly.formula import Column, Factor, Name, Node, Table, columns_used, deparse
from credibly.inference.settings import Settings
from credibly.model.declared import DeclaredModel
from credibly.model.draws_by_key import DrawsByKey
from credibly.model.request import Purpose, Request
from credibly.regression.learning import on_table
from credibly.regression.regression import Regression
from credibly.regression.response import Response
from credibly.regression.rows import PredictionDraws

Simulable = Regression | DeclaredModel
_ONE_THREAD = Settings(cores=1, seed=0)


def _column(node: Node) -> str:
    if not isinstance(node, Name):
        raise ModelError(f"Calibration simulates {deparse(node)}, so it must be a plain column. Store it in one.")
    return node.name


def _outcome_columns(response: Response) -> list[str]:
    outcome = response.data.formula.outcome
    return list(map(_column, outcome.nodes if response.family.outcome == "columns" else [outcome.node]))


def _measured_columns(model: Regression) -> list[str]:
    """The column of each me() term."""
    measured = [each.measures for each in model.graph.observations]
    if len(names := [node.name for node in measured if isinstance(node, Name)]) < len(measured):
        raise ModelError("Calibration simulates what me() measures, so that must be a plain column. Store it in one.")
    return names


def simulable(model: Simulable) -> Simulable:
    """The model with a prior that no longer depends on its outcomes, or an error if it can't generate data."""
    model.graph.require_proper_priors("Calibration")
    if isinstance(model, DeclaredModel):
        weights = [each.weights for each in model.graph.observations]
    else:
        weights = [each.data.columns.get("weights") for each in model.responses]
    if not weights:
        raise ModelError("The model observes nothing, so there is nothing to simulate. Add an observe().")
    if any(each is not None and (each != 1).any() for each in weights):
        raise ModelError("Weights say nothing of how the data arose, so they can't be calibrated. Leave them out.")
    if isinstance(model, DeclaredModel):
        return model
    priors = {each.key: each for each in model.parts.priors}
    for response in model.responses:
        for dpar in response.family.parameters:
            if dpar.prior == BELOW_OUTCOMES and (chosen := response.single_priors.get(dpar.name)):
                upper = float(chosen.distribution.bounds()[1])
                if np.isfinite(upper):  # it would otherwise follow the least of each simulated set of outcomes
                    priors[chosen.own_row.key] = replace(
                        chosen.own_row, text=chosen.row.text, lb=chosen.row.lb, ub=upper
                    )
    return Regression(replace(model.parts, priors=tuple(priors.values())))


def at_truth(model: Simulable, truth: Draws) -> Fit:
    """A fit whose only draw is the true values, so that its predictions are simulated data."""
    return Fit(model, truth, _ONE_THREAD)


def _with_autocorrelation(response: Response, fit: Fit, y: np.ndarray, seed: int) -> np.ndarray:
    """Independent simulated outcomes, turned into a series with the model's autocorrelation."""
    assert response.row_covariance is not None
    draws = PredictionDraws(DrawsByKey(fit.model.graph, fit.draws), 1, np.random.default_rng(seed))
    rows = response.training.predicting(Request(Purpose.PREDICT, incl_autocor=False), draws)
    return response.row_covariance.simulate(draws, response.observation(rows).distribution, y[:, None])[:, 0]


def _outcomes(model: Regression, truth: Draws, seed: int) -> list[np.ndarray]:
    fit = at_truth(model, truth)
    if model.rescor_factor:
        drawn = list(fit.posterior_predict(seed=seed, incl_autocor=False)[0].T)
    else:
        options = (
            PredictionOptions(resp=each.label, seed=job_seed(seed, at), incl_autocor=False)
            for at, each in enumerate(model.responses)
        )
        drawn = [Prediction.plan(fit, Purpose.PREDICT, options=each).array()[0] for each in options]
    return [
        _with_autocorrelation(each, fit, y, job_seed(seed, len(drawn) + 1 + at)) if each.row_covariance else y
        for at, (each, y) in enumerate(zip(model.responses, drawn, strict=True))
    ]


def _recorded(response: Response, y: np.ndarray) -> dict[str, Column]:
    """The outcomes as this study would have recorded them: with its gaps, and cut off where its rows were censored."""
    names, categories = _outcome_columns(response), response.data.categories
    if response.family.outcome == "columns":
        return dict(zip(names, y.T, strict=True))
    if categories:
        return {names[0]: Factor(y.astype(np.intp) - (response.family.outcome != "number"), categories)}
    if "cens" not in response.additions:
        return {names[0]: np.where(np.isnan(response.data.y), np.nan, y)}
    kinds, limit = response.data.columns["cens"], response.data.y
    hidden = np.select(
        [kinds == LEFT, kinds == RIGHT, kinds == INTERVAL],
        [y <= limit, y > limit, (y > limit) & (y <= response.data.columns.get("y2", np.inf))],
        False,
    )
    return {
        names[0]: np.where(hidden, limit, y),
        _column(response.additions.arguments["cens"]["x"]): np.where(hidden, kinds, EXACT),
    }


def _with_missing_values(model: Regression, truth: Draws, outcomes: list[np.ndarray]) -> Draws:
    """The true values, with the simulated outcomes in place of the variables that mi() imputes."""
    values = truth.values.copy()
    for response, y in zip(model.responses, outcomes, strict=True):
        if array := truth.arrays.get(response.key.name(stem="Ymi")):
            values[array.rows, 0] = y[np.isnan(response.data.y)]
    return Draws(values, truth.names, 1, truth.arrays)


def _simulated_regression(model: Regression, truth: Draws, seed: int) -> tuple[Regression, Draws]:
    table, rng = model.frame.table, np.random.default_rng(job_seed(seed, len(model.responses)))
    columns: dict[str, Column] = {name: table[name] for name in table.names}
    true_values = DrawsByKey(model.graph, truth)
    for name, each in zip(_measured_columns(model), model.graph.observations, strict=True):
        columns[name] = each.distribution.evaluated(true_values).random(rng, (each.size, 1))[:, 0]
    # Where responses predict each other, each pass repeats the same random numbers and settles one more of them.
    used = columns_used([node for each in model.responses for node in each.data.formula.formulas.nodes], table)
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
    fit, changed = at_truth(model, truth), DeclaredModel(model.parts)
    changed.graph.observations = [
        replace(each, y=fit.posterior_predict(resp=each.name, seed=job_seed(seed, at))[0])
        for at, each in enumerate(model.graph.observations)
    ]
    return changed, truth
