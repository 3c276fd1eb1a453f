"""Starting points that ignore outliers, by least trimmed squares (Rousseeuw and Van Driessen 2006).

A cluster of outliers with leverage pulls nearly every start towards itself. A fit through just as many rows as there
are coefficients often holds no outlier, and it is recognised by how well it fits the nearest half of the rows.
"""

from collections.abc import Callable, Sequence

import numpy as np

from credibly.sampler.target import Target

# Outcomes less their predicted locations, in a sample of rows. It takes positions as columns, and gives a column each.
Residuals = Callable[[np.ndarray], np.ndarray]

SUBSETS = 500  # with a quarter of the rows as outliers, one is likely to hold none for up to 20 coefficients
MOST_COEFFICIENTS = 30  # past this, next to no subset is free of outliers
REFINED = 50  # how many of the subsets' fits are refitted to the half of the rows that they fit best
STARTS = 2  # how many of those are returned


def robust_starts(residuals: Residuals, target: Target, axes: Sequence[int], rng: np.random.Generator) -> np.ndarray:
    """Positions, a row each, that differ from the target's centre only along these axes."""
    none = np.empty((0, target.size))
    if not 0 < len(axes) <= MOST_COEFFICIENTS:
        return none
    # Differences give a linear model for the residuals at the centre. It is exact under the identity link.
    steps = np.zeros((len(axes), target.size))
    steps[np.arange(len(axes)), axes] = target.spread[list(axes)]
    probed = residuals(np.vstack([target.centre, target.centre + steps]).T)
    probed = probed[np.isfinite(probed).all(axis=1)]
    y, x = probed[:, 0], probed[:, :1] - probed[:, 1:]
    used = x.any(axis=0)
    x, steps, count = x[:, used], steps[used], used.sum()
    if not 0 < count < len(y) / 2:
        return none

    def fit_to(rows: np.ndarray) -> np.ndarray:
        """The least squares coefficients for each set of rows."""
        return (np.linalg.pinv(x[rows]) @ y[rows, None])[..., 0]

    def best(fits: np.ndarray, how_many: int) -> tuple[np.ndarray, np.ndarray]:
        """The fits with the least trimmed sums of squares, and the rows that each keeps."""
        squares, half = np.square(y - fits @ x.T), (len(y) + count + 1) // 2
        kept = np.argpartition(squares, half)[:, :half]
        order = np.argsort(np.take_along_axis(squares, kept, axis=1).sum(axis=1))[:how_many]
        return fits[order], kept[order]

    fits = fit_to(rng.integers(len(y), size=(SUBSETS, count)))
    for _ in range(2):
        fits = fit_to(best(fits, REFINED)[1])
    return target.centre + best(fits, STARTS)[0] @ steps
