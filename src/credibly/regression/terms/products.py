"""Terms that multiply a coefficient by mo(), me() or mi(), and perhaps by ordinary columns too."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from credibly.formula import Call, Design, Frame, Node, Predictor, clean_name, columns_used, deparse
from credibly.formula.nodes import is_call
from credibly.kernel.expr import Value
from credibly.model.source import Request
from credibly.model.structure import Part
from credibly.regression.terms.latent import Incomplete, Noisy
from credibly.regression.terms.monotonic import Monotonic
from credibly.regression.terms.population import declare_slopes, read_as_categories
from credibly.regression.terms.term import Context, Place, SpecialTerm, View

KINDS: dict[str, Any] = {"mo": Monotonic, "me": Noisy, "mi": Incomplete}


class Products(SpecialTerm):
    functions = tuple(KINDS)

    def __init__(self, factors: Sequence[Node], *, has_main_effect: bool) -> None:
        self.factors, self.label = factors, ":".join(map(deparse, factors))
        self.calls = [node for node in factors if is_call(node, *KINDS)]
        plain = tuple(node for node in factors if node not in self.calls)
        # Beside the main effect a factor gets contrasts, and without it a column for each level.
        self.syntax = Predictor(has_main_effect or not plain, False, (plain,) if plain else ())
        self.skipped = int(bool(plain) and has_main_effect)
        self.nodes = [*(node for each in self._made() for node in each.nodes), *plain]

    @classmethod
    def among(cls, specials: Sequence[Sequence[Node]]) -> Sequence[SpecialTerm]:
        own = [factors for factors in specials if any(is_call(node, *KINDS) for node in factors)]
        present = set(map(frozenset, own))
        return [
            cls(each, has_main_effect=frozenset(node for node in each if is_call(node, *KINDS)) in present)
            for each in own
        ]

    def _made(self) -> list[Any]:
        return [KINDS[call.function](call) for call in self.calls]

    def _columns(self, frame: Frame) -> np.ndarray:
        return self.design.matrix(frame)[:, self.skipped :]

    def declare(self, context: Context, place: Place) -> None:
        self.frame = frame = context.frame
        self.design = Design.from_state(
            context.recall(place.address.name(self.label), lambda: Design.learn(self.syntax, frame).state())
        )
        special = ":".join(clean_name(deparse(call)) for call in self.calls)
        first = isinstance(self.factors[0], Call) and self.factors[0] in self.calls
        names = [f"{special}:{name}" if first else f"{name}:{special}" for name in self.design.names[self.skipped :]]
        names = names if self.design.terms else [special]
        self.made, likenesses = [self._made() for _ in names], []
        for name, parts in zip(names, self.made, strict=True):
            likenesses.append(
                math.prod(part.declare(context, place, f"{name}{at}") for at, part in enumerate(parts, 1))
            )
        columns = self._columns(frame) * np.array(likenesses).T
        self.coefficients, self.slopes = declare_slopes(context, place, "bsp", names, columns, key=self.label)

    def needs(self, request: Request) -> Sequence[Node]:
        return [*self.nodes, *(part.node for part in self.made[0] if isinstance(part, Incomplete))]

    def parts(self, view: View) -> dict[str, Value]:
        columns = self._columns(view.frame).T if self.design.terms else [1]
        terms = zip(self.coefficients, columns, self.made, strict=True)
        return {
            "": sum(column * (slope * math.prod(part.value(view) for part in parts)) for slope, column, parts in terms)
        }

    def described(self) -> Sequence[Part]:
        return [Part(self.calls[0].function, self.label)]

    def effects(self) -> Sequence[tuple[str, ...]]:
        return [
            columns_used([*(call.args[0] for call in self.calls if call.args), *self.syntax.nodes], self.frame.table)
        ]

    def categorical(self) -> Sequence[str]:
        steps = [part.node for part in self.made[0] if isinstance(part, Monotonic)]
        return [*columns_used(steps, self.frame.table), *read_as_categories(self.design, self.frame)]
