"""One grouping factor, and the effects of every coefficient that varies by it, in whichever formula."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from credibly.distributions.base import NON_NEGATIVE, POSITIVE
from credibly.draws.labels import Label
from credibly.errors import DataError, listing
from credibly.families.outcomes import require
from credibly.formula import Frame, GroupSpec, deparse, label_text, unique_names
from credibly.kernel.expr import Expr, Value, placeholder
from credibly.kernel.small_matrices import Lower
from credibly.memory import require_memory
from credibly.model.levels import MOST_DENSE_EFFECTS, Effects, LevelSet, Loading
from credibly.model.request import NewLevels
from credibly.model.variables import ParameterKey, Role
from credibly.regression.builder import Builder
from credibly.regression.rows import Rows
from credibly.regression.terms.correlations import declare_correlations
from credibly.regression.terms.group_levels import GroupLevels, levels_in
from credibly.regression.terms.level_covariance import LevelCovariance
from credibly.streams import stream

MOST_JOINED = 6  # up to this many, uncorrelated coefficients are standardised together all the same


@dataclass(frozen=True, eq=False)
class VaryingCoefficient:
    owner: ParameterKey
    name: str
    column: np.ndarray  # what each training row multiplies it by
    sd: Expr
    correlated_with: Hashable  # those that have the same value here are correlated
    effects: Expr  # by level
    independent: Expr  # what the sampler moves: the effects themselves, unless the levels are related


class RowLevels(NamedTuple):
    codes: Sequence[np.ndarray]  # each row's level, for each membership: there is one, unless the group is an mm()
    effects: Mapping[VaryingCoefficient, Expr]  # those of the fitted levels, followed by any new ones'


def levels_of_rows(spec: GroupSpec, rows: Rows) -> tuple[GroupLevels, np.ndarray]:
    return rows.once((GroupLevels, spec.name, spec.factors), lambda: levels_in(spec, rows.frame))


class Grouping:
    """It declares the effects once every term has added its coefficients, since they may be correlated."""

    def __init__(self, spec: GroupSpec, levels: GroupLevels, covariance: LevelCovariance | None) -> None:
        self.spec, self.name, self.levels, self.covariance = spec, spec.name, levels, covariance
        self.nodes = spec.nodes[len(spec.predictor.nodes) :]
        self.level_sd = np.float64(covariance.typical_sd) if covariance else 1  # as a multiple of a coefficient's sd
        self.coefficients: list[VaryingCoefficient] = []

    # Declaring

    def add(
        self, builder: Builder, owner: ParameterKey, name: str, column: np.ndarray, sd: Expr, correlated_with: Hashable
    ) -> VaryingCoefficient:
        key = f"r_{self.name}__{owner.name(name)}"
        effects = independent = placeholder(key, len(self.levels))
        if self.covariance:
            independent = placeholder(f"{key}#independent", len(self.levels))
            effects = builder.graph.derive(key, self.covariance.correlated(independent))
        self.coefficients.append(VaryingCoefficient(owner, name, column, sd, correlated_with, effects, independent))
        return self.coefficients[-1]

    def finish(self, builder: Builder) -> None:
        self._report(builder)
        correlated: dict[Hashable, list[VaryingCoefficient]] = {}
        for coefficient in self.coefficients:
            correlated.setdefault(coefficient.correlated_with, []).append(coefficient)
        blocks = [(members, self._covariance_factor(builder, members)) for members in correlated.values()]
        if len(self.coefficients) <= MOST_JOINED:
            joined: Lower = []
            for _, factor in blocks:
                joined += [[0] * len(joined) + row for row in factor]
            blocks = [([member for members in correlated.values() for member in members], joined)]
        self.sets = [self._level_set(builder.data.rows, members, factor) for members, factor in blocks]
        builder.graph.level_sets += self.sets

    def _covariance_factor(self, builder: Builder, members: Sequence[VaryingCoefficient]) -> Lower:
        labels, sds = [each.owner.name(each.name) for each in members], [each.sd for each in members]
        return declare_correlations(builder, "cor", self.name, labels, sds, Role.GROUP_CORRELATION)

    def _level_set(self, rows: Rows, members: Sequence[VaryingCoefficient], factor: Lower) -> LevelSet:
        codes = self.on(rows).codes

        def loading(column: np.ndarray) -> Loading:
            from scipy import sparse

            starts, shape = np.arange(len(column) + 1), (len(self.levels), len(column))
            pairs = zip(codes, self.weights(rows.frame), strict=True)
            by_level = reduce(add, (sparse.csc_array((column * weight, own, starts), shape) for own, weight in pairs))
            return self.covariance.loading(by_level) if self.covariance else by_level

        # Related levels share their rows, so standardising each alone leaves some correlation for the metric to learn.
        dense = self.covariance is not None and len(self.levels) * len(members) <= MOST_DENSE_EFFECTS
        return LevelSet(
            Effects(tuple(each.independent for each in members), factor, local=not dense),
            lambda: [loading(each.column) for each in members],
            codes[0] if len(codes) == 1 and not self.covariance else None,
        )

    def _report(self, builder: Builder) -> None:
        builder.graph.levels[self.name] = labels = self.levels.labels
        levels = unique_names([re.sub(r"\s", ".", label_text(label)) for label in labels])
        by_array: dict[str, dict[str, list[str]]] = {}
        for each in self.coefficients:
            array = "__".join(filter(None, (f"r_{self.name}", each.owner.prefix)))
            names = by_array.setdefault(array, {})[each.name] = [f"{array}[{level},{each.name}]" for level in levels]
            coefs = [each.name] * len(names)
            builder.graph.report(each.effects, Role.GROUP_EFFECT, names, owner=each.owner, group=self.name, coefs=coefs)
        for array, by_coef in by_array.items():
            builder.graph.index(array, np.array(list(by_coef.values()), dtype=object).T, labels, list(by_coef))

    # Evaluating

    def weights(self, frame: Frame) -> list[Value]:
        """The weight of each membership in each row."""
        membership = self.spec.membership
        if not (membership and membership.weights):
            count = len(self.spec.factors) if membership else 1
            return [1 / count] * count
        weights = np.array([frame.numbers(node) for node in membership.weights])
        if membership.scale:
            for node, column in zip(membership.weights, weights, strict=True):
                require(NON_NEGATIVE, column, f"The weight {deparse(node)!r}", frame.table.rows)
            require(POSITIVE, weights.sum(axis=0), f"The sum of the weights of {self.name!r}", frame.table.rows)
            weights /= weights.sum(axis=0)
        return list(weights)

    def relative_sd(self, rows: Rows) -> Value:
        """Over the population of levels: the sd of a row's effect, as a multiple of the coefficient's sd."""
        if not self.spec.membership:
            return self.level_sd
        members = list(zip(levels_of_rows(self.spec, rows)[1], self.weights(rows.frame), strict=True))
        return self.level_sd * np.sqrt(sum(a * b * (one == other) for one, a in members for other, b in members))

    def on(self, rows: Rows) -> RowLevels:
        """The rows' levels. Those that the fit hasn't seen get their draws here, once for all terms."""

        def fitted_or_new() -> RowLevels:
            present, codes = levels_of_rows(self.spec, rows)
            positions = self.levels.positions(present)
            effects = {each: each.effects for each in self.coefficients}
            if (unseen := positions < 0).any():
                positions[unseen] = len(self.levels) + np.arange(unseen.sum())
                effects = self._with_new_levels(rows, [present.labels[at] for at in np.flatnonzero(unseen)])
            return RowLevels(list(positions[codes]), effects)

        return rows.once_per_request(self, fitted_or_new)

    def _with_new_levels(self, rows: Rows, labels: Sequence[Label]) -> dict[VaryingCoefficient, Expr]:
        request, draws, count = rows.request, rows.draws, len(labels)
        if not request.allow_new_levels:
            advice = (
                "Pass allow_new_levels=True to simulate their effects, or re_formula='NA' to leave group effects out."
            )
            message = f"The group {self.name!r} has levels that the fit hasn't seen: {listing(labels)}."
            raise DataError(message if rows.is_training else f"{message} {advice}")
        what = f"The effects of {count:,} new levels of {self.name!r}"
        require_memory(3 * len(self.coefficients) * count * draws.count, what, "Ask for fewer draws with `ndraws`.")
        # With one seed, the same new levels get the same effects in every call, and other levels independent ones.
        rng = stream(draws.seed, self.name, list(map(label_text, labels)))
        fitted = {each: draws.values[each.effects.payload] for each in self.coefficients}
        if request.sample_new_levels is NewLevels.FITTED_NORMAL:
            drawn = {
                key: values
                for each in self.sets
                for key, values in each.effects.simulate(rng, draws.values, count, draws.count).items()
            }
            new = {each: drawn[each.independent.payload] for each in fitted}
            if self.covariance:
                new = {each: self.covariance.new_effects(labels, fitted[each], new[each]) for each in fitted}
        else:
            in_each_draw = request.sample_new_levels is NewLevels.ANY_LEVEL_IN_EACH_DRAW
            borrowed = rng.integers(len(self.levels), size=(count, draws.count if in_each_draw else 1))
            new = {each: values[borrowed, np.arange(draws.count)] for each, values in fitted.items()}
        return {each: draws.add(each.effects.payload, np.vstack([fitted[each], new[each]])) for each in fitted}
