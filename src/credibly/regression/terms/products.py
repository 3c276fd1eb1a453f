"""Terms that multiply a coefficient by mo(), me() or mi(), and perhaps by ordinary columns too."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from credibly.errors import FormulaError
from credibly.formula import Frame, Node, Predictor, clean_name, columns_used, deparse, unique_names
from credibly.formula.nodes import is_call
from credibly.kernel.expr import Value
from credibly.model.definition import Request
from credibly.model.structure import Part
from credibly.regression.terms.context import Context
from credibly.regression.terms.latent import Incomplete, Noisy
from credibly.regression.terms.monotonic import Monotonic
from credibly.regression.terms.population import declare_slopes, read_as_categories
from credibly.regression.terms.term import Place, SpecialTerm, View

MOST_COEFFICIENTS = 100  # each has code of its own
KINDS: dict[str, Any] = {"mo": Monotonic, "me": Noisy, "mi": Incomplete}


class Products(SpecialTerm):
    functions = tuple(KINDS)

    def __init__(self, factors: Sequence[Node], siblings: Sequence[tuple[Node, ...]]) -> None:
        """`siblings` are the ordinary parts of the earlier terms that have the same special ones."""
        self.factors, self.label = factors, ":".join(map(deparse, factors))
        self.calls = [node for node in factors if is_call(node, *KINDS)]
        self.plain = plain = tuple(node for node in factors if node not in self.calls)
        # A factor gets contrasts where an earlier term holds the rest of this one, and else a column for each level.
        margins = tuple(each for each in siblings if each and set(each) < set(plain))
        self.syntax = Predictor(() in siblings or len(plain) != 1, False, (*margins, plain) if plain else ())
        self.nodes = [*(node for each in self._made() for node in each.nodes), *plain]

    @classmethod
    def among(cls, specials: Sequence[Sequence[Node]]) -> Sequence[SpecialTerm]:
        siblings: dict[frozenset[Node], list[tuple[Node, ...]]] = defaultdict(list)
        found = []
        for factors in specials:
            if calls := frozenset(node for node in factors if is_call(node, *KINDS)):
                found.append(cls(factors, siblings[calls]))
                siblings[calls].append(found[-1].plain)
        return found

    def _made(self) -> list[Any]:
        return [KINDS[call.function](call) for call in self.calls]

    def _columns(self, frame: Frame) -> np.ndarray:
        return self.design.matrix(frame)[:, self.design.terms[-1].columns if self.plain else slice(None)]

    def _names(self) -> Sequence[str]:
        """Within an interaction, the first part varies fastest."""
        codings = {coding.node: coding.names() for term in self.design.terms[-1:] for coding in term.codings}
        choices = [codings.get(node, [deparse(node)]) for node in reversed(self.factors)]
        return unique_names(clean_name(":".join(reversed(parts))) for parts in product(*choices))

    def declare(self, context: Context, place: Place) -> None:
        self.frame = frame = context.frame
        self.design = context.design(place.address.name(self.label), self.syntax)
        if len(names := self._names()) > MOST_COEFFICIENTS:
            raise FormulaError(f"{self.label} has {len(names):,} coefficients, and the limit is {MOST_COEFFICIENTS}.")
        self.made, likenesses = [self._made() for _ in names], []
        for name, parts in zip(names, self.made, strict=True):
            likenesses.append(
                math.prod(part.declare(context, place, f"{name}{at}") for at, part in enumerate(parts, 1))
            )
        columns = self._columns(frame) * np.array(likenesses).T
        self.coefficients, self.slopes = declare_slopes(context, place, "bsp", names, columns, key=self.label)

    def needs(self, request: Request) -> Sequence[Node]:
        incomplete = [part for part in self.made[0] if isinstance(part, Incomplete)]
        return [*self.nodes, *(part.node for part in incomplete if not part.has_draws(request))]

    def parts(self, view: View) -> dict[str, Value]:
        columns = self._columns(view.frame).T if self.design.terms else [1]
        terms = zip(self.coefficients, columns, self.made, strict=True)
        return {
            "": sum(column * (slope * math.prod(part.value(view) for part in parts)) for slope, column, parts in terms)
        }

    def described(self) -> Sequence[Part]:
        return [Part(self.calls[0].function, self.label)]

    def effects(self) -> Sequence[tuple[str, ...]]:
        return [columns_used([*(part.node for part in self.made[0]), *self.plain], self.frame.table)]

    def categorical(self) -> Sequence[str]:
        steps = [part.node for part in self.made[0] if isinstance(part, Monotonic)]
        return [*columns_used(steps, self.frame.table), *read_as_categories(self.design, self.frame)]
