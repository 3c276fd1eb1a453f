"""A code such as 201912 leaps by 89 from December to January, so no term may take it as a plain number."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from credibly.errors import DataError
from credibly.formula import Frame, Name, Node, deparse, variables
from credibly.formula.evaluation import stepwise_in
from credibly.formula.nodes import is_call, walk
from credibly.formula.printing import shown
from credibly.formula.time_codes import FIRST_YEAR, code_of, counting_advice, decoded
from credibly.regression.terms.term import Term

FEWEST_TIMES = 8  # for digits that spell times to be no accident


def _measures(term: Term, frame: Frame) -> list[Node]:
    """The expressions that a term takes as quantities, and not as categories."""
    categories = set(map(Name, term.categorical(frame)))
    return [node for node in term.nodes if node not in categories]


def _uneven_code(values: np.ndarray) -> str:
    """The code that the numbers are surely written in, if its steps are uneven over their range."""
    if not values[:20].min() >= FIRST_YEAR or len(values := np.unique(values[~np.isnan(values)])) < FEWEST_TIMES:
        return ""
    with suppress(DataError):  # a doubtful code is more likely a measurement
        if code := code_of(values, np.zeros(len(values)), ""):
            rates = np.diff(decoded(values, code)) / np.diff(values)
            return "" if np.allclose(rates, rates[0]) else code
    return ""


def refuse_trends_in_code(terms: Sequence[Term], frame: Frame) -> None:
    known = {time: code for term in terms for time, code in term.time_codes().items()}
    for node in (node for term in terms if not term.row_covariance for node in _measures(term, frame)):
        parts, stepwise = list(walk(node)), stepwise_in([node])
        codes = {time: code for time, code in known.items() if time in parts}
        if not any(is_call(part, "I") for part in parts):
            numbers = [
                name for name in variables(node) if name in frame.table and isinstance(frame.table[name], np.ndarray)
            ]
            codes = {Name(name): _uneven_code(np.asarray(frame.table[name])) for name in numbers} | codes
        for time, code in codes.items():
            if code and set(variables(time)).isdisjoint(stepwise):
                as_it_is = f" If it is no time, write I({deparse(time)})." if time not in known else ""
                raise DataError(
                    f"{shown(time)} is written as {code}, but the term in {shown(node)} would take it as a plain "
                    f"number, whose steps are uneven. {counting_advice(deparse(time), code)}{as_it_is}"
                )
