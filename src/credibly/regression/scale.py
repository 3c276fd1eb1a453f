"""Where a predictor's values lie and how widely, for default priors, weak priors and starting points."""

from dataclasses import dataclass

import numpy as np

from credibly.families.links import LINKS

LEAST_SCALE = 2.5
MAD_TO_SD = 1.4826


@dataclass(frozen=True)
class Scale:
    location: float = 0.0  # brms's two figures, for its default priors
    spread: float = LEAST_SCALE
    centre: float = 0.0  # the predictor's own typical value, and the size of a large change in it
    width: float = 1.0
    in_units: bool = False  # whether it has the response's units, as opposed to logs or log odds
    known: bool = True  # false for a non-linear parameter, whose scale only its prior tells


def number(value: float, digits: int = 15) -> str:
    return f"{float(f'{value:.{digits}g}') + 0.0:.15g}"


def response_scale(y: np.ndarray, means: np.ndarray, link_name: str) -> Scale:
    """`means` is what the main parameter is the mean of: the response, or its share of the trials."""
    location, spread, link = 0.0, LEAST_SCALE, LINKS[link_name]
    with np.errstate(all="ignore"):
        if link.scales_priors:
            linked = link.forward(y if np.isfinite(link.forward(0.0)) else np.where(y == 0, 0.1, y))
            median = float(np.median(linked))
            deviation = MAD_TO_SD * float(np.median(np.abs(linked - median)))
            location = round(median, 1) if np.isfinite(median) else location
            spread = max(round(deviation, 1), spread) if np.isfinite(deviation) else spread
        mean, sd = means.mean(), means.std()
        centre = link.forward(mean)
        width = abs(link.forward(mean + 1e-3 * sd) - centre) * 1e3
    if link.saturates:
        return Scale(location, spread, float(centre) if np.isfinite(centre) else 0.0)
    if not np.isfinite(centre):
        centre = 1.0
    return Scale(location, spread, float(centre), float(width) if 0 < width < np.inf else 1.0, in_units=True)
