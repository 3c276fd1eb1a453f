"""The same effective sample size for every contestant, from a library that is none of them."""

import warnings

import numpy as np

from credibly.draws import convergence

with warnings.catch_warnings(action="ignore", category=FutureWarning):
    import arviz as az

CANDIDATES = 20


def smallest_ess(draws: np.ndarray) -> float:
    """The least bulk or tail ESS of variables by chains by iterations. Constants have none.

    ArviZ takes seconds for thousands of variables, so it scores only those that a quicker pass finds lowest.
    """
    _, *sizes = convergence(draws)
    rough = np.fmin(*sizes)
    lowest = [at for at in np.argsort(rough)[:CANDIDATES] if np.isfinite(rough[at])]
    kinds = ({"method": "bulk"}, {"method": "tail", "prob": (0.05, 0.95)})
    return min((float(az.ess(np.array(draws[at]), **kind)) for at in lowest for kind in kinds), default=np.nan)
