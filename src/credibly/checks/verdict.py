"""One check's verdict, and all of a fit's verdicts together."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from html import escape
from typing import Literal

import pandas as pd

from credibly.errors import ArgumentError, suggestion
from credibly.wording import counted, joined

Status = Literal["ok", "note", "problem", "skipped"]
TITLES = {
    "data": "Use of the data",
    "modes": "Separate explanations (modes)",
    "rhat": "Chains agree (R-hat)",
    "ess": "Enough draws (ESS)",
    "divergences": "Divergences",
    "prior": "Priors against the data",
    "spread": "Spread",
    "zeros": "Zeros",
    "trend": "Missed trends",
    "shape": "Shape",
    "even_spread": "Evenness of spread",
    "pareto_k": "Influential rows (Pareto k)",
}


@dataclass(frozen=True)
class Verdict:
    """A "problem" puts the answer in doubt, a "note" is worth knowing, and a "skipped" check couldn't be made."""

    check: str
    status: Status
    finding: str
    next_step: str = ""
    figures: dict[str, float] = field(default_factory=dict)
    response: str = ""  # only where the model has several
    variables: tuple[str, ...] = field(default=(), repr=False)  # those that it finds fault with, for the report's plots

    def to_dict(self) -> dict[str, object]:
        """The documented fields by name."""
        return {name: value for name, value in asdict(self).items() if name != "variables"}

    @property
    def title(self) -> str:
        return f"{TITLES[self.check]} of {self.response}" if self.response else TITLES[self.check]


def named(verdicts: Iterable[Verdict]) -> str:
    """The checks' titles, for the middle of a sentence."""
    return joined((each.title[0].lower() + each.title[1:] for each in verdicts), most=30)


@dataclass(frozen=True, repr=False)
class Verdicts:
    """Loop over it, or pick one check by name: `verdicts["spread"]`. Causes come before their symptoms."""

    verdicts: tuple[Verdict, ...]

    def __iter__(self) -> Iterator[Verdict]:
        return iter(self.verdicts)

    def __len__(self) -> int:
        return len(self.verdicts)

    def __bool__(self) -> bool:
        return self.ok

    def __getitem__(self, check: str) -> Verdict:
        """That check's verdict or, with several responses, the gravest of its verdicts."""
        if not (found := [each for each in self if each.check == check]):
            raise ArgumentError(f"This fit has no check {check!r}. {suggestion(check, (each.check for each in self))}")
        return min(found, key=lambda each: ("problem", "note", "skipped", "ok").index(each.status))

    def having(self, status: Status) -> list[Verdict]:
        return [each for each in self if each.status == status]

    @property
    def problems(self) -> list[Verdict]:
        return self.having("problem")

    @property
    def ok(self) -> bool:
        """Whether no check found a problem."""
        return not self.problems

    @property
    def headline(self) -> str:
        if self.problems:
            return f"Don't rely on this fit yet: the checks found {counted(len(self.problems), 'problem')}."
        notes, skipped = len(self.having("note")), len(self.having("skipped"))
        opening = f"No problem was found, but {counted(skipped, 'check')} couldn't be made"
        opening = opening if skipped else "This fit passed its checks"
        return f"{opening}, with {counted(notes, 'note')} worth reading." if notes else f"{opening}."

    def to_frame(self) -> pd.DataFrame:
        """A row for each verdict."""
        return pd.DataFrame([each.to_dict() for each in self])

    def __repr__(self) -> str:
        lines = [self.headline, ""]
        for each in self:
            label = each.status.upper() if each.status == "problem" else each.status
            for margin, text in (
                (label, f"{each.title}: {each.finding}"),
                ("", each.next_step and f"Next: {each.next_step}"),
            ):
                lines += textwrap.wrap(
                    text, 80, initial_indent=margin.ljust(9), subsequent_indent=" " * 9, break_on_hyphens=False
                )
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return f'<pre class="tex2jax_ignore mathjax_ignore">{escape(repr(self))}</pre>'
