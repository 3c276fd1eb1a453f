"""Group-level terms, such as (1 + x | g)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from credibly.errors import DataError, FormulaError, listing
from credibly.formula import Design, Frame, GroupSpec, Node
from credibly.formula.terms import term_label
from credibly.kernel.expr import Value
from credibly.model.request import GroupEffect, Request
from credibly.model.structure import Part
from credibly.model.variables import Role
from credibly.records import Stored
from credibly.regression.builder import Builder
from credibly.regression.predictor_info import PredictorInfo
from credibly.regression.rows import Rows, TrainingData
from credibly.regression.scale import column_spreads
from credibly.regression.terms.correlations import require_few_enough
from credibly.regression.terms.group_levels import GroupLevels
from credibly.regression.terms.grouping import Grouping, VaryingCoefficient, levels_of_rows
from credibly.regression.terms.known_covariance import KnownCovariance
from credibly.regression.terms.level_covariance import LevelCovariance, LevelCovarianceState
from credibly.regression.terms.population import read_as_categories
from credibly.regression.terms.term import Term, TermState

# Every way to relate the levels of a group, each of which is an argument of gr().
LEVEL_COVARIANCES: tuple[type[LevelCovariance], ...] = (KnownCovariance,)


@dataclass(frozen=True, eq=False)
class GroupState(TermState):
    stored_kind = "group"
    design: Annotated[Design, Stored("design")]
    levels: Annotated[GroupLevels, Stored("levels")]
    covariance: Annotated[LevelCovarianceState | None, Stored("covariance")]


def _level_covariance(spec: GroupSpec) -> LevelCovariance | None:
    kinds = {kind.option: kind for kind in LEVEL_COVARIANCES}
    for option, _ in spec.options:
        if option not in kinds:
            function, own = ("mm", ["weights", "scale"]) if spec.membership else ("gr", [])
            options = listing(["cor", "id", *own, *kinds])
            raise FormulaError(f"{function}({option} = ...) isn't supported. {function}() takes {options}.")
    return next((kinds[option](value, spec.name) for option, value in spec.options), None)


class GroupTerm(Term[GroupState]):
    """Terms that vary by the same factor share a `Grouping`, which holds the levels and correlates the effects."""

    def __init__(self, spec: GroupSpec) -> None:
        self.spec, self.nodes, self.covariance = spec, spec.nodes, _level_covariance(spec)
        varying = ["1" if spec.predictor.intercept else "0", *map(term_label, spec.predictor.terms)]
        self.label = f"({' + '.join(varying)} | {spec.name})"
        self.matrices = self.covariance.matrices if self.covariance else ()

    def learn(self, data: TrainingData) -> GroupState:
        name, (levels, codes) = self.spec.name, levels_of_rows(self.spec, data.rows)
        if len(levels) < 2:
            raise DataError(
                f"The group {name!r} has only one level, {listing(levels.labels)}, so its effect can't be told "
                "apart from the population's. Leave the group term out."
            )
        design = Design.learn(self.spec.predictor, data.frame)
        if self.covariance is None:
            return GroupState(design, levels, None)
        return GroupState(design, levels, self.covariance.learn(data, levels.labels, np.bincount(codes.ravel())))

    def declare(self, state: GroupState, builder: Builder, predictor: PredictorInfo) -> None:
        spec, owner, self.design = self.spec, predictor.key, state.design
        self.grouping = builder.shared((Grouping, spec.name), lambda: self._new_grouping(state, builder))
        if self.grouping.spec.membership != spec.membership:
            raise FormulaError(f"The terms that vary by {spec.name!r} must all have the same weights.")
        if self.grouping.spec.options != spec.options:
            raise FormulaError(
                f"The terms that vary by {spec.name!r} must all relate its levels in the same way. For effects of two "
                "kinds, copy the column under another name, and give each term its own."
            )
        require_few_enough(len(self.design.names) if spec.correlated else 1, spec.name)
        earlier = {each.name for each in self.grouping.coefficients if each.owner == owner}
        if twice := earlier.intersection(self.design.names):
            raise FormulaError(
                f"{listing(twice)} varies by {spec.name!r} in two terms. Each has an intercept unless it starts "
                "with 0 +."
            )
        columns = self._columns(builder.data.rows)
        self.coefficients: list[VaryingCoefficient] = []
        for coef, column, spread in zip(self.design.names, columns.T, column_spreads(columns), strict=True):
            label, typical = owner.name(coef), 0.5 * predictor.scale.width / spread / self.grouping.level_sd
            sd = builder.sd(f"sd_{spec.name}__{label}", "sd", predictor, typical, group=spec.name, coef=coef)
            builder.graph.report(sd, Role.GROUP_SD, labels=[f"sd({label})"], owner=owner, group=spec.name, coefs=[coef])
            correlated_with = (spec.id or self) if spec.correlated else (self, coef)
            self.coefficients.append(self.grouping.add(builder, owner, coef, column, sd, correlated_with))

    def _new_grouping(self, state: GroupState, builder: Builder) -> Grouping:
        if self.covariance:
            self.covariance.declare(state.covariance, builder, state.levels.labels)
        return Grouping(self.spec, state.levels, self.covariance)

    def evaluate(self, rows: Rows) -> Mapping[str, Value]:
        if not (kept := self._kept(rows.request)):
            return {}
        codes, effects = self.grouping.on(rows)
        multipliers = [1] if self._is_only_intercept(kept) else self.multipliers(rows)
        memberships = list(zip(codes, self.grouping.weights(rows.frame), strict=True))
        return {
            self.coefficients[at].independent.payload: sum(
                multipliers[at] * weight * effects[self.coefficients[at]][levels] for levels, weight in memberships
            )
            for at in kept
        }

    def _columns(self, rows: Rows) -> np.ndarray:
        return rows.once(self.design, lambda: self.design.matrix(rows.frame))

    def multipliers(self, rows: Rows) -> list[Value]:
        """What each row multiplies each coefficient by."""
        return [1 if at == 0 and self.design.intercept else column for at, column in enumerate(self._columns(rows).T)]

    @cached_property
    def group_effects(self) -> list[GroupEffect]:
        """For each coefficient, what `re_formula` would name it by."""
        terms = [frozenset(term.nodes) for term in self.design.terms for _ in self.design.names[term.columns]]
        terms = [frozenset(), *terms] if self.design.intercept else terms
        return [(frozenset(self.spec.factors), term) for term in terms]

    def _kept(self, request: Request) -> list[int]:
        """The positions of the coefficients that the request's `re_formula` keeps."""
        wanted = None if self.spec.name in request.fitted_groups else request.kept_effects
        return [at for at, effect in enumerate(self.group_effects) if wanted is None or effect in wanted]

    def _is_only_intercept(self, kept: list[int]) -> bool:
        return self.design.intercept and kept == [0]

    def needs(self, request: Request) -> Sequence[Node]:
        if request.averages_over(self.spec.name):
            return self.nodes if self.spec.membership else self.spec.predictor.nodes
        if not (kept := self._kept(request)):
            return ()
        return self.grouping.nodes if self._is_only_intercept(kept) else self.nodes

    def described(self) -> Sequence[Part]:
        spec, matrix = self.spec, self.covariance.symbol if self.covariance else ""
        return [Part("group", spec.name, self.design.names, spec.correlated, spec.nodes, level_covariance=matrix)]

    def categorical(self, frame: Frame) -> Sequence[str]:
        return [*self.spec.factors, *read_as_categories(self.design, frame)]
