"""Learn a better frame from a window's draws and gradients.

The frame that brings the target nearest a standard normal in Fisher divergence has the geometric mean of the draws'
covariance and the inverse of the gradients' as its own (Seyboldt, Carlson and Carpenter). For a normal target it is
exact from a handful of draws, where the covariance alone needs hundreds.
"""

import numpy as np

from credibly.sampler.target import Frame, solve_lower

PRIOR_DRAWS = 3.0  # the weight of the current frame, which stands in directions that the window didn't explore


def departure(x: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """How far each coordinate is from a unit normal, whose gradient is minus x. Both have a draw a column."""
    return np.var(x + slopes, axis=1)


def fisher_frame(x: np.ndarray, slopes: np.ndarray, dense: int) -> tuple[Frame, float]:
    """A frame inside the current one, and the largest factor by which it stretches or shrinks a dense direction."""
    centre = x.mean(axis=1)
    x, slopes = x - centre[:, None], slopes - slopes.mean(axis=1, keepdims=True)
    x_squares, slope_squares = np.einsum("ij,ij->i", x, x), np.einsum("ij,ij->i", slopes, slopes)
    moved = (x_squares > 0) & (slope_squares > 0) & np.isfinite(x_squares + slope_squares)
    if not moved.all():
        return Frame(centre, np.eye(dense), np.ones(len(x) - dense)), np.inf
    scales = x_squares**0.25 / slope_squares**0.25

    factor = np.diag(scales[:dense])
    if x.shape[1] >= dense / 2:  # fewer draws would only add noise to the correlations
        factor = factor @ _geometric_mean_root(x[:dense] / scales[:dense, None], slopes[:dense] * scales[:dense, None])
    # Fisher's frame is narrower than the draws where the tails are heavy, and a chain would cross those slowly.
    factor *= _excess(solve_lower(factor, x[:dense]), factor.T @ slopes[:dense]) ** 0.25
    changes = np.abs(np.log(np.concatenate([np.diag(factor), scales[dense:]])))
    # Of thousands of diagonal scales, a few are always far off by chance.
    change = max(changes[:dense].max(initial=0), 2 * np.sqrt(np.mean(changes**2)))
    return Frame(centre, np.ascontiguousarray(factor), scales[dense:]), float(np.exp(change))


def _geometric_mean_root(x: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    def scatter(values: np.ndarray) -> np.ndarray:
        return values @ values.T + np.diag(PRIOR_DRAWS * np.mean(values**2, axis=1) + 1e-12)

    lower = np.linalg.cholesky(scatter(slopes))
    values, axes = np.linalg.eigh(lower.T @ scatter(x) @ lower)
    root = np.linalg.solve(lower.T, axes * np.maximum(values, 1e-14 * values.max(initial=0)) ** 0.25)
    return np.linalg.cholesky(root @ root.T)


def _excess(x: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """For each coordinate, its variance times its gradient's: 1 for a normal, and more for anything else."""
    both = np.einsum("ij,ij->i", x, x) * np.einsum("ij,ij->i", slopes, slopes)
    return np.clip(both / np.maximum(np.einsum("ij,ij->i", x, slopes) ** 2, x.shape[1] ** 2), 1, 4)
