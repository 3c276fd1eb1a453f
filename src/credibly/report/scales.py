"""What a coefficient is a change in, from what the family declares and from the link."""

import math
from dataclasses import dataclass

from credibly.families.traits import DparMeaning, MuMeaning
from credibly.formula import Call, Node, deparse
from credibly.formula.nodes import children, is_call
from credibly.model.structure import Equation, Structure

_ZEROS = {DparMeaning.EXTRA_ZEROS: "an extra zero", DparMeaning.HURDLE: "a zero"}


@dataclass(frozen=True)
class Scale:
    """Draws times `factor` are differences in `subject`, or with `ratio` the logs of its ratios."""

    subject: str
    ratio: str = ""  # the ratio's name, such as "odds ratio"
    factor: float = 1.0
    unit: str = ""
    is_odds: bool = False  # whether the subject is "the odds", which is plural and is easily misread


def chance_of(subject: str) -> Scale:
    return Scale(subject, factor=100, unit=" percentage points")


def _event(structure: Structure) -> str:
    """What mu is the probability of, to follow the word "that"."""
    node = structure.response_node
    if not structure.definition.is_yes_or_no:
        return f"one trial counts towards {structure.response}"
    return deparse(node.args[0]) if is_call(node, "I") else f"{structure.response} is {structure.event or 1}"


def _logged(structure: Structure) -> Node | None:
    """The y of a response such as log(y), whose mean is the log of y's geometric mean. That isn't so for log1p(y)."""
    node = structure.response_node
    return (
        node.args[0] if is_call(node, "log", "log2", "log10") and len(children(node)) == len(node.args) == 1 else None
    )


def is_in_transformed_units(structure: Structure) -> bool:
    """Whether the response is computed from the data, and its differences can't be put in the data's own terms."""
    computed = isinstance(structure.response_node, Call)
    return computed and not structure.definition.is_yes_or_no and _logged(structure) is None


def of_mean(structure: Structure, log_base: float | None, *, per_trial: bool = False) -> Scale:
    """The scale of differences between expected outcomes. `per_trial` says that each row has one trial."""
    if structure.definition.is_yes_or_no or per_trial:
        return chance_of(f"the probability that {_event(structure)}")
    if log_base and (inner := _logged(structure)):
        return Scale(f"typical {deparse(inner)} (its geometric mean)", "ratio", math.log(log_base))
    return Scale(f"average {structure.response}")


def of_coefficients(structure: Structure, equation: Equation, log_base: float | None) -> Scale | None:
    """The scale of an equation's coefficients, or None where they have no plain meaning, as under a probit link."""
    if equation.name not in structure.parameters or structure.definition.is_mixture:
        return None
    if equation.name != structure.parameters[0]:
        return _of_further_parameter(structure, equation)
    # Truncation moves the outcome's mean and quantiles away from those that mu stands for.
    return None if "trunc" in structure.additions else _of_mu(structure, equation, log_base)


def _of_further_parameter(structure: Structure, equation: Equation) -> Scale | None:
    family, y, name = structure.definition, structure.response, equation.name
    dpar = next(dpar for dpar in family.parameters if dpar.name == name)
    if dpar.meaning is DparMeaning.SPREAD:
        subject = f"the spread of {f'log {y}' if family.parameters[0].log_scale else y} ({name})"
    elif dpar.meaning in _ZEROS:
        subject = f"{_ZEROS[dpar.meaning]} ({name})"
    else:
        subject = f"the parameter {name}"
    if equation.link == "logit" and dpar.meaning in _ZEROS:
        return Scale(f"the odds of {subject}", "odds ratio", is_odds=True)
    return Scale(subject, "ratio") if equation.link == "log" and not dpar.main else None


def _of_mu(structure: Structure, equation: Equation, log_base: float | None) -> Scale | None:
    y, has_rate = structure.response, "rate" in structure.additions
    match structure.definition.mu_meaning, equation.link:
        case MuMeaning.MEAN, "identity" if not has_rate:
            return of_mean(structure, log_base)
        case MuMeaning.MEAN, "log":
            exposed = has_rate or any(part.kind == "offset" for part in equation.parts)
            ratio = "rate ratio" if structure.definition.support.whole else "ratio"
            return Scale(f"the rate of {y}" if exposed else f"average {y}", ratio)
        case MuMeaning.PROBABILITY, "logit":
            return Scale(f"the odds that {_event(structure)}", "odds ratio", is_odds=True)
        case MuMeaning.PROBABILITY, "identity":
            return chance_of(f"the probability that {_event(structure)}")
        case MuMeaning.PROBABILITY, "log":
            return Scale(f"the probability that {_event(structure)}", "risk ratio")
        # A formula for the discrimination makes the odds ratio differ from row to row.
        case MuMeaning.CUMULATIVE_SHIFT, "logit" if len(structure.equations) == 1:
            return Scale(f"the odds of a higher category of {y}", "odds ratio", is_odds=True)
        case MuMeaning.LOG_MEDIAN, "identity":
            return Scale(f"median {y}", "ratio")
        case MuMeaning.QUANTILE, "identity":
            return Scale(f"the fitted quantile of {y}")
        case MuMeaning.HAZARD_RATIO, "log":
            return Scale("the hazard (the risk of the event at any moment)", "hazard ratio")
        case MuMeaning.RATE_WITHOUT_EXTRA_ZEROS, "log":
            return Scale(f"the rate of {y}, extra zeros aside,", "rate ratio")
    return None
