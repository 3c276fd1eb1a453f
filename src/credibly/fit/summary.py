"""A fit's summary, laid out as brms lays it out."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

import numpy as np
import pandas as pd

from credibly.arguments import fraction
from credibly.draws import Convergence, summarise
from credibly.fit.fitted_model import FittedModel, draws_of
from credibly.fit.info import VariableInfo
from credibly.inference.diagnostics import Attempt, Diagnostics
from credibly.inference.settings import Settings
from credibly.model.variables import Section

PRIOR_ONLY = "These draws come from the priors alone: the outcomes were ignored."
EXPLANATION = (
    "Bulk_ESS and Tail_ESS count the independent draws that these are worth, and should be over 400. Rhat compares "
    "the chains with each other, and should be under 1.01."
)


class Heading(NamedTuple):
    """The heading of one block of the summary. Each grouping factor has a block, and a subtitle, of its own."""

    section: Section
    subtitle: str = ""

    @property
    def key(self) -> str:
        """The block's key in `Fit.sections()` and `Summary.tables`."""
        return f"{self.section.value}\n{self.subtitle}" if self.subtitle else self.section.value


def sections(fit: FittedModel) -> dict[Heading, list[VariableInfo]]:
    """The variables in each block of the summary, in the order in which they print."""
    found: dict[Heading, list[VariableInfo]] = {}
    for section in Section:
        for each in fit.info.summarised:
            if each.role.section is section and each.name in fit.draws:
                levels = fit.model.graph.levels.get(each.group)
                subtitle = f"~{each.group} (Number of levels: {len(levels)})" if levels else ""
                found.setdefault(Heading(section, subtitle), []).append(each)
    return found


def summarised(fit: FittedModel) -> list[VariableInfo]:
    """The variables of the summary, in the order in which they print."""
    return [each for variables in sections(fit).values() for each in variables]


def coefficients(fit: FittedModel) -> list[VariableInfo]:
    """The population-level coefficients."""
    return [
        each for each in fit.info.summarised if each.role.section is Section.COEFFICIENTS and each.name in fit.draws
    ]


def coefficient_table(fit: FittedModel, prob: float, robust: bool) -> pd.DataFrame:
    labels = {each.name: each.label for each in coefficients(fit)}
    return estimates(draws_of(fit.draws, labels), prob, robust, list(labels.values()))


def estimate_columns(prob: float) -> list[str]:
    tail = 50 * (1 - fraction("prob", prob))
    return ["Estimate", "Est.Error", f"Q{tail:.10g}", f"Q{100 - tail:.10g}"]


def estimates(
    values: np.ndarray, prob: float, robust: bool, index: Sequence[str] | pd.Index | None = None
) -> pd.DataFrame:
    """brms's four columns for each row of draws."""
    columns = estimate_columns(prob)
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
    headings: Sequence[Heading]

    def _blocks(self) -> list[tuple[str, str, pd.DataFrame]]:
        """Each block's heading, which is empty if the one before has the same, its subheading and its text."""
        blocks, last = [], None
        for heading in self.headings:
            title = "" if heading.section is last else heading.section.value
            blocks.append((title, heading.subtitle, formatted(self.tables[heading.key])))
            last = heading.section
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


def draws_line(settings: Settings, attempts: Sequence[Attempt], ndraws: int, data_sets: int | None) -> str:
    """The summary's account of where the draws came from. `data_sets` is how many were pooled, if any were."""
    pooled = "" if data_sets is None else f"pooled from {data_sets} data sets, each checked on its own, with\n"
    if not attempts:
        origin = "independent draws from the priors" if settings.sample_prior == "only" else "draws, as given"
        return f"{pooled}{ndraws} {origin}"
    warmup = f"{attempts[-1].warmup} (ended once settled)" if settings.warmup is None else attempts[-1].warmup
    return (
        f"{pooled}{settings.chains} chains, each with iter = {settings.iter}; warmup = {warmup}; "
        f"thin = {settings.thin};\ntotal post-warmup draws = {ndraws}"
    )


def summary_of(
    fit: FittedModel,
    convergence: Convergence,
    diagnostics: Diagnostics,
    origin: str,
    prior_problems: Sequence[str],
    prob: float,
    robust: bool,
    interval: str,
) -> Summary:
    """`convergence` has an entry for each of the fit's parameters, and `origin` is the result of `draws_line`."""
    blocks, columns = sections(fit), summary_columns(prob, interval)
    names = [each.name for variables in blocks.values() for each in variables]
    rows = [fit.draws.row(name) for name in names]
    checks = np.array([convergence.rhat, convergence.ess_bulk, convergence.ess_tail])[:, rows].T
    table = pd.DataFrame(np.hstack([summarise(fit.draws.values[rows], prob, robust, interval), checks]), names, columns)
    ends = np.cumsum([len(variables) for variables in blocks.values()])
    tables = {
        heading.key: table.iloc[end - len(variables) : end].set_axis([each.label for each in variables])
        for (heading, variables), end in zip(blocks.items(), ends, strict=True)
    }
    header = [*fit.model.header(), ("Draws", origin)]
    notes = [PRIOR_ONLY if fit.settings.sample_prior == "only" else EXPLANATION, *diagnostics.notes]
    return Summary(header, tables, table, notes, [*prior_problems, *diagnostics.problems], list(blocks))
