"""Group-level terms, such as (1 + x | g)."""

from collections.abc import Sequence
from functools import cached_property

from credibly.errors import ArgumentError, FormulaError, listing
from credibly.formula import GroupSpec, Node, read_formula
from credibly.kernel.expr import Value, placeholder
from credibly.model.definition import MARGINAL, Request
from credibly.model.structure import Part
from credibly.regression.terms.context import Context, Rank
from credibly.regression.terms.correlations import require_few_enough
from credibly.regression.terms.grouping import Grouping
from credibly.regression.terms.population import column_spreads, read_as_categories
from credibly.regression.terms.term import Place, Term, View

NO_GROUPS = ("NA", "~0", "~1")


class GroupTerm(Term):
    def __init__(self, spec: GroupSpec) -> None:
        self.spec, self.nodes = spec, spec.nodes
        for keyword, _ in spec.options:
            raise FormulaError(f"gr({keyword} = ...) isn't supported. gr() takes cor and id.")

    def declare(self, context: Context, place: Place) -> None:
        spec, frame, self.address = self.spec, context.frame, place.address
        if spec.name not in context.pools:
            context.pools[spec.name] = Grouping(spec, frame)
        grouping = context.pools[spec.name]
        assert isinstance(grouping, Grouping)
        if grouping.spec.membership != spec.membership:
            raise FormulaError(f"The terms that vary by {spec.name!r} must all have the same weights.")
        self.design = context.design(f"design_{spec.name}_{len(grouping.terms)}", spec.predictor)
        require_few_enough(len(self.design.names) * spec.correlated, spec.name)
        self.grouping, self.columns = grouping, self.design.matrix(frame)
        for earlier in grouping.terms:
            if earlier.address == self.address and (twice := set(earlier.design.names) & set(self.design.names)):
                raise FormulaError(
                    f"{listing(twice)} varies by {spec.name!r} in two terms. Each has an intercept unless it starts "
                    "with 0 +."
                )
        grouping.terms.append(self)
        self.vectors, self.sds = [], []
        for coef, spread in zip(self.design.names, column_spreads(self.columns), strict=True):
            label, typical = self.address.name(coef), 0.5 * place.scale.width / spread
            name = f"sd_{spec.name}__{label}"
            self.sds.append(context.spread(name, "sd", place, typical, group=spec.name, coef=coef))
            context.graph.report(self.sds[-1], [name], Rank.SD, grouping.heading, [f"sd({label})"])
            self.vectors.append(placeholder(f"r_{spec.name}__{label}", len(grouping.labels)))

    @cached_property
    def _term_of_coef(self) -> list[frozenset[Node]]:
        terms = [frozenset(term.nodes) for term in self.design.terms for _ in self.design.names[term.columns]]
        return [frozenset()] * self.design.intercept + terms

    def chosen(self, request: Request | None) -> list[int]:
        """The coefficients that the request's `re_formula` keeps."""
        whole = request is None or self.spec.name in request.fitted_groups
        wanted = None if whole or request is None else kept_terms(request.re_formula)
        group = frozenset(self.spec.factors)
        return [at for at, term in enumerate(self._term_of_coef) if wanted is None or (group, term) in wanted]

    def described(self) -> Sequence[Part]:
        return [Part("group", self.spec.name, self.design.names, self.spec.correlated)]

    def categorical(self) -> Sequence[str]:
        return [*self.spec.factors, *read_as_categories(self.design, self.grouping.frame)]

    def offers(self) -> set[tuple[frozenset[str], frozenset[Node]]]:
        return {(frozenset(self.spec.factors), term) for term in self._term_of_coef}

    def is_averaged_over(self, request: Request) -> bool:
        return request.re_formula == MARGINAL and self.spec.name not in request.fitted_groups

    def needs(self, request: Request) -> Sequence[Node]:
        if self.is_averaged_over(request):
            return self.nodes if self.spec.membership else self.spec.predictor.nodes
        chosen = self.chosen(request)
        return () if not chosen else self.grouping.nodes if self._only_intercept(chosen) else self.nodes

    def _only_intercept(self, chosen: list[int]) -> bool:
        return self.design.intercept and chosen == [0]

    def loads(self, view: View) -> list[Value]:
        """What each row multiplies each coefficient by."""
        columns = self.columns if view.frame is self.grouping.frame else self.design.matrix(view.frame)
        return [1 if at == 0 and self.design.intercept else column for at, column in enumerate(columns.T)]

    def parts(self, view: View) -> dict[str, Value]:
        if not (chosen := self.chosen(view.request)):
            return {}
        codes, count = self.grouping.levels_of(view)
        loads = [1] if self._only_intercept(chosen) else self.loads(view)
        memberships = list(zip(codes, self.grouping.weights(view.frame), strict=True))
        vectors = {at: placeholder(self.vectors[at].payload, count) for at in chosen}
        return {
            vector.payload: sum(loads[at] * weight * vector[levels] for levels, weight in memberships)
            for at, vector in vectors.items()
        }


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
