"""A response's distributional parameters: their fixed values, their default priors and the scales that they are on."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from credibly.distributions.positive import Gamma
from credibly.errors import FormulaError, suggestion
from credibly.families.family import BELOW_OUTCOMES, SCALED_TO_RESPONSE, VAGUE_GAMMA, Dpar
from credibly.kernel.expr import Expr
from credibly.model.blocks import Parameter
from credibly.model.priors import read_prior
from credibly.model.variables import ParameterKey, Role
from credibly.regression.builder import Builder
from credibly.regression.predictor_info import PredictorInfo
from credibly.regression.prior_table import ChosenPrior
from credibly.regression.response_data import ResponseData
from credibly.regression.scale import Scale, number, response_scale


def fixed_values(response: ResponseData) -> dict[str, float]:
    """The parameters that aren't estimated: those that the user fixes, and those that the family does by default."""
    family, additions = response.family, response.additions
    names = [dpar.name for dpar in family.parameters if not (dpar.main or dpar.on_request)]
    if taken := [name for name in names if name in ("Intercept", "lprior") or name.endswith("__")]:
        raise FormulaError(f"A fit has another use for the name {taken[0]!r}. Rename that parameter of the family.")
    fixed = {dpar.name: dpar.fixed for dpar in family.parameters if dpar.fixed and dpar.name not in response.predictors}
    for name, value in response.formula.stated.fixed:
        if name not in names:
            raise FormulaError(f"The {family.name} family has no parameter {name!r} to fix. {suggestion(name, names)}")
        if not (support := response.dpar(name).support).holds(value):
            raise FormulaError(f"{name} = {value:g} can't be used: it must be {support}.")
        fixed[name] = value
    if "se" in additions and not additions.switch("se", "sigma") and (sd := family.residual_sd):
        if sd in response.predictors or sd in fixed:
            raise FormulaError("se() leaves no sigma to state. To have one beside it, write se(s, sigma = TRUE).")
        fixed[sd] = 0.0
    return fixed


def _scale(response: ResponseData, link: str | None = None, dpar: Dpar | None = None) -> Scale:
    """Where the outcomes lie, and how widely, on a link's scale. By default it is the main parameter's link."""
    if response.family.outcome != "number":
        return Scale()
    dpar, y, data = dpar or response.family.parameters[0], response.known_y, response.columns
    means = y / np.maximum(data["trials"], 1) if "trials" in data else y / data.get("rate", 1)
    if dpar.log_scale:
        return response_scale(
            np.log(np.where(y > 0, y, 0.1)), np.log(means[means > 0] if means.any() else np.ones(1)), "identity"
        )
    link = link or dpar.link.name
    # brms scales priors by the MAD, which can be far too small for a long-tailed outcome. That does no harm on a log
    # scale, where 2.5 is always wide, nor under heavy tails, which discount far rows as the MAD does.
    discounts = response.family.tail_weight is not None and "cens" not in data
    cover_tails = link in ("identity", "sqrt") and not discounts
    return response_scale(y, means, link, cover_tails=cover_tails, censored="cens" in data)


def _rough_size(response: ResponseData, dpar: Dpar) -> float:
    """The parameter's rough value in these data, or 0 if there is none."""
    with np.errstate(all="ignore"):
        size = dpar.size(response.known_y) if dpar.size and np.ptp(response.known_y) else 0.0
    return float(number(size, 2)) if 0 < size < np.inf else 0.0


def _widened(dpar: Dpar, size: float) -> Dpar:
    """The parameter with a wider default prior, if the data put it at a `size` that brms's would rule out.

    brms's gamma priors fall off exponentially past 1 / rate. Beyond that, the same prior is applied to the parameter
    divided by its rough size.
    """
    prior = read_prior(dpar.prior) if size else None
    if not isinstance(prior, Gamma):
        return dpar
    shape, rate = float(prior.shape), float(prior.rate)
    if size * rate <= 1:
        return dpar
    on_link = {"log": f"normal({number(np.log(size), 2)}, 2.5)" if dpar.intercept_prior else ""}
    on_link["softplus"] = f"student_t(3, {number(size)}, {number(size)})"  # large values pass through it unchanged
    return replace(
        dpar,
        prior=f"gamma({number(shape)}, {number(rate / size, 2)})",
        intercept_prior=on_link.get(dpar.link.name, ""),
        typical=dpar.typical and size,
    )


def _start_and_prior(response: ResponseData, dpar: Dpar) -> tuple[float, str]:
    """A typical value of a parameter that isn't a main one, and its default prior."""
    if dpar.prior == BELOW_OUTCOMES:
        least = float(response.known_y.min())
        return 0.5 * least, dpar.prior.format(least=repr(least))
    if dpar.typical is not None and dpar.prior != SCALED_TO_RESPONSE:
        return dpar.typical, dpar.prior
    scale = _scale(response, "identity")
    return scale.width if dpar.typical is None else dpar.typical, dpar.prior.format(scale=number(scale.spread))


def _graph_key(name: str) -> str:
    """A custom family's names can be anything, so they are kept apart from the keys that terms use, such as "b"."""
    return f"{name}#dpar"


def _report(builder: Builder, response: ResponseData, dpar: Dpar, owner: ParameterKey, value: Expr) -> Expr:
    role = Role.RESIDUAL_SD if dpar.name == response.family.residual_sd else Role.FAMILY_PARAMETER
    builder.graph.report(value, role, [owner.name(stem=dpar.name)], owner=replace(owner, dpar=dpar.name))
    return value


def declare_fixed(builder: Builder, response: ResponseData, dpar: Dpar, value: float) -> Expr:
    constant = builder.graph.derive(_graph_key(response.key.name(stem=dpar.name)), np.float64(value))
    return _report(builder, response, dpar, response.key, constant)


def declare_single(
    builder: Builder, response: ResponseData, dpar: Dpar, owner: ParameterKey
) -> tuple[Expr, ChosenPrior]:
    """A parameter that is one number for all rows."""
    name, size = owner.name(stem=dpar.name), _rough_size(response, dpar)
    typical, default = _start_and_prior(response, _widened(dpar, size))
    weak = f"exponential({number(1 / typical, 2)})" if dpar.typical is None else ""
    if dpar.prior == VAGUE_GAMMA:
        weak = f"exponential({number(0.2 / size, 2) if size > 20 else 0.05})"
    support = replace(dpar.support, upper=2 * typical) if dpar.prior == BELOW_OUTCOMES else dpar.support
    prior = builder.priors.choose_single(dpar.name, owner, default=default, support=support, weak=weak)
    builder.graph.prior_names.setdefault(f"prior_{name}", name)
    builder.record_priors([name], [prior])
    parameter = Parameter(_graph_key(name), prior.distribution, None, (name,), typical, typical or 1.0, in_term=True)
    return _report(builder, response, dpar, owner, builder.graph.add(parameter)), prior


def predictor_key(response: ResponseData, name: str) -> ParameterKey:
    if name in response.formula.formulas.nlpars:
        return replace(response.key, nlpar=name)
    return replace(response.key, dpar="" if name == "mu" else name)


def predictor_info(response: ResponseData, name: str, singles: Mapping[str, Expr]) -> PredictorInfo:
    """What the terms of this parameter's predictor need to know of it."""
    key = predictor_key(response, name)
    if key.nlpar:
        return PredictorInfo(key, Scale(spread=_scale(response).spread, known=False))
    dpar = response.dpar(name)
    info = _main_info(response, dpar, key, singles) if dpar.main else _further_info(response, dpar, key)
    return replace(info, valid=_valid_values(dpar))


def _main_info(response: ResponseData, dpar: Dpar, key: ParameterKey, singles: Mapping[str, Expr]) -> PredictorInfo:
    family, mains, scale = response.family, response.mains, _scale(response, dpar=dpar)
    if len(mains) > 1 and family.outcome == "number":  # a mixture's components start apart
        scale = replace(scale, centre=scale.centre + scale.width * (2 * mains.index(dpar.name) / (len(mains) - 1) - 1))
    return PredictorInfo(
        key,
        scale,
        dpar.intercept_prior,
        thresholds=len(response.categories) - 1 if family.outcome == "ordered" else 0,
        residual_sd=singles.get(family.residual_sd) if family.residual_sd and "se" not in response.additions else None,
        has_residuals=family.has_symmetric_noise and dpar.link.name == "identity",
    )


def _further_info(response: ResponseData, dpar: Dpar, key: ParameterKey) -> PredictorInfo:
    dpar = _widened(dpar, _rough_size(response, dpar))
    typical, default = _start_and_prior(response, dpar)
    scale = Scale(curve_spread=_scale(response).spread)
    if dpar.link.name == "identity":
        return PredictorInfo(key, replace(scale, centre=typical, width=0.3 * typical or 1.0), default)
    default = "flat" if dpar.prior == BELOW_OUTCOMES else dpar.intercept_prior
    return PredictorInfo(key, replace(scale, centre=float(dpar.link.forward(typical)), width=0.5), default)


def _valid_values(dpar: Dpar) -> tuple[float, float]:
    """The ends of the parameter's range on the link's scale. They are finite where the link reaches beyond it."""
    support, reach = dpar.support, dpar.link.reaches
    if dpar.link_inside or (
        support.lower <= reach.lower and reach.upper <= support.upper and dpar.link.name != "1/mu^2"
    ):
        return -np.inf, np.inf
    with np.errstate(all="ignore"):
        natural = np.array([max(support.lower, reach.lower), min(support.upper, reach.upper)], dtype=float)
        ends = np.asarray(dpar.link.forward(natural))
    return float(np.min(ends)), float(np.max(ends))
