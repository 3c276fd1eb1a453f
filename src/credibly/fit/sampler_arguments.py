"""The sampler's arguments, as the public functions that fit a model share them."""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, Final, TypeAlias

from credibly.inference.settings import SAMPLER_ARGUMENTS

Init: TypeAlias = float | str | Mapping[str, float] | Sequence[Mapping[str, float]] | None
SamplerArguments: TypeAlias = Mapping[str, Any]  # by name, as the user gave them; `Settings` checks their values

CHAIN_HELP = """\
Sampler arguments:
    chains: How many independent runs to make.
    iter: The iterations in each chain, warm-up included.
    warmup: How many of those tune the sampler. Without it, half are kept and warm-up ends once it has settled.
    thin: Keep one draw in this many.
    cores: How many chains run at once; all cores by default. It doesn't change the draws.
    seed: Makes the draws repeatable.
    refresh: 0 hides the progress bar that long fits show.
    adapt_delta: The acceptance rate to aim for. Without it, divergences lead to reruns with smaller steps.
    max_treedepth: A draw takes at most 2 to this power steps.
    init: How widely chains start (2 by default), or a dict of starting values, or a dict for each chain."""
SAMPLER_HELP = f"""{CHAIN_HELP}
    sample_prior: "only" ignores the outcomes, and "yes" adds draws from the priors as `prior_*`."""


class Same(Enum):
    """The default of `Fit.update`'s sampler arguments. None can't serve, as warmup=None has a meaning."""

    AS_BEFORE = "as before"

    def __repr__(self) -> str:
        return "<as before>"


AS_BEFORE: Final = Same.AS_BEFORE


def sampler_arguments(arguments: Mapping[str, object]) -> SamplerArguments:
    """Pick the sampler's arguments out of a public function's `locals()`, leaving out those that stay as before."""
    return {name: value for name, value in arguments.items() if name in SAMPLER_ARGUMENTS and value is not AS_BEFORE}
