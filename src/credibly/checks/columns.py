"""Which of the data's columns predict which response."""

from credibly.errors import FormulaError
from credibly.fit.fit import Fit
from credibly.formula import parse, variables
from credibly.model.structure import Equation, Structure

_SERIAL = ("ar", "ma", "arma")


def names_in(text: str) -> tuple[str, ...]:
    try:
        return tuple(variables(parse(text)))
    except FormulaError:  # a bare name that needs backticks
        return (text,)


def in_special_terms(equation: Equation) -> set[str]:
    """The names that enter other than through a coefficient. Autocorrelation only orders the rows by its own."""
    texts = [equation.expression, *(part.text for part in equation.parts if part.kind not in _SERIAL)]
    return {name for text in texts if text for name in names_in(text)}


def is_serial(fit: Fit) -> bool:
    """Whether a row's prediction depends on the rows before it."""
    return any(part.kind in _SERIAL for each in fit.structure() for one in each.equations for part in one.parts)


def effects_on(fit: Fit, structure: Structure) -> list[tuple[str, ...]]:
    """Those of the fit's effects that bear on this response."""
    if len(fit.structure()) == 1:
        return list(fit.effects)
    own = {name for equation in structure.equations for name in in_special_terms(equation)}
    own |= {name for equation in structure.equations for each in equation.coefficients for name in each.columns}
    return [effect for effect in fit.effects if own.issuperset(effect)]


def predictors_of(fit: Fit, structure: Structure) -> list[str]:
    return [effect[0] for effect in effects_on(fit, structure) if len(effect) == 1]
