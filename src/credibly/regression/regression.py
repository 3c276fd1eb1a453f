"""A regression, built from its parts. No term learns anything here, so a saved fit keeps its meaning."""

from collections import Counter
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from credibly.errors import FormulaError, PriorError
from credibly.kernel.expr import Expr
from credibly.kernel.small_matrices import Lower
from credibly.model.blocks import Values
from credibly.model.columns import Columns
from credibly.model.definition import PriorText
from credibly.model.graph import ModelGraph
from credibly.model.levels import Levels
from credibly.model.observation import Observation
from credibly.model.priors import DirichletPrior, Lkj
from credibly.model.request import Request
from credibly.model.structure import Structure
from credibly.model.variables import ParameterKey, Role
from credibly.records import Record, from_record, to_record
from credibly.regression import description, identity, requests
from credibly.regression.builder import Builder
from credibly.regression.curvature import predicted_parameters
from credibly.regression.dpars import declare_single
from credibly.regression.identification import refuse_improper
from credibly.regression.imputation import Imputed, declare_gaps
from credibly.regression.parts import RegressionParts
from credibly.regression.prior import Prior
from credibly.regression.prior_table import PriorTable
from credibly.regression.rescor import joined, wants_rescor
from credibly.regression.response import Response
from credibly.regression.response_data import ResponseData
from credibly.regression.response_formula import parse_responses
from credibly.regression.rows import Rows, TrainingData
from credibly.regression.terms.correlations import declare_correlations
from credibly.regression.terms.term import Term, TermState

_FLAT = {Lkj: "lkj(1)", DirichletPrior: "dirichlet(1)"}  # what "flat" is for a matrix, and for shares


@dataclass(frozen=True)
class AlreadyRead:
    """The training rows as learning has just read them, so that building needn't read them again."""

    data: TrainingData
    responses: Sequence[ResponseData]


class Regression:
    """A `ModelDefinition`. `learning.py` makes one from what the user states."""

    def __init__(
        self,
        parts: RegressionParts,
        *,
        new_defaults: bool = False,
        inherited: Sequence[Prior] = (),
        read: AlreadyRead | None = None,
    ) -> None:
        """With `new_defaults`, the default priors are worked out from the data, in place of those among the parts.

        `inherited` holds those of the priors that were stated for an earlier formula, and so may go unused.
        """
        data = read.data if read else TrainingData(Rows.training(parts.frame), parts.data2)
        responses = read.responses if read else _read_responses(parts)
        self.priors = PriorTable(parts.priors, None if new_defaults else parts.default_priors)
        builder = Builder(data, self.priors, wants_rescor(responses, parts.specification.rescor))
        self.rescor_factor = self._declare(builder, responses, parts)
        self.parts = replace(parts, priors=self.priors.matched(inherited), default_priors=self.priors.defaults)
        self.chosen, self.frame = builder.chosen, parts.frame
        self.graph = builder.graph.in_order()
        _require_distinct_names(self.graph)

    def _declare(self, builder: Builder, responses: Sequence[ResponseData], parts: RegressionParts) -> Lower | None:
        """Returns the Cholesky factor of the residual correlations, if there are any."""
        # Missing outcomes come first, since another response's terms may use them.
        gaps = [declare_gaps(builder, each) for each in responses]
        first, common = responses[0], dict[str, Expr]()
        if builder.rescor and (name := first.family.tail_weight):
            common[name], _ = declare_single(builder, first, first.dpar(name), ParameterKey())
        pairs = zip(responses, parts.learned, strict=True)
        self.responses = [Response(each, learned, builder, common) for each, learned in pairs]
        for block, response in zip(gaps, self.responses, strict=True):
            if block:
                block.follow(response)
        builder.finish()
        labels, factor = [each.key.resp for each in responses], None
        if builder.rescor:
            factor = declare_correlations(builder, "rescor", "", labels, [1] * len(labels), Role.RESIDUAL_CORRELATION)
        builder.graph.blocks += [Levels([each.effects]) for each in builder.graph.level_sets]
        return factor

    def __reduce__(self) -> tuple[Callable[[Record], "Regression"], tuple[Record]]:
        return _unpickled, (to_record(self.parts),)

    # The same model, with one part changed

    def without_prior(self, name: str) -> "Regression":
        if name not in self.chosen:
            raise PriorError(f"{name} is part of the prior of other parameters, so its own can't be made flat.")
        old = self.chosen[name]
        flat = replace(old.own_row, text=_FLAT.get(type(old.distribution), "flat"), lb=old.row.lb, ub=old.row.ub)
        kept = (each for each in self.parts.priors if each.key != flat.key)
        return Regression(replace(self.parts, priors=(*kept, flat)))

    def probe(self) -> "Regression | None":
        return self._with_states(lambda term: term.probe())

    def refined(self, draws: Values, probe_mode: Values | None) -> "Regression | None":
        return self._with_states(lambda term: term.refined(draws, probe_mode))

    def _with_states(self, new_state: Callable[[Term], TermState | None]) -> "Regression | None":
        """None if no term has a new state."""
        changes = {term: state for each in self.responses for term in each.data.terms if (state := new_state(term))}
        if not changes:
            return None
        learned = []
        for response in self.responses:
            terms = {
                name: {term.label: changes.get(term, response.learned.terms[name][term.label]) for term in each.terms}
                for name, each in response.predictors.items()
            }
            learned.append(replace(response.learned, terms=terms))
        return Regression(replace(self.parts, learned=tuple(learned)))

    # For sampling

    def posterior(self, keep: np.ndarray | None = None) -> ModelGraph:
        blocks = [block.for_sampler() if isinstance(block, Imputed) else block for block in self.graph.blocks]
        graph = replace(self.graph, blocks=blocks, predicted=[])
        effects = {vector.payload for each in graph.level_sets for vector in each.effects.vectors}
        observations = []
        for response in self.responses:
            # A missing value has no prior but its own row's distribution, so that row always counts.
            has_gaps = keep is not None and "mi" in response.additions
            observed = response.observation(response.training)
            observations.append(observed.keeping(keep | np.isnan(response.data.y) if has_gaps else keep))
            refuse_improper(response, observations[-1], graph)
            graph.predicted += predicted_parameters(response, observations[-1], effects) if effects else ()
        if self.rescor_factor:
            observations = [joined(observations, self.rescor_factor)]
        return replace(graph, observations=[*graph.observations, *observations])

    def cache_key(self) -> dict[str, Record]:
        return identity.cache_key(self.parts, self.responses, bool(self.rescor_factor))

    def fingerprint(self) -> int:
        return identity.stream_key(self.parts, self.responses, bool(self.rescor_factor), self.chosen.values())

    # For predicting

    def observations(
        self, request: Request, draws: MutableMapping[str, np.ndarray], rng: np.random.Generator
    ) -> Sequence[Observation]:
        self.parts.origin.refuse_missing_codes(request.newdata, self.frame.table)
        return requests.answer(request, self.responses, self.rescor_factor, draws, rng)

    def observed(self, newdata: object = None, resp: str | None = None) -> Sequence[Observation]:
        self.parts.origin.refuse_missing_codes(newdata, self.frame.table)
        return [response.observed(newdata) for response in requests.named(self.responses, resp)]

    def row_weights(self, newdata: object = None, resp: str | None = None) -> list[np.ndarray]:
        self.parts.origin.refuse_missing_codes(newdata, self.frame.table)
        return [requests.row_weights(response.data, newdata) for response in requests.named(self.responses, resp)]

    # For describing

    @property
    def nobs(self) -> int:
        return len(self.frame)

    @property
    def dropped(self) -> int:
        return len(self.frame.dropped)

    @property
    def index(self) -> pd.Index:
        rows, index = self.frame.table.rows, self.parts.origin.index
        return index.copy() if len(rows) == len(index) else index[rows]

    @property
    def read_options(self) -> dict[str, Record]:
        return self.parts.origin.read_options

    def lines(self) -> list[str]:
        return [line for each in self.parts.specification.parts for line in each.lines()]

    def structure(self) -> list[Structure]:
        return list(map(description.structure, self.responses))

    def columns(self) -> Columns:
        return description.columns(self.responses)

    def data(self) -> pd.DataFrame:
        return self.frame.table.to_pandas().set_axis(self.index)

    def header(self) -> list[tuple[str, str]]:
        dropped = f" (and {self.dropped} dropped for missing values)" if self.dropped else ""
        return [*description.header(self.responses), ("Data", f"Number of observations: {self.nobs}{dropped}")]

    def prior_table(self) -> pd.DataFrame:
        return self.priors.table()

    def prior_texts(self) -> Mapping[str, PriorText]:
        return {name: each.as_text() for name, each in self.chosen.items()}


def _read_responses(parts: RegressionParts) -> list[ResponseData]:
    formulas = parse_responses(parts.specification, parts.frame.table.names)
    pairs = zip(formulas, parts.learned, strict=True)
    return [ResponseData(formula, parts.frame, learned.categories) for formula, learned in pairs]


def _require_distinct_names(graph: ModelGraph) -> None:
    if not (names := Counter(graph.names())):
        raise FormulaError(
            "The formula has no terms, so there is nothing to estimate. For a mean alone, write 'y ~ 1'."
        )
    if twice := [name for name, count in names.items() if count > 1]:
        raise FormulaError(f"Two terms would both have the variable {twice[0]!r}. Drop one, or rename a column.")


def _unpickled(record: Record) -> Regression:
    return Regression(from_record(RegressionParts, record))
