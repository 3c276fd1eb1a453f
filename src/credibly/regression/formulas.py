"""A response's formulas, read into a predictor for each parameter that has one."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain, repeat

from credibly.errors import FormulaError, listing, suggestion
from credibly.families.family import Family
from credibly.formula import Name, Node, deparse, read_formula, variables
from credibly.formula.formula import split_left, split_sides
from credibly.formula.nodes import is_call, variables_in, walk
from credibly.regression.predictor import SPECIAL_FUNCTIONS, LinearPredictor, NonLinearPredictor, Predictor
from credibly.regression.specification import BrmsFormula
from credibly.regression.surv import as_additions, is_surv

_MAIN = "(main)"


class Formulas:
    """One response's main formula and further ones. `columns` are the names that a `.` on the right stands for."""

    def __init__(self, specification: BrmsFormula, family: Family, columns: Sequence[str]) -> None:
        self.nl, (left, right) = specification.nl, split_sides(specification.formula)
        response, self.additions = split_left(left)
        if left is None or response is None:
            raise FormulaError(f"{specification.formula!r} has no response. Put it before the ~, as in 'y ~ x'.")
        self.response, self.text, self.columns, self.on_left = response, specification.formula, columns, variables(left)
        self.survival = is_surv(response)
        if is_surv(response):
            self.response, self.additions = as_additions(response, self.additions, family)
        self.sides = _further_sides(specification)
        self.nlpars = self._non_linear_parameters(family, right)
        self.sides[_MAIN] = right
        self.predictors = {name: self._read(name) for name in self.sides}
        self.nodes = [node for predictor in self.predictors.values() for node in predictor.nodes]
        self._check_uses()

    def _non_linear_parameters(self, family: Family, main: Node) -> list[str]:
        dpars = [dpar.name for dpar in family.parameters]
        nlpars = [name for name in self.sides if name not in dpars]
        if family.outcome in ("nominal", "columns"):
            # Each category has a parameter such as mubus, but the categories aren't known until the data is read.
            used = variables_in([main, *self.sides.values()]) if self.nl else ()
            nlpars = [name for name in nlpars if name in used or not name.startswith("mu")]
        if "mu" in self.sides and "mu" in dpars:
            raise FormulaError(
                "The first formula predicts mu, so mu can't have another. Rename a non-linear parameter."
            )
        if nlpars and not self.nl:
            raise FormulaError(
                f"The {family.name} family has no parameter {nlpars[0]!r}. {suggestion(nlpars[0], dpars[1:])} "
                "For a non-linear parameter, pass nl=True to bf()."
            )
        if self.nl and not nlpars:
            raise FormulaError(
                "nl=True needs a formula for each non-linear parameter, as in bf('y ~ a * x', 'a ~ 1', nl=True)."
            )
        return nlpars

    def _read(self, name: str) -> Predictor:
        side = self.sides[name]
        if self.nl and (name == _MAIN or not set(variables(side)).isdisjoint(self.nlpars)):
            if any(is_call(node, "|") and isinstance(node.args[1], Name) for node in walk(side)):
                raise FormulaError(
                    "A group term can't stand in non-linear arithmetic. Put it in a parameter's own formula."
                )
            return NonLinearPredictor(side, self.nlpars)
        if name == _MAIN and not self.survival:
            return LinearPredictor(read_formula(self.text, self.columns, SPECIAL_FUNCTIONS))
        columns = [column for column in self.columns if column not in self.on_left]
        return LinearPredictor(
            read_formula(f"~ {deparse(side)}", columns, SPECIAL_FUNCTIONS), centre=name not in self.nlpars
        )

    def _check_uses(self) -> None:
        if self.response in self.nodes:
            raise FormulaError(f"{deparse(self.response)!r} is the response, so it can't also be a predictor.")
        uses = {name: predictor.uses for name, predictor in self.predictors.items()}
        if unused := [name for name in self.nlpars if not any(name in used for used in uses.values())]:
            raise FormulaError(f"{listing(unused)} has a formula, but the non-linear formula doesn't use it.")
        if hidden := [name for name in self.nlpars if name in self.columns]:
            raise FormulaError(
                f"{listing(hidden)} is both a non-linear parameter and a column of the data. Rename one."
            )
        try:
            TopologicalSorter(uses).prepare()
        except CycleError as error:
            raise FormulaError(
                f"The formulas of {listing(error.args[1][1:])} rest on each other in a circle."
            ) from None

    def for_family(self, family: Family) -> dict[str, Predictor]:
        """The predictors by parameter. Each main parameter with no formula of its own gets a copy of the first."""
        dpars = [dpar.name for dpar in family.parameters]
        for name in set(self.sides) - {_MAIN, *dpars, *self.nlpars}:
            raise FormulaError(f"The model has no parameter {name!r}. {suggestion(name, dpars)}")
        mains = chain([self.predictors[_MAIN]], map(self._read, repeat(_MAIN)))
        predictors = {
            dpar.name: self.predictors[dpar.name] if dpar.name in self.sides else next(mains)
            for dpar in family.parameters
            if dpar.main or dpar.name in self.sides
        }
        return predictors | {name: self.predictors[name] for name in self.nlpars}


def _further_sides(specification: BrmsFormula) -> dict[str, Node]:
    sides: dict[str, Node] = {}
    for line in specification.more:
        names, side = split_sides(line)
        for name in _names(names, line):
            if name in sides or name in dict(specification.fixed):
                raise FormulaError(f"{name!r} is stated twice. Keep one formula or value for it.")
            sides[name] = side
    return sides


def _names(left: Node | None, line: str) -> list[str]:
    parts = [] if left is None else [node for node in walk(left) if not is_call(node, "+")]
    if not parts or not all(isinstance(node, Name) for node in parts):
        raise FormulaError(f"{line!r} must name parameters before its ~, as in 'sigma ~ x' or 'a + b ~ 1'.")
    return [node.name for node in parts if isinstance(node, Name)]
