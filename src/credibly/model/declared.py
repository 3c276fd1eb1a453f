"""A model that the user declared step by step, as the definition that a fit holds."""

from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from credibly.errors import ArgumentError, ModelError, listing, suggestion
from credibly.formula import Name
from credibly.kernel.graph import inputs_of
from credibly.model.blocks import Parameter, Values
from credibly.model.builder import ModelBuilder
from credibly.model.columns import Columns
from credibly.model.definition import PRIOR_COLUMNS, PriorText
from credibly.model.graph import ModelGraph
from credibly.model.observation import Observation
from credibly.model.request import Request
from credibly.model.steps import ModelSteps
from credibly.model.structure import Structure
from credibly.records import Record, from_record, to_record
from credibly.streams import fingerprint


def declared(builder: ModelBuilder) -> "DeclaredModel":
    """The model as it stands. Later declarations don't reach it."""
    if not builder._priors:
        raise ModelError("The model has no parameters. Declare one, as in model.param('theta', 'beta(1, 1)').")
    return DeclaredModel(builder._so_far())


class DeclaredModel(ModelBuilder):
    """The steps are taken again with all their checks, so that a saved file can hold no model that a user couldn't."""

    dropped = 0

    def __init__(self, parts: ModelSteps) -> None:
        super().__init__()
        self._take_steps(parts)
        self.parts, self.graph = parts, self._graph
        for block in self.graph.blocks:
            if isinstance(block, Parameter):
                block.ignored = next((block.names.index(name) for name in parts.flat if name in block.names), None)

    def __reduce__(self) -> tuple[Callable[[Record], "DeclaredModel"], tuple[Record]]:
        return _unpickled, (to_record(self.parts),)

    # For sampling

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
        if keep is None:
            return graph
        kept = [each.keeping(keep[each.first_row : each.first_row + each.size]) for each in graph.observations]
        return replace(graph, observations=kept)

    def probe(self) -> None:
        """It approximates nothing."""

    def refined(self, draws: Values, probe_mode: Values | None) -> None:
        """It approximates nothing."""

    def without_prior(self, name: str) -> "DeclaredModel":
        return DeclaredModel(replace(self.parts, flat=(name, *self.parts.flat)))

    def cache_key(self) -> dict[str, Record]:
        steps = {f"the {step.noun} {step.name!r}": [at, to_record(step)] for at, step in enumerate(self.parts.steps)}
        return steps | {"which priors count": list(self.parts.flat)}

    def fingerprint(self) -> int:
        return fingerprint(self.cache_key())

    # For predicting

    def observations(
        self, request: Request, draws: MutableMapping[str, np.ndarray], rng: np.random.Generator
    ) -> Sequence[Observation]:
        if request.re_formula is not None:
            raise _no_formula()
        chosen = self.observed(request.newdata, request.resp)
        return chosen if request.purpose.needs_outcomes else _only(chosen)

    def observed(self, newdata: object = None, resp: str | None = None) -> Sequence[Observation]:
        by_name = {each.name: each for each in self.graph.observations}
        if newdata is not None:
            raise _no_formula()
        if not by_name:
            raise ModelError("The model observes nothing, so there is nothing to predict. Add an observe().")
        if resp is not None and resp not in by_name:
            raise ArgumentError(f"The model doesn't observe {resp!r}. {suggestion(resp, by_name)}")
        return [replace(by_name[resp], first_row=0)] if resp else list(by_name.values())

    def row_weights(self, newdata: object = None, resp: str | None = None) -> list[np.ndarray]:
        return [each.weights_or_ones() for each in _only(self.observed(newdata, resp))]

    # For describing

    @property
    def nobs(self) -> int:
        return sum(each.size for each in self.graph.observations)

    @property
    def index(self) -> pd.Index:
        """That of each observation's outcomes in turn, if they all have the same one."""
        first, *others = [*self._indexes.values()] or [None]
        if first is None or not all(first.equals(other) for other in others):
            return pd.RangeIndex(self.nobs)
        return first.append(others)

    @property
    def read_options(self) -> dict[str, Record]:
        return {}

    def lines(self) -> list[str]:
        return self._lines()

    def structure(self) -> list[Structure]:
        structures = []
        for name, family in self._families.items():
            parameters, ends = tuple(dpar.name for dpar in family.parameters), family.support
            structures.append(
                Structure(
                    name,
                    family.name,
                    parameters,
                    (),
                    (ends.lower, ends.upper),
                    definition=family,
                    response_node=Name(name),
                )
            )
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

    def prior_texts(self) -> dict[str, PriorText]:
        texts = {
            key: PriorText(each.text, each.bounds().get("lb", ""), each.bounds().get("ub", ""))
            for key, each in self._priors.items()
        }
        return {name: texts[key] for name, key in self.graph.classes.items()}


def _unpickled(record: Record) -> DeclaredModel:
    return DeclaredModel(from_record(ModelSteps, record))


def _no_formula() -> ArgumentError:
    return ArgumentError("A Model() has no formula for new data or group terms. Calculate from fit.as_draws_df().")


def _only(observations: Sequence[Observation]) -> Sequence[Observation]:
    if len(observations) > 1:
        raise ArgumentError(
            f"The model observes {listing(each.name for each in observations)}. Choose one with `resp`."
        )
    return observations
