"""What a report is made of. All text here is plain: each format escapes it as it writes it."""

from collections.abc import Sequence
from dataclasses import dataclass

from credibly.checks.verdict import Verdict

Span = tuple[str, str]  # text, and the tag that it is set in: "i", "sub", "sup" or none


@dataclass(frozen=True)
class Text:
    text: str
    style: str = "plain"  # or "lead", "aside", "quote", "gap", "heading", "ok" or "problem"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    """The first `text_columns` hold words, and the others numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1


@dataclass(frozen=True)
class Figure:
    png: bytes
    title: str
    caption: str


@dataclass(frozen=True)
class Gallery:
    figures: Sequence[Figure]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Notation:
    """Lines of a left side, a relation and a right side."""

    lines: Sequence[tuple[Sequence[Span], str, Sequence[Span]]]


@dataclass(frozen=True)
class Findings:
    verdicts: Sequence[Verdict]


Block = Text | Bullets | Table | Gallery | Code | Notation | Findings


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section]

    @property
    def figures(self) -> list[Figure]:
        blocks = (block for section in self.sections for block in section.blocks)
        return [figure for block in blocks if isinstance(block, Gallery) for figure in block.figures]
