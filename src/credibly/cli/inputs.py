"""From the flags' text to a formula, a table and the matrices of `data2`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from credibly.errors import ArgumentError, FormulaError
from credibly.families.catalogue import DEFAULT_FAMILY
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


def family_of(flags: Flags) -> str:
    return DEFAULT_FAMILY if flags["family"] is None else flags["family"]


def data2_files(flags: Flags) -> dict[str, str]:
    """The file of each --data2, by the matrix's name."""
    files: dict[str, str] = {}
    for flag in flags["data2"] or ():
        name, _, file = flag.partition("=")
        if not (name := name.strip()) or not file:
            raise ArgumentError(f"--data2 {flag!r} needs a name, an equals sign and a file: --data2 A=matrix.csv.")
        if name in files:
            raise ArgumentError(f"--data2 gives {name!r} twice. Keep one.")
        files[name] = file
    return files


def read_data2(flags: Flags) -> dict[str, pd.DataFrame]:
    """Each matrix, indexed by its file's first column."""
    return {name: _read_matrix(file, flags) for name, file in data2_files(flags).items()}


def _read_matrix(file: str, flags: Flags) -> pd.DataFrame:
    # Labels may be numbers or differ only in case, and the last row may happen to be a sum, so none of that is guessed.
    # Asking for every column keeps a first one of 1, 2, 3 and so on, which would otherwise pass for row numbers.
    options = used_flags(flags, ("decimal", "encoding"))
    table = read_data(file, columns=lambda _: True, header_row=1, case="keep", totals="keep", **options)
    # An R data frame has its labels as row names, and in no column.
    return table if len(table.columns) == len(table) else table.set_index(table.columns[0])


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
    # In gr(g, cov = A), A is an entry of data2.
    groupings = [node for tree in trees for node in walk(tree) if is_call(node, "gr", "mm")]
    matrices = {value.name for call in groupings for _, value in call.keywords if isinstance(value, Name)}
    doubtful = [name for name in names if name in {*BUILT_IN, "Intercept", *parameters, *ties, *matrices}]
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
