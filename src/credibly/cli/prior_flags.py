"""Priors as the command line spells them: 'b: normal(0, 1)', 'b_x: normal(2, 1)', 'sd group=g: exponential(1)'."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from credibly.errors import PriorError, listing, suggestion
from credibly.model.variables import ParameterKey
from credibly.regression.prior import SELECTORS, Prior, prior

_SELECTOR = re.compile(rf"[\s,]+({'|'.join((*SELECTORS, 'lb', 'ub'))})\s*=\s*")


def rows_of(table: pd.DataFrame) -> list[Prior]:
    """The rows of a table of priors, without their bounds."""
    return [
        Prior(row["prior"].replace("(flat)", "flat"), row["class"], **{name: row[name] for name in SELECTORS})
        for row in table.to_dict("records")
    ]


def _variable(row: Prior) -> str:
    """The name that the summary's variable has, for a row that is narrower than its class."""
    owner = ParameterKey(row.resp, row.dpar, row.nlpar)
    if row.group:
        within = owner.name(row.coef)
        return f"{row.class_}_{row.group}__{within}" if within else f"{row.class_}_{row.group}"
    return owner.name(row.coef, stem=row.class_)


def read_prior_flag(flag: str, rows: Sequence[Prior]) -> Prior:
    target, colon, text = flag.rpartition(":")
    if not colon or not target.strip() or not text.strip():
        raise PriorError(f"--prior {flag!r} needs what it is for, a colon and a distribution: 'b: normal(0, 1)'.")
    name, *pairs = _SELECTOR.split(target.strip())
    selectors: dict[str, Any] = dict(zip(pairs[::2], pairs[1::2], strict=True))
    for end in selectors.keys() & {"lb", "ub"}:
        try:
            selectors[end] = float(selectors[end])
        except ValueError:
            raise PriorError(f"In --prior {flag!r}, {end} must be a number.") from None
    if name in {row.class_ for row in rows}:
        return prior(text.strip(), name, **selectors)
    found = [row for row in rows if _variable(row) == name]
    if len(found) > 1:
        raise PriorError(f"In --prior {flag!r}, {name!r} could mean {listing(map(selector_text, found))}. Choose one.")
    if not found:
        known = [*map(_variable, rows), *(row.class_ for row in rows)]
        coefs = [_variable(row) for row in rows if row.coef == name and row.class_ == "b"]
        advice = f"Did you mean {coefs[0]!r}?" if coefs else suggestion(name, known)
        if name == "b_Intercept" and "Intercept" in known:
            advice = "Use 'Intercept', whose prior is for a row with average predictors."
        raise PriorError(f"--prior {flag!r} matches no parameter. {advice} `credibly priors` lists them all.")
    where = {key: getattr(found[0], key) for key in SELECTORS if getattr(found[0], key)}
    return prior(text.strip(), found[0].class_, **where | selectors)


def selector_text(row: Prior) -> str:
    """What the prior is for, such as "sd group=g"."""
    selectors = {name: getattr(row, name) for name in (*SELECTORS, "lb", "ub")}
    return " ".join([row.class_, *(f"{name}={value}" for name, value in selectors.items() if value not in ("", None))])


def as_flag(row: Prior) -> str:
    return f"--prior {shlex.quote(f'{selector_text(row)}: {row.text}')}"


def with_weak_priors(weak: Sequence[Prior], stated: Sequence[Prior]) -> list[Prior]:
    """The stated priors, and the weak ones for all else.

    A weak prior names its coefficient, so it would override a prior that was stated for the whole class.
    """
    keys = {each.key for each in stated}
    return [
        *stated,
        *(
            each
            for each in weak
            if not keys & {each.key, replace(each, coef="").key, replace(each, coef="", group="").key}
        ),
    ]
