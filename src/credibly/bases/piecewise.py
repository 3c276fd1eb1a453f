"""A baseline hazard that is constant between event times, and whether a Cox model needs it in place of splines."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import xlogy

from credibly.bases.msplines import Baseline

MOST_QUANTILES, MOST_PIECES = 30, 60
LEAST_GAIN = 5.0  # in log likelihood. A constant hazard seldom gains this by chance


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Survival data: each row is at risk after `start` and up to `stop`, where it has its event or is censored."""

    start: np.ndarray
    stop: np.ndarray
    event: np.ndarray
    weights: np.ndarray

    def events(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct times of events, and the number at each."""
        times, places = np.unique(self.stop[self.event], return_inverse=True)
        return times, np.bincount(places, self.weights[self.event])

    def time_at_risk(self, times: np.ndarray) -> np.ndarray:
        """The time at risk summed over all rows, up to each of the times."""
        changes = np.concatenate([self.start, self.stop])
        order = np.argsort(changes)
        at_risk = np.cumsum(np.concatenate([self.weights, -self.weights])[order])[:-1]
        return np.interp(times, changes[order], np.append(0, np.cumsum(at_risk * np.diff(changes[order]))))

    def tied_in(self, low: float, high: float) -> bool:
        """Whether several events lie at the end of this span and none before, no row enters in it, and some survive."""
        at_end, inside = self.event & (self.stop == high), self.event & (self.stop > low) & (self.stop < high)
        enters, survives = (self.start > low) & (self.start < high), (self.start <= low) & (self.stop >= high) & ~at_end
        return bool(self.weights[at_end].sum() > 1 and survives.any() and not (inside | enters).any())


def learn_pieces(rows: FollowUp) -> Baseline:
    """Pieces with equal numbers of events, split further wherever the rate of events plainly changes within one."""
    first, (times, counts) = rows.start.min(), rows.events()
    # A piece may end with an event, or at the last change in who is at risk before several events at one time.
    changes = np.unique([rows.start, rows.stop])
    before_ties = changes[np.maximum(np.searchsorted(changes, times[counts > 1]) - 1, 0)]
    ends = np.unique([first, *times[:-1], *before_ties, changes[-1]])
    events = np.append(0, np.cumsum(counts))[np.searchsorted(times, ends, side="right")] * (ends > first)
    exposure, last = rows.time_at_risk(ends), len(ends) - 1
    if len(times) <= min(MOST_QUANTILES, events[-1] / 2):  # coarse times, such as whole years
        even = np.searchsorted(ends, times[:-1])
    else:
        count = math.ceil(min(2 * math.sqrt(events[-1]), events[-1] / 3, MOST_QUANTILES))
        even = np.searchsorted(events, events[-1] * np.arange(1, count) / count)
    cuts = sorted({0, last, *even.tolist()})

    def log_lik(low: np.ndarray | int, high: np.ndarray | int) -> np.ndarray:
        count = events[high] - events[low]
        return np.asarray(xlogy(count, count / np.maximum(exposure[high] - exposure[low], 1e-100)))

    def best_split(low: int, high: int) -> tuple[float, int]:
        inner = np.arange(low + 1, high)
        gains = log_lik(low, inner) + log_lik(inner, high) - log_lik(low, high)
        return gains.max(), int(inner[np.argmax(gains)])

    while len(cuts) <= MOST_PIECES:
        gain, cut = max((best_split(low, high) for low, high in pairwise(cuts) if high > low + 1), default=(0, 0))
        if gain < LEAST_GAIN:
            break
        cuts = sorted([*cuts, cut])
    tied = tuple(at for at, piece in enumerate(pairwise(ends[cuts])) if rows.tied_in(*piece))
    return Baseline(ends[cuts], 0, tied)


def largest_shift(baseline: Baseline, rows: FollowUp, columns: np.ndarray) -> float:
    """How far the baseline moves a coefficient from the partial likelihood's estimate, in standard errors.

    That is one Newton step of the partial likelihood, from the mode under the baseline.
    """
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    if not columns.size:
        return 0.0
    columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    ridge = 0.1  # keeps both estimates finite where a group has no events
    slopes = _slopes_at_mode(baseline, rows, columns, ridge)
    score, information = _partial_likelihood(rows, columns, slopes)
    covariance = np.linalg.inv(information + ridge * np.eye(len(slopes)))
    return float(np.max(np.abs(covariance @ (score - ridge * slopes)) / np.sqrt(np.diag(covariance))))


def _slopes_at_mode(baseline: Baseline, rows: FollowUp, columns: np.ndarray, ridge: float) -> np.ndarray:
    """The slopes at the posterior mode. The default prior on the baseline's shares counts as one event for each."""
    from scipy.optimize import minimize

    hazards, counts = baseline.hazard(rows.stop[rows.event]), rows.weights[rows.event]
    exposures = (baseline.cumulative(rows.stop) - baseline.cumulative(rows.start)) * rows.weights[:, None]
    size, totals = hazards.shape[1], counts @ columns[rows.event]

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        rates, slopes = np.exp(point[:size]), point[size:]
        risks, hazard = np.exp(columns @ slopes), hazards @ rates
        expected = risks * (exposures @ rates)
        value = counts @ np.log(hazard) + totals @ slopes - expected.sum()
        value += np.log(rates / rates.sum()).sum() - ridge * slopes @ slopes / 2
        by_rate = 1 + rates * ((counts / hazard) @ hazards - risks @ exposures - size / rates.sum())
        return -value, -np.append(by_rate, totals - expected @ columns - ridge * slopes)

    start = np.append(np.full(size, np.log(counts.sum() / exposures.sum())), np.zeros(len(totals)))
    with np.errstate(all="ignore"):
        return np.asarray(minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-12}).x[size:])


def _partial_likelihood(rows: FollowUp, columns: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The partial likelihood's score and information, with Efron's rule for ties and one start for all rows."""
    order = np.lexsort((~rows.event, rows.stop))
    stop, event, weights, columns = rows.stop[order], rows.event[order], rows.weights[order], columns[order]
    risks, events = weights * np.exp(columns @ slopes), np.flatnonzero(event)
    first = np.searchsorted(stop, stop[events])
    ties = np.bincount(first)[first]
    gone = (events - first) / ties  # the share of its ties that each event is taken to follow
    sums = np.cumsum((np.column_stack([np.ones(len(stop)), columns]) * risks[:, None])[::-1], axis=0)[::-1]
    sums = np.vstack([sums, np.zeros(sums.shape[1])])
    sums = sums[first] * (1 - gone[:, None]) + sums[first + ties] * gone[:, None]
    means, steps = sums[:, 1:] / sums[:, :1], weights[events] / sums[:, 0]
    entering = np.bincount(first, steps * (1 - gone), len(stop) + 1) + np.bincount(
        first + ties, steps * gone, len(stop) + 1
    )
    expected = risks * np.cumsum(entering)[:-1]
    score = (weights * event - expected) @ columns
    return score, (columns.T * expected) @ columns - (means.T * weights[events]) @ means
