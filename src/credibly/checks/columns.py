"""Which of the data's columns predict which response."""

from credibly.fit.fit import Fit
from credibly.formula.nodes import variables_in
from credibly.model.structure import Equation, Structure


def outside_coefficients(fit: Fit, equation: Equation) -> set[str]:
    """The columns that enter an equation through a special term or an offset, or as a grouping factor."""
    offsets = variables_in(node for part in equation.parts if part.kind == "offset" for node in part.nodes)
    groups = (fit.info.columns.groups[part.text] for part in equation.parts if part.kind == "group")
    return equation.special_columns.union(offsets, *groups)


def is_serial(fit: Fit) -> bool:
    """Whether a row's prediction depends on the rows before it."""
    return any(part.relates_rows for each in fit.info.responses for one in each.equations for part in one.parts)


def effects_on(fit: Fit, structure: Structure) -> list[tuple[str, ...]]:
    """The fit's effects that bear on this response."""
    effects = fit.info.columns.effects
    if len(fit.info.responses) == 1:
        return list(effects)
    own = structure.predictors.union(*(outside_coefficients(fit, equation) for equation in structure.equations))
    return [effect for effect in effects if own.issuperset(effect)]


def predictors_of(fit: Fit, structure: Structure) -> list[str]:
    return [effect[0] for effect in effects_on(fit, structure) if len(effect) == 1]
