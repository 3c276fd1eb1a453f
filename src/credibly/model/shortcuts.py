"""The log likelihood of all rows together, by the cheapest exact route."""

from dataclasses import replace

import numpy as np

from credibly.distributions.real import Normal
from credibly.kernel import expr as e
from credibly.kernel.expr import Value
from credibly.kernel.linear import as_product, interleaved, product, summands
from credibly.kernel.rows import row_data
from credibly.model.observation import Observation

QR_ROWS = 2048  # a block that stays in the cache


def log_likelihood(observation: Observation, *, shortcuts: bool = True) -> Value:
    weights = np.ones(observation.size) if observation.weights is None else observation.weights
    observation = replace(observation, weights=weights, parameters={}, linear={})
    if not weights.all():
        if not weights.any():
            return 0
        observation = observation.take(np.flatnonzero(weights))
    kinds = observation.censoring
    if shortcuts and kinds is not None and np.ptp(kinds):  # so that each row pays only for its own kind
        return sum(log_likelihood(observation.take(np.flatnonzero(kinds == kind))) for kind in np.unique(kinds))
    if shortcuts:
        if (reduced := _least_squares_form(observation)) is not None:
            return reduced
        observation = _collapsed(observation)
    return e.total(observation.weights * observation.log_density(), observation.size)


def _least_squares_form(observation: Observation) -> Value:
    """A normal with a linear mean and one sigma sees the data only through a QR factor, whatever the row count."""
    normal, y, weights = observation.distribution, observation.y, observation.weights
    if type(normal) is not Normal or e.size_of(normal.sigma) or not isinstance(y, np.ndarray) or weights is None:
        return None
    terms = []
    for summand in summands(normal.mu):
        linear = as_product(summand, observation.size)
        if linear is None:
            return None
        columns, coefficient = linear
        if coefficient is None:
            y = y - columns[:, 0]
        else:
            terms.append((columns, coefficient))

    blocks = [*(columns for columns, _ in terms), y[:, None]]
    factor = np.empty((0, sum(block.shape[1] for block in blocks)))
    step = max(QR_ROWS, 4 * factor.shape[1])
    for first in range(0, observation.size, step):
        rows = np.vstack([block[first : first + step].T for block in blocks]) * np.sqrt(weights[first : first + step])
        factor = np.linalg.qr(np.hstack([factor.T, rows]).T, mode="r")
    *pieces, target = np.split(factor, np.cumsum([columns.shape[1] for columns, _ in terms], dtype=int), axis=1)
    mean = sum(product(piece, coefficient) for piece, (_, coefficient) in zip(pieces, terms, strict=True))
    # The rows that the factor leaves out have residuals of zero.
    kept = e.total(Normal(mean, normal.sigma).log_density(target[:, 0]), len(factor))
    return kept + (weights.sum() - len(factor)) * Normal(0, normal.sigma).log_density(0) + normal.log_validity()


def _collapsed(observation: Observation) -> Observation:
    """Rows that agree in everything become one, with their weights summed."""
    y = observation.y if isinstance(observation.y, tuple) else (observation.y,)
    arrays = row_data([*y, *observation.distribution.values()])
    if not arrays:
        return observation
    rng, size = np.random.default_rng(0), observation.size
    mixers = [rng.uniform(1, 2, array.shape[1:] or 1) for array in arrays]

    def fingerprints(rows: np.ndarray | slice) -> np.ndarray:
        columns = (array[rows].reshape(-1, len(mixer)) for array, mixer in zip(arrays, mixers, strict=True))
        return sum(np.einsum("ij,j->i", block, mixer) for block, mixer in zip(columns, mixers, strict=True))  # type: ignore[return-value]

    # If many rows repeat, so do some in a sample of a few times the root of their count.
    sample = fingerprints(rng.choice(size, min(size, 200 + 10 * int(size**0.5)), replace=False))
    if len(np.unique(sample)) == len(sample):
        indexed = any(array.dtype.kind == "i" for array in arrays)
        return observation.take(interleaved(size)) if indexed else observation
    _, kept, twin = np.unique(fingerprints(slice(None)), return_index=True, return_inverse=True)
    columns = (column for array in arrays for column in array.reshape(size, -1).T)
    if not all(np.array_equal(column, column[kept][twin]) for column in columns):
        return observation
    return replace(observation.take(kept), weights=np.bincount(twin, observation.weights))
