"""A normal likelihood with a linear mean and one sigma, in a form whose cost doesn't grow with the row count.

Rotating the rows by an orthogonal matrix leaves the sum of squares as it is. After a QR factorisation all but a few
rows have residuals of zero. With group effects, a few rows remain for each combination of levels.
"""

from collections.abc import Sequence

import numpy as np

from credibly.distributions.real import Normal
from credibly.kernel import expr as e
from credibly.kernel.expr import Expr, Value
from credibly.kernel.linear import as_lookup, as_product, interleaved, product, summands
from credibly.model.observation import Observation

QR_ROWS = 2048  # a block that stays in the cache
MOST_LOOKUPS = 8
MOST_KEPT = 0.7  # the share of the rows that may remain, for the form to be worth having


def _triangular_factor(blocks: Sequence[np.ndarray], roots: np.ndarray) -> np.ndarray:
    factor = np.empty((0, sum(block.shape[1] for block in blocks)))
    step = max(QR_ROWS, 4 * factor.shape[1])
    for first in range(0, len(roots), step):
        rows = np.vstack([block[first : first + step].T for block in blocks]) * roots[first : first + step]
        factor = np.asarray(np.linalg.qr(np.hstack([factor.T, rows]).T, mode="r"))
    return factor


def _cells(lookups: Sequence[tuple[np.ndarray, Expr]]) -> tuple[np.ndarray, np.ndarray]:
    """A row from each combination of levels that occurs, and the number of each row's combination."""
    first = cells = np.zeros(1, dtype=np.int64)
    for index in {id(lookup.args[1].payload): lookup.args[1].payload for _, lookup in lookups}.values():
        _, first, cells = np.unique(cells * (index.max() + 1) + index, return_index=True, return_inverse=True)
    return first, cells


def _project_out(columns: np.ndarray, count: int, cells: np.ndarray) -> np.ndarray:
    """Gram-Schmidt on the first `count` columns, within each cell. `columns`, by rows, keeps what is left.

    Returns columns by the rows taken out, which are `count` for each cell.
    """
    taken = np.zeros((len(columns), count, cells.max() + 1))
    sizes = [np.bincount(cells, column**2) for column in columns[:count]]
    for k in range(count):
        squares = np.bincount(cells, columns[k] ** 2)
        # In a cell with too few distinct rows, only rounding is left of a column.
        unit = columns[k] / np.sqrt(np.where(squares > 1e-24 * sizes[k], squares, np.inf))[cells]
        for j in range(k, len(columns)):
            taken[j, k] = np.bincount(cells, unit * columns[j])
            columns[j] -= unit * taken[j, k][cells]
    return taken.reshape(len(columns), -1)


def least_squares_form(observation: Observation) -> Value | None:
    """The log likelihood of all the rows, or None if it has no such form or would be no shorter in it."""
    normal, y, weights = observation.distribution, observation.y, observation.weights
    if type(normal) is not Normal or e.size_of(normal.sigma) or not isinstance(y, np.ndarray) or weights is None:
        return None
    blocks, coefficients, lookups = [], [], []
    for summand in summands(normal.mu):
        if linear := as_product(summand, observation.size):
            if linear[1] is None:
                y = y - linear[0][:, 0]
            else:
                blocks.append(linear[0])
                coefficients.append(linear[1])
        elif lookup := as_lookup(summand):
            lookups.append(lookup)
        else:
            return None
    edges = np.cumsum([block.shape[1] for block in blocks], dtype=int)

    def log_density(rows: np.ndarray, effects: Value = 0) -> Value:
        *pieces, target = np.split(rows, edges, axis=1)
        mean = sum(product(*pair) for pair in zip(pieces, coefficients, strict=True)) + effects
        return Normal(mean, normal.sigma).log_density(target[:, 0])

    blocks, roots, total, remaining = [*blocks, y[:, None]], np.sqrt(weights), normal.log_validity(), weights.sum()
    if lookups:
        (first, cells), count = _cells(lookups), len(lookups)
        if count > MOST_LOOKUPS or count * len(first) > MOST_KEPT * len(cells):
            return None
        columns = np.vstack([*(loads for loads, _ in lookups), *(block.T for block in blocks)]) * roots
        order = interleaved(count * len(first))
        taken, origins = _project_out(columns, count, cells)[:, order], np.tile(first, count)[order]
        pairs = zip(taken, (lookup.args for _, lookup in lookups), strict=False)
        effects = sum(loads * source[index.payload[origins]] for loads, (source, index) in pairs)
        total += e.total(log_density(taken[count:].T, effects), len(order))
        blocks, roots, remaining = [columns[count:].T], np.ones(len(cells)), remaining - len(order)
    factor = _triangular_factor(blocks, roots)
    total += e.total(log_density(factor), len(factor))
    return total + (remaining - len(factor)) * Normal(0, normal.sigma).log_density(0)
