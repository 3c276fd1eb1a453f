"""Match the user's priors to a model's parameters, and keep the table of what each one got."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf

import pandas as pd

from credibly.distributions.base import NUMBER, REAL, Distribution, Support
from credibly.errors import PriorError, listing, nearest, suggestion
from credibly.model.definition import PRIOR_COLUMNS, PriorText
from credibly.model.priors import SLOPES, Fixed, read_prior
from credibly.model.variables import ParameterKey
from credibly.regression.prior import TERM_CLASSES, Prior, bounded


@dataclass(frozen=True)
class ChosenPrior:
    """The prior that a parameter got."""

    distribution: Distribution
    row: Prior  # the row of the table that it came from
    own_row: Prior  # the narrowest row that there is for this parameter, with no text
    support: Support = REAL  # the parameter's own range, which no prior chose
    by_user: bool = False

    def as_text(self) -> PriorText:
        lb, ub = ("" if end is None else f"{end:g}" for end in (self.row.lb, self.row.ub))
        return PriorText(self.row.text, lb, ub, self.by_user, self.support)


class PriorTable:
    """Terms ask for each parameter's prior. The narrowest of the user's that fits wins, and else the default."""

    def __init__(self, priors: Sequence[Prior], defaults: Mapping[str, str] | None) -> None:
        """`defaults` are those that the model got when it first met its data, or None if that is now."""
        self.user: dict[tuple[str, ...], Prior] = {}
        for each in priors:
            if self.user.setdefault(each.key, each) != each:
                raise PriorError(f"{self.user[each.key]!r} and {each!r} are for the same parameter. Keep one.")
        self.defaults, self._is_new = dict(defaults or {}), defaults is None
        # Priors whose class is also the name of a family's parameter, and whether that parameter took them.
        self._namesakes: dict[Prior, bool] = {}
        self.rows: dict[tuple[str, ...], tuple[Prior, str]] = {}
        self._weak: dict[tuple[str, ...], Prior] = {}
        self._read: dict[tuple[str, float | None, float | None, Support], Distribution] = {}

    def _default(self, row: Prior, worked_out: str) -> str:
        key = f"{row.class_}|{row.coef}|{row.group}|{row.resp}|{row.dpar}|{row.nlpar}"
        return self.defaults.setdefault(key, worked_out) if self._is_new else self.defaults[key]

    def choose(
        self,
        class_: str,
        owner: ParameterKey,
        *,
        group: str = "",
        coef: str = "",
        default: str = "",
        support: Support = REAL,
        weak: str = "",
        describes: Sequence[str] = (NUMBER,),
        narrow: bool = False,
    ) -> ChosenPrior:
        """The prior for one parameter, which is also entered in the table that `prior_summary` shows.

        `default` is its class's default or, if `narrow`, the default for this parameter alone. `weak` is what
        `weak_priors` offers for it. `describes` lists the kinds of prior that it can take.
        """
        general = Prior("", class_, resp=owner.resp, dpar=owner.dpar, nlpar=owner.nlpar)
        path = list(dict.fromkeys([general, replace(general, group=group), replace(general, group=group, coef=coef)]))
        default = self._default(path[-1 if narrow else 0], default)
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
            self.offer_weak(replace(path[-1], text=weak))
        distribution = self._distribution(current, support, describes, default)
        return ChosenPrior(distribution, current, path[-1], support, any(row.key in self.user for row in path))

    def choose_single(
        self, name: str, owner: ParameterKey, *, default: str, support: Support, weak: str
    ) -> ChosenPrior:
        """For a family's parameter, whose class is its name. Where terms have that class too, `dpar` tells it apart."""
        own = replace(owner, dpar=name) if name in TERM_CLASSES else owner
        plain = self.stated(name, owner)
        if own == owner or not plain or read_prior(plain.text).describes != NUMBER:
            return self.choose(name, own, default=default, support=support, weak=weak)
        self._namesakes[plain] = borrowed = not self.stated(name, own)
        narrowed = replace(plain, dpar=name)
        self.user.setdefault(narrowed.key, narrowed)
        chosen = self.choose(name, own, default=default, support=support, weak=weak)
        if borrowed:
            del self.user[narrowed.key]
        return chosen

    def offer_weak(self, weak: Prior) -> None:
        self._weak[weak.key] = weak

    @property
    def weak(self) -> list[Prior]:
        return list(self._weak.values())

    def _distribution(self, prior: Prior, support: Support, describes: Sequence[str], default: str) -> Distribution:
        stating = (prior.text, prior.lb, prior.ub, support)
        if stating not in self._read:
            self._read[stating] = bounded(*stating[:3], support.lower, support.upper, repr(prior))
        read = self._read[stating]
        if read.describes == SLOPES and prior.class_ == "b" and SLOPES not in describes:
            raise PriorError(
                f"{prior!r} is for all the ordinary slopes of a formula together. Give each coefficient of a special "
                "term, such as mo() or s(), a prior of its own with `coef`."
            )
        if read.describes not in describes:
            example = default or "normal(0, 1)"
            raise PriorError(
                f"{prior!r} is a prior for {read.describes}, not {' or '.join(describes)}. Try {example!r}."
            )
        if isinstance(read, Fixed) and not support.holds(read.value):
            raise PriorError(f"{prior!r} can't be used: the parameter must be {support}.")
        return read

    def stated(self, class_: str, owner: ParameterKey) -> Prior | None:
        """The user's prior for a whole class."""
        return self.user.get(Prior("", class_, resp=owner.resp, dpar=owner.dpar, nlpar=owner.nlpar).key)

    def matched(self, inherited: Sequence[Prior]) -> tuple[Prior, ...]:
        """The user's priors that found a parameter. Only the inherited ones may have failed to."""
        for plain, borrowed in self._namesakes.items():
            if borrowed and plain.key in self.rows:
                raise PriorError(
                    f"{plain!r} could be for the family's parameter {plain.class_!r}, or for the formula's terms of "
                    f"that class. For the parameter, write {replace(plain, dpar=plain.class_)!r}. Once it has its own, "
                    "the plain prior is the terms'."
                )
        found = [stated for key, stated in self.user.items() if key in self.rows or stated in self._namesakes]
        for stated in self.user.values():
            if stated.key not in self.rows and stated not in (*self._namesakes, *inherited):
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
                near = "" if nearest(wanted, known) is None else suggestion(wanted, known)
                exists = f"The model has {listing(known)}. {near}" if known else "It takes none."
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
