"""The points at which a basis is learned or evaluated: checked, without repeats, and a block at a time."""

from collections.abc import Callable

import numpy as np

from credibly.errors import ArgumentError, DataError

_BLOCK_CELLS = 2**17  # A block's temporary arrays stay in the processor's cache.


def as_points(x: np.ndarray, label: str, inputs: int | None = None) -> np.ndarray:
    """The values as a finite array of rows by inputs. A vector counts as one input."""
    points = np.asarray(x, dtype=np.float64)
    points = points[:, None] if points.ndim == 1 else points
    if points.ndim != 2 or not points.shape[1] or inputs not in (None, points.shape[1]):
        raise ArgumentError(f"{label} needs one column for each of its inputs, not an array of shape {np.shape(x)}.")
    if not (finite := np.isfinite(points)).all():
        raise DataError(f"{label} needs finite numbers, but was given {points[~finite][0]}.")
    return points


def distinct_points(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, sorted, and the position among them of each row. np.unique(axis=0) is far slower."""
    order = np.lexsort(points.T[::-1]) if points.shape[1] > 1 else np.argsort(points[:, 0])
    ordered, first = points[order], np.ones(len(points), dtype=bool)
    first[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    positions = np.empty(len(points), dtype=np.intp)
    positions[order] = np.cumsum(first) - 1
    return ordered[first], positions


def in_blocks(evaluate: Callable[[np.ndarray], np.ndarray], points: np.ndarray, width: int, cost: int) -> np.ndarray:
    """Evaluate a function in blocks of rows. It gives `width` columns, and needs `cost` numbers of memory a row."""
    result, step = np.empty((len(points), width)), max(_BLOCK_CELLS // cost, 32)
    for start in range(0, len(points), step):
        result[start : start + step] = evaluate(points[start : start + step])
    return result


def row_products(factors: list[np.ndarray]) -> np.ndarray:
    """Every product of one column from each matrix. The last matrix's column changes fastest."""
    product = factors[0]
    for factor in factors[1:]:
        product = (product[:, :, None] * factor[:, None, :]).reshape(len(factor), product.shape[1] * factor.shape[1])
    return product
