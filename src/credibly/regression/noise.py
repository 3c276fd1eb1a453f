"""Refuse models that leave a residual scale nothing to measure."""

import numpy as np

from credibly.distributions.base import Distribution
from credibly.distributions.positive import InverseGamma, LogNormal
from credibly.distributions.truncated import Truncated
from credibly.errors import DataError, ModelError, listing
from credibly.model.priors import Fixed, is_improper
from credibly.regression.predictor import LinearPredictor
from credibly.regression.response import Response
from credibly.regression.scale import column_spreads
from credibly.regression.separation import Selection
from credibly.regression.terms.population import Population


def require_noise(response: Response, sd: str, rows: Selection) -> None:
    """Refuse a model that leaves no residuals from which to estimate the residual sd, whose name is `sd`."""
    prior, main = response.single_priors[sd].distribution, response.predictors["mu"]
    if isinstance(prior, Fixed) or not isinstance(main, LinearPredictor):
        return
    for group in main.groups:
        # Levels that are related to each other differ from independent noise, even with one row each.
        independent = not (group.spec.membership or group.covariance)
        has_a_level_for_each_row = independent and len(group.grouping.levels) == len(response.training)
        if group.design.intercept and has_a_level_for_each_row:
            raise DataError(
                f"Each level of {group.spec.name!r} has one row, so the spread between levels can't be told apart from "
                "sigma. Leave the group term out or, if each row has a known standard error, use `y | se(s)`."
            )
    term, y = main.population, response.data.y
    if response.family.link.name != "identity" or not response.family.support.holds(-1.0) or np.isnan(y).any():
        return
    y = (y if term.offset is None else y - term.offset)[rows]
    priors = [*(term.slopes.priors if term.slopes else ()), *([term.intercept_prior] if term.intercept_prior else ())]
    flat = sum(is_improper(each.distribution) for each in priors)
    if is_improper(prior) and len(y) <= flat + 1:
        raise ModelError(
            f"{len(y)} rows are too few for flat priors on sigma and {flat} coefficients. State a prior on sigma."
        )
    if not _keeps_from_zero(prior) and _fits_exactly(term, y, rows):
        cause = "is the same in every row" if np.ptp(y) == 0 else f"follows exactly from {listing(term.names)}"
        raise ModelError(
            f"{response.label!r} {cause}, so there is no noise to estimate. Check the columns, or fix sigma."
        )


def require_noise_in_each_group(response: Response, rows: Selection, columns: np.ndarray) -> None:
    """Under flat priors on these columns, each group of rows with a sigma of its own needs outcomes that differ."""
    if not response.family.support.holds(-1.0) or {"se", "cens"} & set(response.additions.calls):
        return
    _, firsts, groups = np.unique(
        columns @ np.sqrt(np.arange(2, columns.shape[1] + 2) + np.pi), return_index=True, return_inverse=True
    )
    if len(firsts) > columns.shape[1] + 1:
        return
    y = response.data.y[rows]
    constant = (np.bincount(groups, y != y[firsts][groups]) == 0) & (np.bincount(groups) > 1)
    for first in firsts[constant]:
        row = response.data.frame.table.rows[rows][first] + 1
        raise ModelError(
            f"{response.label!r} is {y[first]:g} in every row of the group that row {row} is in, so that group's sigma "
            "runs off to zero. Check the column, or state a prior such as cb.prior('normal(0, 1)', 'b', dpar='sigma')."
        )


def _keeps_from_zero(prior: Distribution) -> bool:
    return float(prior.bounds()[0]) > 0 or (
        isinstance(prior, Truncated) and isinstance(prior.base, LogNormal | InverseGamma)
    )


def _fits_exactly(term: Population, y: np.ndarray, rows: Selection) -> bool:
    """Whether the columns give every outcome exactly, though there are more rows than coefficients."""
    count = len(term.names) + term.centred
    if len(y) <= count:
        return False
    for stride in dict.fromkeys((max(len(y) // (50 + 3 * count), 1), 1)):  # a few rows nearly always settle it
        columns = np.hstack([term.columns[rows][::stride], np.ones((len(y[::stride]), int(term.centred)))])
        target, scaled = y[::stride] - y[0] * term.centred, columns / column_spreads(columns)
        ridged = scaled.T @ scaled + 1e-12 * len(scaled) * np.eye(count)  # far cheaper, and enough for plain noise
        if np.std(target - scaled @ np.linalg.solve(ridged, target @ scaled)) > 0.01 * np.abs(target).mean() > 0:
            return False
        residuals = target - scaled @ np.linalg.lstsq(scaled, target)[0]
        if np.abs(residuals).max() > max(1e-14 * np.abs(y).max(), 1e-12 * np.abs(target).max()):
            return False
    return True
