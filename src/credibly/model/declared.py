"""A model that was told as a story, as the source of a fit."""

from collections.abc import MutableMapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from credibly.errors import ArgumentError, ModelError, listing, suggestion
from credibly.families.catalogue import family_from_state
from credibly.formula import labels_from_state
from credibly.formula.index import index_from_state, index_state
from credibly.inference.hierarchy import standardised
from credibly.kernel.graph import inputs_of
from credibly.kernel.stored_graphs import graph_from_state
from credibly.model.alignment import Labels
from credibly.model.blocks import Parameter
from credibly.model.builder import ModelBuilder
from credibly.model.definition import PRIOR_COLUMNS, Columns, Request
from credibly.model.graph import ModelGraph
from credibly.model.observation import Observation
from credibly.model.structure import Structure
from credibly.streams import fingerprint

_KINDS = {"param": "parameter", "derived": "quantity", "observe": "observation"}


class DeclaredModel(ModelBuilder):
    """What has been told, as a `ModelDefinition`."""

    def __init__(self) -> None:
        super().__init__()
        self.graph = self._graph
        self._flattened: list[str] = []  # the variables whose priors are to count as flat

    def frozen(self) -> "DeclaredModel":
        """A copy that later declarations don't reach."""
        if not self._priors:
            raise ModelError("The model has no parameters. Declare one, as in model.param('theta', 'beta(1, 1)').")
        return DeclaredModel.from_state(self.state())

    def _retell(self, call: str, plain: dict[str, Any], graph: dict[str, Any]) -> None:
        """The recorded values are already paired, so they go by position."""
        name, values = plain["name"], graph_from_state(graph, self._named)
        levels = tuple(labels_from_state(plain["levels"])) if plain.get("levels") else None
        if call == "param":
            self._param(name, plain["prior"], plain["size"], levels, values)
        elif call == "derived":
            self._derived(name, values["value"], levels)
        else:
            self._observe(name, family_from_state(plain["family"]), None, values.pop("y"), values)
        if name in self._named:
            self._handed(name, Labels(levels, declared=True) if levels else None)

    @property
    def nobs(self) -> int:
        return sum(each.size for each in self.graph.observations)

    @property
    def index(self) -> pd.Index:
        """That of each observation's outcomes in turn, if they all have the same one."""
        first, *others = [self._indexes.get(name) for name in self._families] or [None]
        if first is None or not all(first.equals(other) for other in others):
            return pd.RangeIndex(self.nobs)
        return first.append(others)

    @property
    def read_options(self) -> dict[str, Any]:
        return {}

    def posterior(self, keep: np.ndarray | None = None) -> ModelGraph:
        graph = self.graph
        informed = {key for each in graph.observations for key in inputs_of(*each.distribution.values())}
        for block in reversed(graph.blocks):
            if block.key in informed:
                informed.update(block.needs())
            elif block.improper():
                raise ModelError(
                    f"{block.key!r} has a flat prior, and no observation depends on it. Give it a proper prior."
                )
        if keep is not None:
            kept = [each.keeping(keep[each.first_row : each.first_row + each.size]) for each in graph.observations]
            graph = replace(graph, observations=kept)
        return standardised(graph)

    def observations(
        self, request: Request, given: MutableMapping[str, np.ndarray], rng: np.random.Generator
    ) -> Sequence[Observation]:
        by_name = {each.name: each for each in self.graph.observations}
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

    def without_prior(self, name: str) -> "DeclaredModel":
        return DeclaredModel.from_state(self.state() | {"flattened": [name, *self._flattened]})

    def cache_key(self) -> dict[str, Any]:
        parts = {f"the {_KINDS[step[0]]} {step[1]['name']!r}": [at, step] for at, step in enumerate(self._steps)}
        return parts | {"which priors count": self._flattened}

    def fingerprint(self) -> int:
        return fingerprint(self.cache_key())

    def structure(self) -> list[Structure]:
        structures = []
        for name, family in self._families.items():
            parameters, support = tuple(dpar.name for dpar in family.parameters), family.support
            structures.append(Structure(name, family.name, parameters, (), (support.lower, support.upper)))
        return structures

    def columns(self) -> Columns:
        return Columns()

    def data(self) -> pd.DataFrame:
        return pd.DataFrame({each.name: pd.Series(each.y) for each in self.graph.observations})

    def header(self) -> list[tuple[str, str]]:
        return [("Model", repr(self)), ("Data", f"Number of observations: {self.nobs}")]

    def prior_table(self) -> pd.DataFrame:
        blank = dict.fromkeys(PRIOR_COLUMNS, "") | {"source": "user"}
        rows = [blank | {"prior": each.text, "class": name} | each.bounds() for name, each in self._priors.items()]
        return pd.DataFrame(rows, columns=list(PRIOR_COLUMNS))

    def state(self) -> dict[str, Any]:
        indexes = {name: index_state(index) for name, index in self._indexes.items()}
        return {"kind": "model", "steps": self._steps, "flattened": self._flattened, "indexes": indexes}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The steps are taken again, with all their checks."""
        told = cls()
        for step in state["steps"]:
            told._retell(*step)
        told._indexes = {name: index_from_state(index) for name, index in state.get("indexes", {}).items()}
        told._flattened = list(state["flattened"])
        for block in told.graph.blocks:
            if isinstance(block, Parameter):
                block.ignored = next((block.names.index(name) for name in told._flattened if name in block.names), None)
        return told

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(),)
