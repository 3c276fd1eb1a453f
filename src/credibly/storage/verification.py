"""A loaded model is built again by the present code. A few stored figures show that it still means what it did."""

from collections.abc import Callable

import numpy as np

from credibly.errors import CrediblyError
from credibly.fit.fit import Fit
from credibly.fit.options import PredictionOptions
from credibly.fit.prediction import Prediction
from credibly.kernel.evaluate import Evaluator
from credibly.model.draws_by_key import DrawsByKey
from credibly.model.request import Purpose
from credibly.storage.schema import CheckValues

DRAWS, ROWS = 3, 16
# Another processor rounds differently, and the difference grows with a figure's size. Past this, none is compared.
TOLERANCE, LARGEST = 1e-6, 1e6


def check_values(fit: Fit) -> CheckValues:
    draws, rows = _spread(fit.ndraws, DRAWS), _spread(fit.nobs, ROWS)
    return CheckValues(
        draws, rows, _if_possible(lambda: _log_lik(fit, draws, rows)), _if_possible(lambda: _log_prior(fit, draws))
    )


def disagreement(fit: Fit, stored: CheckValues) -> str:
    """How the fit's figures differ from those that were stored. It is empty if they don't."""
    comparisons = (
        ("log likelihood", stored.log_lik, lambda: _log_lik(fit, stored.draws, stored.rows)),
        ("log prior", stored.log_prior, lambda: _log_prior(fit, stored.draws)),
    )
    for name, then, compute in comparisons:
        if then is not None:
            now = compute()
            differs = (np.abs(then) < LARGEST) & ~np.isclose(now, then, rtol=TOLERANCE, atol=TOLERANCE)
            if differs.any():
                return f"a {name} that was {then[differs][0]:.8g} is now {now[differs][0]:.8g}"
    return ""


def _spread(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).astype(np.int64)


def _if_possible(compute: Callable[[], np.ndarray]) -> np.ndarray | None:
    """A table given to with_draws() may lack some variables, and a Model may observe nothing."""
    try:
        return compute()
    except CrediblyError:
        return None


def _log_lik(fit: Fit, draws: np.ndarray, rows: np.ndarray) -> np.ndarray:
    options = PredictionOptions(draw_ids=fit.draws.ids()[".draw"][draws])
    return Prediction.plan(fit, Purpose.LOG_LIK, options=options).taking(rows).array()


def _log_prior(fit: Fit, draws: np.ndarray) -> np.ndarray:
    """Of the priors on variables that have draws. A shrinkage prior's inner ones have none."""
    blocks = [block for block in fit.model.graph.blocks if block.in_lprior and block.names]
    log_priors = Evaluator([block.log_prior() for block in blocks])(DrawsByKey(fit.model.graph, fit.draws, draws))
    return sum((np.atleast_2d(each).sum(axis=0) for each in log_priors), np.zeros(len(draws)))
