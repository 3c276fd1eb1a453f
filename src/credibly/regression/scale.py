"""Where a predictor's values lie and how widely, for default priors, weak priors and starting points."""

import math
from dataclasses import dataclass, replace

import numpy as np

from credibly.families.links import LINKS

LEAST_SCALE = 2.5
MAD_TO_SD = 1.4826
# How many times the MAD the root mean square deviation may be: in any outcome, and where a third of it is one value.
MOST_TAIL, MOST_TAIL_WITH_TIES = 5.0, 2.0
# A prior moves the mean by at most about this many standard errors, if they are this share of its scale.
HARMLESS = 0.1


@dataclass(frozen=True)
class Scale:
    """Two pairs of figures on a link's scale: brms's for its default priors, and ours for starts and weak priors."""

    location: float = 0.0  # brms's: the median outcome
    spread: float = LEAST_SCALE  # brms's: the outcomes' MAD
    centre: float = 0.0  # the predictor's typical value
    width: float = 1.0  # the size of a large change in the predictor
    in_units: bool = False  # whether it has the response's units, as opposed to logs or log odds
    known: bool = True  # false for a non-linear parameter, whose scale only its prior tells
    follows_response: bool = False  # whether the location is the response's, and so moves with an offset
    curve_spread: float | None = None  # for smooths and GPs, brms takes the response's spread in every predictor


def number(value: float, digits: int = 15) -> str:
    """The value as it is written in a prior, to this many significant digits."""
    return f"{float(f'{value:.{digits}g}') + 0.0:.15g}"


def to_tenths(value: float) -> float:
    """As R's round(value, 1), which takes 0.45 for a tie and gives 0.4, where Python's gives 0.5."""
    size = abs(value)
    if size > 1e15:
        return value
    down, up = math.floor(10 * size), math.ceil(10 * size)
    below, above = size - down / 10, up / 10 - size
    return math.copysign((down if below < above or (below == above and down % 2 == 0) else up) / 10, value)


def column_spreads(columns: np.ndarray) -> np.ndarray:
    """The root mean square of each column, or 1 where that is 0."""
    spreads = np.sqrt(np.einsum("ij,ij->j", columns, columns) / len(columns))
    return np.where(spreads > 0, spreads, 1.0)


def _root_mean_square(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _covering(spread: float, deviations: np.ndarray, *, censored: bool) -> float:
    """The spread, widened to cover the tails where the MAD is far too small, as when half of the rows tie."""
    sizes = np.abs(deviations)
    if censored and sizes.any() and not np.median(sizes):
        # Only one tail was seen, and the whole distribution is wider than that.
        whole = 2 * _root_mean_square(sizes[sizes > 0])
        return to_tenths(whole) if MOST_TAIL_WITH_TIES * spread < whole < np.inf else spread
    ratio = _root_mean_square(sizes) / spread
    if not max(MOST_TAIL_WITH_TIES, HARMLESS * math.sqrt(len(sizes))) < ratio < np.inf:
        return spread
    if ratio < MOST_TAIL and 3 * np.unique(deviations, return_counts=True)[1].max() < len(sizes):
        return spread
    return to_tenths(_root_mean_square(sizes[sizes > spread]))


def response_scale(
    y: np.ndarray, means: np.ndarray, link_name: str, *, cover_tails: bool = False, censored: bool = False
) -> Scale:
    """`means` holds the outcomes per trial or per unit of exposure, which is what the main parameter describes."""
    location, spread, link = 0.0, LEAST_SCALE, LINKS[link_name]
    with np.errstate(all="ignore"):
        if link.scales_priors:
            linked = np.asarray(link.forward(y if np.isfinite(link.forward(0.0)) else np.where(y == 0, 0.1, y)))
            median = float(np.median(linked))
            deviation = MAD_TO_SD * float(np.median(np.abs(linked - median)))
            location = to_tenths(median) if np.isfinite(median) else location
            spread = max(to_tenths(deviation), spread) if np.isfinite(deviation) else spread
            spread = _covering(spread, linked - median, censored=censored) if cover_tails else spread
        mean, sd = means.mean(), means.std()
        centre = link.forward(mean)
        width = abs(link.forward(mean + 1e-3 * sd) - centre) * 1e3
    scale = Scale(location, spread, follows_response=link.scales_priors)
    if link.saturates:
        return replace(scale, centre=float(centre) if np.isfinite(centre) else 0.0)
    centre, width = centre if np.isfinite(centre) else 1.0, width if 0 < width < np.inf else 1.0
    return replace(scale, centre=float(centre), width=float(width), in_units=True)
