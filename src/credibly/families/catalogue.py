"""Every built-in family, found by the text that names it."""

from credibly.errors import ArgumentError, FormulaError, suggestion
from credibly.families import (
    basic,
    circular,
    counts,
    inflated,
    nominal,
    ordinal,
    positive,
    proportions,
    skewed,
    survival,
)
from credibly.families.custom import from_definition
from credibly.families.family import Family
from credibly.families.mixture import MOST_COMPONENTS, mixture
from credibly.formula import Call, Constant, Name, Node, deparse, parse
from credibly.records import Record

_MODULES = (basic, counts, positive, skewed, circular, proportions, inflated, ordinal, nominal, survival)
FAMILIES = {family.name: family for module in _MODULES for family in module.FAMILIES}
DEFAULT_FAMILY = "gaussian"
ALIASES = {"normal": "gaussian", "student_t": "student", "inverse_gaussian": "inverse.gaussian"}
# Families known from elsewhere, for which the nearest name here would be another model.
IN_PLACE_OF = {
    "quasipoisson": "For counts with more spread than a Poisson has, use 'negbinomial'.",
    "quasibinomial": "For successes with more spread than a binomial has, use 'beta_binomial'; for shares, 'beta'.",
    "zero_inflated_gamma": "For a gamma with zeros, use 'hurdle_gamma'.",
    "zero_inflated_lognormal": "For a lognormal with zeros, use 'hurdle_lognormal'.",
    "laplace": "Use 'asym_laplace' with its quantile fixed: cb.bf(formula, quantile=0.5).",
    **dict.fromkeys(
        ("com_poisson", "discrete_weibull", "zero_inflated_beta_binomial", "zero_inflated_asym_laplace"),
        "No other family is the same model. Write its density with cb.custom_family().",
    ),
    **dict.fromkeys(("hurdle_cumulative", "dirichlet_multinomial", "logistic_normal"), "No other is the same model."),
}


def read_family(family: str | Family) -> Family:
    """A family from text as R spells it, in any letter case: "poisson", "binomial(link='probit')"."""
    if isinstance(family, Family):
        return family
    if not isinstance(family, str):
        raise ArgumentError(f"`family` is text such as 'poisson' or \"binomial(link='probit')\", not {family!r:.60}.")
    try:
        return _read(parse(family.lower()))
    except FormulaError as error:
        raise ArgumentError(f"The family {family!r} can't be read. {error}") from None


def family_state(family: Family) -> Record:
    """What a saved fit holds: a custom family's definition, or else the text that names the family."""
    return family.custom_definition or repr(family)


def family_from_state(state: Record) -> Family:
    return read_family(state) if isinstance(state, str) else from_definition(state)


def _read_mixture(call: Call) -> Family:
    options = {name: _word(value) for name, value in call.keywords}
    copies = options.pop("nmix", "1.0")
    order = {"mu": True, "true": True, "none": False, "false": False, "": None}.get(
        options.pop("order", "").lower(), "?"
    )
    if (
        options
        or isinstance(order, str)
        or copies not in [str(float(count)) for count in range(1, MOST_COMPONENTS + 1)]
        or not call.args
    ):
        raise ArgumentError("mixture() takes families, then nmix = a count of each, and order = 'mu' or 'none'.")
    return mixture([_read(arg) for arg in call.args for _ in range(int(float(copies)))], order)


def _read(node: Node) -> Family:
    call = node if isinstance(node, Call) else Call(_word(node), (), ())
    if call.function == "mixture":
        return _read_mixture(call)
    name = ALIASES.get(call.function, call.function)
    if name not in FAMILIES:
        raise ArgumentError(f"There is no family {name!r}. {IN_PLACE_OF.get(name) or suggestion(name, FAMILIES)}")
    family = FAMILIES[name]
    first, *others = (dpar.name for dpar in family.parameters)
    options = {"link": first} | {f"link_{other}": other for other in others}
    if len(call.args) > 1:
        raise ArgumentError(f"Only the link goes unnamed in {deparse(call)}.")
    for option, value in (*(("link", arg) for arg in call.args), *call.keywords):
        if option not in options:
            raise ArgumentError(f"The family {name} has no option {option!r}. {suggestion(option, options)}")
        family = family.with_link(options[option], _word(value))
    return family


def _word(node: Node) -> str:
    return node.name if isinstance(node, Name) else str(node.value) if isinstance(node, Constant) else deparse(node)
