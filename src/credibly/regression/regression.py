"""A regression: formulas, families and priors, met with a table."""

from collections.abc import MutableMapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from credibly.errors import ArgumentError, FormulaError, listing
from credibly.families.catalogue import read_family
from credibly.families.family import Family
from credibly.formula import Frame, column_names, columns_used, read_table
from credibly.model.levels import Levels
from credibly.model.observation import Observation
from credibly.model.source import Request
from credibly.model.story import Story
from credibly.regression.prior import Prior, as_priors
from credibly.regression.response import Response
from credibly.regression.sheet import PriorSheet
from credibly.regression.specification import BrmsFormula, as_specification
from credibly.regression.standardise import standardised
from credibly.regression.terms.group import GroupTerm, kept_terms
from credibly.regression.terms.term import Context, View


class Regression:
    def __init__(
        self, responses: Sequence[Response], priors: Sequence[Prior], frame: Frame, memory: dict[str, Any]
    ) -> None:
        self.responses, self.priors, self.frame, self.memory = responses, priors, frame, memory
        self.sheet = PriorSheet(priors, memory.setdefault("default priors", {}))
        context = Context(frame, self.sheet, memory)
        for response in responses:
            response.declare(context)
        self.pools = context.pools
        self.sets = [each for pool in self.pools.values() for each in pool.close(context)]
        self.sheet.refuse_unmatched()
        self.outline = context.story
        self.outline.blocks += [Levels([each.effects]) for each in self.sets]
        if not self.outline.variables:
            raise FormulaError(
                "The formula has no terms, so there is nothing to estimate. For a mean alone, write 'y ~ 1'."
            )

    @classmethod
    def learn(cls, formula: Any, data: Any, family: str | Family, priors: Any = None) -> Self:
        specification, priors = as_specification(formula), as_priors(priors)
        columns = column_names(data)
        responses = [Response(specification, read_family(specification.family or family), columns)]
        nodes = [node for response in responses for node in response.nodes]
        # A copy, so that later changes to the user's table can't reach the fit.
        table = read_table(data, columns_used(nodes, set(columns))).copy()
        return cls(responses, priors, Frame.learn(table, nodes), {})

    @property
    def specification(self) -> BrmsFormula:
        (response,) = self.responses
        return replace(response.specification, family=response.family)

    @property
    def nobs(self) -> int:
        return len(self.frame)

    @property
    def group_terms(self) -> list[GroupTerm]:
        return [term for response in self.responses for each in response.predictors.values() for term in each.groups]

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
        if (kept_terms(request.re_formula) or set()).difference(*(term.offers() for term in self.group_terms)):
            raise ArgumentError(f"re_formula={request.re_formula!r} has a term that the model's formula lacks.")
        frame = self.frame
        if request.newdata is not None:
            frame = frame.on(request.newdata, [node for response in self.responses for node in response.needs(request)])
        view = View(frame, request, given, rng)
        return [response.observation(view) for response in self.responses]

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
