"""Declare a model step by step: its parameters, what follows from them, and what was observed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np
import pandas as pd

from credibly.arguments import whole_number
from credibly.distributions.base import COUNT, NON_NEGATIVE, NUMBER, Distribution, Support
from credibly.errors import ArgumentError, DataError, FormulaError, ModelError, PriorError, listing, suggestion
from credibly.families.catalogue import read_family
from credibly.families.family import Family
from credibly.families.outcomes import check_outcomes
from credibly.formula import Call, label_text, parse, variables
from credibly.kernel.expr import GATHER, INPUT, Expr, Value, as_expr, placeholder, size_of
from credibly.kernel.graph import ordered
from credibly.kernel.stored_graphs import graph_from_state, graph_state
from credibly.model.alignment import Labels
from credibly.model.blocks import Parameter
from credibly.model.graph import ModelGraph
from credibly.model.inputs import ANY_NUMBER, checked_value, declared_labels
from credibly.model.observation import Observation
from credibly.model.priors import Flat, read_prior, within
from credibly.model.quantity import Quantity, aligned, separated
from credibly.model.steps import DerivedStep, Levels, ModelSteps, ObserveStep, ParamStep, Step
from credibly.model.variables import Role
from credibly.records import Record, from_record, to_record

LONGEST = 10**7


class UncutPrior(NamedTuple):
    """A parameter's prior, before it is cut to its bounds."""

    text: str
    distribution: Distribution
    lower: Value
    upper: Value

    def bounds(self) -> dict[str, str]:
        """Those that cut something off, as text."""
        ends = {"lb": self.lower, "ub": self.upper}
        return {
            key: f"{end:g}" if isinstance(end, float) else str(end)
            for key, end in ends.items()
            if isinstance(end, Expr) or np.isfinite(end).any()
        }

    def cut(self, name: str) -> Distribution:
        return within(self.distribution, self.lower, self.upper, f"{self.text!r} for {name!r}")


class _Copied(NamedTuple):
    steps: Record
    inputs: dict[str, Value]  # so that parameters which are copied along with the model belong to the copy
    labels: dict[str, Labels | None]  # by which later vectors are paired with each name


class ModelBuilder:
    """Each call is checked as it is made, and recorded as a step from which the model can be built again."""

    def __init__(self) -> None:
        self._graph = ModelGraph()
        self._named: dict[str, Value] = {}
        self._quantities: dict[str, Quantity] = {}  # what the user was handed, with its labels
        self._indexes: dict[str, pd.Index | None] = {}  # of each observation's outcomes
        self._priors: dict[str, UncutPrior] = {}
        self._families: dict[str, Family] = {}
        self._steps: list[Step] = []
        self._inputs: Mapping[str, Value] = {}  # in a copy, the nodes that stand for the original's parameters

    def param(
        self,
        name: str,
        prior: str,
        *,
        size: int | None = None,
        levels: object = None,
        lb: object = None,
        ub: object = None,
        **values: object,
    ) -> Quantity:
        """Declare a parameter and its prior, and get it to calculate with.

        The prior's arguments may name earlier parameters, as in "normal(mu, tau)", or any of `values`. With `size` it
        is a vector, indexed by positions from 0. With `levels` it has an element for each label, in the order given
        if each is listed once. It is then indexed by them, and a Series, a dict or another vector with levels is paired
        with it by label. `lb` and `ub` cut the prior off. So does its use as a scale, a rate or a probability.
        """
        self._require_free_name(name)
        values |= {key: value for key, value in (("lb", lb), ("ub", ub)) if value is not None}
        earlier = {key: self._quantities[key] for key in _names_in(prior) if key in self._quantities.keys() - values}
        by_name, own = {repr(key): value for key, value in (earlier | values).items()}, f"the parameter {name!r}"
        if levels is not None:
            labels = declared_labels(levels)
            by_name = {own: Quantity(placeholder(name, len(labels.levels or ())), labels), **by_name}
        elif size is not None:
            by_name = {own: Quantity(placeholder(name, whole_number("size", size, 1, LONGEST))), **by_name}
        plain, shared = aligned(by_name, own, declaring=True)
        # An earlier vector in another order is recorded as a value, so that building the model again needs no labels.
        moved = [key for key, value in earlier.items() if plain[repr(key)] is not separated(value)[0]]
        if shared and levels is None and size is not None:
            shared = replace(shared, declared=False)  # `size` asks for positions
        paired = {key: plain[repr(key)] for key in (*values, *moved)}
        self._param(name, prior, size, shared.levels if shared and shared.declared else None, paired)
        self._for_user(name, shared)
        return self._quantities[name]

    def _param(self, name: str, prior: str, size: int | None, levels: Levels, values: Mapping[str, Value]) -> None:
        self._require_free_name(name)
        values = self._require_own({key: checked_value(each, repr(key), ANY_NUMBER) for key, each in values.items()})
        stated = self._read(prior, values)
        parameter = Parameter(name, stated.cut(name), _length(name, stated, size, levels))
        self._cut_priors_to_their_uses(
            list(zip(stated.distribution.values(), stated.distribution.domains, strict=False))
        )
        parameter.value = as_expr(self._inputs.get(name, parameter.value))
        parameter.names = tuple(self._report(parameter.value, levels, Role.PARAMETER))
        self._graph.prior_names |= {f"prior_{each}": each for each in parameter.names}
        self._named[name], self._priors[name] = self._graph.add(parameter), stated
        self._graph.classes |= dict.fromkeys(parameter.names, name)
        self._steps.append(ParamStep(name, _recorded(values), prior, parameter.size, levels))

    def derived(self, name: str, value: Value) -> Value:
        """Keep the draws of a quantity that follows from the parameters, such as a difference."""
        value, labels = separated(value)
        self._derived(name, value, labels.levels if labels and labels.declared else None)
        return self._for_user(name, labels)

    def _derived(self, name: str, value: Value, levels: Levels) -> None:
        self._require_free_name(name)
        value = self._require_own({name: checked_value(value, repr(name))})[name]
        self._report(self._graph.derive(name, value), levels, Role.DERIVED)
        self._named[name] = value
        self._steps.append(DerivedStep(name, _recorded({"value": value}), levels))

    def _for_user(self, name: str, labels: Labels | None) -> Value:
        """What the user calculates with. It is kept for the priors that name it."""
        value = self._named[name]
        if isinstance(value, Expr) or labels:
            value = self._quantities[name] = Quantity(as_expr(value), labels)
        return value

    def observe(
        self, name: str, family: str | Family, y: object, *, weights: object = None, **parameters: object
    ) -> None:
        """State that `y` was observed from a family, given its parameters by name: mu=theta, trials=200.

        No link is applied: `mu` is the mean itself, so write mu=cb.math.exp(a + b * x) for a log link.
        """
        outcome, others = f"the outcomes {name!r}", parameters | ({} if weights is None else {"weights": weights})
        plain, _ = aligned({outcome: y, **{repr(key): value for key, value in others.items()}}, outcome)
        index = y.index.copy() if isinstance(y, pd.Series) else pd.Index(list(y)) if isinstance(y, Mapping) else None
        self._observe(name, family, index, plain[outcome], {key: plain[repr(key)] for key in others})

    def _observe(
        self, name: str, family: str | Family, index: pd.Index | None, y: Value, arguments: Mapping[str, Value]
    ) -> None:
        parameters = dict(arguments)
        weights = parameters.pop("weights", None)
        self._require_free_name(name)
        family = _plain_family(family)
        supports = {dpar.name: dpar.support for dpar in family.parameters} | dict.fromkeys(family.data, COUNT)
        for key in set(parameters) - set(supports):
            raise ArgumentError(f"The {family.name} family has no parameter {key!r}. It takes {listing(supports)}.")
        if lacking := [key for key in supports if key not in parameters]:
            raise ArgumentError(f"The {family.name} family also needs {listing(lacking)}.")
        values = {key: checked_value(parameters[key], repr(key), support) for key, support in supports.items()}
        values["y"] = checked_value(y, repr(name))
        if weights is not None:
            values["weights"] = checked_value(weights, "'weights'", NON_NEGATIVE)
        first_row = sum(each.size for each in self._graph.observations)
        observation = _observation(name, family, self._require_own(values), first_row)
        self._cut_priors_to_their_uses([(values[dpar.name], dpar.support) for dpar in family.parameters])
        self._graph.observations.append(observation)
        self._families[name], self._indexes[name] = family, index
        self._steps.append(ObserveStep(name, _recorded(values), family))

    def __repr__(self) -> str:
        return "\n".join(self._lines()) or "Model()"

    def __getstate__(self) -> _Copied:
        """A family can't be pickled, so a copy takes the steps again."""
        inputs = {name: node for name, node in self._named.items() if name in self._priors}
        labels = {name: quantity.labels for name, quantity in self._quantities.items()}
        return _Copied(to_record(self._so_far()), inputs, labels)

    def __setstate__(self, state: _Copied) -> None:
        ModelBuilder.__init__(self)
        self._inputs = state.inputs
        self._take_steps(from_record(ModelSteps, state.steps))
        for name, labels in state.labels.items():
            self._for_user(name, labels)

    def _so_far(self) -> ModelSteps:
        return ModelSteps(tuple(self._steps), (), dict(self._indexes))

    def _take_steps(self, recorded: ModelSteps) -> None:
        for step in recorded.steps:
            values = graph_from_state(step.values, self._named)
            if isinstance(step, ObserveStep):
                self._observe(step.name, step.family, recorded.indexes[step.name], values.pop("y"), values)
                continue
            if isinstance(step, ParamStep):
                self._param(step.name, step.prior, step.size, step.levels, values)
            else:
                self._derived(step.name, values["value"], step.levels)
            self._for_user(step.name, Labels(step.levels, declared=True) if step.levels else None)

    def _lines(self) -> list[str]:
        lines = []
        for name in (step.name for step in self._steps):
            if stated := self._priors.get(name):
                bounds = "".join(f", {key} = {text}" for key, text in stated.bounds().items())
                lines.append(f"{name} ~ {stated.text}{bounds}")
            elif family := self._families.get(name):
                arguments = [*(dpar.name for dpar in family.parameters), *family.data]
                lines.append(f"{name} ~ {family.name}({', '.join(arguments)})")
        return lines

    def _require_free_name(self, name: str) -> None:
        if not isinstance(name, str) or not name.isidentifier() or name == "lprior" or name.endswith("__"):
            raise ArgumentError(f"A name is letters, digits and underscores, such as 'theta', so {name!r} won't do.")
        if name in self._named or name in self._families:
            raise ModelError(
                f"The model already has something named {name!r}. Choose another name, or start a new Model()."
            )

    def _require_own(self, values: dict[str, Value]) -> dict[str, Value]:
        for node in ordered(value for value in values.values() if isinstance(value, Expr)):
            if node.op is INPUT and self._named.get(node.payload) is not node:
                raise ModelError(f"{node.payload!r} is a parameter of another Model(). Declare it in this one.")
        return values

    def _read(self, text: str, values: Mapping[str, Value]) -> UncutPrior:
        distribution = read_prior(text, {**self._named, **values})
        if distribution.describes != NUMBER:
            raise PriorError(f"{text!r} is a prior for {distribution.describes}, which a Model() can't hold.")
        flat = isinstance(distribution, Flat)
        for key in set(values) - {"lb", "ub", *(() if flat else variables(parse(text)))}:
            raise ArgumentError(
                f"param() has no argument {key!r}, and the prior {text!r} doesn't name it. "
                f"{suggestion(key, ['size', 'levels', 'lb', 'ub'])}"
            )
        lower, upper = values.get("lb", np.float64(-inf)), values.get("ub", np.float64(inf))
        if flat and (isinstance(lower, Expr) or isinstance(upper, Expr)):
            raise PriorError("A flat prior can't have a parameter as a bound. Write it as in 'uniform(0, top)'.")
        return UncutPrior(text, distribution, lower, upper)

    def _cut_priors_to_their_uses(self, uses: Sequence[tuple[Value, Support]]) -> None:
        """Cut the prior of a parameter that is used, as it is, where only part of its range can go."""
        for value, support in uses:
            if (block := self._whole_parameter(value)) is None:
                continue
            stated = self._priors[block.key]
            least, most = block.prior.bounds()
            if not isinstance(least, Expr) and np.any(least < support.lower):
                stated = stated._replace(lower=np.maximum(least, support.lower))
            if not isinstance(most, Expr) and np.any(most > support.upper):
                stated = stated._replace(upper=np.minimum(most, support.upper))
            if stated is not self._priors[block.key]:
                cut = Parameter(block.key, stated.cut(block.key), block.size, block.names)
                cut.value, self._priors[block.key] = block.value, stated
                self._graph.blocks[self._graph.blocks.index(block)] = cut

    def _whole_parameter(self, value: Value) -> Parameter | None:
        """The parameter that the value is, or of which it picks every element."""
        if not isinstance(value, Expr):
            return None
        if value.op is GATHER and len(np.unique(value.args[1].payload)) == value.args[0].size:
            value = value.args[0]
        parameters = (block for block in self._graph.blocks if isinstance(block, Parameter))
        return next((block for block in parameters if block.value is value), None)

    def _report(self, value: Expr, levels: Levels, role: Role) -> list[str]:
        name, labels = value.payload, range(1, (value.size or 0) + 1) if levels is None else levels
        names = [f"{name}[{label_text(label)}]" for label in labels] or [name]
        self._graph.report(value, role, names)
        if value.size:
            self._graph.index(name, names, labels)
        return names


def _recorded(values: Mapping[str, Value]) -> Record:
    """A copy, so that later changes to the user's arrays can't reach the fit."""
    return deepcopy(graph_state(values))


def _names_in(prior: str) -> Sequence[str]:
    """A prior that can't be parsed is refused, with the reason, when it is read."""
    with suppress(FormulaError):
        return list(variables(parse(prior))) if isinstance(prior, str) else []
    return []


def _length(name: str, stated: UncutPrior, size: int | None, levels: Levels) -> int | None:
    sizes = {size_of(value) for value in (*stated.distribution.values(), stated.lower, stated.upper)}
    sizes |= {None if levels is None else len(levels), None if size is None else whole_number("size", size, 1, LONGEST)}
    if len(known := sorted(each for each in sizes if each is not None)) > 1:
        raise ModelError(f"The size, levels, bounds and prior of {name!r} disagree on its length: {listing(known)}.")
    return known[0] if known else None


def _plain_family(stated: str | Family) -> Family:
    family = read_family(stated)
    if family.outcome != "number" or family.structured:
        raise ArgumentError(f"The {family.name} family needs a formula: use brm().")
    if isinstance(stated, str) and isinstance(call := parse(stated.lower()), Call) and (call.args or call.keywords):
        raise ArgumentError(
            f"A Model() applies no link, so write {family.name!r} alone. Transform the parameter yourself, as in "
            "mu=cb.math.exp(eta) or mu=cb.math.inv_logit(eta)."
        )
    return family


def _observation(name: str, family: Family, values: Mapping[str, Value], first_row: int) -> Observation:
    data = [key for key in ("y", "weights", *family.data) if key in values]
    for key in data:
        if isinstance(values[key], Expr):
            raise ArgumentError(f"{key!r} must be data, not a parameter.")
    size = size_of(values["y"]) or 1
    for key, value in values.items():
        if (length := size_of(value)) not in (None, size):
            raise DataError(
                f"{name!r} has {size} outcomes, but {key!r} has {length} values. Give one, or one for each."
            )
    rows = {key: np.full(size, values[key]) for key in data}
    check_outcomes(family, rows["y"], rows, name, np.arange(size))
    dpars = {dpar.name: values[dpar.name] for dpar in family.parameters}
    distribution = family.distribution(**dpars, **{key: rows[key] for key in family.data})
    y, weights, whole = rows["y"], rows.get("weights"), family.support.whole
    return Observation(name, size, distribution, y, weights, dpars, dpars, discrete=whole, first_row=first_row)
