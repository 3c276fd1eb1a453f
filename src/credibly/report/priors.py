"""The priors: each one spelled out and drawn, and the outcomes that they imply together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from credibly.checks.examination import Examination
from credibly.checks.rows import SEED, some_draws, some_rows
from credibly.distributions.base import REAL
from credibly.errors import CrediblyError, PriorError
from credibly.families.traits import DparMeaning
from credibly.fit.fit import Fit
from credibly.model.priors import Fixed, read_prior
from credibly.model.structure import Structure
from credibly.regression.prior import SELECTORS, Prior, bounded
from credibly.report.blocks import Block, Table, Text
from credibly.report.figures import gallery
from credibly.wording import joined, number, percent

if TYPE_CHECKING:
    from plotnine import ggplot

_MOST_PLOTS, _ABSURD, _OFTEN = 30, 10, 0.25
_TERM_CLASSES = {
    "b": "Coefficient",
    "sd": "Spread between groups",
    "cor": "Correlation between group effects",
    "sds": "Wiggliness of a curve",
}
_MEANINGS = {DparMeaning.SPREAD: "Spread around the prediction", DparMeaning.TAIL_WEIGHT: "Lightness of the tails"}


@dataclass(frozen=True)
class PriorRow:
    """One prior, and the parameters of one class that have it."""

    prior: Prior
    subject: str
    stated: bool

    @property
    def text(self) -> str:
        ends = (("at least", self.prior.lb), ("at most", self.prior.ub))
        bounds = " and ".join(f"{word} {end:.10g}" for word, end in ends if end is not None)
        return f"{self.prior.text} ({bounds})" if bounds else self.prior.text

    @property
    def is_flat(self) -> bool:
        return self.prior.text == "flat" and None in (self.prior.lb, self.prior.ub)

    @property
    def is_constant(self) -> bool:
        try:
            return isinstance(read_prior(self.prior.text), Fixed)
        except CrediblyError:  # a Model()'s prior may name other parameters
            return False


def prior_rows(fit: Fit) -> list[PriorRow]:
    """The model's priors, from its prior table. A row that only passes its prior on to narrower rows is left out."""
    rows = fit.prior_summary().to_dict("records")
    keys = [(row["class"], row["resp"], row["dpar"], row["nlpar"], row["group"], row["coef"]) for row in rows]
    # A row is a parent if another has the same class and owner, and a group or a coefficient besides.
    parents = {(*key[:kept], *[""] * (6 - kept)) for key in keys for kept in (4, 5) if any(key[kept:])}
    user = {key for key, row in zip(keys, rows, strict=True) if row["source"] == "user"}
    shared: dict[tuple[Prior, bool], list[str]] = {}
    for key, row in zip(keys, rows, strict=True):
        if key not in parents:
            stated = bool(user & {key, (*key[:5], ""), (*key[:4], "", "")})
            lb, ub = (_bound(row[end]) for end in ("lb", "ub"))
            where = {name: row[name] for name in SELECTORS if name != "coef"}
            prior = Prior("flat" if row["prior"] == "(flat)" else row["prior"], row["class"], **where, lb=lb, ub=ub)
            shared.setdefault((prior, stated), []).append(row["coef"])
    found = [PriorRow(prior, _subject(fit, prior, coefs), stated) for (prior, stated), coefs in shared.items()]
    return sorted(found, key=lambda each: (each.prior.class_ != "Intercept", each.prior.class_ != "b"))


def _class_title(fit: Fit, prior: Prior) -> str:
    """The prior's class in words. A parameter that the user named keeps that name, whatever it resembles."""
    responses = [each for each in fit.info.responses if each.equations]
    dpars = [dpar for each in responses for dpar in each.definition.parameters if dpar.name == prior.class_]
    if not responses or (dpars and prior.dpar == prior.class_):
        return prior.class_
    for meaning, title in _MEANINGS.items():
        if any(each.definition.parameter_for(meaning) == prior.class_ for each in responses):
            return f"{title} ({prior.class_})"
    return _TERM_CLASSES.get(prior.class_, prior.class_)


def _subject(fit: Fit, prior: Prior, coefs: list[str]) -> str:
    """What a prior is for, such as "Spread between groups (g) for Intercept and x"."""
    owner, names = " ".join(filter(None, (prior.dpar, prior.nlpar, prior.resp))), joined(filter(None, coefs), 30)
    of_owner, in_group = f" of {owner}" if owner else "", f" ({prior.group})" if prior.group else ""
    subject = _class_title(fit, prior) + of_owner + in_group
    if prior.class_ != "Intercept":
        return f"{subject} for {names}" if names else subject
    subject = f"Thresholds {names}{of_owner}" if names else subject
    centred = any(one.centred and len(one.coefficients) > 1 for each in fit.info.responses for one in each.equations)
    return f"{subject}, for average predictors" if centred else subject


def _bound(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _curve(fit: Fit, prior: Prior) -> "ggplot":
    """The range is that of this model's parameter. `Prior.plot` knows no model, and takes a built-in family's."""
    from credibly.plots.priors import plot_prior

    variables = (each for each in fit.info.summarised if (each.class_, each.group) == (prior.class_, prior.group))
    support = next((fit.info.priors[each.name].support for each in variables if each.name in fit.info.priors), REAL)
    return plot_prior(prior, bounded(prior.text, prior.lb, prior.ub, support.lower, support.upper, repr(prior)))


def priors(fit: Fit) -> Iterator[Block]:
    found = prior_rows(fit)
    links = {equation.link for each in fit.structure() for equation in each.equations} - {"identity"}
    scale = (
        f" Priors on intercepts and coefficients are on their link's scale ({joined(sorted(links))})." if links else ""
    )
    yield Text(f"A prior says which values count as plausible before the model meets the data.{scale}")
    rows = [(each.subject, each.text, "stated" if each.stated else "default") for each in found]
    yield Table(("For", "Prior", "Source"), rows, text_columns=3)
    curves = [each for each in found if not each.is_flat and not each.is_constant]
    plots = ((f"{each.subject}: {each.prior.text}", partial(_curve, fit, each.prior)) for each in curves[:_MOST_PLOTS])
    yield from gallery(plots, short=True)
    if any(each.is_flat for each in found):
        yield Text("A flat prior favours no value, however large, so it has no curve to draw.", "aside")
    if len(curves) > _MOST_PLOTS:
        yield Text(
            f"These are the first {_MOST_PLOTS} of {len(curves)} priors. Draw others with prior.plot().", "aside"
        )


def _implied(examination: Examination, before: Fit, structure: Structure) -> str:
    rows, resp, name = some_rows(before, 1000), examination.resp(structure), structure.response
    draw_ids, y = some_draws(before, 1000), before.outcomes(resp=resp)
    if before.categories or structure.definition.is_yes_or_no:
        chances = before.posterior_epred(rows.newdata, draw_ids=draw_ids, resp=resp)
        largest = chances.max(axis=2) / chances.sum(axis=2) if chances.ndim == 3 else np.maximum(chances, 1 - chances)
        extreme = float(np.mean(largest > 0.99))
        advice = " That is a lot: unless you expected it, narrow the priors." if extreme > _OFTEN else ""
        return (
            f"No impossible value of {name} can arise. In {percent(extreme)} of cases, the priors make one outcome "
            "all but "
            f"certain (a chance above 99%).{advice}"
        )
    simulated = before.posterior_predict(rows.newdata, draw_ids=draw_ids, resp=resp, seed=SEED)
    least, most = np.nanmin(y), np.nanmax(y)
    reach = _ABSURD * (most - least or abs(most) or 1)
    absurd = float(np.mean(~((simulated >= least - reach) & (simulated <= most + reach))))
    low, high = np.nanquantile(simulated, [0.025, 0.975], method="nearest")
    negative = float(np.mean(simulated < 0)) if least >= 0 else 0.0
    texts = [
        f"Under the priors alone, 95% of simulated values of {name} lie between {number(low, 2)} and "
        f"{number(high, 2)}.",
        f"The share below zero is {percent(negative)}: no observed value is negative, and if none can be, those "
        "are impossible."
        if least >= 0 > structure.support[0] or negative
        else "None lies outside the range that the family allows.",
        f"The share that is absurd (over {_ABSURD} times the data's range away from the data) is {percent(absurd)}.",
    ]
    if max(absurd, negative) > _OFTEN:
        texts.append(
            "That is a lot. It matters little with plenty of data, but narrower priors would be easier to defend."
        )
    return " ".join(texts)


def prior_predictive(examination: Examination, fit: Fit) -> Iterator[Block]:
    if flat := [each.subject for each in prior_rows(fit) if each.is_flat]:
        raise PriorError(
            f"Flat priors can't be simulated, and these are flat: {'; '.join(flat)}. State proper priors, or start "
            "from "
            "cb.weak_priors() (--weak-priors on the command line)."
        )
    before = fit if fit.prior_only else fit.update(sample_prior="only", refresh=0)
    for structure in fit.structure():
        yield Text(_implied(examination, before, structure))
        plot = partial(before.pp_check, newdata=examination.rows.newdata, resp=examination.resp(structure), seed=SEED)
        title = f"{structure.response} as the priors alone would have it"
        yield from gallery([(title, plot)])
