"""Learn a better preconditioner from a window's draws and gradients.

The preconditioner that brings the target nearest a standard normal in Fisher divergence has as its covariance the
geometric mean of the draws' covariance and the inverse of the gradients' (Seyboldt, Carlson and Carpenter). For a
normal target, a handful of draws give it exactly, where the draws' covariance alone needs hundreds.
"""

import numpy as np

from credibly.sampler.preconditioner import Preconditioner, solve_lower

PRIOR_DRAWS = 3.0  # the current preconditioner counts as this many draws, so that unexplored directions keep it


def departure(x: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """How far each coordinate is from a unit normal, whose gradient is minus x. Both have a draw a column."""
    return np.var(x + gradients, axis=1)


def fisher_preconditioner(x: np.ndarray, gradients: np.ndarray, dense: int) -> tuple[Preconditioner, float]:
    """A correction to the current preconditioner, and the largest factor by which it changes a dense direction."""
    centre = x.mean(axis=1)
    x, gradients = x - centre[:, None], gradients - gradients.mean(axis=1, keepdims=True)
    x_squares, gradient_squares = np.einsum("ij,ij->i", x, x), np.einsum("ij,ij->i", gradients, gradients)
    moved = (x_squares > 0) & (gradient_squares > 0) & np.isfinite(x_squares + gradient_squares)
    if not moved.all():
        return Preconditioner(centre, np.eye(dense), np.ones(len(x) - dense)), np.inf
    scales = x_squares**0.25 / gradient_squares**0.25

    factor = np.diag(scales[:dense])
    if x.shape[1] >= dense / 2:  # fewer draws would only add noise to the correlations
        factor = factor @ _geometric_mean_root(
            x[:dense] / scales[:dense, None], gradients[:dense] * scales[:dense, None]
        )
    # Fisher's estimate is narrower than the draws where the tails are heavy, and a chain would cross those slowly.
    factor *= _excess(solve_lower(factor, x[:dense]), factor.T @ gradients[:dense]) ** 0.25
    changes = np.abs(np.log(np.concatenate([np.diag(factor), scales[dense:]])))
    # Of thousands of diagonal scales, a few are always far off by chance.
    change = max(changes[:dense].max(initial=0), 2 * np.sqrt(np.mean(changes**2)))
    return Preconditioner(centre, np.ascontiguousarray(factor), scales[dense:]), float(np.exp(change))


def _geometric_mean_root(x: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    def scatter(values: np.ndarray) -> np.ndarray:
        return values @ values.T + np.diag(PRIOR_DRAWS * np.mean(values**2, axis=1) + 1e-12)

    lower = np.linalg.cholesky(scatter(gradients))
    values, axes = np.linalg.eigh(lower.T @ scatter(x) @ lower)
    root = np.linalg.solve(lower.T, axes * np.maximum(values, 1e-14 * values.max(initial=0)) ** 0.25)
    return np.linalg.cholesky(root @ root.T)


def _excess(x: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """For each coordinate, its variance times its gradient's: 1 for a normal, and more for anything else."""
    both = np.einsum("ij,ij->i", x, x) * np.einsum("ij,ij->i", gradients, gradients)
    return np.clip(both / np.maximum(np.einsum("ij,ij->i", x, gradients) ** 2, x.shape[1] ** 2), 1, 4)
