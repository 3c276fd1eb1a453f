"""The posterior probability of a statement about a fit's variables."""

from credibly.errors import ArgumentError
from credibly.fit.fitted_model import FittedModel, parameter_names
from credibly.fit.namesakes import Namesakes
from credibly.formula import Node, evaluate_node, parse_over
from credibly.formula.nodes import is_call, walk


def probability(fit: FittedModel, text: str) -> float:
    node = parse_over(text, fit.draws)
    holds = evaluate_node(Namesakes.of(fit).resolved(node), fit.draws)
    if holds.dtype != bool or not holds.ndim:
        example = parameter_names(fit.model, fit.draws)[0]
        raise ArgumentError(f"{text!r} is no statement about the variables. Compare one, as in '{example} > 0'.")
    if tests_equality(node) and not holds.any():
        raise ArgumentError(
            f"A continuous variable never equals an exact value, so {text!r} has no chance. Ask about a range, as "
            "in 'abs(b_x) < 0.1', or weigh the exact value with fit.hypothesis('x = 0')."
        )
    return float(holds.mean())


def tests_equality(node: Node) -> bool:
    """Whether any part of the statement asks for an exact value."""
    return any(is_call(each, "==") for each in walk(node))
