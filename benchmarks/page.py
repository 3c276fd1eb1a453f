"""Markdown that is printed and written as it comes."""

import math
import textwrap
from pathlib import Path
from typing import Any


def number(value: float) -> str:
    """To three significant digits."""
    if not math.isfinite(value):
        return ""
    return f"{float(f'{value:.3g}'):,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def times(ratio: float) -> str:
    return f"{number(ratio)}x" if math.isfinite(ratio) else ""


class Page:
    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.header: tuple[str, ...] = ()
        self.remarks: dict[str, None] = {}

    def _write(self, text: str) -> None:
        print(text, flush=True)
        if self.path:
            with self.path.open("a", encoding="utf-8") as file:
                print(text, file=file)

    def say(self, text: str) -> None:
        self._write("\n" + textwrap.fill(text, 120))

    def table(self, *header: str) -> None:
        """It appears with its first row."""
        self.header = header

    def row(self, *cells: Any) -> None:
        if header := self.header:
            self.header = ()
            self._write("")
            self.row(*header)
            self.row(*["---"] * len(header))
        self._write("| " + " | ".join(number(cell) if isinstance(cell, float) else str(cell) for cell in cells) + " |")

    def remark(self, text: str) -> None:
        """Kept for the foot of the page."""
        self.remarks[text] = None

    def close(self) -> None:
        for text in self.remarks:
            self.say(text)
