"""A response's distributional parameters: their fixed values, their default priors and the scales that they are on."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from credibly.distributions.positive import Gamma
from credibly.errors import FormulaError, suggestion
from credibly.families.family import BELOW_OUTCOMES, SCALED_TO_RESPONSE, Dpar
from credibly.families.parameters import NU
from credibly.kernel.expr import Value
from credibly.model.blocks import Parameter
from credibly.model.priors import read_prior
from credibly.regression.prior_table import Address
from credibly.regression.scale import Scale, number, response_scale
from credibly.regression.terms.context import FURTHER, Context, Rank
from credibly.regression.terms.term import Place

if TYPE_CHECKING:
    from credibly.regression.response import Response


def fixed_values(response: "Response") -> dict[str, float]:
    """Those that the family fixes unless they are predicted, and those that the user does."""
    family, additions = response.family, response.additions
    names = [dpar.name for dpar in family.parameters if not (dpar.main or dpar.on_request)]
    if taken := [name for name in names if name in ("Intercept", "lprior") or name.endswith("__")]:
        raise FormulaError(f"A fit has another use for the name {taken[0]!r}. Rename that parameter of the family.")
    fixed = {dpar.name: dpar.fixed for dpar in family.parameters if dpar.fixed and dpar.name not in response.predictors}
    for name, value in response.specification.fixed:
        if name not in names:
            raise FormulaError(f"The {family.name} family has no parameter {name!r} to fix. {suggestion(name, names)}")
        if not (support := response.dpar(name).support).holds(value):
            raise FormulaError(f"{name} = {value:g} can't be used: it must be {support}.")
        fixed[name] = value
    if "se" in additions and not additions.switch("se", "sigma"):
        if "sigma" in response.predictors or "sigma" in fixed:
            raise FormulaError("se() leaves no sigma to state. To have one beside it, write se(s, sigma = TRUE).")
        fixed["sigma"] = 0.0
    return fixed


def _scale(response: "Response", link: str | None = None, dpar: Dpar | None = None) -> Scale:
    """The response on a link's scale: by default, that of the main parameter."""
    if response.family.outcome != "number":
        return Scale()
    dpar, y, data = dpar or response.family.parameters[0], response.seen, response.data
    means = y / np.maximum(data["trials"], 1) if "trials" in data else y / data.get("rate", 1)
    if dpar.log_scale:
        return response_scale(
            np.log(np.where(y > 0, y, 0.1)), np.log(means[means > 0] if means.any() else np.ones(1)), "identity"
        )
    link = link or dpar.link.name
    # On a log scale 2.5 is always wide. A Student likelihood discounts far rows, as the MAD does.
    discounts = any(each.name == NU.name for each in response.family.parameters) and "cens" not in data
    cover_tails = link in ("identity", "sqrt") and not discounts
    return response_scale(y, means, link, cover_tails=cover_tails, censored="cens" in data)


def _size(response: "Response", dpar: Dpar) -> float:
    """The parameter's rough value in these data, or 0 if there is none."""
    with np.errstate(all="ignore"):
        size = dpar.size(response.seen) if dpar.size and np.ptp(response.seen) else 0.0
    return float(number(size, 2)) if 0 < size < np.inf else 0.0


def _stretched(dpar: Dpar, size: float) -> Dpar:
    """brms's gamma priors fall off exponentially past 1 / rate, and overrule data that lie out there.

    Then the same prior is for the parameter in units of its rough size.
    """
    prior = read_prior(dpar.prior) if size else None
    if not isinstance(prior, Gamma) or size * prior.rate <= 1:
        return dpar
    on_link = {"log": f"normal({number(np.log(size), 2)}, 2.5)" if dpar.intercept_prior else ""}
    on_link["softplus"] = f"student_t(3, {number(size)}, {number(size)})"  # large values pass through it unchanged
    return replace(
        dpar,
        prior=f"gamma({number(prior.shape)}, {number(prior.rate / size, 2)})",
        intercept_prior=on_link.get(dpar.link.name, ""),
        typical=dpar.typical and size,
    )


def _start_and_prior(response: "Response", dpar: Dpar) -> tuple[float, str]:
    """A typical value of a parameter that isn't a main one, and its default prior."""
    if dpar.prior == BELOW_OUTCOMES:
        least = float(response.seen.min())
        return 0.5 * least, dpar.prior.format(least=repr(least))
    if dpar.typical is not None and dpar.prior != SCALED_TO_RESPONSE:
        return dpar.typical, dpar.prior
    scale = _scale(response, "identity")
    return scale.width if dpar.typical is None else dpar.typical, dpar.prior.format(scale=number(scale.spread))


def declare_single(context: Context, response: "Response", dpar: Dpar, address: Address) -> Value:
    """A parameter that is one number for all rows."""
    name = address.name(stem=dpar.name)
    # A custom family's names can be anything, so they are kept apart from the keys that terms use, such as "b".
    key = name + "#dpar" * (response.family.state is not None)
    if dpar.name in response.fixed:
        value = context.graph.derive(key, np.float64(response.fixed[dpar.name]))
    else:
        size = _size(response, dpar)
        typical, default = _start_and_prior(response, _stretched(dpar, size))
        weak = f"exponential({number(1 / typical, 2)})" if dpar.typical is None else ""
        if dpar.prior == "gamma(0.01, 0.01)":
            weak = f"exponential({number(0.2 / size, 2) if size > 20 else 0.05})"
        support = replace(dpar.support, upper=2 * typical) if dpar.prior == BELOW_OUTCOMES else dpar.support
        choice = context.priors.choose_single(dpar.name, address, default=default, support=support, weak=weak)
        response.single_priors[dpar.name] = choice
        context.graph.prior_names.setdefault(f"prior_{name}", name)
        context.note([name], [choice])
        value = context.graph.add(
            Parameter(key, choice.distribution, None, (name,), typical, typical or 1.0, in_term=True)
        )
    context.graph.report(value, [name], Rank.DPAR, FURTHER)
    return value


def place(response: "Response", name: str) -> Place:
    """What the terms of this parameter's predictor need to know of it."""
    if name in response.formulas.nlpars:
        return Place(replace(response.address, nlpar=name), Scale(spread=_scale(response).spread, known=False))
    dpar, address = response.dpar(name), replace(response.address, dpar="" if name == "mu" else name)
    found = _main_place(response, dpar, address) if dpar.main else _further_place(response, dpar, address)
    return replace(found, valid=_valid_values(dpar))


def _main_place(response: "Response", dpar: Dpar, address: Address) -> Place:
    family, mains, scale = response.family, response.mains, _scale(response, dpar=dpar)
    if len(mains) > 1 and family.outcome == "number":  # a mixture's components start apart
        scale = replace(scale, centre=scale.centre + scale.width * (2 * mains.index(dpar.name) / (len(mains) - 1) - 1))
    has_sigma = "sigma" in response.singles and response.dpar("sigma").support.lower >= 0
    return Place(
        address,
        scale,
        dpar.intercept_prior,
        thresholds=len(response.outcome.categories) - 1 if family.outcome == "ordered" else 0,
        sigma=response.singles["sigma"] if has_sigma and "se" not in response.additions else None,
        has_residuals=dpar.link.name == "identity" and family.name in ("gaussian", "student") and not family.state,
    )


def _further_place(response: "Response", dpar: Dpar, address: Address) -> Place:
    dpar = _stretched(dpar, _size(response, dpar))
    typical, default = _start_and_prior(response, dpar)
    scale = Scale(curve_spread=_scale(response).spread)
    if dpar.link.name == "identity":
        return Place(address, replace(scale, centre=typical, width=0.3 * typical or 1.0), default)
    default = "flat" if dpar.prior == BELOW_OUTCOMES else dpar.intercept_prior
    return Place(address, replace(scale, centre=float(dpar.link.forward(typical)), width=0.5), default)


def _valid_values(dpar: Dpar) -> tuple[float, float]:
    """The ends of the parameter's range on the link's scale. They are finite where the link reaches beyond it."""
    support, reach = dpar.support, dpar.link.reaches
    if dpar.link_inside or (
        support.lower <= reach.lower and reach.upper <= support.upper and dpar.link.name != "1/mu^2"
    ):
        return -np.inf, np.inf
    with np.errstate(all="ignore"):
        ends = dpar.link.forward(
            np.array([max(support.lower, reach.lower), min(support.upper, reach.upper)], dtype=float)
        )
    return float(np.min(ends)), float(np.max(ends))
