"""Predictors that were calculated from one another before the fit, such as age and its square.

The model takes them as separate, but no row can differ in one and not the other.
"""

from collections.abc import Iterator

import numpy as np

from credibly.errors import ModelError
from credibly.fit.posterior import Posterior

MOST_ROWS, MOST_COLUMNS = 500, 40
FEWEST_VALUES = 8  # of a column, for an exact fit of three curves to mean anything
EXACT = 1e-3  # a residual sd, as a share of the column's, that rounding can explain


def _explains(columns: list[np.ndarray], y: np.ndarray) -> bool:
    design = np.column_stack([np.ones(len(y)), *((each - each.mean()) / (each.std() or 1) for each in columns)])
    return bool(np.std(y - design @ np.linalg.lstsq(design, y)[0]) < EXACT * y.std())


def _is_curve_of(y: np.ndarray, x: np.ndarray) -> bool:
    if min(len(np.unique(x)), 2 * len(np.unique(y))) < FEWEST_VALUES:
        return False
    z = x - x.mean()
    curves = [[z, z**2, z**3]]
    curves += [[np.sqrt(x)], [np.log1p(x)]] if x.min() >= 0 else []
    curves += [[np.log(x)], [1 / x]] if x.min() > 0 else []
    return not _explains([z], y) and any(_explains(curve, y) for curve in curves)


def _is_product(y: np.ndarray, a: np.ndarray, b: np.ndarray) -> bool:
    # Indicators of separate categories, or of nested ones, multiply to 0 or to one of themselves.
    return np.allclose(y, a * b, rtol=1e-6, atol=0) and not any(np.array_equal(y, each) for each in (a, b, 0 * y))


def _ties(numbers: dict[str, np.ndarray], column: str) -> Iterator[tuple[str, str]]:
    """Each other column that must change with this one, and how the formula could say so."""
    x = numbers[column]
    others = {name: values for name, values in numbers.items() if name != column}
    for name, y in others.items():
        for made, source in ((name, column), (column, name)):
            if _is_curve_of(numbers[made], numbers[source]):
                yield name, f"I({source}^2) or log({source})"
        for third, z in others.items():
            if _is_product(y, x, z):
                yield name, f"{column} * {third}"
            if _is_product(x, y, z):
                yield name, f"{name} * {third}"


def require_free(fit: Posterior, column: str) -> None:
    """Refuse to vary a column while one that is tied to it stays as it was."""
    names = [name for (name, *more) in fit.effects if not more and name not in fit.categorical_columns]
    if column not in names or len(names) < 2:
        return
    rows = fit.data[list(dict.fromkeys([column, *names]))[:MOST_COLUMNS]].dropna()
    rows = rows.iloc[np.linspace(0, len(rows) - 1, min(len(rows), MOST_ROWS)).astype(int)].drop_duplicates()
    numbers = {str(name): values.to_numpy(float) for name, values in rows.items()}
    for other, example in _ties(numbers, column) if len(rows) >= FEWEST_VALUES else ():
        raise ModelError(
            f"{column!r} and {other!r} are calculated from one another in the data, so one can't change while the "
            f"other stays the same. Put the calculation in the formula, as in {example}, and fit again."
        )
