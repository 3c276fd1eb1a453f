"""Every built-in family, found by the text that names it."""

from credibly.errors import ArgumentError, FormulaError, suggestion
from credibly.families import basic
from credibly.families.family import Family
from credibly.formula import Call, Constant, Name, Node, deparse, parse

FAMILIES = {family.name: family for module in (basic,) for family in module.FAMILIES}
ALIASES = {"normal": "gaussian", "student_t": "student"}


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


def _read(node: Node) -> Family:
    call = node if isinstance(node, Call) else Call(_word(node), (), ())
    name = ALIASES.get(call.function, call.function)
    if name not in FAMILIES:
        raise ArgumentError(f"There is no family {name!r}. {suggestion(name, FAMILIES)}")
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
