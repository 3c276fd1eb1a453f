"""A model as it is declared: blocks of parameters in order, the variables to report, and the observations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from credibly.errors import ModelError, PriorError, listing
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import Expr, Value, placeholder, size_of, total
from credibly.model.blocks import Block, Derived, Parameter, draws_shape
from credibly.model.observation import Observation
from credibly.model.priors import Fixed


@dataclass(frozen=True, eq=False)
class Variable:
    """A placeholder's draws, as the user sees them."""

    key: str
    size: int | None
    names: tuple[str, ...]
    rank: int = 0  # variables are listed by rank
    heading: str = ""  # its block of the summary, if it has one
    rows: tuple[str, ...] = ()  # its labels there


@dataclass
class ModelGraph:
    blocks: list[Block] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)
    arrays: dict[str, tuple[np.ndarray, tuple[tuple[Any, ...], ...]]] = field(default_factory=dict)  # names, labels
    prior_names: dict[str, str] = field(default_factory=dict)  # for sample_prior="yes": the variable each one copies

    classes: dict[str, str] = field(default_factory=dict)  # of each variable's prior
    # For each grouping factor: its levels, and the names of its effects by term.
    groups: dict[str, tuple[tuple[Any, ...], dict[str, list[str]]]] = field(default_factory=dict)
    spiked: bool = False  # whether its mode is known to lie far from its mass

    def add(self, parameter: Parameter) -> Expr:
        fixed = parameter.prior if isinstance(parameter.prior, Fixed) else None
        self.blocks.append(Derived(parameter.key, fixed.value, parameter.size) if fixed else parameter)
        return parameter.value

    def ease(self, key: str, **changes: Any) -> None:
        """Give the parameter under this key, if it is sampled, other coordinates: see `Parameter`."""
        self.blocks = [
            replace(block, **changes) if isinstance(block, Parameter) and block.key == key else block
            for block in self.blocks
        ]

    def derive(self, key: str, value: Value) -> Expr:
        self.blocks.append(Derived(key, value, size_of(value)))
        return placeholder(key, size_of(value))

    def report(
        self, value: Expr, names: Sequence[str], rank: int = 0, heading: str = "", rows: Sequence[str] = ()
    ) -> None:
        self.variables.append(Variable(value.payload, value.size, tuple(names), rank, heading, tuple(rows or names)))

    def index(self, name: str, names: Any, *labels: Sequence[Any]) -> None:
        """Say that these variables form an array, with these labels along each axis."""
        self.arrays[name] = np.array(names, dtype=object), tuple(map(tuple, labels))

    def reported(self) -> list[Variable]:
        return sorted(self.variables, key=lambda variable: variable.rank)

    def in_order(self) -> "ModelGraph":
        """With each block after those that it needs, and otherwise where it was."""
        owners = {key: block for block in self.blocks for key in block.gives()}
        placed: dict[Block, bool] = {}

        def place(block: Block) -> None:
            if block not in placed:
                placed[block] = False
                for key in block.needs():
                    place(owners[key])
                del placed[block]  # so that it moves behind those that it needs
                placed[block] = True
            elif not placed[block]:
                raise ModelError(
                    f"{block.gives()[0]} rests on itself, through mi() terms that predict each other. Drop one."
                )

        for block in self.blocks:
            place(block)
        return replace(self, blocks=list(placed))

    def ancestors_of(self, names: Sequence[str]) -> "ModelGraph":
        """The blocks that these variables rest on."""
        keys, blocks = {each.key for each in self.variables if not set(names).isdisjoint(each.names)}, []
        for block in reversed(self.blocks):
            if keys.intersection(block.gives()):
                keys.update(block.needs())
                blocks.append(block)
        return ModelGraph(blocks[::-1], self.variables)

    def log_prior(self, *, stated: bool) -> Value:
        return sum(total(block.log_prior(), block.size) for block in self.blocks if block.stated == stated)

    def require_proper_priors(self, purpose: str) -> None:
        if flat := [name for block in self.blocks for name in block.improper()]:
            raise PriorError(
                f"{purpose} needs proper priors, but the prior is flat on {listing(flat)}. State one, such as "
                "'normal(0, 10)'. For a formula, give `prior` a cb.prior(...) or cb.weak_priors(formula, data, family)."
            )

    def simulate(self, rng: np.random.Generator, ndraws: int, *, skip_flat: bool = False) -> dict[str, np.ndarray]:
        """Independent draws from the prior, by key. With `skip_flat`, what has or rests on a flat prior is left out."""
        given: dict[str, np.ndarray] = {}
        for block in self.blocks:
            if not (skip_flat and (block.improper() or any(key not in given for key in block.needs()))):
                with np.errstate(all="ignore"):
                    given |= block.simulate(rng, given, ndraws)
        return given

    def table(self, given: Mapping[str, np.ndarray], ndraws: int) -> np.ndarray:
        """The reported variables and then lprior, a row each."""
        rows = [np.broadcast_to(given[each.key], draws_shape(each.size, ndraws)) for each in self.reported()]
        return np.vstack([*rows, np.broadcast_to(evaluate([self.log_prior(stated=True)], given)[0], ndraws)])
