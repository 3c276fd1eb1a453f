"""Statements about draws that also use assumed numbers, such as a cost or a margin."""

from collections import ChainMap
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from credibly.errors import ArgumentError, listing
from credibly.fit.fit import Fit
from credibly.fit.namesakes import Namesakes
from credibly.fit.statements import tests_equality
from credibly.formula import Node, TableLike, evaluate_node, parse_over, read_table, variables
from credibly.formula.reading import column_names

Assumed = Mapping[str, ArrayLike] | None


class Scenario:
    """The draws of a fit or a table, with assumptions beside them under names of their own."""

    def __init__(self, draws: Fit | TableLike, assume: Assumed) -> None:
        if isinstance(draws, Fit):
            self.draws: Mapping[str, np.ndarray] = draws.draws
            self.ndraws, self.namesakes = draws.ndraws, Namesakes.of(draws)
        else:
            table = read_table(draws, column_names(draws))
            self.draws = {name: column for name in table.names if isinstance(column := table[name], np.ndarray)}
            self.ndraws, self.namesakes = len(table), Namesakes({}, (), {})
            if ".draw" in self.draws and len(np.unique(self.draws[".draw"])) < len(table):
                raise ArgumentError(
                    "The table has several rows for each draw. Filter it to one case, so as not to pool them."
                )
        if not self.ndraws:
            raise ArgumentError("The table holds no draws.")
        if not isinstance(assume, Mapping | None):
            raise ArgumentError("`assume` takes a dict of names and numbers, such as {'cost': 1.5}.")
        self.assumed = {name: self._checked(name, value) for name, value in (assume or {}).items()}

    def _checked(self, name: str, value: ArrayLike) -> np.ndarray:
        if name in self.draws:
            raise ArgumentError(f"{name!r} is a variable of the draws, so it can't be assumed. Choose another name.")
        array = np.asarray(value)
        if array.dtype.kind not in "fiu" or array.shape not in ((), (self.ndraws,)) or not np.isfinite(array).all():
            raise ArgumentError(
                f"The assumption {name!r} must be a number, or {self.ndraws:,} draws if it is uncertain, not "
                f"{value!r:.40}."
            )
        return array.astype(float)

    def _values(self, changed: Mapping[str, np.ndarray] | None = None) -> Mapping[str, np.ndarray]:
        # A ChainMap wants mappings that it could write to, but it is only read here.
        return ChainMap(dict(changed or {}), self.assumed, self.draws)  # type: ignore[arg-type]

    def parse(self, text: str) -> Node:
        return self.namesakes.resolved(parse_over(text, self._values()))

    def require_used(self, nodes: list[Node]) -> None:
        used = {name for node in nodes for name in variables(node)}
        if unused := [name for name in self.assumed if name not in used]:
            raise ArgumentError(f"Nothing uses the assumption {listing(unused)}. Use it, or leave it out.")

    def evaluate(self, node: Node, changed: Mapping[str, np.ndarray] | None = None) -> np.ndarray:
        return np.broadcast_to(evaluate_node(node, self._values(changed)), self.ndraws)

    def statement(self, text: str) -> Node:
        """A comparison that uses the draws and every assumption."""
        node = self.parse(text)
        self.require_used([node])
        if not any(name in self.draws for name in variables(node)) or (holds := self.evaluate(node)).dtype != bool:
            raise ArgumentError(f"{text!r} is no statement about the draws. Compare a variable, as in 'b_x > cost'.")
        if not holds.any() and tests_equality(node):
            raise ArgumentError(f"{text!r} asks for an exact value, which no draw has. Ask about a range.")
        return node


def chance(draws: Fit | TableLike, statement: str, assume: Assumed = None) -> float:
    """The share of draws in which the statement holds: chance(fit, "b_x * margin > cost", {"margin": 0.25, "cost": 2}).

    `draws` is a fit, or a table with a row for each draw. An assumption is a number, or an array with a value for each
    draw if it is uncertain too.
    """
    scenario = Scenario(draws, assume)
    return float(scenario.evaluate(scenario.statement(statement)).mean())
