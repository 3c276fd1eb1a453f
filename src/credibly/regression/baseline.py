"""The baseline hazard of a Cox model: which form it takes, and its parameters."""

from collections.abc import Mapping

import numpy as np

from credibly.bases.msplines import Baseline, learn_baseline
from credibly.bases.piecewise import FollowUp, largest_shift, learn_pieces
from credibly.distributions.censored import EXACT, RIGHT
from credibly.formula import columns_used
from credibly.formula.columns import stored
from credibly.kernel import functions as f
from credibly.kernel.expr import Expr
from credibly.model.graph import Hint
from credibly.model.variables import Role
from credibly.regression.builder import Builder
from credibly.regression.calls import whole_number
from credibly.regression.response_data import ResponseData
from credibly.regression.rows import Rows
from credibly.regression.terms.population import PopulationState
from credibly.regression.terms.term import SpecialTerm, TermState

States = Mapping[str, Mapping[str, TermState]]  # by parameter, and then by term's label
LARGEST_SHIFT = 0.75  # of a coefficient, in standard errors. Sound splines differ by up to 0.5 in small studies
MOST_DF = 100
# Each 1 in a Dirichlet prior counts as an event, and dozens of those would pull the coefficients towards 0.
PRIOR_OF_PIECES = "dirichlet(0.1)"


def declare_baseline(builder: Builder, response: ResponseData, baseline: Baseline) -> Expr:
    """Returns the share of the cumulative hazard that each of the baseline's functions has."""
    key, default = response.key.name(stem="sbhaz"), "dirichlet(1)" if baseline.degree else PRIOR_OF_PIECES
    names = [f"{key}[{at + 1}]" for at in range(baseline.size)]
    shares = builder.simplex(key, "sbhaz", response.key, names, default=default)
    builder.graph.report_array(shares, Role.BASELINE_SHARE, owner=response.key)
    # The data fix the total hazard far better than either of its factors.
    exposure = baseline.cumulative(response.y).mean(axis=0)
    if not baseline.degree:
        exposure -= baseline.cumulative(_starts(response)).mean(axis=0)
    builder.graph.hints[response.key.name(stem="Intercept")] = Hint(-f.log((exposure * shares).sum()), typical=0.0)
    return shares


def _starts(response: ResponseData) -> np.ndarray:
    return np.maximum(response.columns.get("lb", np.zeros(len(response.y))), 0)


def choose_baseline(response: ResponseData, states: States, training: Rows) -> Baseline:
    """brms's splines if they give nearly the coefficients that Cox's partial likelihood does, and else a step function.

    Where rows enter late, as for a covariate that changes, any error in the baseline passes into a coefficient, so
    those models always get the step function.
    """
    y, data = response.y, response.columns
    if "bhaz" in response.additions:
        return learn_baseline(y, whole_number(response.additions.arguments["bhaz"]["df"], "bhaz()", 4, MOST_DF))
    kinds, weights, starts = (
        data.get("cens", np.full(len(y), EXACT)),
        data.get("weights", np.ones(len(y))),
        _starts(response),
    )
    used = weights > 0
    rows = FollowUp(starts[used], y[used], kinds[used] == EXACT, weights[used])
    has_risk_sets = np.isin(kinds, (EXACT, RIGHT)).all() and np.isinf(data.get("ub", np.inf)).all()
    if not has_risk_sets or not (rows.event & (rows.stop > rows.start)).any():
        return learn_baseline(y)
    if not np.ptp(rows.start):
        splines = learn_baseline(y)
        if largest_shift(splines, rows, _predictors(response, states, training)[used]) < LARGEST_SHIFT:
            return splines
    return learn_pieces(rows)


def _predictors(response: ResponseData, states: States, rows: Rows) -> np.ndarray:
    """The columns of the population's slopes. A parabola in its inputs stands for any other term, such as a smooth."""
    learned = (state for by_label in states.values() for state in by_label.values())
    columns = [np.empty((len(rows), 0)), *(each.columns(rows) for each in learned if isinstance(each, PopulationState))]
    nodes = [node for term in response.terms if isinstance(term, SpecialTerm) for node in term.predictors]
    for name in columns_used(nodes, rows.frame.table):
        values = stored(rows.frame.table[name])
        deviations = np.nan_to_num(values - np.nanmean(values))  # mi() allows gaps
        columns += [deviations, deviations**2]
    return np.column_stack(columns)
