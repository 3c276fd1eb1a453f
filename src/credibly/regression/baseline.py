"""The baseline hazard of a Cox model: which form it takes, and its parameters."""

from typing import TYPE_CHECKING

import numpy as np

from credibly.bases.msplines import Baseline, learn_baseline
from credibly.bases.piecewise import FollowUp, largest_shift, learn_pieces
from credibly.distributions.censored import EXACT, RIGHT
from credibly.formula.columns import stored
from credibly.kernel import functions as f
from credibly.kernel.expr import Expr
from credibly.records import from_record, to_record
from credibly.regression.calls import whole_number
from credibly.regression.terms.context import Context, Rank
from credibly.regression.terms.timeline import ROWS_ARE_STEPS

if TYPE_CHECKING:
    from credibly.regression.response import Response

LARGEST_SHIFT = 0.75  # of a coefficient, in standard errors. Sound splines differ by up to 0.5 in small studies
MOST_DF = 100
# Each 1 in a Dirichlet prior counts as an event, and dozens of those would pull the coefficients towards 0.
PRIOR_OF_PIECES = "dirichlet(0.1)"


def declare_baseline(context: Context, response: "Response") -> tuple[Baseline, Expr]:
    """The baseline, and each of its functions' share of the cumulative hazard."""
    name = response.address.name(stem="sbhaz")
    baseline = from_record(Baseline, context.recall(name, lambda: to_record(_learn(response))))
    names, prior = (
        [f"{name}[{at + 1}]" for at in range(baseline.size)],
        "dirichlet(1)" if baseline.degree else PRIOR_OF_PIECES,
    )
    shares = context.simplex(name, "sbhaz", response.address, names, Rank.SIMPLEX, default=prior)
    # The data fix the total hazard far better than either of its factors.
    exposure = baseline.cumulative(response.y).mean(axis=0)
    if not baseline.degree:
        exposure -= baseline.cumulative(_starts(response)).mean(axis=0)
    context.graph.ease(response.address.name(stem="Intercept"), offset=-f.log((exposure * shares).sum()), typical=0.0)
    return baseline, shares


def _starts(response: "Response") -> np.ndarray:
    return np.maximum(response.data.get("lb", np.zeros(len(response.y))), 0)


def _learn(response: "Response") -> Baseline:
    """brms's splines, unless they are too stiff to give the coefficients that the partial likelihood does.

    Where rows enter late, as for a covariate that changes, the least error in the baseline passes into a coefficient.
    """
    y, data = response.y, response.data
    if "bhaz" in response.additions:
        return learn_baseline(y, whole_number(response.additions.arguments["bhaz"]["df"], "bhaz()", 4, MOST_DF))
    if ROWS_ARE_STEPS in response.memory:  # a fit of format 1 keeps its likelihood under other priors
        return learn_baseline(y)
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
        if largest_shift(splines, rows, _predictors(response)[used]) < LARGEST_SHIFT:
            return splines
    return learn_pieces(rows)


def _predictors(response: "Response") -> np.ndarray:
    """The columns of the coefficients. A parabola in its inputs stands for any other term, such as a smooth."""
    columns = [np.empty((len(response.y), 0))]
    for term in response.terms:
        if term.slopes:
            columns.append(term.slopes.columns)
            continue
        for name in dict.fromkeys(name for part in term.effects() for name in part):
            if np.isfinite(values := stored(response.frame.table[name])).all():
                columns += [values, (values - values.mean()) ** 2]
    return np.column_stack(columns)
