"""The log likelihood of all rows together, by the cheapest exact route."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from credibly.distributions.real import Normal
from credibly.kernel import expr as e
from credibly.kernel.expr import Value
from credibly.kernel.indicators import WithLookups
from credibly.kernel.linear import interleaved, summands
from credibly.kernel.rows import RowChoice, row_data
from credibly.kernel.sparse_rows import OnRowsInUse, quicker_than_factored
from credibly.model.least_squares import least_squares_form
from credibly.model.observation import Observation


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
        observation = replace(observation, distribution=observation.distribution.map(WithLookups()))
        sparse = isinstance(normal := observation.distribution, Normal) and quicker_than_factored(normal.mu)
        if not sparse and (reduced := least_squares_form(observation)) is not None:
            return reduced
        return OnRowsInUse()(_by_parts(_collapsed(observation)))
    return e.total_over_rows(np.asarray(observation.weights) * observation.log_density(), observation.size)


def _by_parts(observation: Observation) -> Value:
    """The log likelihood, with terms that read no predictor computed once, or once for each distinct count."""
    y, weights = observation.y, observation.weights
    total: Value = 0
    by_row: Value = 0
    assert weights is not None
    for part in summands(observation.log_density()):
        if part.size is None or part.op is e.DATA:
            total += weights.sum() * part if part.size is None else weights @ part.payload
        elif (
            observation.discrete
            and isinstance(y, np.ndarray)
            and (arrays := row_data([part]))
            and all(array.ndim == 1 and array.dtype == float for array in arrays)
        ):
            kept, kind_of_row = distinct_rows([y, *arrays])
            total += (np.bincount(kind_of_row, weights) * RowChoice(kept)(part)).sum()
        else:
            by_row += part
    return total + (e.total_over_rows(weights * by_row, observation.size) if isinstance(by_row, e.Expr) else 0)


def _fingerprints(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """A number for each row, which is the same for rows that agree and nearly never for others."""
    rng, total = np.random.default_rng(0), np.zeros(len(arrays[0]))
    for array in arrays:
        columns = array.reshape(len(array), -1)
        with np.errstate(invalid="ignore"):  # a row's bounds may be -Inf and Inf
            total += np.einsum("ij,j->i", columns, rng.uniform(1, 2, columns.shape[1]))
    return total


def distinct_rows(arrays: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """One row of each kind, and the number of each row's kind."""
    _, kept, kind_of_row = np.unique(_fingerprints(arrays), return_index=True, return_inverse=True)
    columns = (column for array in arrays for column in array.reshape(len(array), -1).T)
    if all(np.array_equal(column, column[kept][kind_of_row]) for column in columns):
        return kept, kind_of_row
    return np.arange(len(kind_of_row)), np.arange(len(kind_of_row))


def _collapsed(observation: Observation) -> Observation:
    """Rows that agree in everything become one, with their weights summed."""
    y, size = observation.y if isinstance(observation.y, tuple) else (observation.y,), observation.size
    arrays = row_data([*y, *observation.distribution.values()])
    if not arrays:
        return observation
    # If many rows repeat, so do some in a sample of a few times the root of their count.
    sample = np.random.default_rng(0).choice(size, min(size, 200 + 10 * int(size**0.5)), replace=False)
    if len(np.unique(_fingerprints([array[sample] for array in arrays]))) == len(sample):
        return observation.take(interleaved(size)) if any(array.dtype.kind == "i" for array in arrays) else observation
    kept, kind_of_row = distinct_rows(arrays)
    order = interleaved(len(kept))
    return replace(observation.take(kept[order]), weights=np.bincount(kind_of_row, observation.weights)[order])
