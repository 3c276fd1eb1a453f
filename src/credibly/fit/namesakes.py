"""Names with two meanings: a coefficient's label in the summary, and the name of another variable.

The summary's `Intercept` is b_Intercept, while the variable called Intercept is the one at the predictors' means.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from credibly.draws import Draws
from credibly.errors import ArgumentError, DataWarning, warn
from credibly.fit.fitted_model import FittedModel
from credibly.fit.summary import coefficients
from credibly.formula import Name, Node, variables
from credibly.formula.nodes import substitute


def _array_of(draws: Draws, name: str) -> str:
    """The array that a variable is an element of, as Intercept[1] is of Intercept, or else its own name."""
    row = draws.row(name)
    return next((array for array, indexed in draws.arrays.items() if row in indexed.rows), name)


@dataclass(frozen=True)
class Namesakes:
    """The labels of a fit's coefficients that are also the names of other variables."""

    coefficients: Mapping[str, str]  # the variable that each such label stands for in the summary
    summarised: Collection[str]  # the labels whose namesakes are in the summary too
    arrays: Mapping[str, str]  # what `spread_draws` calls each of those labels and variables

    @classmethod
    def of(cls, fit: FittedModel) -> Self:
        draws = fit.draws
        shared = {
            each.label: each.name
            for each in coefficients(fit)
            if each.label in draws and not np.array_equal(draws[each.label], draws[each.name])
        }
        summarised = {each.name for each in fit.info.summarised if each.name in shared}
        return cls(shared, summarised, {name: _array_of(draws, name) for name in (*shared, *shared.values())})

    @property
    def centred(self) -> list[str]:
        """The intercepts at the predictors' means, which the summary leaves out."""
        return [label for label in self.coefficients if label not in self.summarised]

    def meant(self, names: Collection[str]) -> list[str]:
        """The variables that these names stand for. A label means its coefficient, unless that is named in full too."""
        unclear = {name: full for name, full in self.coefficients.items() if name in names and full not in names}
        for name in unclear.keys() & self.summarised:
            warn(f"{name!r} is read as the family's parameter. The coefficient is {unclear.pop(name)!r}.", DataWarning)
        return [unclear.get(name, name) for name in names]

    def resolved(self, node: Node) -> Node:
        """The expression, with each name as it was meant."""
        for name, meant in zip(names := variables(node), self.meant(names), strict=True):
            node = node if meant == name else substitute(node, Name(name), Name(meant))
        return node

    def refuse_unclear(self, specs: Collection[str]) -> None:
        """Refuse an ambiguous name in `spread_draws`, whose columns would show one variable under another's name."""
        asked = {spec.partition("[")[0].strip() for spec in specs if isinstance(spec, str)}
        for label in self.centred:
            if self.arrays[label] in asked and self.arrays[name := self.coefficients[label]] not in asked:
                raise ArgumentError(
                    f"{label!r} has two meanings. The one in the summary is {name!r}. The variable {label!r} is its "
                    "value with the predictors at their means: to get that, ask for both."
                )
