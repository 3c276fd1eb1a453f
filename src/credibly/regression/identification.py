"""Refuse, before sampling, models whose data can't pin down the parameters that have flat priors."""

import numpy as np

from credibly.distributions.positive import InverseGamma, LogNormal
from credibly.distributions.truncated import Truncated
from credibly.errors import ModelError, listing
from credibly.model.priors import Fixed, is_improper
from credibly.regression.sheet import Address, Choice
from credibly.regression.terms.population import Population, column_spreads

COLLINEAR = 1e-7  # the share of a column that must lie outside the span of the others, as in R's lm()


def _remedy(address: Address) -> str:
    where = "".join(f", {key}={value!r}" for key, value in vars(address).items() if value)
    return f"cb.prior('normal(0, 2.5)', 'b'{where}), on a scale that suits the data, or prior=cb.weak_priors(...)"


def _null_direction(columns: np.ndarray, tolerance: float) -> np.ndarray | None:
    """Weights, for columns scaled alike, of a combination that is zero. The quick test settles nearly every case."""
    gram = columns.T @ columns
    lengths = np.sqrt(np.diag(gram))
    if not lengths.all():
        return (lengths == 0) * 1.0
    if np.linalg.eigvalsh(gram / lengths / lengths[:, None])[0] > 1e-9:
        return None
    _, singular, axes = np.linalg.svd(np.linalg.qr(columns, mode="r") / lengths)
    rank = int((singular > tolerance).sum())
    return np.linalg.norm(axes[rank:], axis=0) if rank < len(gram) else None


def check_columns(term: Population, address: Address, rows: np.ndarray | slice, escapes: np.ndarray | None) -> None:
    """`escapes` is 1 or -1 in rows whose likelihood only rises as the predictor runs off that way, and else 0."""
    flat = [at for at, choice in enumerate(term.slope_priors) if is_improper(choice.distribution)]
    names = [term.names[at] for at in flat]
    free_intercept = term.centred and not isinstance(term.intercept_prior.distribution, Fixed)
    one_sided = escapes is not None and abs(escapes[rows].mean()) == 1
    if one_sided and term.centred and is_improper(term.intercept_prior.distribution):
        raise ModelError("Every outcome is the same, so a flat intercept runs off to infinity. Give it a proper prior.")
    if not flat:
        return
    columns = term.columns[rows] if len(flat) == len(term.names) else term.columns[rows][:, flat]
    if free_intercept and not isinstance(rows, slice):
        columns = columns - columns.mean(axis=0)
    if term.centred:
        rounding = 1e-13 * np.abs(term.means[flat])
        constant = np.sqrt(np.einsum("ij,ij->j", columns, columns) / len(columns)) <= rounding
        if constant.any():
            raise ModelError(
                f"The data can't show the effect of {listing(np.array(names)[constant])}: the value is the same in every "
                f"row used. Drop it from the formula, or state a prior such as {_remedy(address)}."
            )
    if (direction := _null_direction(columns, COLLINEAR)) is not None:
        few = f" There are only {len(columns)} rows for {len(names) + term.centred} coefficients."
        raise ModelError(
            f"The columns {listing(np.array(names)[direction > 1e-5])} are collinear: one is zero or follows from the "
            f"others, so under flat priors their effects can't be told apart.{few * (len(columns) < len(names) + term.centred)} "
            f"Drop one, or state a prior such as {_remedy(address)}."
        )
    if escapes is not None and escapes[rows].any():
        limits = np.array([np.isfinite(term.slope_priors[at].distribution.bounds()) @ [1, -1] for at in flat])
        culprits = _separating(columns, escapes[rows], limits, free_intercept)
        if culprits is not None:
            raise ModelError(
                f"The outcome is perfectly predicted, in all rows or some, by {listing(np.array(names)[culprits])} "
                f"(separation), so under flat priors the effect runs off to infinity. State a prior such as {_remedy(address)}."
            )


def _separating(columns: np.ndarray, escapes: np.ndarray, limits: np.ndarray, intercept: bool) -> np.ndarray | None:
    """The columns along which no row's likelihood ever falls. `limits` is 1 or -1 for a slope bounded below or above."""
    spreads, count = column_spreads(columns), columns.shape[1]

    def direction(rows: slice, chosen: np.ndarray) -> np.ndarray | None:
        signs, scaled = escapes[rows], columns[rows][:, chosen] / spreads[chosen]
        matrix = np.hstack([scaled, np.ones((len(scaled), int(intercept)))])
        bounds = (np.eye(len(chosen), matrix.shape[1]) * limits[chosen, None])[limits[chosen] != 0]
        return _recession(np.vstack([matrix * np.where(signs, signs, 1)[:, None], -matrix[signs == 0], bounds]))

    # Rows that overlap in a sample overlap in the whole.
    every, stride = np.arange(count), len(columns) // (500 + 30 * count)
    if stride > 2 and direction(slice(None, None, stride), every) is None:
        return None
    if (found := direction(slice(None), every)) is None:
        return None
    involved = np.flatnonzero(np.abs(found[:count]) > 1e-4 * np.abs(found).max())
    alone = [at for at in involved[:20] if direction(slice(None), np.array([at])) is not None]
    return np.array(alone) if alone else involved if len(involved) else every


def _recession(matrix: np.ndarray) -> np.ndarray | None:
    """A direction d with matrix @ d >= 0 in every row, or None if there is none.

    Newton's method for logistic regression decides it. If a step moves no row by as much as 1, it yields positive
    weights under which the rows sum to zero, and so rules a direction out. Otherwise the steps settle on one.
    """
    position = np.zeros(len(matrix))
    for _ in range(30):
        misses = 1 / (1 + np.exp(np.minimum(position, 300)))
        weighted = matrix * np.sqrt(misses * (1 - misses))[:, None]
        curvatures, axes = np.linalg.eigh(weighted.T @ weighted)
        if curvatures[0] <= 1e-14 * curvatures[-1]:
            return axes[:, 0]
        step = axes @ (misses @ matrix @ axes / curvatures)
        moves = matrix @ step
        if (moves * (1 - misses)).max() < 0.9:
            return None
        if moves.min() > -1e-8 * moves.max():
            return step
        position += moves / max(1, -moves.min() / (1 + np.abs(position).max()) / 4)
    return step


def check_residuals(term: Population, y: np.ndarray, rows: np.ndarray | slice, sigma: Choice, label: str) -> None:
    """A residual scale needs residuals, unless its prior keeps it from zero, and some to spare if its prior is flat."""
    prior = sigma.distribution
    if isinstance(prior, Fixed):
        return
    y = (y if term.offset is None else y - term.offset)[rows]
    flat = sum(is_improper(choice.distribution) for choice in term.slope_priors)
    flat += term.centred and is_improper(term.intercept_prior.distribution)
    if is_improper(prior) and len(y) <= flat + 1:
        raise ModelError(
            f"{len(y)} rows are too few for flat priors on sigma and {flat} coefficients. State a prior on sigma."
        )
    count = len(term.names) + term.centred
    vanishes = prior.bounds()[0] > 0 or (
        isinstance(prior, Truncated) and isinstance(prior.base, LogNormal | InverseGamma)
    )
    if vanishes or len(y) <= count:
        return
    for stride in dict.fromkeys((max(len(y) // (50 + 3 * count), 1), 1)):  # a few rows nearly always settle it
        columns = np.hstack([term.columns[rows][::stride], np.ones((len(y[::stride]), int(term.centred)))])
        target = y[::stride] - y[0] * term.centred
        scaled = columns / column_spreads(columns)
        residuals = target - scaled @ np.linalg.lstsq(scaled, target)[0]
        if np.abs(residuals).max() > 1e-13 * max(np.abs(y).max(), 10 * np.abs(target).max()):
            return
    cause = "is the same in every row" if np.ptp(y) == 0 else f"follows exactly from {listing(term.names)}"
    raise ModelError(
        f"{label} {cause}, so there is no noise to estimate. Check the columns, or fix sigma with 'constant(...)'."
    )
