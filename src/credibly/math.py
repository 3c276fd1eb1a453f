"""Functions that take parameters as well as numbers and arrays. NumPy's own, such as `np.exp`, work on them too."""

from credibly.kernel.expr import where
from credibly.kernel.external import atan, cos, sin, tan
from credibly.kernel.functions import (
    exp,
    expm1,
    inv_cloglog,
    inv_logit,
    lgamma,
    log,
    log1m,
    log1m_exp,
    log1p,
    log1p_exp,
    log_normal_cdf,
    logit,
    maximum,
    minimum,
    normal_cdf,
    sqrt,
    tanh,
)

__all__ = [
    "atan", "cos", "exp", "expm1", "inv_cloglog", "inv_logit", "lgamma", "log", "log1m", "log1m_exp", "log1p",
    "log1p_exp", "log_normal_cdf", "logit", "maximum", "minimum", "normal_cdf", "sin", "sqrt", "tan", "tanh", "where",
]  # fmt: skip
