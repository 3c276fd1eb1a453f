"""Catch ordered categories whose order is only that of the alphabet, which is what R and pandas give unasked."""

import re
from collections.abc import Sequence
from itertools import pairwise

from credibly.errors import DataError, DataWarning, warn
from credibly.formula import Call, Factor, Frame, Name, Node, deparse, label_text
from credibly.formula.labels import label_order

# From this many labels, it is under a 1% chance that the order which was meant is also alphabetical.
TOO_MANY_FOR_CHANCE = 5
_CONVERSIONS = ("ordered", "as.ordered", "factor", "as.factor")
_NUMBER = re.compile(r"(?<![\w+])-\d+\.?\d*|\d+\.?\d*")
_MARK = re.compile(r"[^\W\d]|(i{1,3}|iv|vi{0,3})[abc]?")  # a letter or a Roman numeral
# Common rating scales, from the lowest. They only ever accept or refuse an order, and never choose one.
_SCALES = [
    text.split(", ")
    for text in (
        "strongly disagree, disagree, somewhat disagree, neutral, neither agree nor disagree, somewhat agree, agree, "
        "strongly agree",
        "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
        "none, very low, low, medium, mid, middle, moderate, high, very high",
        "none, absent, mild, moderate, severe, very severe, critical",
        "never, rarely, seldom, occasionally, sometimes, often, usually, always",
        "very poor, very bad, poor, bad, fair, average, good, very good, excellent",
        "small, medium, large",
        "worse, same, better",
        "negative, neutral, positive",
        "no, maybe, yes",
    )
]


def evident_order(labels: Sequence[str]) -> list[str] | None:
    """The order that the labels show by their numbers, letters or words. None if they show none."""
    plain = [re.sub(r"[\s_]+", " ", label.casefold()).strip() for label in labels]
    keys: list[Sequence[object]] = [[scale.index(t) for t in plain] for scale in _SCALES if set(plain) <= set(scale)]
    numbers = [[float(each) for each in _NUMBER.findall(re.sub(r",(?=\d{3})", "", text))] for text in plain]
    if all(numbers):
        above = [bool(re.match(r">|over|above|more", text)) or text.endswith("+") for text in plain]
        below = [bool(re.match(r"<|≤|under|below|less", text)) for text in plain]
        keys.append([(each[0], up - down, each[1:]) for each, up, down in zip(numbers, above, below, strict=True)])
    words = [re.findall(r"[^\W_]+", text) for text in plain]
    differing = next((column for column in zip(*words, strict=False) if len(set(column)) > 1), ())
    if differing and all(_MARK.fullmatch(word) for word in differing) and _are_a_series(differing):
        keys.append(differing)
    for key in keys:
        ranked = sorted(zip(key, labels, strict=True))
        if all(first[0] != second[0] for first, second in pairwise(ranked)):
            return [label for _, label in ranked]
    return None


def _are_a_series(marks: Sequence[str]) -> bool:
    """A, B and D are, and so are D to J, but the sizes S, M and L are initials."""
    letters = sorted({ord(mark[0]) for mark in marks})
    unbroken = len(letters) > 2 and letters[-1] - letters[0] == len(letters) - 1
    return unbroken or min(marks) in ("a", "b") or all(mark[0] in "iv" for mark in marks)


def how_to_order(name: str, labels: Sequence[str]) -> str:
    if order := evident_order(labels):
        return f"Write ordered({name}, levels = c({', '.join(map(repr, order))})), or list the order that you mean."
    return f"List every category from the lowest to the highest: ordered({name}, levels = c('lowest', ..., 'highest'))."


def check_order(node: Node, frame: Frame) -> None:
    """Refuse an ordered factor that is merely sorted, or warn if the user may have listed it so."""
    labels = frame.factor(node).levels
    if len(labels) < 2 or not all(isinstance(label, str) for label in labels):
        return
    texts = list(map(label_text, labels))
    if texts != sorted(texts) and label_order(labels) != list(range(len(labels))):
        return
    while isinstance(node, Call) and node.function in (*_CONVERSIONS, "cut"):
        if node.function == "cut" or len(node.args) != 1 or {"levels", "labels"} & dict(node.keywords).keys():
            return
        node = node.args[0]
    name = deparse(node)
    if (evident := evident_order(texts)) == texts:
        return
    column = frame.table[node.name] if isinstance(node, Name) else None
    finding = (
        f"The categories of {name!r} are in alphabetical order: {' < '.join(texts[:8])}{' < ...' if texts[8:] else ''}."
    )
    if evident or len(texts) >= TOO_MANY_FOR_CHANCE or not (isinstance(column, Factor) and column.declared):
        raise DataError(f"{finding} That is what they get when no order is given. {how_to_order(name, texts)}")
    warn(f"{finding} If that is not their order, the results are wrong. {how_to_order(name, texts)}", DataWarning)
