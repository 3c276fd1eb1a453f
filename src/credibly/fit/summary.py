"""A fit's summary, laid out as brms lays it out."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from credibly.arguments import fraction
from credibly.draws import summarise

COEFFICIENTS = "Regression Coefficients"
EXPLANATION = (
    "Bulk_ESS and Tail_ESS count the independent draws that these are worth, and should be over 400. Rhat compares "
    "the chains with each other, and should be under 1.01."
)


def estimates(values: np.ndarray, prob: float, robust: bool, index: Any = None) -> pd.DataFrame:
    """brms's four columns for each row of draws."""
    tail = 50 * (1 - fraction("prob", prob))
    columns = ["Estimate", "Est.Error", f"Q{tail:.10g}", f"Q{100 - tail:.10g}"]
    return pd.DataFrame(summarise(values, prob, robust), index=index, columns=columns)


def summary_columns(prob: float, interval: str) -> list[str]:
    kind = f"{100 * fraction('prob', prob):.10g}% {'HDI' if interval == 'hdi' else 'CI'}"
    return ["Estimate", "Est.Error", f"l-{kind}", f"u-{kind}", "Rhat", "Bulk_ESS", "Tail_ESS"]


def decimals_for(estimate: float, error: float) -> int:
    """At least two, and enough to show two digits of the error and one of an estimate that isn't lost in it."""
    sizes = [size for size in (error / 10, abs(estimate) if abs(estimate) > error / 100 else 0) if 0 < size < math.inf]
    return max([2, *(-math.floor(math.log10(size * 1.05)) for size in sizes)])


def number_text(value: float, decimals: int) -> str:
    if not math.isfinite(value):
        return "NA" if math.isnan(value) else str(value)
    if decimals > 7 or abs(value) >= 1e12:
        return f"{value:.{min(max(decimals + math.floor(math.log10(abs(value) or 1)), 2), 14) if decimals > 7 else 3}e}"
    text = f"{value:.{decimals}f}"
    return f"{value:.{1 - math.floor(math.log10(abs(value)))}f}"[: decimals + 8] if value and not float(text) else text


def formatted(table: pd.DataFrame) -> pd.DataFrame:
    """The summary's numbers as text. Each row has the decimals that its own size needs."""
    rows = []
    for estimate, error, lower, upper, rhat, *counts in table.to_numpy().tolist():
        decimals = decimals_for(estimate, error)
        row = [number_text(value, decimals) for value in (estimate, error, lower, upper)]
        rows.append([*row, number_text(rhat, 2), *("NA" if math.isnan(count) else f"{count:.0f}" for count in counts)])
    return pd.DataFrame(rows, index=table.index, columns=table.columns)


def aligned(table: pd.DataFrame) -> str:
    """A table of text as R prints one: labels to the left, and the rest to the right."""
    rows = [
        ["", *table.columns],
        *([str(label), *row] for label, row in zip(table.index, table.to_numpy().tolist(), strict=True)),
    ]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(" ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows)


@dataclass(frozen=True, repr=False)
class Summary:
    """`tables` holds each block under its heading, and `table` all of them under the variables' full names."""

    header: Sequence[tuple[str, str]]
    tables: Mapping[str, pd.DataFrame]
    table: pd.DataFrame
    notes: Sequence[str]
    warnings: Sequence[str]

    def _blocks(self) -> list[tuple[str, str, pd.DataFrame]]:
        """Each block's heading, which is empty if the one before has the same, its subheading and its text."""
        blocks, last = [], ""
        for title, table in self.tables.items():
            heading, _, subheading = title.partition("\n")
            blocks.append((heading * (heading != last), subheading, formatted(table)))
            last = heading
        return blocks

    def _remarks(self) -> list[str]:
        return [*self.notes, *(f"Warning: {text}" for text in self.warnings)]

    def __repr__(self) -> str:
        head = "\n".join(f"{label:>7}: " + text.replace("\n", "\n" + " " * 9) for label, text in self.header)
        blocks = [
            "\n".join(filter(None, (heading and f"{heading}:", subheading, aligned(table))))
            for heading, subheading, table in self._blocks()
        ]
        return "\n\n".join([head, *blocks, *(textwrap.fill(text, 80) for text in self._remarks())])

    def _repr_html_(self) -> str:
        lines = (f"<b>{escape(label)}:</b> {escape(text)}".replace("\n", "<br>") for label, text in self.header)
        parts = [f"<p>{'<br>'.join(lines)}</p>"]
        for heading, subheading, table in self._blocks():
            parts += [f"<p><b>{escape(heading)}</b> {escape(subheading)}</p>", table.to_html()]
        parts += [f"<p>{escape(text)}</p>" for text in self._remarks()]
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
