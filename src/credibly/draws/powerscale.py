"""How far the posterior moves when the prior or the likelihood is raised to a power.

The method is that of Kallioinen, Paananen, Bürkner and Vehtari (2023), "Detecting and diagnosing prior and likelihood
sensitivity with power-scaling". The scaled posteriors come from reweighting the draws, with no refit.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from credibly.draws.convergence import ess_tail
from credibly.draws.inputs import finite_draws
from credibly.draws.psis import pareto_k_threshold, psis
from credibly.draws.sorting import blocks, sort_with_order
from credibly.errors import ArgumentError, ReliabilityWarning, warn
from credibly.jit import jit

_POWERS = (0.99, 1.01)
# Where no weight changes by more than this share, a short series gives the divergence to 12 digits.
_SLIGHT_CHANGE = 0.3
CONFLICT = "potential prior-data conflict"
STRONG_PRIOR = "potential strong prior / weak likelihood"


def powerscale_weights(log_component: np.ndarray, alpha: float) -> tuple[np.ndarray, float]:
    """Weights, summing to 1, that raise a log prior or log likelihood to the power `alpha`, and their Pareto k."""
    if not 0 <= alpha < math.inf:
        raise ArgumentError(f"The power `alpha` must be a number of at least 0, not {alpha!r}.")
    component = finite_draws(log_component, "The log densities to scale")
    if component.ndim != 1:
        raise ArgumentError(f"Power-scaling needs one log density for each draw, not the shape {component.shape}.")
    efficiency = ess_tail(component) / len(component)
    log_weights, pareto_k = psis((alpha - 1) * component, efficiency if efficiency > 0 else 1)
    return np.exp(log_weights), float(pareto_k)


def sensitivity(
    values: np.ndarray, names: Sequence[str], log_prior: np.ndarray, log_lik: np.ndarray, threshold: float = 0.05
) -> pd.DataFrame:
    """Each variable's sensitivity to the prior and to the likelihood, with a diagnosis. `values` is variables by draws.

    Sensitivity is the cumulative Jensen-Shannon distance that the posterior moves for each doubling of the power. A
    variable with draws that aren't finite gets NaN, and the diagnosis "unknown".
    """
    if not threshold > 0:
        raise ArgumentError(f"`threshold` must be above 0, not {threshold!r}.")
    if values.shape != (len(names), len(log_prior)) or len(log_lik) != len(log_prior):
        raise ArgumentError(
            f"Draws of shape {values.shape} don't fit {len(names)} names, {len(log_prior)} log priors and "
            f"{len(log_lik)} log likelihoods."
        )
    shifts = np.concatenate([_weight_shifts(log_prior, "prior"), _weight_shifts(log_lik, "likelihood")])
    slight = np.abs(shifts).max(axis=1) * values.shape[1] < _SLIGHT_CHANGE
    distances = np.empty((len(values), len(shifts)))
    for block in blocks(*values.shape):
        ordered, order = sort_with_order(np.ascontiguousarray(values[block], dtype=np.float64))
        _distances(ordered, order, shifts, slight, np.empty(values.shape[1]), distances[block])
        distances[block][~np.isfinite(ordered).all(axis=1)] = np.nan
    prior, likelihood = (distances.reshape(-1, 2, len(_POWERS)) / np.abs(np.log2(_POWERS))).mean(axis=2).T
    cases = [np.isnan(prior), prior < threshold, likelihood < threshold]
    diagnosis = np.select(cases, ["unknown", "-", STRONG_PRIOR], CONFLICT)
    return pd.DataFrame({"variable": list(names), "prior": prior, "likelihood": likelihood, "diagnosis": diagnosis})


def _weight_shifts(log_component: np.ndarray, name: str) -> np.ndarray:
    """For each power, how far each draw's weight moves from an equal share."""
    weights, pareto_k = zip(*(powerscale_weights(log_component, power) for power in _POWERS), strict=True)
    draws = len(log_component)
    if np.ptp(log_component) == 0:
        return np.zeros((len(_POWERS), draws))
    if max(pareto_k) > pareto_k_threshold(draws):
        warn(
            f"The sensitivity to the {name} can't be trusted: a few draws carry the reweighting (Pareto k is "
            f"{max(pareto_k):.2f}, above {pareto_k_threshold(draws):.2g}). Check that the chains converged and take "
            "more draws, or refit with other priors and compare.",
            ReliabilityWarning,
        )
    return np.array(weights) - 1 / draws


@jit
def _distances(
    ordered: np.ndarray,
    order: np.ndarray,
    shifts: np.ndarray,
    slight: np.ndarray,
    cumulative: np.ndarray,
    distances: np.ndarray,
) -> None:
    """The cumulative Jensen-Shannon distance of Nguyen and Vreeken (2015) between plain and reweighted draws.

    It is the larger of those from the distribution function and the survival function, so that sign doesn't matter.
    """
    variables, draws = ordered.shape
    share = 1 / draws
    for variable in range(variables):
        for scaling in range(shifts.shape[0]):
            moved, largest, by_series = 0.0, 0.0, slight[scaling]
            for i in range(draws):
                moved += shifts[scaling, np.uint64(order[variable, i])]
                cumulative[i] = moved
            for side in range(2):
                divergence, bound = 0.0, 0.0
                for i in range(draws - 1):
                    gap = ordered[variable, i + 1] - ordered[variable, i]
                    plain = (draws - 1 - i if side else i + 1) * share
                    change = -cumulative[i] if side else cumulative[i]
                    both = 2 * plain + change
                    divergence += (
                        gap * both * (_divergence_series(change / both) if by_series else _divergence(change / both))
                    )
                    bound += gap * both
                if divergence > largest * bound:
                    largest = divergence / bound
            distances[variable, scaling] = math.sqrt(largest / math.log(2))


@jit
def _divergence(d: float) -> float:
    """The Jensen-Shannon divergence of two probabilities over their sum, from d = their difference over their sum."""
    return ((1 + d) * math.log1p(d) + (1 - d) * math.log1p(-d)) / 2 if abs(d) < 1 else math.log(2)


@jit
def _divergence_series(d: float) -> float:
    """`_divergence` as a series for small d. It has no logarithms, so the loop that calls it is vectorised."""
    s = d * d
    return s * (1 / 2 + s * (1 / 12 + s * (1 / 30 + s * (1 / 56 + s * (1 / 90 + s * (1 / 132 + s * (1 / 182)))))))
