"""Population-level terms: the intercept, slopes and offsets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from credibly.formula import Design, Frame, Name, Predictor, as_factor, columns_used, deparse, label_text
from credibly.kernel.expr import Expr, Value, matvec
from credibly.model.structure import Coefficient, Part
from credibly.regression.scale import Scale, number
from credibly.regression.sheet import Choice
from credibly.regression.terms.term import COEFFICIENTS, Context, Place, Rank, Term, View


def column_spreads(columns: np.ndarray) -> np.ndarray:
    """The root mean square of each column, or 1 where that is 0."""
    spreads = np.sqrt(np.einsum("ij,ij->j", columns, columns) / len(columns))
    return np.where(spreads > 0, spreads, 1.0)


def read_as_categories(design: Design, frame: Frame) -> list[str]:
    """The columns whose every value makes a level of its own, as in factor(x) but not cut(x, 3)."""
    codings = [coding for term in design.terms for coding in term.codings if coding.levels]
    return [
        name
        for coding in codings
        for name in columns_used([coding.node], frame.table)
        if len(as_factor(frame.table[name]).without_unused().levels) <= len(coding.levels or ())
    ]


def weak_slope(scale: Scale, spread: float, is_indicator: bool) -> float:
    """The sd of a weak prior: wide enough for one column to explain all the variation, or to move log odds by 5."""
    if scale.in_units:
        return 2.5 * scale.width / spread
    return 2.5 if is_indicator else 1.25 / spread


class Population(Term):
    """With an intercept, columns are centred, and the intercept's prior is for the predictor at their means."""

    def __init__(self, syntax: Predictor, *, centre: bool = True) -> None:
        self.syntax, self.nodes = syntax, syntax.nodes
        self.centred = centre and syntax.intercept and not syntax.raw_intercept
        self.slopes: Expr | None = None
        self.slope_priors: list[Choice] = []

    def declare(self, context: Context, place: Place) -> None:
        frame, address = context.frame, place.address
        self.address = address
        state = context.recall(address.name(stem="design"), lambda: Design.learn(self.syntax, frame).state())
        self.design, self.frame = Design.from_state(state), frame
        self.names = self.design.names[self.centred :]
        columns = self.design.matrix(frame)[:, self.centred :]
        self.means = context.recall(address.name(stem="means"), lambda: columns.mean(axis=0) * self.centred)
        columns -= self.means
        self.columns, self.offset = columns, self.design.offset(frame)
        shift = 0.0 if self.offset is None else float(self.offset.mean())
        if self.centred:
            self._declare_intercept(context, place, shift)
        if self.names:
            self._declare_slopes(context, place, place.scale.centre - shift)
        if self.centred:
            name = address.name("Intercept", stem="b")
            self.at_zero = context.story.derive(name, self.at_means - self._moved())
            context.story.report(self.at_zero, [name], Rank.INTERCEPT, COEFFICIENTS, [address.name("Intercept")])

    def _moved(self) -> Value:
        return 0 if self.slopes is None else (self.means * self.slopes).sum()

    def _declare_intercept(self, context: Context, place: Place, shift: float) -> None:
        scale, name = place.scale, place.address.name(stem="Intercept")
        default = place.intercept_prior or f"student_t(3, {number(scale.location - shift, 14)}, {number(scale.spread)})"
        decimals = 2 - int(np.floor(np.log10(scale.width)))
        weak = f"normal({number(round(scale.centre - shift, decimals))}, {number(2.5 * scale.width, 2)})"
        self.intercept_prior = context.priors.choose("Intercept", place.address, default=default, weak=weak)
        self.at_means = context.scalar(name, self.intercept_prior, scale.centre - shift, scale.width)
        context.story.report(self.at_means, [name], Rank.CENTRED_INTERCEPT)

    def _declare_slopes(self, context: Context, place: Place, centre: float) -> None:
        scale, address, spreads = place.scale, place.address, column_spreads(self.columns)
        typical, weak = np.zeros(len(spreads)), np.empty(len(spreads))
        # Without an intercept of their own, the columns also have to reach the response's level.
        head = self.columns[:: max(len(self.columns) // 500, 1)]
        if not self.centred:
            typical = np.linalg.lstsq(head / spreads, np.full(len(head), centre), rcond=1e-6)[0] / spreads
        deviations = spreads if self.centred else np.sqrt(np.maximum(spreads**2 - self.columns.mean(axis=0) ** 2, 0))
        varies = deviations > 1e-7 * spreads
        for at, column in enumerate(head.T):
            is_indicator = bool(np.ptp(column) <= 1) and len(np.unique(column)) <= 2
            weak[at] = (
                weak_slope(scale, deviations[at], is_indicator) if varies[at] else 2.5 * scale.width / spreads[at]
            )
        if not self.centred:
            weak = np.hypot(weak, np.where(varies, 0, np.linalg.norm((weak * spreads)[varies]) / spreads))
            weak = np.hypot(weak, typical)
        self.slope_priors = [
            context.priors.choose("b", address, coef=name, weak=f"normal(0, {number(sd, 2)})")
            for name, sd in zip(self.names, weak, strict=True)
        ]
        names = [address.name(name, stem="b") for name in self.names]
        widths = scale.width / spreads / np.sqrt(len(names))
        self.slopes = context.vector(address.name(stem="b"), names, self.slope_priors, typical, widths)
        context.story.report(self.slopes, names, Rank.SLOPE, COEFFICIENTS, [address.name(name) for name in self.names])

    def described(self) -> Sequence[Coefficient | Part]:
        design, address = self.design, self.address
        found = [Coefficient(address.name("Intercept", stem="b"), "Intercept", kind="intercept")] * design.intercept
        for term in design.terms:
            (coding, *others), labels = term.codings, design.names[term.columns]
            for at, label in enumerate(labels):
                known = Coefficient(address.name(label, stem="b"), label, term.label, term.variables)
                if not others and coding.levels and coding.contrasts is None:
                    against = label_text(coding.levels[0]) * (len(labels) < len(coding.levels))
                    level = label_text(coding.levels[at - len(labels)])
                    known = replace(known, kind="level" if against else "cell", level=level, reference=against)
                elif not others and not coding.levels and isinstance(coding.node, Name):
                    known = replace(known, kind="number")
                found.append(known)
        return [*found, *(Part("offset", deparse(node)) for node in design.offsets)]

    def effects(self) -> Sequence[tuple[str, ...]]:
        return [term.variables for term in self.design.terms]

    def categorical(self) -> Sequence[str]:
        return read_as_categories(self.design, self.frame)

    def contribution(self, view: View) -> Value:
        columns, offset = self.columns, self.offset
        if view.frame is not self.frame:
            columns, offset = (
                self.design.matrix(view.frame)[:, self.centred :] - self.means,
                self.design.offset(view.frame),
            )
        total: Value = 0 if offset is None else offset
        if self.centred:
            total = (self.at_means if view.sampling else self.at_zero + self._moved()) + total
        return total if self.slopes is None else total + matvec(columns, self.slopes)
