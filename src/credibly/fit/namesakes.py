"""Names with two meanings: a coefficient's label in the summary, and the name of another variable.

The summary's `Intercept` is b_Intercept, while the variable called Intercept is the one at the predictors' means.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from credibly.errors import ArgumentError, DataWarning, warn
from credibly.fit.fitted_model import FittedModel
from credibly.fit.summary import coefficients
from credibly.formula import Name, Node, variables
from credibly.formula.nodes import substitute


def _array_of(name: str) -> str:
    return name.partition("[")[0].strip()


@dataclass(frozen=True)
class Namesakes:
    coefficients: Mapping[str, str]  # the variable that each such label stands for in the summary
    summarised: Collection[str]  # the labels whose namesakes are in the summary too

    @classmethod
    def of(cls, fit: FittedModel) -> Self:
        draws = fit.draws
        shared = {
            each.label: each.name
            for each in coefficients(fit)
            if each.label in draws and not np.array_equal(draws[each.label], draws[each.name])
        }
        return cls(shared, {each.name for each in fit.info.summarised if each.name in shared})

    @property
    def centred(self) -> list[str]:
        """The intercepts at the predictors' means, which the summary leaves out."""
        return [label for label in self.coefficients if label not in self.summarised]

    def meant(self, names: Collection[str]) -> list[str]:
        """The variables that these names stand for. A name is the summary's, unless that one is named beside it."""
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
        """For tables, where a column keeps the name that it was asked for by."""
        arrays = {_array_of(spec) for spec in specs if isinstance(spec, str)}
        for label in self.centred:
            if _array_of(label) in arrays and _array_of(name := self.coefficients[label]) not in arrays:
                raise ArgumentError(
                    f"{label!r} has two meanings. The one in the summary is {name!r}. The variable {label!r} is its "
                    "value with the predictors at their means: to get that, ask for both."
                )
