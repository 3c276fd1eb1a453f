"""Put several models' likelihoods on the same rows and the same measure, or say why that can't be done."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from credibly.draws.row_matching import by_index, by_values, changed_columns, is_labelled
from credibly.draws.scored import Scored, ScoredResponse
from credibly.errors import ArgumentError, listing

SAME_ROWS = (
    "Fit both to the same rows of one table, with the same index. If predictors have missing values, first drop those "
    "rows for both, as in data.dropna(subset=['x', 'z'])."
)
Names = tuple[str, str]


class Alignment(NamedTuple):
    """The rows and shifts that make `log_lik[rows] + shift` comparable between models, row by row."""

    rows: np.ndarray
    shift: np.ndarray


def aligned(models: Mapping[str, Scored]) -> dict[str, Alignment]:
    """Each model's alignment. If the models transform a response differently, densities are put on its own scale."""
    if circular := [name for name, each in models.items() if each.circular]:
        raise ArgumentError(
            f"The responses of {circular[0]!r} predict each other in a circle, so together they have no likelihood to "
            "compare. Compare one at a time, with loo(resp=...)."
        )
    (first_name, first), *others = models.items()
    a, rebased = first.take(first.counted), set[ScoredResponse]()
    found = {first_name: Alignment(first.counted, np.zeros(len(a.positions)))}
    for name, other in others:
        rows, pairs = _matched(a, other.take(other.counted), (first_name, name))
        transformed = [(left, right) for left, right in pairs if not _equal(left, right, left.y, right.y)]
        shift = sum((right.log_jacobian() - left.log_jacobian() for left, right in transformed), np.zeros(len(rows)))
        found[name] = Alignment(other.counted[rows], shift)
        rebased.update(left for left, _ in transformed)
    common = sum(each.log_jacobian() for each in a.responses if each in rebased)
    return {name: Alignment(rows, shift + common) for name, (rows, shift) in found.items()}


def _refusal(names: Names, cause: str, way_out: str) -> ArgumentError:
    return ArgumentError(
        f"{names[0]!r} and {names[1]!r} can't be compared, as they don't score the same outcomes: {cause}. {way_out}"
    )


def _matched(a: Scored, b: Scored, names: Names) -> tuple[np.ndarray, list[tuple[ScoredResponse, ScoredResponse]]]:
    """Where each row of `a` is in `b`, and each response of `a` with that of `b` in those rows."""
    if len(a.responses) != len(b.responses):
        left, right = (listing(each.name for each in scored.responses) for scored in (a, b))
        raise _refusal(
            names,
            f"the first has the likelihood of {left}, and the second of {right}",
            "Compare the response that they share, with loo(resp=...) or kfold(resp=...).",
        )
    rows = by_index(a, b)
    changed = [] if rows is None else changed_columns(a, b, rows)
    if (rows is None or changed) and (reordered := by_values(a, b)) is not None:
        rows, changed = reordered, []
    if rows is None:
        raise _refusal(names, _how_rows_differ(a, b), SAME_ROWS)
    b = b.take(rows)
    pairs = _paired(a, b, names)
    outcomes = pd.DataFrame(np.column_stack([each.y for each in a.responses]))
    # Different rows can have equal outcomes where those are counts or categories, which mostly repeat.
    if changed and not (is_labelled(a) and is_labelled(b)) and outcomes.duplicated().mean() >= 0.5:
        raise _refusal(
            names,
            f"their outcomes are equal, but {changed[0]!r} isn't, so their rows seem to differ",
            f"{SAME_ROWS} If the rows are the same, give the changed column a name of its own.",
        )
    for pair in pairs:
        _require_same_measure(*pair, a.data.index, names)
    return rows, pairs


def _how_rows_differ(a: Scored, b: Scored) -> str:
    if len(a.data) != len(b.data):
        return f"the first was fitted to {len(a.data)} rows and the second to {len(b.data)}"
    own = a.data.index[~a.data.index.to_flat_index().isin(b.data.index.to_flat_index())]
    example = f" (only the first has the row with index {own[0]})" if len(own) else ""
    return f"each has {len(a.data)} rows, but the index doesn't show that they are the same ones{example}"


def _equal(a: ScoredResponse, b: ScoredResponse, left: np.ndarray, right: np.ndarray) -> bool:
    """Whether two arrays agree in the rows where both responses count, up to rounding."""
    rows = (a.weights > 0) & (b.weights > 0)
    if left.shape != right.shape or "U" in (left.dtype.kind, right.dtype.kind):
        return np.array_equal(left[rows], right[rows])
    return np.allclose(left[rows], right[rows], rtol=1e-13, atol=0)


def _paired(a: Scored, b: Scored, names: Names) -> list[tuple[ScoredResponse, ScoredResponse]]:
    pairs, unused = [], list(b.responses)
    for left in a.responses:
        same = [
            right
            for right in unused
            if _equal(left, right, left.y, right.y) or _equal(left, right, left.untransformed, right.untransformed)
        ]
        if not same:
            raise _refusal(
                names,
                f"the first's {left.name!r} has other values than the second's {listing(each.name for each in unused)}",
                "Fit both to the same response. To transform it, do so in the formula, as in log(y) ~ x, so that the "
                "comparison can allow for it. It can't allow for rounding or grouping.",
            )
        pairs.append((left, next((each for each in same if each.name == left.name), same[0])))
        unused.remove(pairs[-1][1])
    return pairs


def _require_same_measure(a: ScoredResponse, b: ScoredResponse, index: pd.Index, names: Names) -> None:
    def refuse(wrong: np.ndarray, cause: str, way_out: str) -> None:
        if wrong.any():
            where = f"{wrong.sum()} of {len(wrong)} rows (the first has index {index[np.argmax(wrong)]})"
            raise _refusal(names, f"in {where}, {cause}", way_out)

    counts = a.weights > 0
    refuse(
        ~np.isclose(a.weights, b.weights, rtol=1e-12, atol=0),
        f"{a.name!r} has different weights, or is missing in only one of them",
        "Give both the same weights() and the same rows.",
    )
    refuse(
        counts & ((a.censoring != b.censoring) | ~np.isclose(a.end, b.end, rtol=1e-13, atol=0)),
        f"{a.name!r} is censored differently",
        "Give both the same cens(), on the same scale.",
    )
    differs = counts & (a.is_density != b.is_density)
    density, probability = names if a.is_density[np.argmax(differs)] else names[::-1]
    refuse(
        differs,
        f"{probability!r} gives {a.name!r} a probability and {density!r} a density, which depends on the units",
        "Compare families for the same kind of outcome, such as poisson with negbinomial, or hurdle_gamma with "
        "hurdle_lognormal. A continuous family gives probabilities to whole numbers if it takes them as rounded: "
        "I(y - 0.5) | cens('interval', y + 0.5) ~ x.",
    )
    if not _equal(a, b, a.y, b.y):
        reversed_order = (a.censoring != 0) & (np.sign(a.derivative) != np.sign(b.derivative))
        refuse(
            counts & (reversed_order | ~np.isfinite(a.log_jacobian()) | ~np.isfinite(b.log_jacobian())),
            f"the likelihood can't be converted between {a.name!r} and {b.name!r}",
            "Fit both to the response on one scale.",
        )
