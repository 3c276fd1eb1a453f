"""Group-level terms, such as (1 + x | g)."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from credibly.distributions.base import POSITIVE
from credibly.errors import ArgumentError, DataError, FormulaError, listing
from credibly.formula import Design, Frame, GroupSpec, Name, Node, label_text, match_levels, read_formula
from credibly.kernel import small_matrices as m
from credibly.kernel.expr import Expr, Value, placeholder
from credibly.model.correlation import Correlation, pairs
from credibly.model.levels import Effects
from credibly.model.priors import Lkj
from credibly.model.source import Request
from credibly.model.structure import Part
from credibly.regression.scale import number
from credibly.regression.sheet import Address
from credibly.regression.terms.population import column_spreads, read_as_categories
from credibly.regression.terms.term import Context, LevelSet, Place, Rank, Term, View

MOST_CORRELATED = 40  # the code for a level's linear algebra grows as the cube of this
MOST_JOINED = 6  # up to this many, uncorrelated coefficients are standardised together all the same
NO_GROUPS, MARGINAL = ("NA", "~0", "~1"), "marginal"


def unique_names(texts: Sequence[str]) -> list[str]:
    taken, names = set(texts), []
    seen: Counter[str] = Counter()
    for text in texts:
        name = text
        while seen[text] and name in taken:
            name, seen[text] = f"{text}.{seen[text]}", seen[text] + 1
        seen[text] = max(seen[text], 1)
        taken.add(name)
        names.append(name)
    return names


def _combined(codes: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's number among the combinations that occur, and a first row for each of them."""
    joint = codes[0]
    for more in codes[1:]:
        joint = np.unique(joint, return_inverse=True)[1] * (more.max() + 1) + more
    _, first, joint = np.unique(joint, return_index=True, return_inverse=True)
    return joint, first


class Grouping:
    """The levels of one grouping factor, and every term that varies by them."""

    def __init__(self, spec: GroupSpec, frame: Frame) -> None:
        self.name, self.nodes, self.frame = spec.name, tuple(map(Name, spec.factors)), frame
        self.factors = [frame.factor(node) for node in self.nodes]
        self.codes, first = _combined([factor.codes for factor in self.factors])
        self.parts = np.array([factor.codes[first] for factor in self.factors])
        self.labels = self._labels(self.factors, first)
        if len(self.labels) < 2:
            raise DataError(
                f"The group {self.name!r} has only one level, {listing(self.labels)}, so its effect can't be told apart "
                "from the population's. Leave the group term out."
            )
        self.terms: list[GroupTerm] = []
        self.heading = f"Multilevel Hyperparameters\n~{self.name} (Number of levels: {len(self.labels)})"

    @staticmethod
    def _labels(factors: Sequence[Any], rows: np.ndarray) -> list[Any]:
        columns = [[factor.levels[code] for code in factor.codes[rows].tolist()] for factor in factors]
        if len(columns) == 1:
            return columns[0]
        return unique_names(["_".join(map(label_text, parts)) for parts in zip(*columns, strict=True)])

    def close(self, context: Context) -> Sequence[LevelSet]:
        self._report_levels(context)
        linked: dict[Any, list[tuple[GroupTerm, int]]] = {}
        for term in self.terms:
            for at in range(len(term.design.names)):
                linked.setdefault((term.spec.id or term) if term.spec.correlated else (term, at), []).append((term, at))
        blocks = [(members, self._factor(context, members)) for members in linked.values()]
        if sum(map(len, linked.values())) <= MOST_JOINED:
            joined: m.Lower = []
            for _, factor in blocks:
                joined += [[0] * len(joined) + row for row in factor]
            blocks = [([member for members in linked.values() for member in members], joined)]
        self.sets = [self._level_set(members, factor) for members, factor in blocks]
        return self.sets

    def _level_set(self, members: Sequence[tuple["GroupTerm", int]], factor: m.Lower) -> LevelSet:
        def loadings() -> list[Any]:
            from scipy import sparse

            rows = len(self.codes)
            layout, shape = (self.codes, np.arange(rows + 1)), (len(self.labels), rows)
            return [sparse.csc_array((term.columns[:, at], *layout), shape=shape) for term, at in members]

        effects = Effects(tuple(term.vectors[at] for term, at in members), factor)
        return LevelSet(effects, [term for term, _ in members], loadings, self.codes)

    def _report_levels(self, context: Context) -> None:
        levels = unique_names([re.sub(r"\s", ".", label_text(label)) for label in self.labels])
        by_term = context.story.groups.setdefault(self.name, (tuple(self.labels), {}))[1]
        by_array: dict[str, dict[str, list[str]]] = {}
        for term in self.terms:
            array = "__".join(filter(None, (f"r_{self.name}", term.address.prefix)))
            for coef, effect in zip(term.design.names, term.vectors, strict=True):
                names = by_array.setdefault(array, {})[coef] = [f"{array}[{level},{coef}]" for level in levels]
                context.story.report(effect, names, Rank.LEVEL)
                by_term[term.address.name(coef)] = names
        for array, by_coef in by_array.items():
            context.story.index(array, np.array(list(by_coef.values()), dtype=object).T, self.labels, list(by_coef))

    def _factor(self, context: Context, members: Sequence[tuple["GroupTerm", int]]) -> m.Lower:
        sds = [term.sds[at] for term, at in members]
        if len(members) == 1:
            return [sds]
        if len(members) > MOST_CORRELATED:
            raise FormulaError(
                f"{len(members)} coefficients are correlated across {self.name!r}, and the limit is {MOST_CORRELATED}. "
                "Use || for no correlations or, for a factor f, (1 | g) + (1 | g:f)."
            )
        coefs = [term.address.name(term.design.names[at]) for term, at in members]
        couples = [(coefs[j], coefs[i]) for j, i in pairs(len(coefs))]
        names = tuple(f"cor_{self.name}__{a}__{b}" for a, b in couples)
        choice = context.priors.choose(
            "cor", Address(), group=self.name, default="lkj(1)", weak="lkj(2)", describes=Lkj.describes
        )
        assert isinstance(choice.distribution, Lkj)
        block = Correlation(names[0], len(coefs), choice.distribution, names)
        context.story.blocks.append(block)
        context.note(names, [choice] * len(names))
        context.story.prior_names.setdefault(f"prior_cor_{self.name}", names[0])
        context.story.report(block.value, names, Rank.COR, self.heading, [f"cor({a},{b})" for a, b in couples])
        return [[sd * entry for entry in row] for sd, row in zip(sds, block.factor, strict=True)]

    def levels_of(self, view: View) -> tuple[np.ndarray, int]:
        """Each row's level, and how many levels there are. New ones follow the fitted ones, and get draws here."""
        if view.frame is self.frame:
            return self.codes, len(self.labels)
        if self not in view.shared:
            view.shared[self] = self._match(view)
        return view.shared[self]

    def _match(self, view: View) -> tuple[np.ndarray, int]:
        assert view.request is not None
        factors, fitted = [view.frame.factor(node) for node in self.nodes], len(self.labels)
        codes, first = _combined([factor.codes for factor in factors])
        known = {tuple(parts): level for level, parts in enumerate(self.parts.T.tolist())}
        matched = [
            match_levels(new.levels, old.levels)[new.codes[first]]
            for new, old in zip(factors, self.factors, strict=True)
        ]
        levels = np.array([known.get(parts, -1) for parts in zip(*(part.tolist() for part in matched), strict=True)])
        unseen = levels < 0
        if unseen.any():
            if not view.request.allow_new_levels:
                raise DataError(
                    f"The group {self.name!r} has levels that the fit hasn't seen: {listing(self._labels(factors, first[unseen]))}. "
                    "Pass allow_new_levels=True to simulate their effects, or re_formula='NA' to leave group effects out."
                )
            levels[unseen] = fitted + np.arange(unseen.sum())
            self._extend(view, view.request.sample_new_levels, int(unseen.sum()))
        return levels[codes], fitted + int(unseen.sum())

    def _extend(self, view: View, method: str, count: int) -> None:
        keys = [vector.payload for each in self.sets for vector in each.effects.vectors]
        fitted, ndraws = view.given[keys[0]].shape
        new: dict[str, np.ndarray] = {}
        if method == "gaussian":
            for each in self.sets:
                new |= each.effects.simulate(view.rng, view.given, count, ndraws)
        else:
            borrowed = view.rng.integers(fitted, size=(count, ndraws if method == "uncertainty" else 1))
            new = {key: view.given[key][borrowed, np.arange(ndraws)] for key in keys}
        for key in keys:
            view.given[key] = np.vstack([view.given[key], new[key]])


class GroupTerm(Term):
    def __init__(self, spec: GroupSpec) -> None:
        self.spec, self.nodes = spec, spec.nodes

    def declare(self, context: Context, place: Place) -> None:
        spec, frame, self.address = self.spec, context.frame, place.address
        if spec.name not in context.pools:
            context.pools[spec.name] = Grouping(spec, frame)
        grouping = context.pools[spec.name]
        assert isinstance(grouping, Grouping)
        key = f"design_{spec.name}_{len(grouping.terms)}"
        self.design = Design.from_state(context.recall(key, lambda: Design.learn(spec.predictor, frame).state()))
        self.grouping, self.columns = grouping, self.design.matrix(frame)
        for earlier in grouping.terms:
            if earlier.address == self.address and (twice := set(earlier.design.names) & set(self.design.names)):
                raise FormulaError(
                    f"{listing(twice)} varies by {spec.name!r} in two terms. Each has an intercept unless it starts with 0 +."
                )
        grouping.terms.append(self)
        self.vectors, self.sds = [], []
        for coef, spread in zip(self.design.names, column_spreads(self.columns), strict=True):
            label, typical = self.address.name(coef), 0.5 * place.scale.width / spread
            name = f"sd_{spec.name}__{label}"
            choice = context.priors.choose(
                "sd",
                self.address,
                group=spec.name,
                coef=coef,
                default=f"student_t(3, 0, {number(place.scale.spread)})",
                support=POSITIVE,
                weak=f"exponential({number(0.5 / typical, 2)})",
            )
            self.sds.append(context.scalar(name, choice, typical, typical))
            context.story.report(self.sds[-1], [name], Rank.SD, grouping.heading, [f"sd({label})"])
            self.vectors.append(placeholder(f"r_{spec.name}__{label}", len(grouping.labels)))

    @cached_property
    def _term_of_coef(self) -> list[frozenset[Node]]:
        terms = [frozenset(term.nodes) for term in self.design.terms for _ in self.design.names[term.columns]]
        return [frozenset()] * self.design.intercept + terms

    def chosen(self, request: Request | None) -> list[int]:
        """The coefficients that the request's `re_formula` keeps."""
        wanted = None if request is None else kept_terms(request.re_formula)
        group = frozenset(self.spec.factors)
        return [at for at, term in enumerate(self._term_of_coef) if wanted is None or (group, term) in wanted]

    def described(self) -> Sequence[Part]:
        return [Part("group", self.spec.name, self.design.names, self.spec.correlated)]

    def categorical(self) -> Sequence[str]:
        return [*self.spec.factors, *read_as_categories(self.design, self.grouping.frame)]

    def offers(self) -> set[tuple[frozenset[str], frozenset[Node]]]:
        return {(frozenset(self.spec.factors), term) for term in self._term_of_coef}

    def needs(self, request: Request) -> Sequence[Node]:
        if request.re_formula == MARGINAL:
            return self.spec.predictor.nodes
        chosen = self.chosen(request)
        return () if not chosen else self.grouping.nodes if self._only_intercept(chosen) else self.nodes

    def _only_intercept(self, chosen: list[int]) -> bool:
        return self.design.intercept and chosen == [0]

    def loads(self, view: View) -> list[Value]:
        """What each row multiplies each coefficient by."""
        columns = self.columns if view.frame is self.grouping.frame else self.design.matrix(view.frame)
        return [1 if at == 0 and self.design.intercept else column for at, column in enumerate(columns.T)]

    def part(self, effects: Expr, view: View) -> Value:
        load = next(load for load, own in zip(self.loads(view), self.vectors, strict=True) if own is effects)
        return load * effects[self.grouping.codes]

    def contribution(self, view: View) -> Value:
        if not (chosen := self.chosen(view.request)):
            return 0
        codes, count = self.grouping.levels_of(view)
        loads = [1] if self._only_intercept(chosen) else self.loads(view)
        effects: list[Expr] = [placeholder(effect.payload, count) for effect in self.vectors]
        return sum(loads[at] * effects[at][codes] for at in chosen)


def kept_terms(re_formula: str | None) -> set[tuple[frozenset[str], frozenset[Node]]] | None:
    """The group and the term of each effect that `re_formula` names, or None for all."""
    if re_formula is None:
        return None
    if not isinstance(re_formula, str):
        raise ArgumentError("`re_formula` is None for all group terms, 'NA' for none, or text such as '~ (1 | g)'.")
    if re_formula.replace(" ", "") in (*NO_GROUPS, MARGINAL):
        return set()
    formula = read_formula(re_formula if "~" in re_formula else f"~ {re_formula}")
    if not formula.groups or formula.predictor.terms:
        raise ArgumentError(f"re_formula={re_formula!r} must hold only group terms, as in '~ (1 | g)', or be 'NA'.")
    return {
        (frozenset(spec.factors), frozenset(term))
        for spec in formula.groups
        for term in [()] * spec.predictor.intercept + list(spec.predictor.terms)
    }
