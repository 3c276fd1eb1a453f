"""How the likelihood depends on effects by level. A regression declares this so that inference can standardise them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from credibly.kernel.expr import Value


@dataclass(frozen=True, eq=False)
class TermSum:
    """A linear predictor on the training rows."""

    parts: Mapping[str, Value]  # what each vector of effects adds, under its key; the rest is under other keys
    value: Value  # the sum of the parts
    width: float  # the size of a large change in it


@dataclass(frozen=True, eq=False)
class PredictedParameter:
    """A family's parameter before its inverse link, where that rests on effects by level."""

    rows: int
    value: Value
    width: float  # the size of a large change in it
    sums: Sequence[TermSum]  # its own linear predictor, or those of the non-linear parameters that it is made from
    value_with: Callable[[TermSum, Value], Value]  # its value, with another in place of one of those sums
    log_lik_at: Callable[[Value], Value]  # each row's log likelihood, with this in place of its value
    residual_sd: Value | None  # if there is one for all rows: the likelihood's curvature falls with its square
    is_quadratic: bool  # whether the log likelihood is exactly quadratic in it, with no other parameter but that sd
