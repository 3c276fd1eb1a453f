"""Penalised smooths, s() and t2(), as free columns and blocks of columns whose weights are independent.

They are scaled as brms scales them, so the same prior on a block's sd or on a free column means the same curves.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Annotated, Literal, TypeVar

import numpy as np

from credibly.bases.curves import Curves, PiecewiseCubics
from credibly.bases.inputs import as_points, distinct_points, in_blocks, row_products
from credibly.bases.margins import learn_spline
from credibly.bases.penalties import Spline, independent_weights, largest_row_sum, mean_squares, perpendicular
from credibly.errors import ArgumentError, DataError, FormulaError
from credibly.records import Stored

Setting = TypeVar("Setting")
_MARGIN_K = 5
_MOST_PRODUCTS = 4096


@dataclass(frozen=True, eq=False)
class Smooth:
    """A learned smooth. `fixed` and each of `penalised` turn products of the `margins`' functions into columns."""

    label: Annotated[str, Stored("label")]
    margins: Annotated[tuple[Curves, ...], Stored("margins")]
    fixed: Annotated[np.ndarray, Stored("fixed")]
    penalised: Annotated[tuple[np.ndarray, ...], Stored("penalised")]

    def matrices(self, x: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """The unpenalised and penalised columns at x (brms's Xs and Zs). The caller multiplies them by any `by`."""
        edges = np.cumsum([len(margin.origin) for margin in self.margins])
        points, positions = distinct_points(as_points(x, self.label, inputs=edges[-1]))
        parts = [self.fixed, *self.penalised]
        transform = np.hstack(parts)

        def evaluate(block: np.ndarray) -> np.ndarray:
            inputs = zip(self.margins, np.split(block, edges[:-1], axis=1), strict=True)
            return np.asarray(row_products([margin(columns) for margin, columns in inputs]) @ transform)

        values = in_blocks(evaluate, points, transform.shape[1], cost=len(transform))
        splits = np.cumsum([part.shape[1] for part in parts[:-1]])
        fixed, *penalised = (part[positions] for part in np.split(values, splits, axis=1))
        return fixed, penalised


def learn_smooth(
    x: np.ndarray,
    *,
    kind: Literal["s", "t2"],
    bs: Sequence[str] | None = None,
    k: Sequence[int] | None = None,
    knots: Sequence[np.ndarray | None] | None = None,
    label: str,
    rows: np.ndarray | None = None,
    by: np.ndarray | None = None,
) -> Smooth:
    """The smooth of the columns of x, learned on all rows.

    `bs` and `k` hold one value, or for t2 one for each input. `knots` holds an array or None for each input.
    All levels of a `by` factor share one smooth: `rows` marks the rows of the first, on which brms scales the free
    columns. `by` is a numeric one: unless it is constant, the smooth isn't centred.
    """
    if rows is not None and by is not None:
        raise ArgumentError(f"{label} can have the rows of a level or a numeric by, but not both.")
    if (multiplier := by if rows is None else rows) is not None and not np.any(multiplier):
        raise DataError(f"The by variable of {label} is zero in every row, or has a level with no rows.")
    points, positions = distinct_points(as_points(x, label))
    shares = np.bincount(positions) / len(positions)
    inputs = [points] if kind == "s" else np.hsplit(points, points.shape[1])
    settings = zip(
        inputs,
        _for_each(bs or ["tp" if kind == "s" else "cr"], len(inputs), "bs", label),
        _for_each(k or [None if kind == "s" else _MARGIN_K], len(inputs), "k", label),
        _given_knots(knots, points.shape[1], together=kind == "s", label=label),
        strict=True,
    )
    splines = [learn_spline(columns, shares, name, size, places, label) for columns, name, size, places in settings]
    centred = by is None or bool(np.ptp(by) <= 1e-13 * np.abs(by).max())
    if kind == "t2":
        fixed, penalised = _tensor(splines, shares, centred, label)
    else:
        fixed, penalised = _single(splines[0], shares, centred)
        emphasis = (
            shares if multiplier is None else np.bincount(positions, (multiplier / np.abs(multiplier).max()) ** 2)
        )
        fixed = _balanced(splines[0], fixed, penalised[0], emphasis)
    return Smooth(label, tuple(spline.curves for spline in splines), fixed, tuple(penalised))


def _for_each(values: Sequence[Setting], count: int, name: str, label: str) -> list[Setting]:
    if len(values) not in (1, count):
        each = f", or one for each of its {count} inputs" if count > 1 else ""
        raise FormulaError(f"{label} takes one value of {name}{each}, not {len(values)}.")
    return list(values) * (count // len(values))


def _given_knots(
    knots: Sequence[np.ndarray | None] | None, inputs: int, together: bool, label: str
) -> list[np.ndarray | None]:
    """Each spline's knots, as rows by its inputs."""
    if knots is not None and len(knots) != inputs:
        raise ArgumentError(f"{label} needs knots, or None, for each of its {inputs} inputs.")
    columns = [None if each is None else as_points(each, label, 1) for each in knots or [None] * inputs]
    if not together:
        return columns
    if not (present := [column for column in columns if column is not None]):
        return [None]
    if len(present) < inputs or len({len(column) for column in present}) > 1:
        raise FormulaError(f"The knots of {label} are points, so each input needs the same number of them.")
    return [np.hstack(present)]


def _single(spline: Spline, shares: np.ndarray, centred: bool) -> tuple[np.ndarray, list[np.ndarray]]:
    """The free and penalised directions of s(), every one of which sums to zero over the rows if it is `centred`."""
    size, free = spline.free.shape
    root = spline.root * largest_row_sum(spline.values) / np.sqrt(largest_row_sum(spline.root.T @ spline.root))
    if not centred:
        return spline.free, [independent_weights(root, size - free)]
    means = shares @ spline.values
    allowed, fixed = perpendicular(means), spline.free @ perpendicular(means @ spline.free)
    return _rising(fixed, spline), [allowed @ independent_weights(root @ allowed, size - free)]


def _balanced(spline: Spline, fixed: np.ndarray, penalised: np.ndarray, emphasis: np.ndarray) -> np.ndarray:
    """The free directions, with each column as large as the average penalised one."""
    if len(spline.root) == 1:  # The penalty is diagonal already, and brms then only reverses the columns.
        return fixed[:, ::-1].copy()
    sizes, wanted = mean_squares(spline.values @ fixed, emphasis), mean_squares(spline.values @ penalised, emphasis)
    # Rows that all lie where a free column is zero say nothing about its scale.
    return np.asarray(fixed * np.sqrt(wanted.mean() / np.where(sizes > 1e-20 * wanted.mean(), sizes, wanted.mean())))


def _rising(directions: np.ndarray, spline: Spline) -> np.ndarray:
    """The directions, with signs chosen so that a line in one input rises."""
    if not isinstance(spline.curves, PiecewiseCubics):
        return directions
    derivatives = spline.curves.coefficients[2, 0] @ directions
    return np.asarray(directions * np.copysign(1, derivatives))


def _tensor(
    splines: list[Spline], shares: np.ndarray, centred: bool, label: str
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The directions of t2() (Wood, Scheipl and Faraway 2013): a block for each product of wiggly and free parts."""
    if (size := np.prod([float(len(spline.free)) for spline in splines])) > _MOST_PRODUCTS:
        raise FormulaError(f"{label} would have {size:,.0f} columns, but the limit is {_MOST_PRODUCTS:,}. Lower k.")
    parts = [_wiggly_and_free(spline, shares) for spline in splines]
    *penalised, fixed = (reduce(np.kron, choice[::-1]) for choice in product(*parts[::-1]))
    # The sum of a row's absolute products is the product of its margins' absolute sums.
    sums = [np.abs(spline.values @ np.hstack(part)).sum(axis=1) for spline, part in zip(splines, parts, strict=True)]
    scale = np.prod(sums, axis=0).max()
    if centred:  # Only the free columns are centred: a constraint on the others would mix the blocks.
        free = [spline.values @ part[1] for spline, part in zip(splines, parts, strict=True)]
        fixed = fixed @ perpendicular(shares @ row_products(free))
    return fixed, [block / scale for block in penalised]


def _wiggly_and_free(spline: Spline, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A margin's two sets of directions, each with a mean square of 1. The first free one is the constant."""
    wiggly = independent_weights(spline.root, len(spline.free) - spline.free.shape[1])
    free = spline.free / np.sqrt(mean_squares(spline.values @ spline.free, shares))
    if free.shape[1] > 1:
        lines = spline.values @ free
        deviations = lines - shares @ lines
        constant, line = (free @ np.linalg.eigh(deviations.T * shares @ deviations)[1]).T
        free = np.column_stack([constant * np.sign(spline.values[0] @ constant), _rising(line[:, None], spline)])
    return (
        wiggly / np.sqrt(mean_squares(spline.values @ wiggly, shares).mean()),
        free / np.sqrt(mean_squares(spline.values @ free, shares).mean()),
    )
