"""The model matrix: R's contrasts, marginality rules and column order, under brms's names."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain, product

import numpy as np

from credibly.draws.labels import Label, labels_from_state, labels_state
from credibly.errors import DataError, FormulaError
from credibly.formula import limits
from credibly.formula.coercion import with_levels
from credibly.formula.columns import Factor, cell_text
from credibly.formula.formula import Predictor, columns_used
from credibly.formula.frame import Frame
from credibly.formula.labels import label_text
from credibly.formula.nodes import Node, node_from_state, node_state
from credibly.formula.polynomials import learn_polynomials
from credibly.formula.printing import deparse, shown
from credibly.formula.terms import Term, term_label
from credibly.memory import require_memory
from credibly.records import Record

_RENAMED = {"+": "P", "-": "M", "*": "MU", "/": "D", "^": "E", "=": "EQ", "$": "USD"}
_CLEANING = str.maketrans({**_RENAMED, **dict.fromkeys(" \t\n\r()[],\"'?`", "")})
_ADVICE = "A column with many levels may be meant as numbers, or as a group: (1 | g)."


@dataclass(frozen=True, eq=False)
class _Coding:
    """How one expression of a term becomes `width` columns.

    Numbers have no `levels`. Categories have `contrasts`, levels by columns, or else an indicator for each of the last
    `width` levels.
    """

    node: Node
    width: int
    levels: tuple[Label, ...] | None = None
    contrasts: np.ndarray | None = None

    def names(self) -> list[str]:
        suffixes: Iterable[object]
        if self.levels is None:
            suffixes = range(1, self.width + 1) if self.width > 1 else [""]
        elif self.contrasts is None:
            suffixes = map(label_text, self.levels[-self.width :])
        else:
            suffixes = [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, self.width + 1))][: self.width]
        text = deparse(self.node)
        return [f"{text}{suffix}" for suffix in suffixes]

    def block(self, frame: Frame) -> np.ndarray:
        """The coding's part of the model matrix, transposed: columns by rows."""
        value = frame.predictor(self.node) if self.levels is None else frame.factor(self.node)
        if self.levels is None:
            assert isinstance(value, np.ndarray)
            return np.atleast_2d(value.T)
        learned = Factor(np.empty(0, dtype=np.intp), self.levels)
        codes = with_levels(value, learned, shown(self.node), frame.table.rows).codes
        if self.contrasts is not None:
            return self.contrasts.T[:, codes]
        return np.arange(len(self.levels))[-self.width :, None] == codes

    def state(self) -> Record:
        levels = None if self.levels is None else labels_state(self.levels)
        return {"node": node_state(self.node), "width": self.width, "levels": levels, "contrasts": self.contrasts}

    @classmethod
    def from_state(cls, state: Record) -> "_Coding":
        levels = None if state["levels"] is None else labels_from_state(state["levels"])
        return cls(node_from_state(state["node"]), state["width"], levels, state["contrasts"])


@dataclass(frozen=True, eq=False)
class DesignTerm:
    """A term's label, the data's columns that it uses, and its columns of the matrix. The intercept isn't a term."""

    label: str
    variables: tuple[str, ...]
    columns: slice
    codings: tuple[_Coding, ...]

    @property
    def nodes(self) -> Term:
        return tuple(coding.node for coding in self.codings)


@dataclass(frozen=True, eq=False)
class Design:
    """How a predictor's terms become columns, fixed on the training data."""

    names: tuple[str, ...]
    intercept: bool
    terms: tuple[DesignTerm, ...]
    offsets: tuple[Node, ...]

    @classmethod
    def learn(cls, predictor: Predictor, frame: Frame) -> "Design":
        """Choose the columns and their names from the levels in the training data."""
        intercept = predictor.intercept or predictor.raw_intercept
        terms, end = [], int(intercept)
        for term, codings in zip(predictor.terms, _codings(predictor.terms, intercept, frame), strict=True):
            start, end = end, end + math.prod(coding.width for coding in codings)
            _require_size(len(frame), end, f" once it has {term_label(term)}")
            used = columns_used(term, frame.table)
            terms.append(DesignTerm(term_label(term), used, slice(start, end), codings))
        # Within an interaction, the first part varies fastest.
        names = [
            ":".join(reversed(parts))
            for each in terms
            for parts in product(*(coding.names() for coding in reversed(each.codings)))
        ]
        unique = unique_names(map(clean_name, names), reserved=["Intercept"])
        return cls(("Intercept", *unique) if intercept else unique, intercept, tuple(terms), predictor.offsets)

    @property
    def nodes(self) -> tuple[Node, ...]:
        """Every expression that the matrix and the offset need."""
        return tuple(dict.fromkeys(chain(*(term.nodes for term in self.terms), self.offsets)))

    def matrix(self, frame: Frame) -> np.ndarray:
        """A new array of rows by columns in Fortran order, uncentred, with ones for the intercept."""
        _require_size(len(frame), len(self.names))
        what = f"A model matrix of {len(frame):,} rows and {len(self.names):,} columns"
        require_memory(2 * len(frame) * len(self.names), what, _ADVICE)
        transposed = np.empty((len(self.names), len(frame)))
        transposed[: int(self.intercept)] = 1.0
        for term in self.terms:
            try:
                transposed[term.columns] = reduce(_interact, (coding.block(frame) for coding in term.codings))
            except FloatingPointError:
                raise DataError(f"The term {term.label} is too large to compute. Rescale its columns.") from None
        return transposed.T

    def offset(self, frame: Frame) -> np.ndarray | None:
        """The sum of the offsets in each row, if there are any."""
        return np.sum([frame.numbers(node) for node in self.offsets], axis=0) if self.offsets else None

    def state(self) -> Record:
        """The design as JSON values and arrays."""
        terms = [
            {
                "label": term.label,
                "variables": list(term.variables),
                "columns": [term.columns.start, term.columns.stop],
                "codings": [coding.state() for coding in term.codings],
            }
            for term in self.terms
        ]
        offsets = [node_state(node) for node in self.offsets]
        return {"names": list(self.names), "intercept": self.intercept, "terms": terms, "offsets": offsets}

    @classmethod
    def from_state(cls, state: Record) -> "Design":
        """The design that `state` described."""
        terms = tuple(
            DesignTerm(
                term["label"],
                tuple(term["variables"]),
                slice(*term["columns"]),
                tuple(map(_Coding.from_state, term["codings"])),
            )
            for term in state["terms"]
        )
        return cls(tuple(state["names"]), state["intercept"], terms, tuple(map(node_from_state, state["offsets"])))


def clean_name(name: str) -> str:
    """A column's name as brms writes it: `I(x^2)` becomes `IxE2`."""
    return name.translate(_CLEANING) or "X"


def bare_name(name: str) -> str:
    """A response's or a category's name within a variable's: its letters and digits alone."""
    return "".join(filter(str.isalnum, name)) or "X"


def unique_names(names: Iterable[str], reserved: Sequence[str] = ()) -> tuple[str, ...]:
    """The names, with ".1", ".2" and so on after each that is already taken, as the `reserved` ones always are."""
    names = list(names)
    taken, repeats, unique = {*reserved, *names}, dict.fromkeys(reserved, 0), []
    for name in names:
        candidate = name
        while name in repeats and candidate in taken:
            repeats[name] += 1
            candidate = f"{name}.{repeats[name]}"
        repeats.setdefault(name, 0)
        taken.add(candidate)
        unique.append(candidate)
    return tuple(unique)


def _codings(terms: Sequence[Term], intercept: bool, frame: Frame) -> Iterable[tuple[_Coding, ...]]:
    """A factor gets contrasts where an earlier term holds the rest of its term, and otherwise a column a level.

    Without an intercept, the first factor gets a column a level in any case.
    """
    holders: dict[Node, set[int]] = defaultdict(set)
    needs_baseline = not intercept
    for position, term in enumerate(terms):
        codings = []
        for node in term:
            if not frame.varies(node):
                raise FormulaError(
                    f"{shown(node)} is one number, not one for each row, so it can't be a term. "
                    "For the larger or smaller of two values in each row, use pmax() or pmin()."
                )
            value = frame.predictor(node)
            if isinstance(value, Factor):
                rest = [holders[other] for other in term if other != node]
                full = needs_baseline or bool(rest and not set.intersection(*rest))
                codings.append(_factor_coding(node, value, full))
                needs_baseline = False
            else:
                codings.append(_Coding(node, value.shape[1] if value.ndim > 1 else 1))
        for node in term:
            holders[node].add(position)
        yield tuple(codings)


def _factor_coding(node: Node, factor: Factor, full: bool) -> _Coding:
    count = len(factor.levels)
    if count < 2:
        raise DataError(
            f"{shown(node)} has only one level in the rows used, {cell_text(factor, 0)}, so it has nothing to compare. "
            "Leave it out of the formula."
        )
    if full or not factor.ordered:
        return _Coding(node, count if full else count - 1, factor.levels)
    advice = "Use it as numbers, or as factor(x, ordered = FALSE)."
    limits.require_at_most(limits.POLYNOMIAL_DEGREE + 1, count, f"levels in the ordered factor {shown(node)}", advice)
    return _Coding(node, count - 1, factor.levels, learn_polynomials(np.linspace(-1, 1, count), count - 1)[0])


def _interact(faster: np.ndarray, slower: np.ndarray) -> np.ndarray:
    with np.errstate(over="raise"):
        return (slower[:, None] * faster).reshape(len(slower) * len(faster), -1 if faster.size else 0)


def _require_size(rows: int, columns: int, when: str = "") -> None:
    limits.require_at_most(limits.DESIGN_COLUMNS, columns, f"columns in the model matrix{when}", _ADVICE)
    limits.require_at_most(limits.DESIGN_CELLS, rows * columns, f"cells in the model matrix{when}", _ADVICE)
