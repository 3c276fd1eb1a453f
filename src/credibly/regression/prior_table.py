"""Match the user's priors to a model's parameters, and keep the table of what each one got."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf

import pandas as pd

from credibly.distributions.base import NUMBER, REAL, Distribution, Support
from credibly.errors import PriorError, listing, suggestion
from credibly.model.definition import PRIOR_COLUMNS
from credibly.model.priors import SLOPES, Fixed, read_prior
from credibly.regression.prior import TERM_CLASSES, Prior, bounded


@dataclass(frozen=True)
class Address:
    """Which predictor a parameter belongs to. The main one of a single response has no name."""

    resp: str = ""
    dpar: str = ""
    nlpar: str = ""

    @property
    def prefix(self) -> str:
        return "_".join(filter(None, (self.dpar, self.resp, self.nlpar)))

    def name(self, *parts: str, stem: str = "") -> str:
        """brms's name: the stem, then this predictor's prefix, then the parts."""
        return "_".join(filter(None, (stem, self.prefix, *parts)))


@dataclass(frozen=True)
class Choice:
    """The prior that a parameter got, and the row that it came from."""

    distribution: Distribution
    row: Prior
    slot: Prior  # the narrowest row for this parameter
    support: Support = REAL  # the parameter's own range, which no prior chose
    stated: bool = False  # whether the row is the user's


class PriorSheet:
    """Terms ask for each parameter's prior. The narrowest of the user's that fits wins, and else the default."""

    def __init__(self, priors: Sequence[Prior], defaults: dict[str, str]) -> None:
        self.user: dict[tuple[str, ...], Prior] = {}
        for each in priors:
            if self.user.setdefault(each.key, each) != each:
                raise PriorError(f"{self.user[each.key]!r} and {each!r} are for the same parameter. Keep one.")
        self.defaults = defaults  # as first worked out, so that a saved fit keeps its own
        self.fresh = not defaults  # false for a model that is built again, as a saved one is
        # Priors whose class is also the name of a family's parameter, and whether that parameter took them.
        self._namesakes: dict[Prior, bool] = {}
        self.rows: dict[tuple[str, ...], tuple[Prior, str]] = {}
        self._weak: dict[tuple[str, ...], Prior] = {}
        self._read: dict[tuple[str, float | None, float | None, Support], Distribution] = {}

    def choose(
        self,
        class_: str,
        address: Address,
        *,
        group: str = "",
        coef: str = "",
        default: str = "",
        support: Support = REAL,
        weak: str = "",
        describes: str = NUMBER,
        narrow: bool = False,
    ) -> Choice:
        """`weak` is what `weak_priors` offers. A `narrow` default is for this parameter alone, not for its class."""
        general = Prior("", class_, resp=address.resp, dpar=address.dpar, nlpar=address.nlpar)
        path = list(dict.fromkeys([general, replace(general, group=group), replace(general, group=group, coef=coef)]))
        default = self.defaults.setdefault("|".join(path[-1 if narrow else 0].key), default)
        current, source = replace(general, text="" if narrow else default), "default"
        for row in path:
            if narrow and row is path[-1] and not current.text:
                current, source = replace(current, text=default), "default"
            if stated := self.user.get(row.key):
                lb, ub = (
                    old if new is None else new for old, new in ((current.lb, stated.lb), (current.ub, stated.ub))
                )
                # Bounds alone, with no text, keep the prior that they cut.
                current, source = replace(stated, text=stated.text or current.text, lb=lb, ub=ub), "user"
            lower = support.lower if current.lb is None and support.lower > -inf else current.lb
            upper = support.upper if current.ub is None and support.upper < inf else current.ub
            self.rows[row.key] = replace(row, text=current.text, lb=lower, ub=upper), source
            source = "(vectorized)"
        if weak:
            self.offer(replace(path[-1], text=weak))
        distribution = self._distribution(current, support, describes, default)
        return Choice(distribution, current, path[-1], support, any(row.key in self.user for row in path))

    def choose_single(self, name: str, address: Address, *, default: str, support: Support, weak: str) -> Choice:
        """For a family's parameter, whose class is its name. Where terms have that class too, `dpar` tells it apart."""
        own = replace(address, dpar=name) if name in TERM_CLASSES else address
        plain = self.stated(name, address)
        if own == address or not plain or read_prior(plain.text).describes != NUMBER:
            return self.choose(name, own, default=default, support=support, weak=weak)
        self._namesakes[plain] = borrowed = not self.stated(name, own)
        narrowed = replace(plain, dpar=name)
        self.user.setdefault(narrowed.key, narrowed)
        choice = self.choose(name, own, default=default, support=support, weak=weak)
        if borrowed:
            del self.user[narrowed.key]
        return choice

    def offer(self, weak: Prior) -> None:
        self._weak[weak.key] = weak

    @property
    def weak(self) -> list[Prior]:
        return list(self._weak.values())

    def _distribution(self, prior: Prior, support: Support, describes: str, default: str) -> Distribution:
        stating = (prior.text, prior.lb, prior.ub, support)
        if stating not in self._read:
            self._read[stating] = bounded(*stating[:3], support.lower, support.upper, repr(prior))
        read = self._read[stating]
        if read.describes == SLOPES and prior.class_ == "b" and SLOPES not in describes:
            raise PriorError(
                f"{prior!r} is for all the ordinary slopes of a formula together. Give each coefficient of a special "
                "term, such as mo() or s(), a prior of its own with `coef`."
            )
        if read.describes not in describes.split("|"):
            example = default or "normal(0, 1)"
            raise PriorError(f"{prior!r} is a prior for {read.describes}, not {describes}. Try {example!r}.")
        if isinstance(read, Fixed) and not support.holds(read.value):
            raise PriorError(f"{prior!r} can't be used: the parameter must be {support}.")
        return read

    def stated(self, class_: str, address: Address) -> Prior | None:
        """The user's prior for a whole class."""
        return self.user.get(Prior("", class_, resp=address.resp, dpar=address.dpar, nlpar=address.nlpar).key)

    def matched(self, droppable: Sequence[Prior]) -> tuple[Prior, ...]:
        """The user's priors that found a parameter. Only the droppable ones may have failed to."""
        for plain, borrowed in self._namesakes.items():
            # A saved fit keeps the meaning that it was sampled with, which is both.
            if borrowed and plain.key in self.rows and self.fresh:
                raise PriorError(
                    f"{plain!r} could be for the family's parameter {plain.class_!r}, or for the formula's terms of "
                    f"that class. For the parameter, write {replace(plain, dpar=plain.class_)!r}. Once it has its own, "
                    "the plain prior is the terms'."
                )
        found = [stated for key, stated in self.user.items() if key in self.rows or stated in self._namesakes]
        for stated in self.user.values():
            if stated.key not in self.rows and stated not in (*self._namesakes, *droppable):
                raise PriorError(
                    f"{stated!r} matches no parameter. {self._advice(stated)} cb.default_prior() lists them all."
                )
        return tuple(found)

    def _advice(self, stated: Prior) -> str:
        rows = [row for row, _ in self.rows.values()]
        if stated.coef == "Intercept" and stated.class_ == "b" and any(row.class_ == "Intercept" for row in rows):
            return "The intercept has the class 'Intercept', unless the formula says `0 + Intercept`."
        if stated.class_ == "Intercept" and any(row.coef == "Intercept" and row.class_ == "b" for row in rows):
            return "This intercept is an ordinary coefficient: use class 'b' with coef='Intercept'."
        if any(row.coef == stated.class_.removeprefix("b_") and row.class_ == "b" for row in rows):
            return f"For one coefficient, use class 'b' with coef={stated.class_.removeprefix('b_')!r}."
        for selector in ("class_", "resp", "dpar", "nlpar", "group", "coef"):
            wanted = getattr(stated, selector)
            known = list(dict.fromkeys(filter(None, (getattr(row, selector) for row in rows))))
            rows = [row for row in rows if getattr(row, selector) == wanted]
            if not rows:
                name = selector.rstrip("_")
                if not wanted:
                    return f"Say which {name} it is for: {listing(known)}."
                near = suggestion(wanted, known)
                exists = (
                    f"The model has {listing(known)}. {near * near.startswith('Did')}" if known else "It takes none."
                )
                return f"There is no {name} {wanted!r} for it. {exists}".strip()
        return ""

    def table(self) -> pd.DataFrame:
        def bound(value: float | None) -> str:
            return "" if value is None else f"{value:.15g}"

        rows = [
            ("(flat)" if row.text.strip() in ("", "flat") else row.text, *row.key, bound(row.lb), bound(row.ub), source)
            for row, source in self.rows.values()
        ]
        return pd.DataFrame(rows, columns=list(PRIOR_COLUMNS))
