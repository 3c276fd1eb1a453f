"""What tells one regression from another: the key of a saved fit, and the seed of its random stream."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from credibly.families.catalogue import family_state
from credibly.formula import deparse, parse
from credibly.formula.columns import stored
from credibly.formula.nodes import node_state
from credibly.records import Record, to_record
from credibly.regression.parts import RegressionParts
from credibly.regression.prior_table import ChosenPrior
from credibly.regression.response import Response
from credibly.streams import fingerprint


def cache_key(parts: RegressionParts, responses: Sequence[Response], rescor: bool) -> dict[str, Record]:
    formulas, frame = parts.specification.parts, parts.frame.state()
    lines = [[deparse(parse(line)) for line in each.lines()] for each in formulas]
    return {
        "the formula": [lines, [each.nl for each in formulas], rescor],
        "the family": [family_state(each.data.formula.family) for each in responses],
        "the priors": sorted(repr(replace(each, text=each.text.replace(" ", ""))) for each in parts.priors),
        # Whole numbers give the same model whether they were stored as integers or not.
        **{f"the column {each['name']!r}": each | {"integer": None} for each in frame["table"]["columns"]},
        **{f"the matrix {name!r}": to_record(matrix) for name, matrix in parts.data2.items()},
        "what the formula learns from the data": frame["constants"],
        **{name: part for each in responses for term in each.data.terms for name, part in term.cache_key().items()},
    }


def stream_key(
    parts: RegressionParts, responses: Sequence[Response], rescor: bool, priors: Iterable[ChosenPrior]
) -> int:
    """Columns go by position and levels by order, so that renaming them changes nothing but the labels."""
    table = parts.frame.table
    positions = {("name", name): at for at, name in enumerate(table.names)}
    lines = [node_state(parse(line)) for each in parts.specification.parts for line in each.lines()]
    return fingerprint(
        [[positions.get(tuple(step), step) for step in line] for line in lines],
        [rescor, *(family_state(each.data.formula.family) for each in responses)],
        [(each.row.text.replace(" ", ""), str(each.row.lb), str(each.row.ub)) for each in priors],
        [*(stored(table[name]) for name in table.names), *(matrix.values for matrix in parts.data2.values())],
        [list(term.cache_key().values()) for each in responses for term in each.data.terms if term.row_covariance],
    )
