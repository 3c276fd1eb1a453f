"""From the flags' text to a formula and a table."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from credibly.errors import FormulaError
from credibly.files import read_data
from credibly.formula import Call, Name, parse, variables
from credibly.formula.evaluation import BUILT_IN
from credibly.formula.formula import split_sides
from credibly.formula.nodes import is_call, walk
from credibly.regression.specification import BrmsFormula, bf

Flags = Mapping[str, Any]
_READER_FLAGS = ("sep", "decimal", "encoding", "sheet", "header_row", "dates", "missing", "text", "case", "totals")
_FIXED = re.compile(r"\s*(\w+)\s*=\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")


def used_flags(flags: Flags, names: tuple[str, ...]) -> dict[str, Any]:
    """The values of the named flags, leaving out those that the user didn't set."""
    return {name: flags[name] for name in names if flags.get(name) not in (None, (), [])}


def reader_options(flags: Flags) -> dict[str, Any]:
    return used_flags(flags, _READER_FLAGS)


def formula_of(flags: Flags) -> BrmsFormula:
    lines = {line: _FIXED.fullmatch(line) for line in flags["formulas"] or ()}
    fixed: dict[str, Any] = {match[1]: float(match[2]) for match in lines.values() if match}
    for name in fixed.keys() & {"formula", "nl", "family"}:
        raise FormulaError(f"--formula can fix a parameter of the family, and {name!r} is none.")
    return bf(flags["formula"], *(line for line, match in lines.items() if not match), nl=flags["nl"], **fixed)


def _column_options(formula: BrmsFormula) -> dict[str, list[str]]:
    """Options that read only the columns that the formulas name, so that a messy one elsewhere does no harm."""
    sides = [split_sides(line)[0] for line in (formula.formula, *formula.more)]
    trees = [parse(line) for line in (formula.formula, *formula.more)]
    names = list(dict.fromkeys(name for tree in trees for name in variables(tree)))
    if "." in names:
        return {}
    parameters = {name for left in sides[1:] if left is not None for name in variables(left)}
    # In (x | p | g), p only ties formulas together.
    bars = [node.args[0] for tree in trees for node in walk(tree) if isinstance(node, Call) and node.function == "|"]
    ties = {bar.args[1].name for bar in bars if is_call(bar, "|") and isinstance(bar.args[1], Name)}
    doubtful = [name for name in names if name in {*BUILT_IN, "Intercept", *parameters, *ties}]
    options = {
        "columns": [name for name in names if name not in doubtful],
        "optional": [name for name in doubtful if name not in parameters],
    }
    return {key: value for key, value in options.items() if value}


def read(flags: Flags, formula: BrmsFormula) -> tuple[pd.DataFrame, str]:
    """The table, and the Python that reads it from a file of the same name."""
    options: Flags = _column_options(formula) | reader_options(flags)
    arguments = "".join(f", {name}={value!r}" for name, value in options.items())
    return read_data(flags["data"], **options), f"cb.read_data({Path(flags['data']).name!r}{arguments})"
