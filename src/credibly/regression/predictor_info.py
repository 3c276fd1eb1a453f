"""What a term is told of the predictor that it is part of."""

from dataclasses import dataclass
from math import inf

from credibly.kernel.expr import Expr
from credibly.model.variables import ParameterKey
from credibly.regression.scale import Scale


@dataclass(frozen=True)
class PredictorInfo:
    key: ParameterKey
    scale: Scale
    intercept_prior: str = ""  # in place of the usual default
    thresholds: int = 0  # in an ordinal model, how many take the intercept's place
    residual_sd: Expr | None = None  # if there is one number for it
    has_residuals: bool = False  # whether the outcome is this predictor plus symmetric noise
    valid: tuple[float, float] = (-inf, inf)  # the values that its link turns into possible ones
