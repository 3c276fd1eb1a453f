"""Predictors that were calculated from one another before the fit, such as age and its square.

The model takes them as separate, but no row can differ in one and not the other.
"""

from collections.abc import Callable, Iterator

import numpy as np

from credibly.errors import ModelError
from credibly.fit.fit import Fit

MOST_ROWS, MOST_COLUMNS = 500, 40
FEWEST_ROWS = 8
EXACT = 1e-4  # a residual, as a share of the column's sd, that the digits of a saved file can explain
CURVES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "I({}^2)": np.square,
    "I({}^3)": lambda x: x**3,
    "log({})": np.log,
    "log1p({})": np.log1p,
    "I(1 / {})": np.reciprocal,
}


def _largest_residual(columns: list[np.ndarray], y: np.ndarray) -> float:
    design = np.column_stack([np.ones(len(y)), *((each - each.mean()) / (each.std() or 1) for each in columns)])
    return float(np.abs(y - design @ np.linalg.lstsq(design, y)[0]).max())


def _rounding(y: np.ndarray) -> float:
    """The last digit that the values are written to, where that is small beside their spread."""
    unit = next((10.0**-digits for digits in range(7) if np.array_equal(y, y.round(digits))), 0)
    return unit if unit < 0.02 * y.std() else 0


def _curve(y: np.ndarray, x: np.ndarray) -> str:
    """How a formula would make y from x, or "" if y is no curve of x. Too few distinct values would fit any curve."""
    count, exact = len(np.unique(x)), EXACT * y.std()
    tolerance = max(exact, 0.7 * _rounding(y)) if count >= FEWEST_ROWS else exact
    if min(count, len(np.unique(y))) < 3 or _largest_residual([x], y) <= 5 * tolerance:
        return ""
    with np.errstate(all="ignore"):
        curves = {text: curve(x) for text, curve in CURVES.items()}
    for text, values in curves.items():
        if np.isfinite(values).all() and _largest_residual([values], y) < tolerance:
            return text
    centred = x - x.mean()
    return "poly({}, 2)" if count > 4 and _largest_residual([centred, centred**2], y) < exact else ""


def _is_product(y: np.ndarray, a: np.ndarray, b: np.ndarray) -> bool:
    # Indicators of separate categories, or of nested ones, multiply to 0 or to one of themselves.
    return np.allclose(y, a * b, rtol=1e-6, atol=0) and not any(np.array_equal(y, each) for each in (a, b, 0 * y))


def _dependencies(numbers: dict[str, np.ndarray], column: str) -> Iterator[tuple[str, str]]:
    """Each other column that must change with this one, and how the formula could say so."""
    x = numbers[column]
    others = {name: values for name, values in numbers.items() if name != column}
    for name, y in others.items():
        for made, source in ((name, column), (column, name)):
            if text := _curve(numbers[made], numbers[source]):
                yield name, f"{text.format(source)} in place of {made}"
        for third, z in others.items():
            if _is_product(y, x, z):
                yield name, f"{column} * {third}"
            if _is_product(x, y, z):
                yield name, f"{name} * {third}"


def require_free(fit: Fit, column: str) -> None:
    """Refuse to vary a column while another that was calculated from it, or the reverse, stays as it was."""
    names = [name for (name, *more) in fit.effects if not more and name not in fit.categorical_columns]
    if column not in names or len(names) < 2:
        return
    rows = fit.data[list(dict.fromkeys([column, *names]))[:MOST_COLUMNS]].dropna()
    rows = rows.iloc[np.linspace(0, len(rows) - 1, min(len(rows), MOST_ROWS)).astype(int)]
    numbers = {str(name): values.to_numpy(float) for name, values in rows.items()}
    for other, example in _dependencies(numbers, column) if len(rows) >= FEWEST_ROWS else ():
        raise ModelError(
            f"{column!r} and {other!r} are calculated from one another in the data, so one can't change while the "
            f"other stays the same. Put the calculation in the formula, as in {example}, and fit again."
        )
