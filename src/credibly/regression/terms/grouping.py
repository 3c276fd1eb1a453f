"""The levels of one grouping factor, and the effects of every term that varies by them."""

import re
from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any

import numpy as np

from credibly.distributions.base import NON_NEGATIVE, POSITIVE
from credibly.errors import DataError, listing
from credibly.families.outcomes import require
from credibly.formula import Factor, Frame, GroupSpec, Name, deparse, label_text, match_levels, unique_names
from credibly.formula.labels import label_order
from credibly.kernel.expr import Value
from credibly.kernel.small_matrices import Lower
from credibly.memory import require_memory
from credibly.model.levels import Effects
from credibly.regression.terms.context import Context, Rank
from credibly.regression.terms.correlations import declare_correlations
from credibly.regression.terms.term import LevelSet, View
from credibly.streams import stream

if TYPE_CHECKING:
    from credibly.regression.terms.group import GroupTerm

MOST_JOINED = 6  # up to this many, uncorrelated coefficients are standardised together all the same
Members = Sequence[tuple["GroupTerm", int]]  # coefficients, by term and position


def _combined(factors: Sequence[Factor]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's number among the combinations that occur, and a first row for each of them."""
    joint = factors[0].codes
    for more in factors[1:]:
        joint = np.unique(joint, return_inverse=True)[1] * len(more.levels) + more.codes
    _, first, joint = np.unique(joint, return_index=True, return_inverse=True)
    return joint, first


def _labels(factors: Sequence[Factor], rows: np.ndarray) -> list[Any]:
    columns = [[factor.levels[code] for code in factor.codes[rows].tolist()] for factor in factors]
    if len(columns) == 1:
        return columns[0]
    return list(unique_names("_".join(map(label_text, parts)) for parts in zip(*columns, strict=True)))


def _end_to_end(factors: Sequence[Factor]) -> Factor:
    labels = list({label_text(level): level for factor in factors for level in factor.levels}.values())
    levels = tuple(labels[at] for at in label_order(labels))
    return Factor(np.concatenate([match_levels(factor.levels, levels)[factor.codes] for factor in factors]), levels)


class Grouping:
    """`codes` holds each row's level, in a line for each membership: one, unless the group is an mm()."""

    def __init__(self, spec: GroupSpec, frame: Frame) -> None:
        self.spec, self.name, self.frame = spec, spec.name, frame
        self.nodes = spec.nodes[len(spec.predictor.nodes) :]
        self.factors = self._factors(frame)
        codes, first = _combined(self.factors)
        self.codes, self.labels = codes.reshape(-1, len(frame)), _labels(self.factors, first)
        self.parts = np.array([factor.codes[first] for factor in self.factors])
        if len(self.labels) < 2:
            raise DataError(
                f"The group {self.name!r} has only one level, {listing(self.labels)}, so its effect can't be told "
                "apart from the population's. Leave the group term out."
            )
        self.terms: list[GroupTerm] = []
        self.heading = f"Multilevel Hyperparameters\n~{self.name} (Number of levels: {len(self.labels)})"

    def _factors(self, frame: Frame) -> list[Factor]:
        factors = [frame.factor(Name(name)) for name in self.spec.factors]
        return [_end_to_end(factors)] if self.spec.membership else factors

    def weights(self, frame: Frame) -> list[Value]:
        """The weight of each membership in each row."""
        membership, count = self.spec.membership, len(self.codes)
        if not (membership and membership.weights):
            return [1 / count] * count
        weights = np.array([frame.numbers(node) for node in membership.weights])
        if membership.scale:
            for node, column in zip(membership.weights, weights, strict=True):
                require(NON_NEGATIVE, column, f"The weight {deparse(node)!r}", frame.table.rows)
            require(POSITIVE, weights.sum(axis=0), f"The sum of the weights of {self.name!r}", frame.table.rows)
            weights /= weights.sum(axis=0)
        return list(weights)

    def spread(self, frame: Frame) -> Value:
        """The sd of a row's weighted sum of effects, over that of one level's."""
        if not self.spec.membership:
            return 1
        members = list(zip(self._factors(frame)[0].codes.reshape(-1, len(frame)), self.weights(frame), strict=True))
        return np.sqrt(sum(a * b * (first == second) for first, a in members for second, b in members))

    def close(self, context: Context) -> None:
        self._report_levels(context)
        linked: dict[Any, list[tuple[GroupTerm, int]]] = {}
        for term in self.terms:
            for at in range(len(term.vectors)):
                key = (term.spec.id or term) if term.spec.correlated else (term, at)
                linked.setdefault(key, []).append((term, at))
        blocks = [(members, self._factor(context, members)) for members in linked.values()]
        if sum(map(len, linked.values())) <= MOST_JOINED:
            joined: Lower = []
            for _, factor in blocks:
                joined += [[0] * len(joined) + row for row in factor]
            blocks = [([member for members in linked.values() for member in members], joined)]
        self.sets = [self._level_set(members, factor) for members, factor in blocks]
        context.sets += self.sets

    def _level_set(self, members: Members, factor: Lower) -> LevelSet:
        def loading(column: np.ndarray) -> Any:
            from scipy import sparse

            starts, shape = np.arange(len(column) + 1), (len(self.labels), len(column))
            pairs = zip(self.codes, self.weights(self.frame), strict=True)
            return reduce(add, (sparse.csc_array((column * weight, codes, starts), shape) for codes, weight in pairs))

        return LevelSet(
            Effects(tuple(term.vectors[at] for term, at in members), factor),
            [term for term, _ in members],
            lambda: [loading(term.columns[:, at]) for term, at in members],
            self.codes[0] if len(self.codes) == 1 else None,
        )

    def _report_levels(self, context: Context) -> None:
        levels = unique_names([re.sub(r"\s", ".", label_text(label)) for label in self.labels])
        by_term = context.graph.groups.setdefault(self.name, (tuple(self.labels), {}))[1]
        by_array: dict[str, dict[str, list[str]]] = {}
        for term in self.terms:
            array = "__".join(filter(None, (f"r_{self.name}", term.address.prefix)))
            for coef, vector in zip(term.design.names, term.vectors, strict=True):
                names = [f"{array}[{level},{coef}]" for level in levels]
                by_array.setdefault(array, {})[coef] = by_term[term.address.name(coef)] = names
                context.graph.report(vector, names, Rank.LEVEL)
        for array, by_coef in by_array.items():
            context.graph.index(array, np.array(list(by_coef.values()), dtype=object).T, self.labels, list(by_coef))

    def _factor(self, context: Context, members: Members) -> Lower:
        labels, sds = zip(
            *((term.address.name(term.design.names[at]), term.sds[at]) for term, at in members), strict=True
        )
        return declare_correlations(context, "cor", self.name, labels, sds, Rank.COR, self.heading)

    def levels_of(self, view: View) -> tuple[Sequence[np.ndarray], int]:
        """The rows' levels, and how many levels there are. New ones follow the fitted ones, and get draws here."""
        if self not in view.shared:
            codes, count = (self.codes, len(self.labels)) if view.frame is self.frame else self._match(view)
            view.shared[self] = list(codes), count
        return view.shared[self]

    def _match(self, view: View) -> tuple[np.ndarray, int]:
        assert view.request is not None
        factors, fitted = self._factors(view.frame), len(self.labels)
        codes, first = _combined(factors)
        known = {tuple(parts): level for level, parts in enumerate(self.parts.T.tolist())}
        pairs = zip(factors, self.factors, strict=True)
        matched = [match_levels(new.levels, old.levels)[new.codes[first]].tolist() for new, old in pairs]
        levels = np.array([known.get(parts, -1) for parts in zip(*matched, strict=True)])
        unseen = levels < 0
        if unseen.any():
            if not view.request.allow_new_levels:
                raise DataError(
                    f"The group {self.name!r} has levels that the fit hasn't seen: "
                    f"{listing(_labels(factors, first[unseen]))}. Pass allow_new_levels=True to simulate their "
                    "effects, or re_formula='NA' to leave group effects out."
                )
            levels[unseen] = fitted + np.arange(unseen.sum())
            self._extend(view, view.request.sample_new_levels, _labels(factors, first[unseen]))
        return levels[codes].reshape(len(self.codes), -1), fitted + int(unseen.sum())

    def _extend(self, view: View, method: str, labels: Sequence[Any]) -> None:
        # With one seed, the same new levels get the same effects in every call, and other levels independent ones.
        rng, count = stream(view.seed, self.name, list(map(label_text, labels))), len(labels)
        keys = [vector.payload for each in self.sets for vector in each.effects.vectors]
        what = f"The effects of {count:,} new levels of {self.name!r}"
        require_memory(3 * len(keys) * count * view.ndraws, what, "Ask for fewer draws with `ndraws`.")
        new: dict[str, np.ndarray] = {}
        if method == "gaussian":
            for each in self.sets:
                new |= each.effects.simulate(rng, view.given, count, view.ndraws)
        else:
            borrowed = rng.integers(len(self.labels), size=(count, view.ndraws if method == "uncertainty" else 1))
            new = {key: view.given[key][borrowed, np.arange(view.ndraws)] for key in keys}
        for key in keys:
            view.given[key] = np.vstack([view.given[key], new[key]])
