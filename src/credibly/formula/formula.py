"""A formula's parts: the response and its additions, the population terms, and the group terms."""

from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from credibly.errors import FormulaError, warn
from credibly.formula.evaluation import BUILT_IN, check_functions
from credibly.formula.nodes import Call, Name, Node, children, is_call, variables, variables_in, walk
from credibly.formula.printing import deparse, is_operator, shown
from credibly.formula.syntax import parse
from credibly.formula.table import no_such_column
from credibly.formula.terms import BARS, DOT, Expansion, Term, expand

_INTERCEPT = Name("Intercept")


@dataclass(frozen=True)
class Predictor:
    """A sum of terms. `0 + Intercept` has both `intercept` and `raw_intercept`. `offsets` are what offset() holds."""

    intercept: bool = True
    raw_intercept: bool = False
    terms: tuple[Term, ...] = ()
    offsets: tuple[Node, ...] = ()

    @property
    def nodes(self) -> tuple[Node, ...]:
        """Every expression that the terms and offsets need, each once."""
        return tuple(dict.fromkeys(chain(*self.terms, self.offsets)))


@dataclass(frozen=True)
class GroupSpec:
    """Terms that vary by the levels of `factors`. Specs with the same `id` are correlated across formulas."""

    predictor: Predictor
    factors: tuple[str, ...]
    name: str
    correlated: bool = True
    id: str | None = None
    membership: "Membership | None" = None
    options: tuple[tuple[str, Node], ...] = ()  # the arguments of gr() or mm() that say how the levels are related

    @property
    def nodes(self) -> tuple[Node, ...]:
        """The expressions of its terms, then its grouping columns and their weights."""
        return (*self.predictor.nodes, *map(Name, self.factors), *(self.membership.weights if self.membership else ()))


@dataclass(frozen=True)
class Membership:
    """The multiple membership of mm(): each row is in a level of every column, with these or equal weights."""

    weights: tuple[Node, ...] = ()
    scale: bool = True


@dataclass(frozen=True)
class Formula:
    """A formula as read. `variables` names every column that it uses, in order."""

    text: str
    response: Node | None
    additions: Mapping[str, Call] = field(hash=False)
    predictor: Predictor
    groups: tuple[GroupSpec, ...]
    variables: tuple[str, ...] = ()
    specials: tuple[Term, ...] = ()  # the terms that call a special function, which the caller reads

    @property
    def nodes(self) -> tuple[Node, ...]:
        """Every expression that the formula uses, each once."""
        left = _left_nodes(self.response, self.additions)
        return tuple(dict.fromkeys(chain(left, self.predictor.nodes, *(group.nodes for group in self.groups))))


def read_formula(text: str, columns: Sequence[str] = (), special: Collection[str] = ()) -> Formula:
    """Read a formula as brms does. A `.` stands for those of the `columns` that aren't on the left side."""
    left, right = split_sides(text)
    response, additions = split_left(left)
    known, on_left = dict.fromkeys(columns), variables_in(_left_nodes(response, additions))
    expansion = expand(right, dot_columns(columns, on_left))
    groups = tuple(dict.fromkeys(spec for group in expansion.groups for spec in _group_specs(group, known)))
    predictor = _predictor(expansion, right, known)
    specials = dict.fromkeys(term for term in predictor.terms if special and any(is_call(n, *special) for n in term))
    predictor = replace(predictor, terms=tuple(term for term in predictor.terms if term not in specials))
    formula = Formula(text, response, additions, predictor, groups, specials=_in_order_of_parts(list(specials)))
    nodes = formula.nodes
    for node in nodes:
        if node is not response or not is_call(node, "cbind"):
            check_functions(node)
    if (response,) in formula.predictor.terms and response is not None:
        raise FormulaError(f"{shown(response)} is the response, so it can't also be a predictor.")
    return replace(formula, variables=columns_used(nodes, known))


def columns_used(nodes: Iterable[Node], columns: Container[str]) -> tuple[str, ...]:
    """The names in the expressions, less `pi`, `T` and `F` unless those are among the columns."""
    return tuple(name for name in variables_in(nodes) if name not in BUILT_IN or name in columns)


def dot_columns(columns: Sequence[str], on_left: Collection[str]) -> list[str]:
    return [name for name in columns if name not in on_left]


def split_sides(text: str) -> tuple[Node | None, Node]:
    """What stands before the ~, if anything, and what stands after it."""
    node = parse(text)
    if not is_call(node, "~"):
        raise FormulaError(f"{shown(node)} isn't a formula. Put ~ between the response and the predictors: y ~ x.")
    return node.args[0] if len(node.args) == 2 else None, node.args[-1]


def split_left(left: Node | None) -> tuple[Node | None, dict[str, Call]]:
    """The response, and the calls after its bar by name."""
    if left is None:
        return None, {}
    response, *after_bars = _flatten(left, "|")
    additions: dict[str, Call] = {}
    for node in chain.from_iterable(_flatten(part, "+") for part in after_bars):
        if not isinstance(node, Call) or is_operator(node) or node.function == "(":
            raise FormulaError(
                f"{shown(node)} can't stand after the response's bar. Write calls joined by +, "
                "as in y | trials(n) + weights(w) ~ x."
            )
        name = node.function.removeprefix("resp_")
        if name in additions:
            raise FormulaError(f"{name}() stands twice after the response. Keep one.")
        additions[name] = replace(node, function=name)
    return response, additions


def _flatten(node: Node, operator: str) -> list[Node]:
    def operands(part: Node) -> Sequence[Node]:
        return part.args if is_call(part, operator) and len(part.args) == 2 else ()

    return [part for part in walk(node, operands) if not operands(part)]


def _left_nodes(response: Node | None, additions: Mapping[str, Call]) -> list[Node]:
    return [*([] if response is None else [response]), *chain.from_iterable(map(children, additions.values()))]


def _predictor(expansion: Expansion, side: Node, columns: Collection[str]) -> Predictor:
    for node in expansion.idle:
        _report_idle(node, columns)
    raw = not expansion.intercept and (_INTERCEPT,) in expansion.terms and _INTERCEPT.name in variables(side)
    terms = [term for term in expansion.terms if not (raw and term == (_INTERCEPT,))]
    if raw and _INTERCEPT.name in columns:
        warn(
            "'0 + Intercept' means a column of ones, so the data's column 'Intercept' isn't used. Rename it to use it."
        )
    if _INTERCEPT.name not in columns and any(_INTERCEPT in term for term in terms):
        raise FormulaError("'Intercept' can only be a term of its own after '0 +', as in y ~ 0 + Intercept + x.")
    for offset in expansion.offsets:
        if len(offset.args) != 1 or offset.keywords:
            raise FormulaError(f"offset() takes one expression, so {shown(offset)} can't be read.")
    offsets = tuple(offset.args[0] for offset in expansion.offsets)
    return Predictor(expansion.intercept or raw, raw, _in_order_of_parts(terms), offsets)


def _in_order_of_parts(terms: Sequence[Term]) -> tuple[Term, ...]:
    """The terms with each interaction's parts in brms's order, that of first use: b:a + a + b has a:b."""
    order = {node: position for position, node in enumerate(dict.fromkeys(chain(*terms)))}
    return tuple(tuple(sorted(term, key=order.__getitem__)) for term in terms)


def _report_idle(node: Node, columns: Collection[str]) -> None:
    for name in columns_used([node], columns):
        if columns and name not in columns and name != DOT.name:
            raise no_such_column(name, columns)
    if is_call(node, "offset"):
        raise FormulaError(f"{shown(node)} can't be subtracted. Put the sign inside, as in + offset(-x).")
    warn(f"In a formula, - removes a term, but {shown(node)} isn't there to remove. For a difference, write I(a - b).")


def _group_specs(group: Call, columns: Collection[str]) -> list[GroupSpec]:
    bar = group.args[0]
    assert isinstance(bar, Call)
    (effects, grouping), link = bar.args, None
    correlated = bar.function == "|"
    if is_call(effects, *BARS):
        correlated &= effects.function == "|"
        effects, label = effects.args
        link = _link_name(label, group)
    expansion, levels = expand(effects), expand(grouping)
    if expansion.groups or expansion.offsets:
        raise FormulaError(f"{shown(group)} holds an offset or another group term. Add that as a term of its own.")
    predictor = _predictor(expansion, effects, columns)
    if not (predictor.intercept or predictor.terms):
        raise FormulaError(f"{shown(group)} lets nothing vary. For an intercept for each level, write (1 | g).")
    if not levels.terms or levels.groups or levels.offsets or levels.idle or not levels.intercept:
        raise FormulaError(f"{shown(group)} must name the grouping columns after its bar, as in (1 | g) or (1 | a/b).")
    spec = GroupSpec(predictor, (), "", correlated, link)
    return [each for term in levels.terms for each in _grouped_by(spec, term, group)]


def _grouped_by(spec: GroupSpec, term: Term, group: Call) -> list[GroupSpec]:
    call = term[0]
    if len(term) == 1 and is_call(call, "gr") and len(call.args) == 1:
        spec = _with_options(spec, call, group)
        return [each for inner in expand(call.args[0]).terms for each in _grouped_by(spec, inner, group)]
    if len(term) == 1 and is_call(call, "mm"):
        if len(call.args) < 2:
            raise FormulaError(f"{shown(call)} needs two or more grouping columns, as in mm(g1, g2).")
        factors = tuple(_grouping_column(node, group) for node in call.args)
        spec = replace(spec, factors=factors, name="mm" + "".join(factors), membership=Membership())
        return [_with_options(spec, call, group)]
    factors = tuple(dict.fromkeys(_grouping_column(node, group) for node in term))
    return [replace(spec, factors=factors, name=":".join(factors))]


def _with_options(spec: GroupSpec, call: Call, group: Call) -> GroupSpec:
    """The group term with the keywords of gr() or mm() applied."""
    for keyword, value in call.keywords:
        members = spec.membership
        if keyword == "cor":
            spec = replace(spec, correlated=truth(value, call) and spec.correlated)
        elif keyword == "id":
            spec = replace(spec, id=_link_name(value, group))
        elif members and keyword == "scale":
            spec = replace(spec, membership=replace(members, scale=truth(value, call)))
        elif members and keyword == "weights" and is_call(value, "cbind") and len(value.args) == len(call.args):
            spec = replace(spec, membership=replace(members, weights=value.args))
        elif keyword in ("scale", "weights"):
            raise FormulaError(
                f"{call.function}({keyword} = {deparse(value)}) isn't supported. Only mm() takes scale and "
                "weights = cbind(...), with a weight for each column."
            )
        else:
            spec = replace(spec, options=(*spec.options, (keyword, value)))
    return spec


def truth(node: Node, call: Call) -> bool:
    """The value of one of the call's switches."""
    text = deparse(node)
    if text not in ("TRUE", "T", "FALSE", "F"):
        raise FormulaError(f"{shown(call)} needs TRUE or FALSE in place of {text}.")
    return text.startswith("T")


def _grouping_column(node: Node, group: Call) -> str:
    while is_call(node, "factor", "as.factor") and len(children(node)) == 1:
        node = children(node)[0]
    if not isinstance(node, Name):
        check_functions(node)
        raise FormulaError(f"{shown(group)} must group by columns. Add {shown(node)} to the data as a column.")
    return node.name


def _link_name(node: Node, group: Call) -> str:
    if isinstance(node, Call):
        raise FormulaError(f"{shown(group)} can't be read. Between two bars stands one label, as in (1 | p | g).")
    return node.name if isinstance(node, Name) else node.value if isinstance(node.value, str) else deparse(node)
