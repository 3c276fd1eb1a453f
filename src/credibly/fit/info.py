"""What a model is made of, as read-only data for plots, checks and the report."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType

from credibly.draws.labels import Label
from credibly.model.columns import Columns
from credibly.model.definition import ModelDefinition, PriorText
from credibly.model.structure import Structure
from credibly.model.variables import ParameterKey, Role, Variable
from credibly.records import Record


@dataclass(frozen=True)
class VariableInfo:
    """One of a fit's variables. Other layers ask this what it is, and never read that from its name."""

    name: str  # such as "sd_g__sigma_x"
    role: Role
    label: str  # its row in the summary, such as "sd(sigma_x)"
    class_: str  # that of its prior, such as "sd"; empty if it has no prior of its own
    group: str
    coef: str
    owner: ParameterKey  # its response, and its distributional or non-linear parameter


@dataclass(frozen=True)
class GroupEffects:
    """The variables of one coefficient that varies by a grouping factor, one for each level."""

    coef: str
    owner: ParameterKey
    names: tuple[str, ...]

    @property
    def label(self) -> str:
        """As the summary has it, such as "sigma_Intercept"."""
        return self.owner.name(self.coef)

    @property
    def is_intercept(self) -> bool:
        return self.coef == "Intercept"  # a design matrix gives no other column that name


@dataclass(frozen=True)
class GroupInfo:
    levels: tuple[Label, ...]
    effects: tuple[GroupEffects, ...]


class ModelInfo:
    """Each part is worked out when it is first asked for."""

    def __init__(self, model: ModelDefinition) -> None:
        self._model = model

    def __setattr__(self, name: str, value: object) -> None:
        if "_model" in vars(self):
            raise AttributeError("A model's description can't be changed.")
        super().__setattr__(name, value)

    def _elements(self, variable: Variable) -> list[VariableInfo]:
        classes, coefs = self._model.graph.classes, variable.coefs or [""] * len(variable.names)
        return [
            VariableInfo(name, variable.role, label, classes.get(name, ""), variable.group, coef, variable.owner)
            for name, label, coef in zip(variable.names, variable.labels, coefs, strict=True)
        ]

    @cached_property
    def variables(self) -> Mapping[str, VariableInfo]:
        """Every variable by name, in order. With many group levels, `summarised` and `having` are far quicker."""
        return MappingProxyType({each.name: each for each in self.having(*Role)})

    def having(self, *roles: Role) -> list[VariableInfo]:
        """The variables that play these roles, in order."""
        chosen = (variable for variable in self._model.graph.reported() if variable.role in roles)
        return [each for variable in chosen for each in self._elements(variable)]

    @cached_property
    def summarised(self) -> tuple[VariableInfo, ...]:
        """The variables that the summary shows."""
        return tuple(self.having(*(role for role in Role if role.section)))

    @cached_property
    def groups(self) -> Mapping[str, GroupInfo]:
        graph = self._model.graph
        effects: dict[str, list[GroupEffects]] = {name: [] for name in graph.levels}
        for each in graph.variables:
            if each.role is Role.GROUP_EFFECT:
                effects[each.group].append(GroupEffects(each.coefs[0], each.owner, each.names))
        return MappingProxyType({name: GroupInfo(graph.levels[name], tuple(own)) for name, own in effects.items()})

    @cached_property
    def responses(self) -> tuple[Structure, ...]:
        """Each response's family, and the terms that predict each of its parameters."""
        return tuple(self._model.structure())

    @cached_property
    def response_names(self) -> tuple[str, ...]:
        """The name of each response. A `Model` that observes nothing has none."""
        return tuple(each.name for each in self._model.observed()) if self._model.nobs else ()

    @cached_property
    def columns(self) -> Columns:
        """The part that each of the data's columns plays."""
        return self._model.columns()

    @cached_property
    def priors(self) -> Mapping[str, PriorText]:
        """The prior of each variable that can be given one, as it is written."""
        return MappingProxyType(self._model.prior_texts())

    @property
    def lines(self) -> list[str]:
        """The model as the user wrote it."""
        return self._model.lines()

    @property
    def read_options(self) -> dict[str, Record]:
        """How `read_data` read the fitted file, to pass to it as `like`. It is empty for data from anywhere else."""
        return deepcopy(self._model.read_options)

    @property
    def dropped(self) -> int:
        """How many rows were left out for missing values."""
        return self._model.dropped
