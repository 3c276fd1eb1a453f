"""The model in mathematical notation, as spans of text that need no script to be shown."""

from collections.abc import Iterator, Mapping, Sequence

from credibly.fit.fit import Fit
from credibly.model.structure import Equation, Part, Structure
from credibly.model.variables import Role
from credibly.report.blocks import Block, Code, Notation, Span, Text
from credibly.wording import joined

Line = tuple[Sequence[Span], str, Sequence[Span]]
_GREEK = {
    "mu": "\N{GREEK SMALL LETTER MU}",
    "sigma": "\N{GREEK SMALL LETTER SIGMA}",
    "nu": "\N{GREEK SMALL LETTER NU}",
    "phi": "\N{GREEK SMALL LETTER PHI}",
    "alpha": "\N{GREEK SMALL LETTER ALPHA}",
    "kappa": "\N{GREEK SMALL LETTER KAPPA}",
}
_ROW: Span = ("i", "sub")
_MOST_TERMS = 24


def _is_ordinal(structure: Structure) -> bool:
    return structure.definition.outcome == "ordered"


def _symbol(name: str, *, varies: bool) -> list[Span]:
    symbol: Span = (_GREEK.get(name, name), "i")
    return [symbol, _ROW] if varies else [symbol]


def _between(parts: Sequence[Sequence[Span]], separator: str) -> list[Span]:
    return [span for part in parts for span in ((separator, ""), *part)][1:]


def _likelihood(structure: Structure) -> Line:
    predicted = {equation.name for equation in structure.equations}
    arguments = [_symbol(name, varies=name in predicted) for name in structure.parameters]
    if _is_ordinal(structure):
        arguments.append([("\N{GREEK SMALL LETTER TAU}", "i")])
    name = structure.definition.notation
    additions = "".join(f", with {text}" for text in structure.additions.values())
    return [(structure.response, ""), _ROW], "~", [(f"{name}(", ""), *_between(arguments, ", "), (f"){additions}", "")]


def _times(label: str) -> list[Span]:
    return [] if label == "Intercept" else [(f"\N{NO-BREAK SPACE}·\N{NO-BREAK SPACE}{label}", ""), _ROW]


def _effect(part: Part, label: str, index: str) -> list[Span]:
    return [("r", "i"), (f"{part.text}[{index}], {label}", "sub")]


def _predictor(structure: Structure, equation: Equation, labels: Mapping[str, str]) -> Line:
    """`labels` has each variable's row in the summary, which serves as its subscript."""
    has_thresholds = _is_ordinal(structure) and equation.name == structure.parameters[0]
    terms: list[list[Span]] = [
        [("b", "i"), (labels[each.variable], "sub"), *_times(each.label)]
        for each in equation.coefficients
        if not (has_thresholds and each.kind == "intercept")
    ]
    if len(terms) > _MOST_TERMS:
        terms = [*terms[:_MOST_TERMS], [(f"{len(terms) - _MOST_TERMS:,} more terms", "")]]
    for part in equation.parts:
        varying = [[*_effect(part, label, "i"), *_times(label)] for label in part.labels]
        terms += varying if part.kind == "group" else [[(part.text, ""), _ROW]]
    left = _symbol(equation.name, varies=True)
    # An ordinal family's link joins thresholds to chances, and isn't applied to the predictor.
    if equation.link != "identity" and not has_thresholds:
        left = [(f"{equation.link}(", ""), *left, (")", "")]
    return left, "=", [(equation.expression, "")] if equation.expression else _between(terms, " + ") or [("0", "")]


def _groups(equation: Equation) -> Iterator[Line]:
    for part in (part for part in equation.parts if part.kind == "group"):
        # Related levels are stated as one vector, with a dot in place of the level's number.
        matrix = part.level_covariance
        effects = [_effect(part, label, "\N{MIDDLE DOT}" if matrix else "j") for label in part.labels]
        if part.correlated and len(effects) > 1:
            end = f" \N{CIRCLED TIMES} {matrix})" if matrix else ")"
            covariance: list[Span] = [("MVNormal(0, \N{GREEK CAPITAL LETTER SIGMA}", ""), (part.text, "sub"), (end, "")]
            yield [("(", ""), *_between(effects, ", "), (")", "")], "~", covariance
        else:
            start, end = ("MVNormal(0, ", f"\N{SUPERSCRIPT TWO} {matrix})") if matrix else ("Normal(0, ", ")")
            for effect, label in zip(effects, part.labels, strict=True):
                yield effect, "~", [(start, ""), ("sd", "i"), (f"{part.text}, {label}", "sub"), (end, "")]


def _remarks(structure: Structure) -> Iterator[str]:
    if structure.event:
        yield f"{structure.response} counts as 1 where it is {structure.event}."
    if _is_ordinal(structure):
        link = structure.equations[0].link
        yield (
            f"The thresholds \N{GREEK SMALL LETTER TAU} divide the categories on the {link} scale, and are "
            "reported as intercepts."
        )
    for equation in structure.equations:
        references = {each.term: each.reference for each in equation.coefficients if each.kind == "level"}
        if references:
            pairs = joined(f"{term} = {reference}" for term, reference in references.items())
            yield f"A category's term is 1 in its rows and 0 elsewhere, and is measured against {pairs}."
        for part in (part for part in equation.parts if part.level_covariance):
            yield f"The levels of {part.text} are related: {part.level_covariance} is the covariance between them."
        if any(part.correlated and len(part.labels) > 1 for part in equation.parts):
            yield (
                "\N{GREEK CAPITAL LETTER SIGMA} is made of the groups' standard deviations (sd) and correlations (cor)."
            )


def model(fit: Fit) -> Iterator[Block]:
    structures = fit.structure()
    if not any(each.equations for each in structures):
        yield Code("\n".join(fit.info.lines))
        return
    lines: list[Line] = []
    labels = {each.name: each.label for each in fit.info.summarised}
    for each in structures:
        lines.append(_likelihood(each))
        for equation in each.equations:
            lines += [_predictor(each, equation, labels), *_groups(equation)]
    yield Notation(lines)
    remarks = dict.fromkeys(remark for each in structures for remark in _remarks(each))
    if fit.info.having(Role.RESIDUAL_CORRELATION):
        remarks["The responses' errors are correlated with each other (rescor)."] = None
    yield Text(" ".join(['Here i stands for a row, and ~ reads "is distributed as".', *remarks]), "aside")
