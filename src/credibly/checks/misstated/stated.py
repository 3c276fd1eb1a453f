"""The priors that the user stated, and what the data say of their variables under wider ones."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from credibly.distributions.base import Distribution, Support
from credibly.draws import Draws
from credibly.errors import CrediblyError
from credibly.inference.reparameterise import reparameterised
from credibly.inference.short_run import short_run
from credibly.model.blocks import Parameter
from credibly.model.definition import ModelDefinition, PriorText


@dataclass(frozen=True)
class Misstated:
    """One variable's prior. If it isn't a `problem`, it is only worth knowing."""

    name: str
    problem: bool
    finding: str
    next_step: str


@dataclass(frozen=True, eq=False)
class Stated:
    """A variable, its draws, and the prior that the user gave it."""

    name: str
    block: Parameter
    at: int  # its place in the block
    written: PriorText
    all_draws: Draws

    @property
    def text(self) -> str:
        """The prior as it was written."""
        written = self.written
        bounds = " and ".join(f"{name} = {end}" for name, end in (("lb", written.lb), ("ub", written.ub)) if end)
        return (written.text or "flat") + (f" with {bounds}" if bounds else "")

    @property
    def support(self) -> Support:
        """Its own range, where the model declares one."""
        return self.written.support

    @property
    def draws(self) -> np.ndarray:
        return self.all_draws[self.name]

    @cached_property
    def prior(self) -> Distribution:
        return self.block.marginal(self.at)

    @cached_property
    def prior_draws(self) -> np.ndarray:
        return self.prior.random(np.random.default_rng(0), (1000,))


def stated_priors(model: ModelDefinition, draws: Draws) -> dict[str, Stated]:
    written = model.prior_texts()
    return {
        name: Stated(name, block, at, written[name], draws)
        for block in model.graph.blocks
        if type(block) is Parameter and block.in_lprior
        for at, name in enumerate(block.names)
        if name in written and written[name].by_user and name in draws and at != block.ignored
    }


def under_priors(
    model: ModelDefinition, priors: Mapping[str, Distribution], draws: Draws | None = None
) -> dict[str, np.ndarray]:
    """Draws from a short run with these priors, by block, in place of the stated ones. Empty if it can't be made.

    Given a fit's `draws`, it starts from their medians and looks for no other mode, so that it shows where this one
    would move to.
    """

    def changed(block: Parameter) -> Parameter:
        if draws is None:
            return replace(block, prior=priors[block.key], typical=0.0 if block.typical is None else block.typical)
        values = np.array([draws[name] for name in block.names]) if block.size else draws[block.names[0]]
        typical, width = np.median(values, axis=-1), np.maximum(values.std(axis=-1), block.width)
        return replace(block, prior=priors[block.key], typical=typical, width=width)

    try:
        graph = reparameterised(model.posterior())
        blocks = [changed(b) if isinstance(b, Parameter) and b.key in priors else b for b in graph.blocks]
        own = [name for b in model.graph.blocks if type(b) is Parameter and b.in_lprior for name in b.names]
        start = None if draws is None else {name: float(np.median(draws[name])) for name in own if name in draws}
        run = short_run(replace(graph, blocks=blocks), start)
    except CrediblyError:
        return {}
    return {name: row for name, row in run.items() if np.ptp(row)}
