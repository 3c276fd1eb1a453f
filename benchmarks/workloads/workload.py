"""A model and its data, in a form that every contestant can read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd


@dataclass(frozen=True, eq=False)
class Workload:
    """A peer that would take too long is scaled up from its full run on the smaller `pilot`."""

    name: str
    make: Callable[[int], pd.DataFrame]  # from the number of rows
    rows: int
    formulas: Sequence[str]
    family: str = "gaussian"
    priors: Sequence[Mapping[str, str]] = ()  # as the arguments of brms's set_prior()
    options: Mapping[str, Any] = field(default_factory=dict)  # for bf()
    bambi: Mapping[str, str] | None = field(default_factory=dict)  # what Bambi spells otherwise; None if it has no way
    pilot: "Workload | None" = None
    in_full: tuple[str, ...] = ()  # the peers that need no pilot
    stand_in: "Workload | None" = None  # where Stan's JSON would be huge: fewer rows, to scale its gradient's cost from

    def sized(self, rows: int, **changes: Any) -> "Workload":
        return replace(self, rows=rows, **{"pilot": None, "stand_in": None} | changes)

    def scaled_from(self, rows: int, **changes: Any) -> "Workload":
        return replace(self, pilot=self.sized(rows), **changes)

    def model(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("formulas", "family", "priors", "options", "bambi")}
