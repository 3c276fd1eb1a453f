"""What `reparameterised` puts in place of a model's parameters: the same values and priors, on other coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from credibly.kernel import functions as f
from credibly.kernel.expr import Expr, Numbers, Value, total
from credibly.kernel.graph import inputs_of
from credibly.model.blocks import Block, Parameter
from credibly.model.graph import Hint, ModelGraph
from credibly.model.levels import Levels


@dataclass(eq=False)
class Shifted(Parameter):
    """An unbounded parameter whose coordinate is its value less an offset, which rests on other parameters."""

    offset: Value = 0

    def constrain(self, *raw: Expr) -> tuple[dict[str, Value], Value]:
        return {self.key: raw[0] + self.offset}, 0

    def needs(self) -> Sequence[str]:
        return [*super().needs(), *inputs_of(self.offset)]


@dataclass(eq=False)
class SoftplusScale(Parameter):
    """A parameter with a lower bound. Its coordinate is like its log within `scale` of that, and like itself beyond."""

    scale: float = 1.0

    def unconstrained(self, value: Numbers) -> Numbers:
        with np.errstate(all="ignore"):
            distance = np.asarray(value - self.lower) / self.scale
            return distance + f.log1m_exp(-distance)

    def constrain(self, *raw: Expr) -> tuple[dict[str, Value], Value]:
        value = self.lower + np.float64(self.scale) * f.log1p_exp(raw[0])
        return {self.key: value}, total(np.log(self.scale) - f.log1p_exp(-raw[0]), self.size)


def following_hint(parameter: Parameter, hint: Hint) -> Block:
    """The parameter on the coordinate that its term suggests, if its prior's bounds allow that."""
    same = {each.name: getattr(parameter, each.name) for each in fields(Parameter)}
    if hint.typical is not None:
        same["typical"] = hint.typical
    if hint.softplus_scale and parameter.below and not parameter.above:
        return SoftplusScale(**same, scale=hint.softplus_scale)
    if isinstance(hint.offset, Expr) and not (parameter.below or parameter.above):
        return Shifted(**same, offset=hint.offset)
    return Parameter(**same)


@dataclass(eq=False, kw_only=True)
class StandardisedParameter(Levels):
    """A `Model`'s hierarchical parameter, with each of its elements as a level."""

    key: str
    names: tuple[str, ...]
    prior_inputs: Sequence[str]  # the keys that its prior rests on, which may include a shape's, such as nu

    def needs(self) -> Sequence[str]:
        return [*self.prior_inputs, *super().needs()]


class SpikedGraph(ModelGraph):
    """A graph whose highest point is a spike with next to no mass, so that no chain should start from a mode."""
