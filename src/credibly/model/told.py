"""A model told as a story: parameters, what follows from them, and what was observed."""

from collections.abc import MutableMapping, Sequence
from copy import copy
from dataclasses import replace
from math import inf
from typing import Any, Self

import numpy as np
import pandas as pd

from credibly.arguments import whole_number
from credibly.distributions.base import COUNT, NON_NEGATIVE, NUMBER, REAL, Support
from credibly.errors import ArgumentError, DataError, ModelError, PriorError, listing, suggestion
from credibly.families.catalogue import family_from_state, family_state, read_family
from credibly.families.family import Family
from credibly.families.outcomes import check_outcomes, require
from credibly.formula import as_factor, label_text, labels_from_state, labels_state, match_levels, read_table
from credibly.kernel.expr import INPUT, Expr, Value, gather, size_of
from credibly.kernel.graph import graph_from_state, graph_state, ordered
from credibly.model.blocks import Parameter
from credibly.model.observation import Observation
from credibly.model.priors import read_prior, within
from credibly.model.source import PRIOR_COLUMNS, Columns, Request
from credibly.model.story import Story
from credibly.model.structure import Structure


class Labelled(Expr):
    """A vector parameter that is indexed by its levels' labels."""

    __slots__ = ("levels",)
    levels: tuple[Any, ...]

    def __getitem__(self, labels: Any) -> Expr:
        factor = _factor(np.atleast_1d(np.asarray(labels, dtype=object)))
        positions = match_levels(factor.levels, self.levels)
        if (positions < 0).any():
            raise DataError(f"{self!r} has no level {listing(np.array(factor.levels, dtype=object)[positions < 0])}.")
        return gather(self, positions[factor.codes] if np.ndim(labels) else positions[0])


def _factor(labels: Any) -> Any:
    factor = as_factor(read_table({"levels": labels}, ["levels"])["levels"])
    if (factor.codes < 0).any():
        raise DataError(f"The label in row {np.argmin(factor.codes) + 1} is missing. Fill it in, or drop the row.")
    return factor


def _numbers(value: Any, label: str, support: Support = REAL) -> Value:
    """An expression as it is, or a checked copy of numbers."""
    if isinstance(value, Expr):
        return value
    try:
        array = np.array(value, dtype=float)
    except (TypeError, ValueError):
        raise DataError(f"{label} must be numbers, or follow from parameters, but is {value!r:.60}.") from None
    if array.ndim > 1 or not array.size:
        raise DataError(f"{label} must be one number or a column of them, but has the shape {array.shape}.")
    require(support, np.atleast_1d(array), label, np.arange(array.size))
    return array[()]


class Told:
    def __init__(self) -> None:
        self.outline = Story()
        self._named: dict[str, Value] = {}
        self._steps: list[tuple[str, dict[str, Any], dict[str, Value]]] = []  # each call, to tell it again on loading
        self._lines: list[str] = []

    def _claim(self, name: str) -> None:
        if not isinstance(name, str) or not name.isidentifier() or name == "lprior" or name.endswith("__"):
            raise ArgumentError(f"A name is letters, digits and underscores, such as 'theta', so {name!r} won't do.")
        if any(step["name"] == name for _, step, _ in self._steps):
            raise ModelError(
                f"The model already has something named {name!r}. Choose another name, or start a new Model()."
            )

    def _own(self, values: dict[str, Value]) -> None:
        for node in ordered(value for value in values.values() if isinstance(value, Expr)):
            if node.op is INPUT and self._named.get(node.payload) is not node:
                raise ModelError(f"{node.payload!r} is a parameter of another Model(). Declare it in this one.")

    def _report(self, value: Expr, levels: Sequence[Any] | None, heading: str) -> list[str]:
        name, labels = value.payload, range(1, (value.size or 0) + 1) if levels is None else levels
        names = [f"{name}[{label_text(label)}]" for label in labels] or [name]
        self.outline.report(value, names, heading=heading)
        if value.size:
            self.outline.index(name, names, labels)
        return names

    def param(
        self,
        name: str,
        prior: str,
        *,
        size: int | None = None,
        levels: Any = None,
        lb: Any = None,
        ub: Any = None,
        **values: Any,
    ) -> Expr:
        """Declare a parameter and its prior, and get it to calculate with.

        The prior's arguments may name earlier parameters, as in "normal(mu, tau)", or any of `values`. With `size` it
        is a vector, indexed by positions from 0. With `levels`, a column of labels, it has an element for each label
        and is indexed by them. `lb` and `ub` cut the prior off: a scale with a normal prior needs lb=0.
        """
        self._claim(name)
        bounds = {key: value for key, value in (("lb", lb), ("ub", ub)) if value is not None}
        everywhere = Support(closed=(True, True))
        values = {key: _numbers(value, repr(key), everywhere) for key, value in (values | bounds).items()}
        self._own(values)
        levels = None if levels is None else _factor(levels).levels
        distribution = read_prior(prior, self._named | values)
        if distribution.describes != NUMBER:
            raise PriorError(f"{prior!r} is a prior for {distribution.describes}, which a Model() can't hold.")
        sizes = [*map(size_of, [*distribution.values(), *(values[key] for key in bounds)]), levels and len(levels)]
        sizes = list({*sizes, None if size is None else whole_number("size", size, 1, 10**7)} - {None})
        if len(sizes) > 1:
            raise ModelError(
                f"The size, levels, bounds and prior of {name!r} disagree on its length: {listing(sizes)}."
            )
        lower, upper = values.get("lb", np.float64(-inf)), values.get("ub", np.float64(inf))
        parameter = Parameter(
            name, within(distribution, lower, upper, f"{prior!r} for {name!r}"), next(iter(sizes), None)
        )
        if levels is not None:
            parameter.value = Labelled(INPUT, size=len(levels), payload=name)
            parameter.value.levels = levels
        parameter.names = tuple(self._report(parameter.value, levels, "Parameters"))
        self.outline.prior_names |= {f"prior_{each}": each for each in parameter.names}
        self._named[name] = self.outline.add(parameter)
        self._steps.append(("param", {"name": name, "prior": prior, "size": parameter.size, "levels": levels}, values))
        self._lines.append(f"{name} ~ {prior}" + "".join(f", {key} = {value}" for key, value in bounds.items()))
        return parameter.value

    def derived(self, name: str, value: Value) -> Value:
        """Keep the draws of a quantity that follows from the parameters, such as a difference."""
        self._claim(name)
        value = _numbers(value, repr(name))
        self._own({name: value})
        self._report(self.outline.derive(name, value), None, "Derived Quantities")
        self._named[name] = value
        self._steps.append(("derived", {"name": name}, {"value": value}))
        return value

    def observe(self, name: str, family: str | Family, y: Any, *, weights: Any = None, **parameters: Any) -> None:
        """State that `y` was observed from a family, given its parameters by name: mu=theta, trials=200."""
        self._claim(name)
        family = read_family(family)
        if family.outcome != "number" or family.shared:
            raise ArgumentError(f"The {family.name} family needs a formula: use brm().")
        supports = {dpar.name: dpar.support for dpar in family.parameters} | dict.fromkeys(family.data, COUNT)
        for key in set(parameters) - set(supports):
            raise ArgumentError(f"The {family.name} family has no parameter {key!r}. It takes {listing(supports)}.")
        if lacking := [key for key in supports if key not in parameters]:
            raise ArgumentError(f"The {family.name} family also needs {listing(lacking)}.")
        values = {key: _numbers(parameters[key], repr(key), support) for key, support in supports.items()}
        values["y"] = _numbers(y, repr(name))
        if weights is not None:
            values["weights"] = _numbers(weights, "'weights'", NON_NEGATIVE)
        self._own(values)
        for key in ("y", "weights", *family.data):
            if isinstance(values.get(key), Expr):
                raise ArgumentError(f"{key!r} must be data, not a parameter.")
        size = np.size(values["y"])
        for key, value in values.items():
            if size_of(value) not in (None, size):
                raise DataError(
                    f"{name!r} has {size} outcomes, but {key!r} has {size_of(value)} values. Give it one, or one for each."
                )
        rows = {key: np.full(size, values[key]) for key in ("y", "weights", *family.data) if key in values}
        check_outcomes(family, rows["y"], rows, repr(name), np.arange(size))
        dpars = {dpar.name: values[dpar.name] for dpar in family.parameters}
        distribution = family.distribution(**dpars, **{key: rows[key] for key in family.data})
        self.outline.observations.append(
            Observation(
                name,
                size,
                distribution,
                rows["y"],
                rows.get("weights"),
                dpars,
                dpars,
                discrete=family.support.whole,
                first_row=self.nobs,
            )
        )
        self._steps.append(("observe", {"name": name, "family": family_state(family)}, values))
        self._lines.append(f"{name} ~ {family.name}({', '.join(supports)})")

    def frozen(self) -> "Told":
        """A copy that later declarations don't reach."""
        frozen = Told()
        vars(frozen).update({key: copy(value) for key, value in vars(self).items()})
        frozen.outline = Story(**{key: copy(value) for key, value in vars(self.outline).items()})
        return frozen

    @property
    def nobs(self) -> int:
        return sum(each.size for each in self.outline.observations)

    def posterior(self, keep: np.ndarray | None = None) -> Story:
        story = self.outline
        used = [value for each in story.observations for value in each.distribution.values() if isinstance(value, Expr)]
        informed = {node.payload for node in ordered(used) if node.op is INPUT}
        for block in reversed(story.blocks):
            if block.key in informed:
                informed.update(block.needs())
            elif block.improper():
                raise ModelError(
                    f"{block.key!r} has a flat prior, and no observation depends on it. Give it a proper prior."
                )
        if keep is None:
            return story
        masks = np.split(keep, np.cumsum([each.size for each in story.observations]))
        return replace(
            story, observations=[each.keeping(mask) for each, mask in zip(story.observations, masks, strict=False)]
        )

    def observations(
        self, request: Request, given: MutableMapping[str, np.ndarray], rng: np.random.Generator
    ) -> Sequence[Observation]:
        by_name = {each.name: each for each in self.outline.observations}
        if request.newdata is not None or request.re_formula is not None:
            raise ArgumentError(
                "A Model() has no formula for new data or group terms. Calculate from fit.as_draws_df()."
            )
        if not by_name:
            raise ModelError("The model observes nothing, so there is nothing to predict. Add an observe().")
        if request.resp is not None and request.resp not in by_name:
            raise ArgumentError(f"The model doesn't observe {request.resp!r}. {suggestion(request.resp, by_name)}")
        if request.resp is None and len(by_name) > 1 and request.purpose not in ("log_lik", "outcome"):
            raise ArgumentError(f"The model observes {listing(by_name)}. Choose one with `resp`.")
        return [replace(by_name[request.resp], first_row=0)] if request.resp else list(by_name.values())

    def refined(self, given: Any) -> None:
        return None

    def without_prior(self, name: str) -> "Told":
        block = next(block for block in self.outline.blocks if name in block.names)
        assert isinstance(block, Parameter)
        changed = self.frozen()
        changed.outline.blocks[self.outline.blocks.index(block)] = replace(block, ignored=block.names.index(name))
        return changed

    def ingredients(self) -> dict[str, Any]:
        steps = self.state()["steps"]
        return {
            f"the {'parameter' if step[0] == 'param' else 'quantity'} {step[1]['name']!r}": [at, step]
            for at, step in enumerate(steps)
        }

    def structure(self) -> list[Structure]:
        families = [
            (step["name"], family_from_state(step["family"])) for call, step, _ in self._steps if call == "observe"
        ]
        return [
            Structure(
                name,
                each.name,
                tuple(dpar.name for dpar in each.parameters),
                (),
                (each.support.lower, each.support.upper),
            )
            for name, each in families
        ]

    def columns(self) -> Columns:
        return Columns()

    def data(self) -> pd.DataFrame:
        return pd.DataFrame({each.name: pd.Series(each.y) for each in self.outline.observations})

    def header(self) -> list[tuple[str, str]]:
        return [("Model", "\n".join(self._lines)), ("Data", f"Number of observations: {self.nobs}")]

    def prior_table(self) -> pd.DataFrame:
        rows = [
            (step["prior"], step["name"], *[""] * 5, *(str(values.get(key, "")) for key in ("lb", "ub")), "user")
            for call, step, values in self._steps
            if call == "param"
        ]
        return pd.DataFrame(rows, columns=list(PRIOR_COLUMNS))

    def state(self) -> dict[str, Any]:
        steps = [
            [call, step | ({"levels": labels_state(step["levels"])} if step.get("levels") else {}), graph_state(values)]
            for call, step, values in self._steps
        ]
        return {"kind": "model", "steps": steps}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        told = cls()
        calls: dict[str, Any] = {"param": told.param, "derived": told.derived, "observe": told.observe}
        for call, step, values in state["steps"]:
            if call == "observe":
                step = step | {"family": family_from_state(step["family"])}
            if step.get("levels"):
                labels = pd.Index(labels_from_state(step["levels"]), dtype=object, tupleize_cols=False)
                step = step | {"levels": pd.Categorical(labels, labels)}
            calls[call](**step, **graph_from_state(values, told._named))
        return told

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(),)
