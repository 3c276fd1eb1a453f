"""Population-level terms: the intercept, slopes and offsets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from credibly.distributions.base import NUMBER
from credibly.errors import PriorError
from credibly.formula import Design, Frame, Name, Predictor, as_factor, columns_used, deparse, label_text
from credibly.kernel.expr import Expr, Value, matvec, placeholder
from credibly.model.blocks import Parameter
from credibly.model.levels import Effects, LevelSet
from credibly.model.priors import R2D2, SLOPES, Horseshoe
from credibly.model.structure import Coefficient, Part
from credibly.model.variables import Role
from credibly.records import Stored
from credibly.regression.builder import Builder
from credibly.regression.order import check_order
from credibly.regression.predictor_info import PredictorInfo
from credibly.regression.prior_table import ChosenPrior
from credibly.regression.rows import Rows, TrainingData
from credibly.regression.scale import number
from credibly.regression.terms.shrinkage import prior_sds
from credibly.regression.terms.slopes import declare_slopes
from credibly.regression.terms.term import OTHER, Term, TermState


def read_as_categories(design: Design, frame: Frame) -> list[str]:
    """The columns whose every value makes a level of its own, as in factor(x) but not cut(x, 3)."""
    codings = [coding for term in design.terms for coding in term.codings if coding.levels]
    return [
        name
        for coding in codings
        for name in columns_used([coding.node], frame.table)
        if len(as_factor(frame.table[name]).without_unused().levels) <= len(coding.levels or ())
    ]


@dataclass(frozen=True, eq=False)
class PopulationState(TermState):
    stored_kind = "population"
    design: Annotated[Design, Stored("design")]
    means: Annotated[np.ndarray, Stored("means")]  # taken off the slopes' columns; zeros if they aren't centred

    def columns(self, rows: Rows) -> np.ndarray:
        """The slopes' columns. A centred intercept's own is left out."""

        def centred() -> np.ndarray:
            columns = self.design.matrix(rows.frame)[:, len(self.design.names) - len(self.means) :]
            columns -= self.means
            return columns

        return rows.once(self, centred)


class Population(Term[PopulationState]):
    """With an intercept, columns are centred, and the intercept's prior is for the predictor at their means."""

    label = "population"

    def __init__(self, syntax: Predictor, *, centre: bool = True) -> None:
        self.syntax, self.nodes = syntax, syntax.nodes
        self.centred = centre and syntax.intercept and not syntax.raw_intercept
        self.vector: Expr | None = None
        self.at_means: Value = 0  # the intercept with the predictors at their means, which is sampled
        self.at_zero: Value = 0  # the one with them at zero, which is reported
        self.intercept_prior: ChosenPrior | None = None

    def learn(self, data: TrainingData) -> PopulationState:
        design = Design.learn(self.syntax, data.frame)
        codings = (coding for term in design.terms for coding in term.codings)
        polynomial = (each.node for each in codings if each.contrasts is not None and len(each.levels or ()) > 2)
        for node in dict.fromkeys(polynomial):  # such contrasts rest on the levels' order
            check_order(node, data.frame)
        columns = design.matrix(data.frame)[:, self.centred :]
        state = PopulationState(design, columns.mean(axis=0) if self.centred else np.zeros(columns.shape[1]))
        columns -= state.means
        data.rows.once(state, lambda: columns)  # so that a large matrix is built only once
        return state

    def declare(self, state: PopulationState, builder: Builder, predictor: PredictorInfo) -> None:
        self.state, self.key, self.scale = state, predictor.key, predictor.scale
        self.names, self.columns = state.design.names[self.centred :], state.columns(builder.data.rows)
        self.offset = self._offset(builder.data.rows)
        shift = 0.0 if self.offset is None else float(self.offset.mean())
        has_intercept = self.centred and not predictor.thresholds
        if has_intercept:
            self._declare_intercept(builder, predictor, shift)
        stated = builder.priors.stated("b", self.key)
        if self.names and stated and stated.distribution().describes == SLOPES:
            self._declare_shrunk(builder, predictor)
        elif self.names:
            level = 0.0 if self.centred else self.scale.centre - shift
            self.vector, self.slopes = declare_slopes(
                builder, predictor, self.names, self.columns, key="", stem="b", role=Role.SLOPE, level=level
            )
        if has_intercept:
            self.at_zero = builder.graph.derive(self.key.name("Intercept", stem="b"), self.at_means - self.centring())
            labels = [self.key.name("Intercept")]
            builder.graph.report(self.at_zero, Role.INTERCEPT, labels=labels, owner=self.key, coefs=["Intercept"])
        if not self.scale.known and self.slopes:  # a non-linear parameter's own prior is all that tells its size
            first = Parameter("", self.slopes.priors[0].distribution, None, ("",))
            width = 1.0 if first.improper() else float(first.typical_values()[1])
            self.scale = replace(self.scale, width=0.3 * width or 1.0)

    def centring(self) -> Value:
        """The predictor at the columns' means, less its value where they are zero."""
        return 0 if self.vector is None else (self.state.means * self.vector).sum()

    def _declare_intercept(self, builder: Builder, predictor: PredictorInfo, shift: float) -> None:
        """`shift` is the offset's mean, which the intercept has to make up for."""
        scale = predictor.scale
        location = scale.location - shift if scale.follows_response else scale.location
        default = predictor.intercept_prior or f"student_t(3, {number(location, 14)}, {number(scale.spread)})"
        decimals = 2 - int(np.floor(np.log10(scale.width)))
        weak = f"normal({number(round(scale.centre - shift, decimals))}, {number(2.5 * scale.width, 2)})"
        self.intercept_prior = prior = builder.priors.choose("Intercept", self.key, default=default)
        lb, ub = (end - shift if np.isfinite(end) else None for end in predictor.valid)
        builder.priors.offer_weak(replace(prior.own_row, text=weak, lb=lb, ub=ub))
        self.at_means = builder.scalar(self.key.name(stem="Intercept"), prior, scale.centre - shift, scale.width)
        builder.graph.report(self.at_means, Role.CENTRED_INTERCEPT, owner=self.key, coefs=["Intercept"])

    def _declare_shrunk(self, builder: Builder, predictor: PredictorInfo) -> None:
        key, graph, coefs = self.key, builder.graph, self.names
        priors = [builder.priors.choose("b", key, coef=coef, describes=[SLOPES, NUMBER]) for coef in coefs]
        prior = priors[0].distribution
        if not isinstance(prior, Horseshoe | R2D2) or any(each.row.coef for each in priors):
            raise PriorError("A shrinkage prior is for all the slopes together, so none can have a prior of its own.")
        sds = graph.derive(key.name(stem="sdb"), prior_sds(builder, predictor, prior, len(coefs)))
        graph.report(sds, Role.SLOPE_SD, [key.name(coef, stem="sdb") for coef in coefs], owner=key, coefs=coefs)
        self.vector = placeholder(key.name(stem="b"), len(coefs))
        names, labels = ([key.name(coef, stem=stem) for coef in coefs] for stem in ("b", ""))
        graph.report(self.vector, Role.SLOPE, names, labels=labels, owner=key, coefs=coefs)
        graph.level_sets.append(LevelSet(Effects((self.vector,), [[sds]]), lambda: [self.columns.T]))

    def _offset(self, rows: Rows) -> np.ndarray | None:
        return rows.once((self.state, "offset"), lambda: self.state.design.offset(rows.frame))

    def evaluate(self, rows: Rows) -> Mapping[str, Value]:
        # A prediction starts from b_Intercept, since a user's own table of draws may have no other.
        level = self.at_means if rows.for_sampler or not self.centred else self.at_zero + self.centring()
        offset = self._offset(rows)
        parts = {OTHER: level if offset is None else level + offset}
        if self.vector is not None:
            parts[self.vector.payload] = matvec(self.state.columns(rows), self.vector)
        return parts

    def described(self) -> Sequence[Coefficient | Part]:
        design, found = self.state.design, list[Coefficient | Part]()
        if design.intercept and not (self.centred and self.intercept_prior is None):
            found.append(Coefficient(self.key.name("Intercept", stem="b"), "Intercept", kind="intercept"))
        for term in design.terms:
            (coding, *others), labels = term.codings, design.names[term.columns]
            for at, label in enumerate(labels):
                known = Coefficient(self.key.name(label, stem="b"), label, term.label, term.variables, nodes=term.nodes)
                if not others and coding.levels and coding.contrasts is None:
                    against = label_text(coding.levels[0]) if len(labels) < len(coding.levels) else ""
                    level = label_text(coding.levels[at - len(labels)])
                    known = replace(known, kind="level" if against else "cell", level=level, reference=against)
                elif not others and not coding.levels and isinstance(coding.node, Name):
                    known = replace(known, kind="number")
                found.append(known)
        return [*found, *(Part("offset", deparse(node), nodes=(node,)) for node in design.offsets)]

    def effects(self, frame: Frame) -> Sequence[tuple[str, ...]]:
        return [term.variables for term in self.state.design.terms]

    def categorical(self, frame: Frame) -> Sequence[str]:
        return read_as_categories(self.state.design, frame)
