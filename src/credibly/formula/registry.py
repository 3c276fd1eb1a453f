"""The functions that an expression may call, and the refusal of all others by name."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeAlias, TypeVar

import numpy as np

from credibly.errors import FormulaError, suggestion
from credibly.formula.arguments import Value
from credibly.formula.columns import Factor
from credibly.formula.nodes import Call
from credibly.formula.printing import shown

# What a function may learn from the training data, such as a mean, knots or levels.
Learned: TypeAlias = np.ndarray | list[np.ndarray] | Factor
Result = TypeVar("Result", bound=Learned)
Implementation = TypeVar("Implementation", bound=Callable[..., Value])


class Freeze(Protocol):
    """Runs `learn` on the training data, and returns that same result on any later data."""

    def __call__(self, learn: Callable[[], Result]) -> Result: ...


@dataclass(frozen=True)
class Function:
    """A function of `Argument`s.

    One that `learns` from whole columns is first given a `Freeze`. One that is `stepwise` is constant between jumps.
    """

    apply: Callable[..., Value]
    learns: bool
    stepwise: bool

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.Signature(list(inspect.signature(self.apply).parameters.values())[self.learns :])


FUNCTIONS: dict[str, Function] = {}

_WHOLE_TERMS = {"s", "t2", "gp", "mo", "me", "mi", "cs", "mm", "mvbind", "cbind", "Surv", "ar", "ma", "arma"}
_UNSUPPORTED_TERMS = {"te", "ti", "cse", "mmc", "cosy", "unstr", "sar", "car", "fcor"}
_INVERSES = [prefix + name for prefix in ("a", "arc") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")]
_HINTS = {
    "C": "Write factor(g) for categories, and relevel(factor(g), ref = 'a') to choose the reference level.",
    "Q": "Put an unusual column name in backticks: `my name`.",
    "center": "Write scale(x, scale = FALSE).",
    "standardize": "Write scale(x).",
    "Surv": "It stands alone as the response: Surv(time, status) ~ x.",
    "te": "t2() is a tensor product too, with other penalties.",
    "ln": "Write log(x).",
    **dict.fromkeys(("power", "pow"), "Write the power with ^ inside I(): I(x^3) for the third."),
    "square": "Write I(x^2).",
    "logit": "Write qlogis(p).",
    "probit": "Write qnorm(p).",
    **dict.fromkeys(("expit", "logistic", "inv_logit", "invlogit"), "Write plogis(x)."),
    "log1m": "Write log1p(-x).",
    "maximum": "Write pmax(a, b).",
    "minimum": "Write pmin(a, b).",
    "strata": (
        "For a baseline hazard that differs by group, use family='weibull' with cb.bf('Surv(t, status) ~ x + g', "
        "'shape ~ g'). The cox family has one baseline, so fit each group alone, with cb.brm_by()."
    ),
    "rcs": "For a restricted cubic spline, write ns(x, df = knots - 1).",
    "cr": "For a natural cubic spline, write ns(x, df = 4).",
    # The nearest name would be that of quite another function.
    **dict.fromkeys(
        ("lag", "lead", "diff", "cumsum", "cummax", "cummin", "sinh", "cosh", *_INVERSES),
        "Compute it as a column of the data.",
    ),
    "where": "Write ifelse(test, yes, no).",
    "std": "Write sd(x).",
    "cbind": "For successes and failures, write successes | trials(successes + failures) ~ x.",
    "offset": "An offset is a term of its own: y ~ x + offset(log(t)).",
    "gr": "It belongs after the bar of a group term: (1 | gr(g)).",
    "=": "Compare with <, > or ==.",
    "~": "A formula has one ~.",
    **dict.fromkeys(
        ("trials", "weights", "se", "cens", "rate"),
        "It belongs after the response and a bar, as weights() does in y | weights(w) ~ x.",
    ),
}


def function(*names: str, learns: bool = False, stepwise: bool = False) -> Callable[[Implementation], Implementation]:
    """Offer the decorated function under these names. R's `na.rm` is the parameter `na_rm`."""

    def register(apply: Implementation) -> Implementation:
        FUNCTIONS.update(dict.fromkeys(names, Function(apply, learns, stepwise)))
        return apply

    return register


def parameter_name(keyword: str) -> str:
    return keyword.replace(".", "_")


def resolve(call: Call) -> Function:
    """The function that a call names, once its arguments are known to fit."""
    if call.function not in FUNCTIONS:
        raise FormulaError(_refusal(call))
    found = FUNCTIONS[call.function]
    try:
        found.signature.bind(*call.args, **{parameter_name(keyword): node for keyword, node in call.keywords})
    except TypeError as error:
        accepted = ", ".join(name.replace("_", ".") for name in found.signature.parameters)
        raise FormulaError(f"{shown(call)} can't be used: {error}. {call.function}() takes {accepted}.") from None
    return found


def _refusal(call: Call) -> str:
    name = call.function
    if name in _UNSUPPORTED_TERMS:
        return f"{name}() isn't supported, so {shown(call)} can't be used. {_HINTS.get(name, '')}".strip()
    if name in _WHOLE_TERMS:
        hint = _HINTS.get(name, "")
        return f"{name}() isn't supported here: {shown(call)} can't stand inside another term. {hint}".strip()
    module, _, bare = name.rpartition(".")
    python = module in ("np", "numpy", "math", "pd", "scipy.special")
    if python and bare in FUNCTIONS:
        hint = f"Formulas use R's names: write {bare}() without '{module}.'."
    else:
        name = bare if python else name
        hint = _HINTS.get(name) or suggestion(name, [known for known in FUNCTIONS if known[0].isalpha()])
    return f"{call.function!r} isn't a function or operator that can be used in {shown(call)}. {hint}"
