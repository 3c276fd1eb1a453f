"""A model as it is declared: blocks of parameters in order, the variables to report, and the observations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from credibly.draws.labels import Label
from credibly.errors import ModelError, PriorError, listing
from credibly.kernel.evaluate import evaluate
from credibly.kernel.expr import Expr, Value, placeholder, size_of, total
from credibly.model.blocks import Block, Derived, Parameter, draws_shape
from credibly.model.levels import LevelSet
from credibly.model.observation import Observation
from credibly.model.predictors import PredictedParameter
from credibly.model.priors import Fixed
from credibly.model.variables import ParameterKey, Role, Variable

MAIN = ParameterKey()


@dataclass(frozen=True)
class Hint:
    """What a term knows of the posterior's shape along one of its parameters. No hint changes the posterior."""

    offset: Value = 0  # the data pin down the parameter less this far better than the parameter itself
    typical: float | None = None  # roughly where that difference lies
    softplus_scale: float = 0  # for a positive parameter: its log is well behaved only below about this value
    falls_steeply: bool = False  # whether the density may drop abruptly along it


@dataclass(frozen=True)
class VariableArray:
    """Variables that form an array, such as r_g[level,term]."""

    names: np.ndarray
    labels: tuple[tuple[Label, ...], ...]  # along each axis


@dataclass
class ModelGraph:
    """Formulas and `Model` both build one of these. Inference, prediction and prior simulation all work from it."""

    blocks: list[Block] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)

    # For reporting
    arrays: dict[str, VariableArray] = field(default_factory=dict)
    levels: dict[str, tuple[Label, ...]] = field(default_factory=dict)  # of each grouping factor
    classes: dict[str, str] = field(default_factory=dict)  # of each variable's prior
    prior_names: dict[str, str] = field(default_factory=dict)  # for sample_prior="yes": the variable each one copies

    # For inference, which chooses the coordinates to sample in
    hints: dict[str, Hint] = field(default_factory=dict)  # by a parameter's key
    level_sets: list[LevelSet] = field(default_factory=list)
    predicted: list[PredictedParameter] = field(default_factory=list)

    def add(self, parameter: Parameter) -> Expr:
        """Declare a parameter. One with a constant prior isn't sampled."""
        fixed = parameter.prior if isinstance(parameter.prior, Fixed) else None
        self.blocks.append(Derived(parameter.key, fixed.value, parameter.size) if fixed else parameter)
        return parameter.value

    def derive(self, key: str, value: Value) -> Expr:
        """Give an expression a key, so that its draws can be kept."""
        self.blocks.append(Derived(key, value, size_of(value)))
        return placeholder(key, size_of(value))

    def report(
        self,
        value: Expr,
        role: Role,
        names: Sequence[str] = (),
        *,
        labels: Sequence[str] = (),
        owner: ParameterKey = MAIN,
        group: str = "",
        coefs: Sequence[str] = (),
    ) -> None:
        """Keep the draws of a parameter or a derived value. By default its name is its key, and so is its label."""
        names = tuple(names or [value.payload])
        labels = tuple(labels or names)
        self.variables.append(Variable(value.payload, value.size, names, role, labels, owner, group, tuple(coefs)))

    def report_array(self, value: Expr, role: Role, numbers: Sequence[int] = (), owner: ParameterKey = MAIN) -> None:
        """Keep the draws of a vector as key[1], key[2] and so on, or under other numbers."""
        numbers = numbers or range(1, (value.size or 1) + 1)
        names = [f"{value.payload}[{number}]" for number in numbers]
        self.report(value, role, names, owner=owner)
        self.index(value.payload, names, numbers)

    def index(self, name: str, names: Sequence[str] | np.ndarray, *labels: Sequence[Label]) -> None:
        """Say that these variables form an array, with these labels along each axis."""
        self.arrays[name] = VariableArray(np.array(names, dtype=object), tuple(map(tuple, labels)))

    def reported(self) -> list[Variable]:
        return sorted(self.variables, key=lambda variable: variable.role.value.rank)

    def names(self) -> list[str]:
        """The name of every reported variable, in order."""
        return [name for variable in self.reported() for name in variable.names]

    def at_centre(self) -> dict[str, np.ndarray]:
        """One plausible value of every parameter, by key: the middle of where chains start."""
        values: dict[str, np.ndarray] = {}
        for block in self.blocks:
            own = block.coordinates()
            raw = [placeholder(f"#{position}", each.size) for position, each in enumerate(own)]
            for node, each in zip(raw, own, strict=True):
                values[node.payload] = np.broadcast_to(np.asarray(each.centre)[..., None], draws_shape(each.size, 1))
            constrained, _ = block.constrain(*raw)
            values |= zip(constrained, evaluate(list(constrained.values()), values), strict=True)
        return values

    def in_order(self) -> "ModelGraph":
        """The same graph, with each block after those that it needs, and otherwise where it was."""
        owners = {key: block for block in self.blocks for key in block.defines()}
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
                    f"{block.defines()[0]} rests on itself, through mi() terms that predict each other. Drop one."
                )

        for block in self.blocks:
            place(block)
        return replace(self, blocks=list(placed))

    def ancestors_of(self, names: Sequence[str]) -> "ModelGraph":
        """The blocks that these variables rest on."""
        keys, blocks = {each.key for each in self.variables if not set(names).isdisjoint(each.names)}, []
        for block in reversed(self.blocks):
            if keys.intersection(block.defines()):
                keys.update(block.needs())
                blocks.append(block)
        return ModelGraph(blocks[::-1], self.variables)

    def log_prior(self, *, in_lprior: bool) -> Value:
        return sum(total(block.log_prior(), block.size) for block in self.blocks if block.in_lprior == in_lprior)

    def require_proper_priors(self, purpose: str) -> None:
        if flat := [name for block in self.blocks for name in block.improper()]:
            raise PriorError(
                f"{purpose} needs proper priors, but the prior is flat on {listing(flat)}. State one, such as "
                "'normal(0, 10)'. For a formula, give `prior` a cb.prior(...) or cb.weak_priors(formula, data, family)."
            )

    def simulate(self, rng: np.random.Generator, ndraws: int, *, skip_flat: bool = False) -> dict[str, np.ndarray]:
        """Independent draws from the prior, by key. With `skip_flat`, what has or rests on a flat prior is left out."""
        draws: dict[str, np.ndarray] = {}
        for block in self.blocks:
            if not (skip_flat and (block.improper() or any(key not in draws for key in block.needs()))):
                with np.errstate(all="ignore"):
                    draws |= block.simulate(rng, draws, ndraws)
        return draws

    def table(self, draws: Mapping[str, np.ndarray], ndraws: int) -> np.ndarray:
        """The reported variables and then lprior, a row each."""
        rows = [np.broadcast_to(draws[each.key], draws_shape(each.size, ndraws)) for each in self.reported()]
        return np.vstack([*rows, np.broadcast_to(evaluate([self.log_prior(in_lprior=True)], draws)[0], ndraws)])
