"""Rank-normalised R-hat, effective sample sizes and Monte Carlo error.

The definitions are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), "Rank-normalization, folding, and
localization: an improved R-hat for assessing convergence of MCMC". Draws that are constant or not all finite give NaN.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from credibly.draws.sorting import blocks, sort_with_order, sorted_quantiles
from credibly.errors import ArgumentError
from credibly.jit import jit

# Beyond this many lags, one FFT is cheaper than a dot product for each.
_DIRECT_LAGS = 128
_NEEDS_MORE_LAGS = -1.0


class Convergence(NamedTuple):
    """The three diagnostics, each with one value for each variable."""

    rhat: np.ndarray
    ess_bulk: np.ndarray
    ess_tail: np.ndarray


def rhat(x: ArrayLike) -> float:
    """How far the chains disagree, from draws as chains by iterations. Trust draws only when it is under 1.01."""
    return float(convergence(_one_variable(x)).rhat[0])


def ess_bulk(x: ArrayLike) -> float:
    """How many independent draws these (chains by iterations) are worth for a mean or median. Aim for over 400."""
    return float(convergence(_one_variable(x)).ess_bulk[0])


def ess_tail(x: ArrayLike) -> float:
    """How many independent draws these (chains by iterations) are worth for the 5% and 95% quantiles."""
    return float(convergence(_one_variable(x)).ess_tail[0])


def mcse_mean(x: ArrayLike) -> float:
    """The Monte Carlo standard error of the mean of these draws (chains by iterations)."""
    draws = _one_variable(x)
    if draws.shape[2] < 4 or not np.isfinite(draws).all():
        return math.nan
    _, ess = _rhat_and_ess(_split_chains(draws).copy())
    return float(draws.std(ddof=1) / np.sqrt(ess[0]))


def relative_efficiency(x: np.ndarray) -> np.ndarray:
    """The ESS for a mean as a share of the draws, given as items by chains by iterations. It is 1 where unknown."""
    _, chains, iterations = x.shape
    if iterations < 6:
        return np.ones(len(x))
    efficiency = _rhat_and_ess(_split_chains(x).copy())[1] / (chains * iterations)
    return np.where(efficiency > 0, efficiency, 1.0)


def convergence(x: np.ndarray) -> Convergence:
    """R-hat, bulk ESS and tail ESS of draws given as variables by chains by iterations."""
    variables, chains, iterations = x.shape
    result = np.full((3, variables), np.nan)
    if chains and iterations >= 4:
        for block in blocks(variables, chains * iterations, 1 << 15):
            draws = np.ascontiguousarray(x[block], dtype=np.float64)
            rhats, sizes = _rhat_and_ess(_diagnostic_series(draws)).reshape(2, 4, -1)
            result[:, block] = np.maximum(rhats[0], rhats[1]), sizes[0], np.minimum(sizes[2], sizes[3])
    return Convergence(*result)


def _one_variable(x: ArrayLike) -> np.ndarray:
    try:
        draws = np.asarray(x, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ArgumentError("The draws must be numbers, as chains of equal length by iterations.") from error
    if draws.ndim not in (1, 2) or not draws.size:
        raise ArgumentError(f"The draws must be one variable's, as chains by iterations, not of shape {draws.shape}.")
    draws = np.atleast_2d(draws)
    if len(draws) > max(draws.shape[1], 32):
        raise ArgumentError(
            f"These draws would be {len(draws)} chains of {draws.shape[1]} iterations. "
            "Each row must be one chain: pass the transpose, `x.T`."
        )
    return draws[None]


def _split_chains(x: np.ndarray) -> np.ndarray:
    """Each chain as two halves, without the middle draw of an odd length."""
    variables, chains, iterations = x.shape
    if iterations % 2:
        x = np.delete(x, iterations // 2, axis=2)
    return np.ascontiguousarray(x.reshape(variables, 2 * chains, iterations // 2))


@lru_cache(maxsize=4)
def _normal_scores(draws: int) -> np.ndarray:
    """Blom's scores for the ranks 1, 1.5, 2 and so on, since tied draws share their average rank."""
    return ndtri((np.arange(2, 2 * draws + 1) / 2 - 3 / 8) / (draws + 1 / 4))


def _diagnostic_series(x: np.ndarray) -> np.ndarray:
    """Four split series for each variable: ranks, folded ranks, and being under the 5% and the 95% quantile."""
    split = _split_chains(x)
    flat = split.reshape(len(x), -1)
    ordered, order = sort_with_order(flat)
    # The middle draws of odd chains have no rank, but they count towards the quantiles.
    whole = ordered if split.size == x.size else np.sort(x.reshape(len(x), -1))
    cuts = sorted_quantiles(whole, (0.5, 0.05, 0.95, 0, 1))
    # One allocation: the system takes several smaller ones back after each block, which doubles the time.
    work = np.empty((6, *flat.shape))
    series, distances, folded_order = work[:4], work[4], work[5].view(np.int64)
    scores = _normal_scores(flat.shape[1])
    _fold(ordered, order, cuts[:, 0].copy(), distances, folded_order)
    _score(ordered, order, scores, series[0])
    _score(distances, folded_order, scores, series[1])
    np.less_equal(flat, cuts.T[1:3, :, None], out=series[2:])
    series[:, ~np.isfinite(cuts).all(axis=1)] = 0.0  # a constant series gives NaN
    return series.reshape(-1, *split.shape[1:])


@jit
def _fold(
    ordered: np.ndarray, order: np.ndarray, medians: np.ndarray, distances: np.ndarray, folded_order: np.ndarray
) -> None:
    """Sort the distances from the median by merging the sorted draws from both ends inwards."""
    draws = ordered.shape[1]
    for variable in range(ordered.shape[0]):
        median, low = medians[variable], 0
        for rank in range(draws - 1, -1, -1):
            high = low + rank
            from_low = median - ordered[variable, np.uint64(low)] > ordered[variable, np.uint64(high)] - median
            farthest = np.uint64(high - from_low * rank)  # arithmetic, since a branch here is a coin toss
            distances[variable, np.uint64(rank)] = abs(ordered[variable, farthest] - median)
            folded_order[variable, np.uint64(rank)] = order[variable, farthest]
            low += from_low


@jit
def _score(ordered: np.ndarray, order: np.ndarray, scores: np.ndarray, series: np.ndarray) -> None:
    """Put the normal score of each draw's rank in the draw's place. This overwrites `ordered`."""
    variables, draws = ordered.shape
    for variable in range(variables):
        first, previous = 0, math.nan
        # Branch-free, since ties come at random: one pass finds where each run starts, and one where it ends.
        for rank in range(draws):
            first += (ordered[variable, rank] != previous) * (rank - first)
            previous = ordered[variable, rank]
            ordered[variable, rank] = first
        last = draws - 1
        for rank in range(draws - 1, -1, -1):
            first = int(ordered[variable, np.uint64(rank)])
            series[variable, np.uint64(order[variable, np.uint64(rank)])] = scores[np.uint64(first + last)]
            last += (first == rank) * (rank - 1 - last)


def _rhat_and_ess(series: np.ndarray) -> np.ndarray:
    """Plain R-hat and ESS of each series of split chains, which are centred in place."""
    count, chains, length = series.shape
    between, result = np.empty(count), np.empty((2, count))
    _centre(series, between)
    _from_autocovariances(series, between, np.empty((count, min(length, _DIRECT_LAGS))), False, result)
    if len(slow := (result[1] == _NEEDS_MORE_LAGS).nonzero()[0]):
        padded = 1 << (2 * length - 1).bit_length()
        spectrum = np.fft.rfft(series[slow], padded)
        power = (spectrum.real**2 + spectrum.imag**2).sum(axis=1)
        autocovariances = np.fft.irfft(power)[:, :length] / (chains * length)
        again = np.empty((2, len(slow)))
        _from_autocovariances(series, between[slow], autocovariances, True, again)
        result[:, slow] = again
    return result


@jit
def _centre(series: np.ndarray, between: np.ndarray) -> None:
    """Take each chain's mean from it, and find the variance of those means."""
    count, chains, length = series.shape
    for item in range(count):
        origin, total, squares = series[item, 0, 0], 0.0, 0.0
        for chain in range(chains):
            # Measuring from the first draw leaves a constant chain at exactly zero.
            first, shift = series[item, chain, 0], 0.0
            for i in range(length):
                series[item, chain, i] -= first
                shift += series[item, chain, i]
            shift /= length
            for i in range(length):
                series[item, chain, i] -= shift
            mean = first - origin + shift
            total += mean
            squares += mean * mean
        between[item] = (squares - total * total / chains) / (chains - 1)


@jit
def _from_autocovariances(
    series: np.ndarray, between: np.ndarray, autocovariances: np.ndarray, known: bool, result: np.ndarray
) -> None:
    """R-hat, and ESS by Geyer's initial monotone sequence. Autocovariances not yet known are found as needed."""
    _, chains, length = series.shape
    draws = chains * length
    for item in range(autocovariances.shape[0]):
        result[1, item] = _NEEDS_MORE_LAGS
        pairs, smallest_pair = 0.0, math.inf
        for lag in range(0, autocovariances.shape[1] - 1, 2):
            for step in range(lag, lag if known else lag + 2):
                total = 0.0
                for chain in range(chains):
                    for i in range(length - step):
                        total += series[item, chain, i] * series[item, chain, np.uint64(i + step)]
                autocovariances[item, step] = total / draws
            within = autocovariances[item, 0] * length / (length - 1)
            variance = autocovariances[item, 0] + between[item]
            even = 1 - (within - autocovariances[item, lag]) / variance if lag else 1.0
            pair = even + 1 - (within - autocovariances[item, lag + 1]) / variance
            if lag < length - 5 and pair > 0:
                smallest_pair = pair if pair < smallest_pair else smallest_pair
                pairs += smallest_pair
                continue
            # Half of the last pair lowers the estimate's variance for antithetic chains.
            time = 2 * pairs - 1 + (even if even > 0 or pair >= 0 else 0.0) if lag else 2.0
            shortest_time = 1 / math.log10(draws)
            ess = draws / (time if time > shortest_time else shortest_time)
            result[0, item] = math.sqrt(variance / within)
            result[1, item] = ess if variance > 0 and length >= 3 else math.nan
            break
