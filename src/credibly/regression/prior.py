"""A prior as the user states it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf, isnan
from numbers import Real
from typing import TYPE_CHECKING, Annotated, TypeAlias

import numpy as np

from credibly.arguments import generator, refuse_unknown, whole_number
from credibly.distributions.base import NUMBER, Distribution
from credibly.errors import PriorError
from credibly.families.catalogue import FAMILIES
from credibly.model.priors import R2D2, DirichletPrior, Lkj, is_improper, read_prior, within
from credibly.records import Stored
from credibly.streams import stream

if TYPE_CHECKING:
    from plotnine import ggplot

SELECTORS = ("coef", "group", "resp", "dpar", "nlpar")
SCALE_CLASSES = ("sd", "sds", "sdgp", "lscale", "sdme")
# The classes of terms' parameters. A custom family may give one of its own parameters such a name too.
TERM_CLASSES = (*SCALE_CLASSES, "b", "cor", "rescor", "corme", "meanme", "simo", "ar", "ma")
STAN_CLASSES = {"L": "cor", "Lrescor": "rescor", "Lme": "corme"}  # as brms's prior_summary() prints them
ONE_FOR_EACH: dict[type, tuple[str, ...]] = {DirichletPrior: ("alpha",), R2D2: ("cons_D2",)}  # may be vectors


@dataclass(frozen=True)
class Prior:
    """A prior's text, the parameters that it is for, and their bounds. Make one with `credibly.prior`."""

    text: Annotated[str, Stored("prior")]
    class_: Annotated[str, Stored("class")] = "b"
    coef: Annotated[str, Stored("coef")] = ""
    group: Annotated[str, Stored("group")] = ""
    resp: Annotated[str, Stored("resp")] = ""
    dpar: Annotated[str, Stored("dpar")] = ""
    nlpar: Annotated[str, Stored("nlpar")] = ""
    lb: Annotated[float | None, Stored("lb")] = None
    ub: Annotated[float | None, Stored("ub")] = None

    @property
    def key(self) -> tuple[str, ...]:
        return (self.class_, *(getattr(self, selector) for selector in SELECTORS))

    def distribution(self) -> Distribution:
        """The prior within its bounds and its class's range: on sigma, a normal is a half-normal."""
        supports = [
            dpar.support
            for family in FAMILIES.values()
            for dpar in family.parameters
            if dpar.name == self.class_.rstrip("0123456789")
        ]
        lower = min((support.lower for support in supports), default=0 if self.class_ in SCALE_CLASSES else -inf)
        upper = max((support.upper for support in supports), default=inf)
        return bounded(self.text, self.lb, self.ub, lower, upper, repr(self))

    def sample(self, n: int = 4000, *, seed: int | None = None) -> np.ndarray:
        """Independent draws from the prior."""
        distribution = self.distribution()
        if is_improper(distribution):
            raise PriorError("A flat prior has no draws or curve. State a proper one, such as 'normal(0, 10)'.")
        # Two priors drawn with one seed must be independent, or their difference would look too sure.
        rng = stream(int(generator(seed).integers(2**62)), repr(self))
        return distribution.random(rng, (whole_number("n", n, 1),))

    def plot(self) -> "ggplot":
        """The prior's curve."""
        from credibly.plots.priors import plot_prior

        return plot_prior(self, self.distribution())

    def __add__(self, other: "Prior | Iterable[Prior]") -> list["Prior"]:
        return [self, *as_priors(other)]

    def __radd__(self, other: "Iterable[Prior]") -> list["Prior"]:
        return [*as_priors(other), self]

    def __repr__(self) -> str:
        stated = [name for name in (*SELECTORS, "lb", "ub") if getattr(self, name) not in ("", None)]
        options = "".join(f", {name}={getattr(self, name)!r}" for name in stated)
        return f"prior({self.text!r}, {self.class_!r}{options})"


Priors: TypeAlias = Prior | Sequence[Prior] | None


def bounded(text: str, lb: float | None, ub: float | None, lower: float, upper: float, label: str) -> Distribution:
    """The prior between the user's bounds and the parameter's own."""
    stated = read_prior(text)
    if stated.describes != NUMBER and (lb, ub) != (None, None):
        raise PriorError(f"{label} is a prior for {stated.describes}, which takes no bounds. Leave out lb and ub.")
    for name, value in stated.arguments().items():
        if isinstance(value, np.ndarray) and value.ndim and name not in ONE_FOR_EACH.get(type(stated), ()):
            raise PriorError(f"{label} needs one number as its {name}. For one coefficient's own prior, use `coef`.")
    lower, upper = lower if lb is None else max(lb, lower), upper if ub is None else min(ub, upper)
    return within(stated, np.float64(lower), np.float64(upper), label)


def prior(
    text: str,
    class_: str = "b",
    *,
    coef: str | None = None,
    group: str | None = None,
    dpar: str | None = None,
    nlpar: str | None = None,
    resp: str | None = None,
    lb: float | None = None,
    ub: float | None = None,
    **unknown: object,
) -> Prior:
    """State a prior in Stan's notation, such as "normal(0, 10)", or "flat", or "constant(1)".

    `class_` is "b" for slopes, "Intercept" for the outcome at the predictors' means, or another class that
    `default_prior` lists. The other arguments narrow it down, and `lb` and `ub` cut it off.
    """
    refuse_unknown(prior, unknown)
    if not isinstance(class_, str):
        raise PriorError(
            f"A prior's class is text such as 'b', not {class_!r}. Its numbers go inside: 'normal(0, 10)'."
        )
    for name, bound in (("lb", lb), ("ub", ub)):
        if bound is not None and (not isinstance(bound, Real) or isnan(bound)):
            raise PriorError(f"`{name}` must be a number, not {bound!r}.")
    lb, ub = (None if bound is None else float(bound) for bound in (lb, ub))
    selectors = (coef, group, resp, None if dpar == "mu" else dpar, nlpar)
    coef, group, resp, dpar, nlpar = ("" if value is None else str(value) for value in selectors)
    stated = Prior(text, class_, coef, group, resp, dpar, nlpar, lb, ub)
    # The class's range is left for the model to apply: a custom family's `nu` or `sigma` may have any.
    if isinstance(bounded(text, lb, ub, -inf, inf, repr(stated)), Lkj):
        return replace(stated, class_=STAN_CLASSES.get(class_, class_))
    return stated


def as_priors(stated: object) -> tuple[Prior, ...]:
    """One prior, none, or lists of them."""
    if stated is None or isinstance(stated, Prior):
        return (stated,) if stated else ()
    if not isinstance(stated, list | tuple):
        raise PriorError(f"`prior` takes cb.prior('normal(0, 10)', 'b') or a list of such, not {stated!r:.60}.")
    return tuple(each for item in stated for each in as_priors(item))
