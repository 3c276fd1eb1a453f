"""Priors in Stan's notation."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from math import inf

import numpy as np

from credibly.distributions.base import (
    BINARY,
    NON_NEGATIVE,
    NUMBER,
    POSITIVE,
    REAL,
    UNIT,
    Distribution,
    Shape,
    Support,
    always,
)
from credibly.distributions.bounded import Beta, Uniform
from credibly.distributions.positive import Exponential, Gamma, InverseGamma, LogNormal, Weibull
from credibly.distributions.real import Cauchy, DoubleExponential, Logistic, Normal, StudentT
from credibly.distributions.truncated import BEYOND_REACH, Truncated
from credibly.errors import FormulaError, PriorError, suggestion
from credibly.formula import Call, Name, Node, parse
from credibly.kernel.expr import Expr, Value
from credibly.model.expressions import trace

SLOPES = "all of a formula's slopes together"


@dataclass(eq=False)
class Flat(Distribution):
    """A flat prior, which adds nothing to the log density."""

    lower: Value = -inf
    upper: Value = inf

    def log_density(self, x: Value) -> Value:
        return 0

    def bounds(self) -> tuple[Value, Value]:
        return self.lower, self.upper

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.uniform(np.asarray(self.lower), np.asarray(self.upper), shape)


@dataclass(eq=False)
class Fixed(Distribution):
    """A constant in place of a prior: the parameter is known, and isn't sampled."""

    value: Value
    domains = (REAL,)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return np.full(shape, self.value)


@dataclass(eq=False)
class Lkj(Distribution):
    """A prior for a correlation matrix. Its methods are those of the one correlation between two coefficients."""

    eta: Value
    support, domains, describes = Support(-1, 1), (POSITIVE,), "a correlation matrix"

    def log_density(self, x: Value) -> Value:
        return Beta(self.eta, self.eta).log_density((x + 1) / 2) - np.log(2)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return 2 * Beta(self.eta, self.eta).random(rng, shape) - 1


@dataclass(eq=False)
class DirichletPrior(Distribution):
    """A prior for shares that sum to 1, with one number for all or one for each. Its methods are the first share's."""

    alpha: Value
    support, domains, describes = UNIT, (POSITIVE,), "shares that sum to 1"

    def _first(self) -> Beta:
        alpha = np.asarray(self.alpha)
        first, *others = np.broadcast_to(alpha, max(alpha.size, 2))
        return Beta(first, sum(others))

    def log_density(self, x: Value) -> Value:
        return self._first().log_density(x)

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return self._first().random(rng, shape)


class Shrinkage(Distribution):
    describes = SLOPES

    def random(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        raise PriorError(
            "A shrinkage prior depends on the model that it is in. To see it, fit with sample_prior='only'."
        )


@dataclass(eq=False)
class Horseshoe(Shrinkage):
    """`par_ratio`, the expected number of slopes that matter over those that don't, overrides `scale_global`."""

    df: Value = 1
    scale_global: Value = 1
    df_global: Value = 1
    scale_slab: Value = 2
    df_slab: Value = 4
    par_ratio: Value = 0
    autoscale: Value = 1
    domains = (*[POSITIVE] * 5, NON_NEGATIVE, BINARY)


@dataclass(eq=False)
class R2D2(Shrinkage):
    mean_R2: Value = 0.5
    prec_R2: Value = 2
    cons_D2: Value = 0.5
    autoscale: Value = 1
    domains = (UNIT, POSITIVE, POSITIVE, BINARY)


PRIORS: dict[str, type[Distribution]] = {
    "normal": Normal,
    "student_t": StudentT,
    "cauchy": Cauchy,
    "logistic": Logistic,
    "double_exponential": DoubleExponential,
    "exponential": Exponential,
    "gamma": Gamma,
    "inv_gamma": InverseGamma,
    "lognormal": LogNormal,
    "weibull": Weibull,
    "beta": Beta,
    "uniform": Uniform,
    "constant": Fixed,
    "dirichlet": DirichletPrior,
    "horseshoe": Horseshoe,
    "R2D2": R2D2,
    "lkj": Lkj,
    "lkj_corr": Lkj,
    "lkj_corr_cholesky": Lkj,
}


def is_improper(prior: Distribution) -> bool:
    return isinstance(prior, Flat) and any(not isinstance(end, Expr) and np.isinf(end).any() for end in prior.bounds())


def read_prior(text: str, values: Mapping[str, Value] | None = None) -> Distribution:
    """The distribution that the text states. Its arguments may be arithmetic over the named values."""
    if not isinstance(text, str):
        raise PriorError(f"A prior is text such as 'normal(0, 10)', not {text!r:.60}.")
    if text.strip().lower() in ("", "flat", "flat()", "(flat)"):
        return Flat()
    try:
        return _from_call(parse(text), values or {})
    except (FormulaError, PriorError) as error:
        raise PriorError(f"The prior {text!r} can't be used. {str(error).strip()}") from None


def _from_call(call: Node, values: Mapping[str, Value]) -> Distribution:
    call = Call(call.name, (), ()) if isinstance(call, Name) else call
    if not isinstance(call, Call) or not call.function.isidentifier():
        raise PriorError("Write a distribution and its arguments, such as 'normal(0, 10)' or 'constant(1)'.")
    if call.function.lower() == "std_normal" and not call.args:
        return Normal(np.float64(0), np.float64(1))
    kind = {name.lower(): kind for name, kind in PRIORS.items()}.get(call.function.lower())
    if kind is None:
        half = call.function.lower().startswith("half")
        advice = (
            "Write the whole one: a positive parameter cuts it at 0 itself, and any other needs lb=0."
            if half
            else suggestion(call.function, PRIORS)
        )
        raise PriorError(f"There is no distribution {call.function!r}. {advice}")
    if kind is DirichletPrior and len(call.args) > 1:
        call = Call(call.function, (Call("c", call.args),), call.keywords)
    names = [field.name for field in fields(kind)]
    try:
        prior = kind(
            *(trace(arg, values) for arg in call.args), **{key: trace(arg, values) for key, arg in call.keywords}
        )
    except TypeError:
        plural = "s" if len(names) > 1 else ""
        raise PriorError(f"It takes {len(names)} argument{plural}: {call.function}({', '.join(names)}).") from None
    for (name, value), domain in zip(prior.arguments().items(), kind.domains or [REAL] * len(names), strict=False):
        if not isinstance(value, Expr) and not always(domain.holds(value)):
            raise PriorError(f"Its {name} must be {domain}.")
    if not isinstance(validity := prior.log_validity(), Expr) and np.any(validity):
        raise PriorError("Its lower end must be below its upper end.")
    return prior


def within(prior: Distribution, lower: Value, upper: Value, label: str) -> Distribution:
    """The prior, cut to these bounds. `label` names it and its parameter in errors."""
    if prior.describes != NUMBER:
        return prior
    kept = Flat(lower, upper) if isinstance(prior, Flat) else Truncated(prior, lower, upper)
    if any(isinstance(value, Expr) for value in kept.values()):
        return prior if isinstance(prior, Fixed) else kept
    span = f"between {np.min(np.asarray(lower)):g} and {np.max(np.asarray(upper)):g}"
    if isinstance(prior, Fixed):
        if not always((lower <= prior.value) & (prior.value <= upper)):
            raise PriorError(f"{label} lies outside the parameter's range, which is {span}.")
        return prior
    least, most = kept.bounds()
    if np.asarray(least >= most).any() or (isinstance(kept, Truncated) and not always(kept.log_mass() > BEYOND_REACH)):
        raise PriorError(f"{label} has no probability {span}, where the parameter must lie. Change it or its bounds.")
    return kept
