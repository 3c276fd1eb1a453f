"""From a formula's text and a table to columns of numbers, with learned levels, centres and knots kept for new data."""

from credibly.draws.labels import labels_from_state, labels_state
from credibly.formula.columns import Column, Factor, Logical, as_factor
from credibly.formula.design import Design, DesignTerm, bare_name, clean_name, unique_names
from credibly.formula.draws import evaluate_node, parse_over
from credibly.formula.formula import Formula, GroupSpec, Predictor, columns_used, read_formula
from credibly.formula.frame import Frame
from credibly.formula.labels import label_text, match_levels
from credibly.formula.nodes import Call, Constant, Name, Node, node_from_state, node_state, variables
from credibly.formula.printing import deparse
from credibly.formula.reading import TableLike, column_names, read_table
from credibly.formula.syntax import parse
from credibly.formula.table import Table
from credibly.formula.updating import update_formula

__all__ = [
    "Call",
    "Column",
    "Constant",
    "Design",
    "DesignTerm",
    "Factor",
    "Formula",
    "Frame",
    "GroupSpec",
    "Logical",
    "Name",
    "Node",
    "Predictor",
    "Table",
    "TableLike",
    "as_factor",
    "bare_name",
    "clean_name",
    "column_names",
    "columns_used",
    "deparse",
    "evaluate_node",
    "label_text",
    "labels_from_state",
    "labels_state",
    "match_levels",
    "node_from_state",
    "node_state",
    "parse",
    "parse_over",
    "read_formula",
    "read_table",
    "unique_names",
    "update_formula",
    "variables",
]
