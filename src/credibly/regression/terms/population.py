"""Population-level terms: the intercept, slopes and offsets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from credibly.distributions.base import NUMBER
from credibly.errors import PriorError
from credibly.formula import Design, Frame, Name, Predictor, as_factor, columns_used, deparse, label_text
from credibly.kernel.expr import Expr, Value, matvec, placeholder
from credibly.model.blocks import Parameter
from credibly.model.levels import Effects
from credibly.model.priors import R2D2, SLOPES, Horseshoe
from credibly.model.structure import Coefficient, Part
from credibly.regression.order import check_order
from credibly.regression.prior_table import Choice
from credibly.regression.scale import Scale, number
from credibly.regression.terms.context import COEFFICIENTS, Context, Rank
from credibly.regression.terms.shrinkage import prior_sds
from credibly.regression.terms.term import LevelSet, Place, Slopes, Term, View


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


def _weak_sds(columns: np.ndarray, scale: Scale, typical: np.ndarray) -> np.ndarray:
    """Wide enough for one column to explain all the variation, or for 1 sd of it to move log odds by 5."""
    spreads, head = column_spreads(columns), columns[:: max(len(columns) // 500, 1)]
    deviations = np.sqrt(np.maximum(spreads**2 - columns.mean(axis=0) ** 2, 0))
    varies, low, high = deviations > 1e-7 * spreads, head.min(axis=0), head.max(axis=0)
    deviations = np.where(varies, deviations, spreads)
    indicators = ((head == low) | (head == high)).all(axis=0) & (high - low <= 1)
    sds = 2.5 * scale.width / deviations if scale.in_units else np.where(indicators, 2.5, 2.5 / deviations)
    # A column of ones is an intercept at zero, which has to make up for the other columns' distance from zero.
    return np.hypot(np.hypot(sds, typical), np.where(varies, 0, np.linalg.norm((sds * spreads)[varies]) / spreads))


def declare_slopes(
    context: Context,
    place: Place,
    stem: str,
    labels: Sequence[str],
    columns: np.ndarray,
    *,
    key: str = "",
    suffix: str = "",
    level: float = 0.0,
) -> tuple[Expr, Slopes]:
    """Coefficients of class b for these columns, which together have to reach `level`."""
    address, scale, spreads = place.address, place.scale, column_spreads(columns)
    head, typical = columns[:: max(len(columns) // 500, 1)], np.zeros(len(labels))
    if level:
        typical = np.linalg.lstsq(head / spreads, np.full(len(head), level), rcond=1e-6)[0] / spreads
    weak = [f"normal(0, {number(sd, 2)})" * scale.known for sd in _weak_sds(columns, scale, typical)]
    choices = [
        context.priors.choose("b", address, coef=label, weak=text) for label, text in zip(labels, weak, strict=True)
    ]
    names = [address.name(label, stem=stem) + suffix for label in labels]
    widths = scale.width / spreads / np.sqrt(len(names))
    start = typical if scale.known else None
    vector = context.vector(address.name(key, stem=stem), names, choices, start, widths, address.name(stem=stem))
    rank = Rank.SLOPE if stem == "b" else Rank.SPECIAL_SLOPE
    context.graph.report(vector, names, rank, COEFFICIENTS, [address.name(label) + suffix for label in labels])
    return vector, Slopes(labels, columns, choices)


class Population(Term):
    """With an intercept, columns are centred, and the intercept's prior is for the predictor at their means."""

    def __init__(self, syntax: Predictor, *, centre: bool = True) -> None:
        self.syntax, self.nodes = syntax, syntax.nodes
        self.centred = centre and syntax.intercept and not syntax.raw_intercept
        self.vector: Expr | None = None
        self.at_means: Value = 0
        self.at_zero: Value = 0
        self.intercept_prior: Choice | None = None

    def declare(self, context: Context, place: Place) -> None:
        self.frame, self.address, self.scale = frame, address, scale = context.frame, place.address, place.scale
        self.design = context.design(address.name(stem="design"), self.syntax)
        if context.priors.fresh:  # polynomial contrasts rest on the levels' order
            codings = (coding for term in self.design.terms for coding in term.codings)
            for node in dict.fromkeys(
                coding.node for coding in codings if coding.contrasts is not None and len(coding.levels or ()) > 2
            ):
                check_order(node, frame)
        self.names, columns = self.design.names[self.centred :], self.design.matrix(frame)[:, self.centred :]
        self.means = context.recall(address.name(stem="means"), lambda: columns.mean(axis=0) * self.centred)
        columns -= self.means
        self.columns, self.offset = columns, self.design.offset(frame)
        shift = 0.0 if self.offset is None else float(self.offset.mean())
        has_intercept = self.centred and not place.thresholds
        if has_intercept:
            self._declare_intercept(context, place, shift)
        stated = context.priors.stated("b", address)
        if self.names and stated and stated.distribution().describes == SLOPES:
            self._declare_shrunk(context, place)
        elif self.names:
            level = 0.0 if self.centred else scale.centre - shift
            self.vector, self.slopes = declare_slopes(context, place, "b", self.names, columns, level=level)
        if has_intercept:
            name = address.name("Intercept", stem="b")
            self.at_zero = context.graph.derive(name, self.at_means - self.moved())
            context.graph.report(self.at_zero, [name], Rank.INTERCEPT, COEFFICIENTS, [address.name("Intercept")])
        if not scale.known and self.slopes:  # a non-linear parameter's own prior is all that tells its size
            first = Parameter("", self.slopes.priors[0].distribution, None, ("",))
            width = 1.0 if first.improper() else float(first.typical_values()[1])
            self.scale = replace(scale, width=0.3 * width or 1.0)

    def moved(self) -> Value:
        """The predictor at the columns' means, less its value where they are zero."""
        return 0 if self.vector is None else (self.means * self.vector).sum()

    def _declare_intercept(self, context: Context, place: Place, shift: float) -> None:
        scale, name = place.scale, place.address.name(stem="Intercept")
        location = scale.location - shift * scale.follows_response
        default = place.intercept_prior or f"student_t(3, {number(location, 14)}, {number(scale.spread)})"
        decimals = 2 - int(np.floor(np.log10(scale.width)))
        weak = f"normal({number(round(scale.centre - shift, decimals))}, {number(2.5 * scale.width, 2)})"
        self.intercept_prior = choice = context.priors.choose("Intercept", place.address, default=default)
        lb, ub = (end - shift if np.isfinite(end) else None for end in place.valid)
        context.priors.offer(replace(choice.slot, text=weak, lb=lb, ub=ub))
        self.at_means = context.scalar(name, choice, scale.centre - shift, scale.width)
        context.graph.report(self.at_means, [name], Rank.CENTRED_INTERCEPT)

    def _declare_shrunk(self, context: Context, place: Place) -> None:
        address, graph = place.address, context.graph
        choices = [
            context.priors.choose("b", address, coef=name, describes=f"{SLOPES}|{NUMBER}") for name in self.names
        ]
        prior = choices[0].distribution
        if not isinstance(prior, Horseshoe | R2D2) or any(choice.row.coef for choice in choices):
            raise PriorError("A shrinkage prior is for all the slopes together, so none can have a prior of its own.")
        sds = graph.derive(address.name(stem="sdb"), prior_sds(context, place, prior, len(self.names)))
        graph.report(sds, [address.name(name, stem="sdb") for name in self.names], Rank.SHRINKAGE)
        self.vector = placeholder(address.name(stem="b"), len(self.names))
        names = [address.name(name, stem="b") for name in self.names]
        graph.report(self.vector, names, Rank.SLOPE, COEFFICIENTS, [address.name(name) for name in self.names])
        context.sets.append(LevelSet(Effects((self.vector,), [[sds]]), [self], lambda: [self.columns.T]))

    def parts(self, view: View) -> dict[str, Value]:
        columns, offset = self.columns, self.offset
        if view.frame is not self.frame:
            columns, offset = self.design.matrix(view.frame)[:, self.centred :], self.design.offset(view.frame)
            columns -= self.means
        level = self.at_means if view.sampling or not self.centred else self.at_zero + self.moved()
        parts = {"": level + (0 if offset is None else offset)}
        return parts if self.vector is None else parts | {self.vector.payload: matvec(columns, self.vector)}

    def described(self) -> Sequence[Coefficient | Part]:
        design, address = self.design, self.address
        has_intercept = design.intercept and not (self.centred and self.intercept_prior is None)
        found = [Coefficient(address.name("Intercept", stem="b"), "Intercept", kind="intercept")] * has_intercept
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
