"""Terms that multiply a coefficient by mo(), me() or mi(), and perhaps by ordinary columns too."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated

import numpy as np

from credibly.errors import FormulaError
from credibly.formula import Design, Frame, Node, Predictor, clean_name, columns_used, deparse, unique_names
from credibly.formula.nodes import is_call
from credibly.kernel.expr import Value
from credibly.model.request import Request
from credibly.model.structure import Part
from credibly.records import Stored
from credibly.regression.builder import Builder
from credibly.regression.predictor_info import PredictorInfo
from credibly.regression.rows import Rows, TrainingData
from credibly.regression.terms.latent import Incomplete, Noisy
from credibly.regression.terms.monotonic import Monotonic
from credibly.regression.terms.population import read_as_categories
from credibly.regression.terms.slopes import declare_slopes
from credibly.regression.terms.special_factor import SpecialFactor, StepRange
from credibly.regression.terms.term import OTHER, SpecialTerm, TermState

MOST_COEFFICIENTS = 100  # each has code of its own
KINDS: dict[str, type[SpecialFactor]] = {"mo": Monotonic, "me": Noisy, "mi": Incomplete}


@dataclass(frozen=True, eq=False)
class ProductState(TermState):
    stored_kind = "product"
    design: Annotated[Design, Stored("design")]  # of the ordinary columns
    ranges: Annotated[tuple[StepRange | None, ...], Stored("ranges")]  # for each special factor


class Products(SpecialTerm[ProductState]):
    """Such as mo(x) or me(x, se):f. It has a coefficient for each of its ordinary columns."""

    functions = tuple(KINDS)

    def __init__(self, factors: Sequence[Node], siblings: Sequence[tuple[Node, ...]]) -> None:
        """`siblings` are the ordinary parts of the earlier terms that have the same special ones."""
        self.factors, self.label = factors, ":".join(map(deparse, factors))
        self.calls = [node for node in factors if is_call(node, *KINDS)]
        self.call, self.special = self.calls[0], self._special_factors()
        self.plain = plain = tuple(node for node in factors if node not in self.calls)
        # A factor gets contrasts where an earlier term holds the rest of this one, and else a column for each level.
        margins = tuple(each for each in siblings if each and set(each) < set(plain))
        self.syntax = Predictor(() in siblings or len(plain) != 1, False, (*margins, plain) if plain else ())
        self.nodes = [*(node for each in self.special for node in each.nodes), *plain]

    @classmethod
    def among(cls, specials: Sequence[Sequence[Node]]) -> Sequence["Products"]:
        siblings: dict[frozenset[Node], list[tuple[Node, ...]]] = defaultdict(list)
        found = []
        for factors in specials:
            if calls := frozenset(node for node in factors if is_call(node, *KINDS)):
                found.append(cls(factors, siblings[calls]))
                siblings[calls].append(found[-1].plain)
        return found

    def _special_factors(self) -> list[SpecialFactor]:
        return [KINDS[call.function](call) for call in self.calls]

    def learn(self, data: TrainingData) -> ProductState:
        design = Design.learn(self.syntax, data.frame)
        return ProductState(design, tuple(factor.learn(data.frame) for factor in self.special))

    def declare(self, state: ProductState, builder: Builder, predictor: PredictorInfo) -> None:
        self.design = state.design
        if len(coefs := self._names()) > MOST_COEFFICIENTS:
            raise FormulaError(f"{self.label} has {len(coefs):,} coefficients, and the limit is {MOST_COEFFICIENTS}.")
        # Each coefficient has its own copies, since each gets its own simplex for a monotonic effect.
        self.by_coefficient = [self.special, *(self._special_factors() for _ in coefs[1:])]
        rough = [
            math.prod(
                factor.declare(own, builder, predictor, f"{coef}{number}")
                for number, (factor, own) in enumerate(zip(factors, state.ranges, strict=True), 1)
            )
            for coef, factors in zip(coefs, self.by_coefficient, strict=True)
        ]
        columns = self._columns(builder.data.frame) * np.array(rough).T
        self.coefficients, self.slopes = declare_slopes(builder, predictor, coefs, columns, key=self.label)

    def evaluate(self, rows: Rows) -> Mapping[str, Value]:
        columns: Sequence[Value] = list(self._columns(rows.frame).T) if self.design.terms else [1]
        products = (
            column * (slope * math.prod(factor.evaluate(rows) for factor in factors))
            for slope, column, factors in zip(self.coefficients, columns, self.by_coefficient, strict=True)
        )
        return {OTHER: sum(products)}

    def _columns(self, frame: Frame) -> np.ndarray:
        return self.design.matrix(frame)[:, self.design.terms[-1].columns if self.plain else slice(None)]

    def _names(self) -> Sequence[str]:
        """Within an interaction, the first part varies fastest."""
        codings = {coding.node: coding.names() for term in self.design.terms[-1:] for coding in term.codings}
        choices = [codings.get(node, [deparse(node)]) for node in reversed(self.factors)]
        return unique_names(clean_name(":".join(reversed(parts))) for parts in product(*choices))

    @property
    def predictors(self) -> Sequence[Node]:
        return [*(factor.node for factor in self.special), *self.plain]

    def described(self) -> Sequence[Part]:
        errors = tuple(factor.error for factor in self.special if isinstance(factor, Noisy))
        return [Part(self.call.function, self.label, nodes=tuple(self.predictors), standard_errors=errors)]

    def needs(self, request: Request) -> Sequence[Node]:
        return [*(node for factor in self.special for node in factor.needs(request)), *self.plain]

    def categorical(self, frame: Frame) -> Sequence[str]:
        ordered = [factor.node for factor in self.special if factor.is_categorical]
        return [*columns_used(ordered, frame.table), *read_as_categories(self.design, frame)]

    def summary_lines(self) -> Mapping[str, str]:
        orders = "\n".join(filter(None, (factor.order() for factor in self.special)))
        return {"Order": orders} if orders else {}
