"""A regression: formulas, families and priors, met with a table."""

from collections.abc import Mapping, MutableMapping, Sequence
from copy import copy
from dataclasses import asdict, replace
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from credibly.errors import ArgumentError, DataError, FormulaError, listing
from credibly.families.catalogue import read_family
from credibly.families.family import Family
from credibly.formula import Frame, column_names, columns_used, deparse, parse, read_table
from credibly.model.levels import Levels
from credibly.model.observation import Observation
from credibly.model.source import Columns, Request
from credibly.model.story import Story
from credibly.model.structure import Structure
from credibly.regression.prior import Prior, as_priors
from credibly.regression.response import Response
from credibly.regression.sheet import PriorSheet
from credibly.regression.specification import BrmsFormula, as_specification
from credibly.regression.standardise import standardised
from credibly.regression.terms.group import GroupTerm, kept_terms
from credibly.regression.terms.term import Context, Term, View


def _responses(specification: BrmsFormula, family: str | Family, columns: Sequence[str]) -> list[Response]:
    return [Response(specification, read_family(specification.family or family), columns)]


def _snapshot(data: Any) -> Any:
    """The table as it is now, for an update that adds a column. From version 3, pandas copies only on a change."""
    if isinstance(data, pd.DataFrame):
        return data.copy(deep=pd.__version__ < "3")
    return {name: copy(column) for name, column in data.items()} if isinstance(data, Mapping) else copy(data)


class Regression:
    def __init__(
        self,
        responses: Sequence[Response],
        priors: Sequence[Prior],
        frame: Frame,
        memory: dict[str, Any],
        droppable: Sequence[Prior] = (),
    ) -> None:
        self.responses, self.frame, self.memory = responses, frame, memory
        self.sheet = PriorSheet(priors, memory.setdefault("default priors", {}))
        context = Context(frame, self.sheet, memory)
        for response in responses:
            response.declare(context)
        self.pools, self.choices = context.pools, context.choices
        self.original: Any = None  # the user's whole table, which is never saved
        self.sets = [each for pool in self.pools.values() for each in pool.close(context)]
        self.priors = self.sheet.matched(droppable)
        self.outline = context.story
        self.outline.blocks += [Levels([each.effects]) for each in self.sets]
        if not self.outline.variables:
            raise FormulaError(
                "The formula has no terms, so there is nothing to estimate. For a mean alone, write 'y ~ 1'."
            )

    @classmethod
    def learn(
        cls, formula: Any, data: Any, family: str | Family, priors: Any = None, droppable: Sequence[Prior] = ()
    ) -> Self:
        specification, priors, columns = as_specification(formula), as_priors(priors), column_names(data)
        responses = _responses(specification, family, columns)
        nodes = [node for response in responses for node in response.nodes]
        # A copy, so that later changes to the user's table can't reach the fit.
        table = read_table(data, columns_used(nodes, set(columns))).copy()
        regression = cls(responses, priors, Frame.learn(table, nodes), {}, droppable)
        regression.original = _snapshot(data)
        return regression

    def updated(self, formula: Any, data: Any, family: str | Family | None, priors: Any) -> "Regression":
        """The same but for what is given. Without new data it keeps to the same rows, so that the fits can be compared."""
        table = self.frame.table
        columns = (
            column_names(self.original if data is None else data)
            if data is not None or self.original is not None
            else table.names
        )
        specification = self.specification.updated(formula, family, columns)
        new = as_priors(priors)
        kept = [each for each in self.priors if each.key not in {prior.key for prior in new}]
        if data is not None:
            return self.learn(specification, data, "gaussian", [*kept, *new], kept)
        responses, frame = _responses(specification, "gaussian", columns), self.frame
        nodes = [node for response in responses for node in response.nodes]
        if set(nodes) != {node for response in self.responses for node in response.nodes}:
            used = columns_used(nodes, set(columns))
            if lacking := [name for name in used if name not in table]:
                if self.original is None:
                    raise DataError(
                        f"A saved fit holds only the columns that it used, and not {listing(lacking)}. Pass `newdata`."
                    )
                table = read_table(self.original, used).take(table.rows)
            frame = Frame.learn(table.select(used), nodes)
        regression = Regression(responses, [*kept, *new], frame, {}, kept)
        regression.original = self.original
        return regression

    def without_prior(self, name: str) -> "Regression":
        choice = self.choices[name]
        return self.updated(
            None,
            None,
            None,
            replace(
                choice.slot,
                text="lkj(1)" if choice.slot.class_ == "cor" else "flat",
                lb=choice.row.lb,
                ub=choice.row.ub,
            ),
        )

    @property
    def specification(self) -> BrmsFormula:
        (response,) = self.responses
        return replace(response.specification, family=response.family)

    @property
    def nobs(self) -> int:
        return len(self.frame)

    @property
    def terms(self) -> list[Term]:
        return [term for response in self.responses for each in response.predictors.values() for term in each.terms]

    def posterior(self, keep: np.ndarray | None = None, *, standardise: bool = True) -> Story:
        observations = [response.observation(View(self.frame)).keeping(keep) for response in self.responses]
        for response, observation in zip(self.responses, observations, strict=True):
            response.refuse_improper(observation)
        story = replace(self.outline, observations=observations)
        return standardised(story, self.responses, self.sets) if self.sets and standardise else story

    def observations(
        self, request: Request, given: MutableMapping[str, np.ndarray], rng: np.random.Generator
    ) -> Sequence[Observation]:
        if request.resp is not None and request.resp not in [response.label for response in self.responses]:
            raise ArgumentError(
                f"The model has no response {request.resp!r}, only {listing(each.label for each in self.responses)}."
            )
        if (kept_terms(request.re_formula) or set()).difference(
            *(term.offers() for term in self.terms if isinstance(term, GroupTerm))
        ):
            raise ArgumentError(f"re_formula={request.re_formula!r} has a term that the model's formula lacks.")
        frame = self.frame
        if request.newdata is not None:
            frame = frame.on(request.newdata, [node for response in self.responses for node in response.needs(request)])
        view = View(frame, request, given, rng)
        return [response.predicted(view) for response in self.responses]

    def structure(self) -> list[Structure]:
        return [response.structure() for response in self.responses]

    def columns(self) -> Columns:
        table, parts = self.frame.table, [part for term in self.terms for part in term.effects()]
        singles = [(name,) for part in parts for name in part]
        effects = dict.fromkeys([*singles, *(pair for part in parts for pair in combinations(part, 2))])
        categorical = [name for name in table.names if not isinstance(table[name], np.ndarray)]
        categorical += [name for term in self.terms for name in term.categorical()]
        exposures = [
            name for response in self.responses for name in response.additions.exposures() if (name,) not in effects
        ]
        return Columns(tuple(effects), tuple(dict.fromkeys(categorical)), tuple(exposures))

    def ingredients(self) -> dict[str, Any]:
        state = self.state()
        formula, frame = state["formula"], state["frame"]
        return {
            "the formula": [deparse(parse(line)) for line in self.specification.lines()],
            "the family": [str(response.family) for response in self.responses],
            "the priors": sorted(repr(replace(each, text=each.text.replace(" ", ""))) for each in self.priors),
            **{f"the column {column['name']!r}": column for column in frame["table"]["columns"]},
            "what the formula learns from the data": [frame["constants"], formula["nl"]],
        }

    def data(self) -> pd.DataFrame:
        return self.frame.table.to_pandas()

    def header(self) -> list[tuple[str, str]]:
        dropped = f" (and {len(self.frame.dropped)} dropped for missing values)" * bool(len(self.frame.dropped))
        return [*self.responses[0].header(), ("Data", f"Number of observations: {self.nobs}{dropped}")]

    def prior_table(self) -> pd.DataFrame:
        return self.sheet.table()

    def state(self) -> dict[str, Any]:
        specification = self.specification
        return {
            "kind": "regression",
            "formula": vars(specification) | {"family": str(specification.family)},
            "priors": [asdict(each) for each in self.priors],
            "frame": self.frame.state(),
            "memory": self.memory,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        stored, frame = state["formula"], Frame.from_state(state["frame"])
        specification = BrmsFormula(
            **stored | {"more": tuple(stored["more"]), "fixed": tuple(map(tuple, stored["fixed"]))}
        )
        responses = [Response(specification, read_family(stored["family"]), frame.table.names)]
        return cls(responses, [Prior(**each) for each in state["priors"]], frame, state["memory"])

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(),)
