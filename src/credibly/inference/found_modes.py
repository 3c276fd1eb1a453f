"""The record of a search that found several modes, and what it means for the draws."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from credibly.inference.density import Density
from credibly.inference.laplace import NEGLIGIBLE_LOG_MASS
from credibly.inference.mode_search import Search
from credibly.inference.optimiser import Optimiser
from credibly.records import Stored
from credibly.wording import counted, joined, number

MOST_KEPT = 8  # how many modes the record describes
MOST_NAMED = 3  # how many variables a message tells two modes apart by
NOTICEABLE = 0.02  # the share of the posterior from which every chain should visit a mode
CHOOSE = "Look at fit.plot(), and state priors or bounds that choose between them."


def _told_apart(first: float, second: float) -> tuple[str, str]:
    digits = next((digits for digits in range(3, 15) if number(first, digits - 1) != number(second, digits - 1)), 3)
    return number(first, digits), number(second, digits)


@dataclass(frozen=True)
class FoundMode:
    """One mode. Its log density and log mass are relative to the best's. The mass is by Laplace's approximation."""

    log_density: Annotated[float, Stored("log_density")]
    log_mass: Annotated[float, Stored("log_mass")]
    values: Annotated[dict[str, float], Stored("values")]  # of the variables that tell the modes apart
    differs: Annotated[tuple[str, ...], Stored("differs")]  # those in which it is furthest from the best mode
    chains: Annotated[int, Stored("chains")]  # how many have draws there


@dataclass(frozen=True)
class Modes:
    """`found` holds the first few of the `count` modes, by falling mass."""

    found: Annotated[tuple[FoundMode, ...], Stored("found")]
    count: Annotated[int, Stored("count")]
    starts: Annotated[int, Stored("starts")]
    labellings: Annotated[int, Stored("labellings")]  # copies of the best mode that only exchange parameters
    more: Annotated[bool, Stored("more")]  # whether further modes, too low to matter, went uncounted
    # Whether the best mode was reached often enough to trust that it is the best.
    settled: Annotated[bool, Stored("settled")]
    # Whether the chains moved between the modes that matter, or kept to the only one.
    mixed: Annotated[bool, Stored("mixed")]

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, search: Search, density: Density, draws: np.ndarray) -> "Modes | None":
        """None if the search found a single mode. `draws` are variables by chains by iterations."""
        if (len(search.modes) < 2 and search.labellings < 2) or not density.summarised:
            return None
        optimiser = Optimiser(density.target)
        modes, names, shown = search.modes[:MOST_KEPT], density.names, np.array(density.summarised)
        values, errors = np.array([mode.recorded(optimiser) for mode in modes]).transpose(1, 0, 2)[:, :, shown]
        errors = np.maximum(errors, 1e-300)
        gaps = np.nan_to_num(np.abs(values - values[0]) / np.minimum(errors, errors[0]))
        differs = [[at for at in np.argsort(-gap)[:MOST_NAMED] if gap[at] > gap.max() / 20] for gap in gaps]
        telling = sorted({at for each in differs for at in each})

        masses = np.array([mode.log_mass - modes[0].log_mass for mode in modes])
        weighty = int((masses > -NEGLIGIBLE_LOG_MASS).sum())
        # Each draw goes to the mode under whose normal approximation it is likeliest.
        centres, widths = (each[:weighty, telling, None, None] for each in (values, errors))
        nearest = (np.square((draws[shown[telling]] - centres) / widths) / 2 + np.log(widths)).sum(axis=1).argmin(0)
        visits = np.array([(nearest == at).any(axis=1).sum() for at in range(len(modes))])
        noticeable = np.exp(masses) / np.exp(masses).sum() > NOTICEABLE
        found = tuple(
            FoundMode(
                float(mode.log_density - modes[0].log_density),
                float(masses[at]),
                {names[shown[row]]: float(values[at, row]) for row in telling},
                tuple(names[shown[row]] for row in differs[at]),
                int(visits[at]),
            )
            for at, mode in enumerate(modes)
        )
        mixed = bool((visits[noticeable] == draws.shape[1]).all())
        return cls(found, len(search.modes), search.starts, search.labellings, search.more, search.settled, mixed)

    @property
    def ok(self) -> bool:
        return self.mixed and self.settled

    @property
    def rivals(self) -> list[FoundMode]:
        """The other modes that hold enough of the posterior to matter."""
        return [each for each in self.found[1:] if each.log_mass > -NEGLIGIBLE_LOG_MASS]

    def _compared(self, other: FoundMode) -> str:
        def places(side: int) -> str:
            return joined(f"{name} = {pair[side]}" for name, pair in zip(other.differs, pairs, strict=True))

        ends = [(self.found[0].values[name], other.values[name]) for name in other.differs]
        pairs = [_told_apart(*each) for each in ends]
        gap = other.log_density
        height = f"a log density {number(abs(gap), 2)} {'higher, but is narrower' if gap > 0 else 'lower'}"
        height = "the same log density" if abs(gap) < 0.05 else height
        return f"The main one is at {places(0)}. The next, at {places(1)}, has {height}."

    @property
    def finding(self) -> str:
        relabelled = ""
        if self.labellings > 1:
            relabelled = (
                f"The model's parts can swap labels without changing the fit ({self.labellings} labellings were "
                "found). The chains all started from one, so the labels themselves mean nothing."
            )
        if self.count == 1:
            return relabelled
        count = f"at least {self.count}" if self.more else self.count
        opening = (
            f"A search from {counted(self.starts, 'start')} found {count} different "
            f"modes, which are separate explanations of the data. {self._compared(self.found[1])}"
        )
        if not self.mixed:
            share = 1 / sum(np.exp(each.log_mass) for each in self.found)
            sampled = sum(each.chains > 0 for each in self.found)
            outcome = (
                f"The main one holds roughly {min(share, 0.99):.0%} of the posterior. The chains sampled "
                f"{counted(sampled, 'mode')} and didn't move freely between them, so these draws "
                "don't weigh them rightly."
            )
        elif self.rivals:
            outcome = "Every chain visited each mode that matters, so an average may fall between them."
        else:
            outcome = "The chains sampled the main one, as the others hold next to none of the posterior."
        doubt = "" if self.settled else "Few starts reached the main one, so a better one may have been missed."
        return " ".join(filter(None, (opening, outcome, doubt, relabelled)))

    @property
    def next_step(self) -> str:
        if not self.mixed:
            return CHOOSE
        if not self.settled:
            return f"Narrow the prior of {joined(self.found[1].differs[:1])} to the values that you find plausible."
        return ""
