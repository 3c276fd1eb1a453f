"""The model in mathematical notation, as spans of text that need no script to be shown."""

from collections.abc import Iterator, Sequence

from credibly.fit.fit import Fit
from credibly.model.structure import Equation, Part, Structure
from credibly.report.blocks import Block, Code, Notation, Span, Text
from credibly.report.scales import ORDINAL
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
_FAMILIES = {"gaussian": "Normal", "student": "StudentT", "negbinomial": "NegBinomial", "lognormal": "LogNormal"}
_ROW: Span = ("i", "sub")
_MOST_TERMS = 24


def _symbol(name: str, *, varies: bool) -> list[Span]:
    return [(_GREEK.get(name, name), "i"), *[_ROW] * varies]


def _between(parts: Sequence[Sequence[Span]], separator: str) -> list[Span]:
    return [span for at, part in enumerate(parts) for span in (*[(separator, "")] * (at > 0), *part)]


def _likelihood(structure: Structure) -> Line:
    predicted = {equation.name for equation in structure.equations}
    arguments = [_symbol(name, varies=name in predicted) for name in structure.parameters]
    arguments += [[("\N{GREEK SMALL LETTER TAU}", "i")]] * (structure.family in ORDINAL)
    name = _FAMILIES.get(structure.family, structure.family.title().replace("_", ""))
    additions = "".join(f", with {text}" for text in structure.additions.values())
    return [(structure.response, ""), _ROW], "~", [(f"{name}(", ""), *_between(arguments, ", "), (f"){additions}", "")]


def _times(label: str) -> list[Span]:
    return [] if label == "Intercept" else [(f"\N{NO-BREAK SPACE}·\N{NO-BREAK SPACE}{label}", ""), _ROW]


def _effect(part: Part, label: str, index: str) -> list[Span]:
    return [("r", "i"), (f"{part.text}[{index}], {label}", "sub")]


def _predictor(equation: Equation, main: bool, ordinal: bool) -> Line:
    terms: list[list[Span]] = [
        [("b", "i"), (each.variable.removeprefix("b_"), "sub"), *_times(each.label)]
        for each in equation.coefficients
        if not (ordinal and main and each.kind == "intercept")
    ]
    if len(terms) > _MOST_TERMS:
        terms = [*terms[:_MOST_TERMS], [(f"{len(terms) - _MOST_TERMS:,} more terms", "")]]
    for part in equation.parts:
        varying = [[*_effect(part, label, "i"), *_times(label)] for label in part.labels]
        terms += varying if part.kind == "group" else [[(part.text, ""), _ROW]]
    left = _symbol(equation.name, varies=True)
    # An ordinal family's link joins thresholds to chances, and isn't applied to the predictor.
    if equation.link != "identity" and not (ordinal and main):
        left = [(f"{equation.link}(", ""), *left, (")", "")]
    return left, "=", [(equation.expression, "")] if equation.expression else _between(terms, " + ") or [("0", "")]


def _groups(equation: Equation) -> Iterator[Line]:
    for part in (part for part in equation.parts if part.kind == "group"):
        effects = [_effect(part, label, "j") for label in part.labels]
        if part.correlated and len(effects) > 1:
            covariance: list[Span] = [("MVNormal(0, \N{GREEK CAPITAL LETTER SIGMA}", ""), (part.text, "sub"), (")", "")]
            yield [("(", ""), *_between(effects, ", "), (")", "")], "~", covariance
        else:
            for effect, label in zip(effects, part.labels, strict=True):
                yield effect, "~", [("Normal(0, ", ""), ("sd", "i"), (f"{part.text}, {label}", "sub"), (")", "")]


def _remarks(structure: Structure) -> Iterator[str]:
    if structure.event:
        yield f"{structure.response} counts as 1 where it is {structure.event}."
    if structure.family in ORDINAL:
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
        if any(part.correlated and len(part.labels) > 1 for part in equation.parts):
            yield (
                "\N{GREEK CAPITAL LETTER SIGMA} is made of the groups' standard deviations (sd) and correlations (cor)."
            )


def model(fit: Fit) -> Iterator[Block]:
    structures = fit.structure()
    if not any(each.equations for each in structures):
        yield Code(dict(fit.summary().header)["Model"])
        return
    lines: list[Line] = []
    for each in structures:
        lines.append(_likelihood(each))
        for equation in each.equations:
            lines += [
                _predictor(equation, equation.name == each.parameters[0], each.family in ORDINAL),
                *_groups(equation),
            ]
    yield Notation(lines)
    remarks = dict.fromkeys(remark for each in structures for remark in _remarks(each))
    if any(name.startswith("rescor") for name in fit.parameters):
        remarks["The responses' errors are correlated with each other (rescor)."] = None
    yield Text(" ".join(['Here i stands for a row, and ~ reads "is distributed as".', *remarks]), "aside")
