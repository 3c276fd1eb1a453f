"""Leave-one-out predictive densities by Pareto smoothed importance sampling (Vehtari, Gelman and Gabry 2017)."""

import numpy as np
from scipy.special import logsumexp

from credibly.draws.convergence import relative_efficiency
from credibly.draws.psis import EQUAL_SPAN, psis, smooth_tails, tail_lengths
from credibly.draws.sorting import blocks
from credibly.errors import ArgumentError
from credibly.jit import jit

_COLUMNS = ("elpd_loo", "mcse_elpd_loo", "p_loo", "pareto_k")
# Log likelihoods that span much more than this could overflow once exponentiated and squared.
_WIDEST_SPAN = 300


def loo_pointwise(log_lik: np.ndarray, chains: int | None = None) -> dict[str, np.ndarray]:
    """`elpd_loo`, `mcse_elpd_loo`, `p_loo` and `pareto_k` for each row of log likelihoods given as rows by draws.

    The draws are those of `chains` chains, end to end, or else independent. A constant row is exact, with k = 0. A row
    that some draw makes impossible has `elpd_loo` of minus infinity and an infinite k.
    """
    if log_lik.ndim != 2 or not log_lik.shape[1]:
        raise ArgumentError(f"The log likelihoods must be rows by draws, not of shape {log_lik.shape}.")
    result = np.empty((len(_COLUMNS), len(log_lik)))
    for block in blocks(len(log_lik), log_lik.shape[1], 1 << 20):
        r_eff = likelihood_efficiency(log_lik[block], chains)
        with np.errstate(all="ignore"):  # the rows that overflow are done again
            result[:, block], ordinary = _from_sums(log_lik[block], r_eff)
        if not ordinary.all():
            result[:, block][:, ~ordinary] = _from_log_weights(log_lik[block][~ordinary], r_eff[~ordinary])
    return dict(zip(_COLUMNS, result, strict=True))


def likelihood_efficiency(log_lik: np.ndarray, chains: int | None) -> np.ndarray:
    """`r_eff`: for each row, the relative efficiency of the draws for its mean likelihood."""
    r_eff = np.ones(len(log_lik))
    if chains is not None:
        for block in blocks(*log_lik.shape):
            with np.errstate(invalid="ignore"):
                likelihood = log_lik[block] - log_lik[block].max(axis=1, keepdims=True)
                np.exp(likelihood, out=likelihood)
                r_eff[block] = relative_efficiency(likelihood.reshape(len(likelihood), chains, -1))
    return r_eff


def _from_sums(log_lik: np.ndarray, r_eff: np.ndarray) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """The LOO values from sums, and the rows where that is valid. Outside the tail, weight x likelihood is fixed."""
    rows, draws = log_lik.shape
    lengths = tail_lengths(draws, r_eff)
    length = int(lengths.max())
    body = draws - length
    lowest, largest, sums = np.empty((rows, 1)), np.empty((rows, length + 1)), np.empty((3, rows))
    for block in blocks(rows, draws):
        ratios = np.array(log_lik[block], dtype=np.float64, order="C")
        ratios.partition(length, axis=1)
        lowest[block] = ratios[:, : length + 1].min(axis=1, keepdims=True)
        np.exp(np.subtract(lowest[block], ratios, out=ratios), out=ratios)
        largest[block] = ratios[:, : length + 1]
        _body_sums(ratios, length, sums, block.start)
    total, squares, inverse = sums
    largest.sort(axis=1)
    smoothed, pareto_k = smooth_tails(largest, lengths)
    tail = largest[:, 1:]
    # Likelihoods are in units of the row's smallest, so each is 1 / ratio.
    products = smoothed / tail
    weight = total + smoothed.sum(axis=1)
    weighted = body + products.sum(axis=1)
    expected = weighted / weight
    scatter = body * (1 - expected * total / body) ** 2 + expected**2 * squares
    scatter += ((products - smoothed * expected[:, None]) ** 2).sum(axis=1)
    in_sample = (inverse + (1 / tail).sum(axis=1)) / draws
    mcse = np.sqrt(np.log1p(scatter / weighted**2 / r_eff))
    ordinary = (in_sample > 1 + EQUAL_SPAN) & (in_sample < np.exp(_WIDEST_SPAN))
    return (lowest[:, 0] + np.log(expected), mcse, np.log(in_sample / expected), pareto_k), ordinary


@jit
def _body_sums(ratios: np.ndarray, skipped: int, sums: np.ndarray, first_row: int) -> None:
    """After the skipped tail of each row: the sum, the sum of squared deviations and the sum of reciprocals."""
    rows, body = ratios.shape[0], ratios.shape[1] - skipped
    for row in range(rows):
        total, squares, inverse = 0.0, 0.0, 0.0
        for i in range(body):
            ratio = ratios[row, np.uint64(skipped + i)]
            total += ratio
            inverse += 1 / ratio
        mean = total / body
        for i in range(body):
            squares += (ratios[row, np.uint64(skipped + i)] - mean) ** 2
        sums[0, first_row + row], sums[1, first_row + row], sums[2, first_row + row] = total, squares, inverse


def _from_log_weights(log_lik: np.ndarray, r_eff: np.ndarray) -> np.ndarray:
    """The LOO values from their definition on the log scale, which is slower but valid for any row."""
    if not (log_lik < np.inf).all():
        raise ArgumentError("Some log likelihoods are missing or infinitely large, so LOO can't be estimated.")
    log_weights, pareto_k = psis(-log_lik, r_eff)
    with np.errstate(invalid="ignore", divide="ignore"):
        elpd = logsumexp(log_weights + log_lik, axis=1)
        shares = np.exp(log_weights + log_lik - elpd[:, None])
        mcse = np.sqrt(np.log1p(((shares - np.exp(log_weights)) ** 2).sum(axis=1) / r_eff))
        p_loo = logsumexp(log_lik, axis=1) - np.log(log_lik.shape[1]) - elpd
    result = np.array([elpd, mcse, p_loo, pareto_k])
    constant = (log_lik == log_lik[:, :1]).all(axis=1) & np.isfinite(elpd)
    result[0, constant], result[1:, constant] = log_lik[constant, 0], 0.0
    return result
