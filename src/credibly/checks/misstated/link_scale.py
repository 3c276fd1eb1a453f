"""Priors for logs or log odds whose numbers were meant for the outcome's own scale."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from credibly.checks.misstated.stated import Misstated, Stated, under_priors
from credibly.distributions.base import POSITIVE, UNIT, Support
from credibly.distributions.real import Normal, Symmetric
from credibly.families.family import Dpar
from credibly.families.links import LINKS, Link
from credibly.formula import Call, Name
from credibly.kernel import expr as e
from credibly.model.definition import ModelDefinition
from credibly.model.priors import is_improper
from credibly.regression.predictor import LinearPredictor, NonLinearPredictor
from credibly.regression.regression import Regression
from credibly.regression.response import Response
from credibly.wording import estimate, number, with_interval

SCALES = {"log": "log", "logit": "log odds", "probit": "probit", "cloglog": "cloglog", "cauchit": "cauchit"}
INVERSES = {"exp": "log", "inv_logit": "logit"}
MOSTLY = 0.75  # the share of a prior that must be possible on the outcome's scale, for it to be read on that scale
UNLIKELY, VERY_UNLIKELY = 2.0, 3.0  # distances between a prior and the data's estimate, in their joint sd
FAR, ABSURD = 5.0, 10.0  # distances on the link's scale: factors of 150 and of 22,000
VAGUE = 40.0  # an sd of log odds that puts 80% of the prior within 0.005% of certainty
WIDE = 100.0  # the sd of the prior that stands for none


def middle_and_spread(draws: np.ndarray) -> tuple[float, float]:
    """The median, and half the central 68% interval, which is the sd of a normal distribution."""
    low, middle, high = np.quantile(draws, [0.16, 0.5, 0.84])
    return float(middle), float(high - low) / 2


def link_of(dpar: Dpar) -> Link:
    """From the outcome's scale to the predictor's, counting the log that a lognormal family takes."""
    return LINKS["log"] if dpar.log_scale and dpar.link.name == "identity" else dpar.link


@dataclass(frozen=True, eq=False)
class PriorOnLink:
    """The prior of an intercept, or of a slope whose column has the sd `spread`, under a link such as log or logit."""

    variable: Stated
    link: Link
    spread: float | None = None

    @property
    def is_intercept(self) -> bool:
        return self.spread is None

    @property
    def natural(self) -> Support:
        """The range of what a user may have had in mind: a mean, a probability or, for a slope, a ratio."""
        return self.link.reaches if self.is_intercept else POSITIVE

    @cached_property
    def as_meant(self) -> np.ndarray | None:
        """The prior's draws on the link's scale, if they are read as being on the outcome's."""
        draws = self.variable.prior_draws
        possible = np.asarray(self.natural.holds(draws))
        if possible.mean() < MOSTLY or not (self.is_intercept or self.link.name in ("log", "logit")):
            return None
        return np.asarray((self.link if self.is_intercept else LINKS["log"]).forward(draws[possible]))

    @property
    def is_for_a_share(self) -> bool:
        """Whether an intercept's prior spans just 0 to 1, which nobody means of a log or of log odds."""
        return self.is_intercept and tuple(map(float, self.variable.prior.bounds())) == (0, 1)

    def inverse_link(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(self.link.inverse(values))

    def gap(self, estimates: np.ndarray) -> float:
        """How much further from zero the prior's middle puts the predictor than these estimates do."""
        (middle, spread), centre = middle_and_spread(self.variable.prior_draws), np.median(estimates)
        prior = self.variable.prior
        if not self.is_intercept and not prior.log_density(middle) > prior.log_density(centre) + 0.05:
            return 0  # a wide prior that only keeps a slope's sign has a far middle, but doesn't pull towards it
        beyond = min(abs(middle), abs(middle - centre) - 3 * estimates.std()) - spread / 5
        return float(beyond) * (self.spread or 1)

    @property
    def is_suspect(self) -> bool:
        prior, draws = np.sort(self.variable.prior_draws), self.variable.draws
        scores = ndtri((np.searchsorted(prior, draws) + 0.5) / (len(prior) + 1))
        unmoved = draws.std() > 0.5 * middle_and_spread(prior)[1]
        if self.as_meant is not None and (unmoved or abs(scores.mean()) > 1.5):
            return True
        # Under a prior that is extremely far out, the sampler may have stuck where it started.
        return self.gap(draws) > FAR or self.gap(np.zeros(1)) > (FAR if unmoved else 2 * ABSURD)

    def reading(self) -> str:
        """What the prior says, on the outcome's scale."""
        ends = np.quantile(self.variable.prior_draws, [0.025, 0.975])
        opening = f"The prior {self.variable.text} on {self.variable.name} is on the {SCALES[self.link.name]} scale"
        if self.natural == UNIT:
            low, high = (f"{share:.1%}" for share in self.inverse_link(ends))
            chance = f"at {low}" if low == high else f"between {low} and {high}"
            return f"{opening}, so it puts the probability {chance}."
        if not self.is_intercept and self.link.name not in ("log", "logit"):
            return f"{opening}, where a change of 3 turns an even chance into a near certainty."
        low, high = (number(np.exp(end), 2) if abs(end) < 25 else f"exp({end:.0f})" for end in ends)
        what = "typical value" if self.is_intercept else "ratio for each unit"
        return f"{opening}, so it puts the {what} between {low} and {high}."

    def advice(self, *, translate: bool) -> str:
        opening = f"State it on the {SCALES[self.link.name]} scale"
        if translate and self.as_meant is not None:
            middle, spread = middle_and_spread(self.as_meant)
            middle = round(middle, 1 - int(np.floor(np.log10(spread)))) if abs(middle) > spread / 10 else 0
            what = "probability" if self.natural == UNIT else "typical value" if self.is_intercept else "ratio"
            return (
                f"{opening}: what you wrote, read as a {what}, is about normal({middle:g}, {number(spread, 2)}) there."
            )
        return f"{opening}, where a few units are a vast change. cb.weak_priors() gives a start."


def _centred_on_zero(variable: Stated) -> bool:
    """Nobody centres a mean, a probability or a ratio on zero, so such a prior was meant for the link's scale."""
    base = getattr(variable.block.prior, "base", None)
    return (
        isinstance(base, Symmetric) and not np.broadcast_to(np.asarray(base.mu), len(variable.block.names))[variable.at]
    )


def _in_non_linear_formula(
    response: Response, predictor: NonLinearPredictor, link: Link, priors: Mapping[str, Stated]
) -> Iterator[PriorOnLink]:
    """The intercept is that of the one parameter that stands alone in the sum under a link."""
    waiting = [predictor.expression]
    if link.name == "identity" and isinstance(outer := waiting[0], Call) and outer.function in INVERSES:
        link, waiting = LINKS[INVERSES[outer.function]], list(outer.args)
    for node in waiting:
        waiting += node.args if isinstance(node, Call) and node.function == "+" else ()
    alone = [node.name for node in waiting if isinstance(node, Name) and node.name in predictor.uses]
    if link.name in SCALES and len(alone) == 1:
        name = replace(response.key, nlpar=alone[0]).name("Intercept", stem="b")
        yield from [PriorOnLink(priors[name], link)] if name in priors else ()


def links_in_formulas(model: Regression, priors: Mapping[str, Stated]) -> Iterator[PriorOnLink]:
    """The stated priors on a regression's coefficients, where the predictor has a link such as log or logit."""
    for response in model.responses:
        for dpar in response.family.parameters:
            link = link_of(dpar)
            predictor = response.predictors.get(dpar.name)
            if isinstance(predictor, NonLinearPredictor):
                yield from _in_non_linear_formula(response, predictor, link, priors)
            if not isinstance(predictor, LinearPredictor):
                continue
            terms = predictor.population
            intercept = terms.key.name(stem="Intercept")
            names = [terms.key.name(label, stem="b") for label in terms.names]
            if link.name not in SCALES or priors.keys().isdisjoint([intercept, *names]):
                continue
            if intercept in priors:
                yield PriorOnLink(priors[intercept], link)
            cells = {getattr(each, "variable", "") for each in terms.described() if each.kind in ("cell", "intercept")}
            for name, column in zip(names, terms.columns.T, strict=True):
                if name in priors and (name in cells or not _centred_on_zero(priors[name])):
                    spread = float(column[:: max(len(column) // 1000, 1)].std())
                    yield PriorOnLink(priors[name], link, None if name in cells or (column == 1).all() else spread)


def links_in_arithmetic(model: ModelDefinition, priors: Mapping[str, Stated]) -> Iterator[PriorOnLink]:
    """In a `Model`, an intercept is the one parameter that stands alone in a sum under an inverse link."""
    links = {link.inverse: link for link in LINKS.values() if link.name in SCALES}
    for value in (value for each in model.graph.observations for value in each.parameters.values()):
        if isinstance(value, e.Expr) and value.op in links:
            waiting, alone = list(value.args), []
            for node in waiting:
                waiting += node.args if node.op is e.add else node.args[:1] if node.op is e.subtract else ()
                if node.op is e.INPUT and node.size is None:
                    alone.append(node.payload)
            if len(alone) == 1 and alone[0] in priors:
                yield PriorOnLink(priors[alone[0]], links[value.op])


def _judged(each: PriorOnLink, free: np.ndarray) -> Misstated | None:
    """What is wrong with the prior, if anything is. `free` holds the variable's draws from a run without it."""
    middle, error = middle_and_spread(free)

    def distance_and_log_density(prior: np.ndarray) -> tuple[float, float]:
        centre, spread = middle_and_spread(prior)
        distance = abs(middle - centre) / np.hypot(error, spread)
        return distance, -(distance**2) / 2 - np.log(np.hypot(error, spread))

    distance, as_stated = distance_and_log_density(each.variable.prior_draws)
    meant, as_meant = (np.inf, -np.inf) if each.as_meant is None else distance_and_log_density(each.as_meant)
    fits_as_meant = meant < VERY_UNLIKELY and as_meant > as_stated + UNLIKELY
    moved = abs(np.median(each.variable.draws) - middle) > error
    misread = fits_as_meant and distance > (UNLIKELY if moved else VERY_UNLIKELY)
    # A slope's prior that is wide beside the data, and agrees with them, is harmless wherever its middle lies.
    harmless = not each.is_intercept and not moved and distance < UNLIKELY
    if harmless or not (misread or each.gap(free) > (FAR if fits_as_meant else ABSURD)):
        return None
    inverse = each.inverse_link if each.is_intercept else np.exp
    said = with_interval(100 * inverse(free), "%") if each.natural == UNIT else with_interval(inverse(free))
    if not each.is_intercept and each.link.name not in ("log", "logit"):
        said = with_interval(free)
    finding = f"{each.reading()} The data alone say {said}."
    return Misstated(each.variable.name, True, finding, each.advice(translate=fits_as_meant))


def _without_a_run(each: PriorOnLink) -> Misstated | None:
    """What is wrong with the prior, if that shows in the prior itself."""
    name, draws = each.variable.name, each.variable.draws
    if each.is_for_a_share:
        natural = each.inverse_link(draws)
        said = f"{estimate(100 * natural)[0]}%" if each.natural == UNIT else estimate(natural)[0]
        finding = f"{each.reading()} So the fit says {said}, and could say little else whatever the data."
        return Misstated(name, True, finding, each.advice(translate=True))
    if each.natural == UNIT and middle_and_spread(each.variable.prior_draws)[1] > VAGUE and each.gap(draws) < ABSURD:
        finding = f"{each.reading()} It isn't neutral: nearly all of it lies next to those ends."
        return Misstated(name, False, finding, "normal(0, 1.5) spreads a probability about evenly.")
    return None


def wrong_scales(model: ModelDefinition, on_links: Iterable[PriorOnLink], *, thorough: bool) -> list[Misstated]:
    """Those of the priors that seem meant for the outcome's scale. Suspects are judged by a short run without them."""
    proper = {each.variable.name: each for each in on_links if not is_improper(each.variable.prior)}
    if not thorough:
        proper = {
            name: each
            for name, each in proper.items()
            if each.variable.block.above or not _centred_on_zero(each.variable)
        }
    found = {name: plain for name, each in proper.items() if (plain := _without_a_run(each))}
    if suspects := [each for name, each in proper.items() if name not in found and each.is_suspect]:
        blocks = {each.variable.block for each in suspects}
        wide = {block.key: Normal(np.float64(0), WIDE * np.maximum(block.width, 1.0)) for block in blocks}
        free = under_priors(model, wide)
        judged = (_judged(each, free[name]) for each in suspects if (name := each.variable.name) in free)
        found |= {each.name: each for each in judged if each}
    return list(found.values())
