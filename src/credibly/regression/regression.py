"""A regression: formulas, families and priors, met with a table."""

from collections import Counter
from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import asdict, replace
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from credibly.errors import DataError, FormulaError, PriorError, listing
from credibly.formula import Constant, Frame, Node, column_names, columns_used, deparse, parse, read_table
from credibly.formula.columns import stored
from credibly.formula.evaluation import stepwise_in
from credibly.formula.formula import split_sides
from credibly.formula.nodes import node_state
from credibly.inference.pilot import at_highest_mode
from credibly.inference.standardise import standardised
from credibly.model.definition import Columns, Request, Roles
from credibly.model.graph import ModelGraph
from credibly.model.levels import Levels
from credibly.model.observation import Observation
from credibly.model.structure import Structure
from credibly.regression.dpars import declare_single
from credibly.regression.hidden_priors import kept_beside, warn_of_hidden
from credibly.regression.identification import refuse_improper
from credibly.regression.imputation import Imputed
from credibly.regression.origin import Origin
from credibly.regression.predictor import NonLinearPredictor
from credibly.regression.prior import Prior, as_priors
from credibly.regression.prior_table import Address, PriorSheet
from credibly.regression.requests import answer
from credibly.regression.rescor import HEADING, joined, wants_rescor
from credibly.regression.response import Response
from credibly.regression.specification import Specification, as_specification
from credibly.regression.terms.context import Context, Rank
from credibly.regression.terms.correlations import declare_correlations
from credibly.regression.terms.group import GroupTerm
from credibly.regression.terms.term import Term, View
from credibly.regression.terms.timeline import ROWS_ARE_STEPS
from credibly.regression.transformation import log_base
from credibly.streams import fingerprint


def _responses(specification: Specification, columns: Sequence[str]) -> list[Response]:
    parts = specification.parts
    lefts = [split_sides(part.formula)[0] or Constant(None) for part in parts]
    responses = [Response(part, columns, [*lefts[:at], *lefts[at + 1 :]]) for at, part in enumerate(parts)]
    if twice := [name for name, count in Counter(each.address.resp for each in responses).items() if count > 1]:
        raise FormulaError(f"Two responses have the name {twice[0]!r}. Give each its own formula and column.")
    return responses


def _nodes(responses: Sequence[Response]) -> list[Node]:
    return [node for response in responses for node in response.nodes]


class Regression:
    """`droppable` holds those of the priors that may go unused, as they were stated for an earlier formula."""

    def __init__(
        self,
        specification: Specification,
        priors: Sequence[Prior],
        frame: Frame,
        memory: dict[str, Any],
        origin: Origin,
        *,
        responses: Sequence[Response] = (),
        droppable: Sequence[Prior] = (),
    ) -> None:
        self.specification, self.frame, self.memory, self.origin = specification, frame, memory, origin
        self.responses = responses or _responses(specification, frame.table.names)
        self.sheet = PriorSheet(priors, memory.setdefault("default priors", {}))
        context = Context(frame, self.sheet, memory)
        self.factor = self._declare(context)
        self.priors, self.sets, self.choices = self.sheet.matched(droppable), context.sets, context.choices
        self.orders = context.orders
        context.graph.blocks += [Levels([each.effects]) for each in self.sets]
        self.graph = context.graph.in_order()
        names = Counter(name for variable in self.graph.variables for name in variable.names)
        if not names:
            raise FormulaError(
                "The formula has no terms, so there is nothing to estimate. For a mean alone, write 'y ~ 1'."
            )
        if twice := [name for name, count in names.items() if count > 1]:
            raise FormulaError(f"Two terms would both have the variable {twice[0]!r}. Drop one, or rename a column.")

    def _declare(self, context: Context) -> Any:
        """Returns the Cholesky factor of the residual correlations, if there are any."""
        rescor, common = wants_rescor(self.responses, self.specification.rescor), dict[str, Any]()
        context.rescor = rescor
        for response in self.responses:
            response.learn(context)
        if rescor and (nu := next((dpar for dpar in self.responses[0].family.parameters if dpar.name == "nu"), None)):
            common["nu"] = declare_single(context, self.responses[0], nu, Address())
        for response in self.responses:
            response.declare(context, common)
        for pool in context.pools.values():
            pool.close(context)
        labels = [response.address.resp for response in self.responses]
        if not rescor:
            return None
        return declare_correlations(context, "rescor", "", labels, [1] * len(labels), Rank.SIMPLEX, HEADING)

    @classmethod
    def learn(cls, formula: Any, data: Any, family: Any, priors: Any = None, droppable: Sequence[Prior] = ()) -> Self:
        specification = as_specification(formula).with_family(family)
        priors, columns = as_priors(priors), column_names(data)
        responses = _responses(specification, columns)
        nodes = _nodes(responses)
        # A copy, so that later changes to the user's table can't reach the fit.
        table = read_table(data, columns_used(nodes, set(columns)), nodes).copy()
        frame, origin = Frame.learn(table, nodes), Origin.of(data, len(table))
        learned = cls(specification, priors, frame, {}, origin, responses=responses, droppable=droppable)
        warn_of_hidden(learned.priors, [each.slot for each in learned.choices.values()], droppable)
        return learned

    def updated(self, formula: Any, data: Any, family: Any, priors: Any) -> "Regression":
        """The same but for what is given. Without new data it keeps to the same rows, so that fits can be compared."""
        table, whole = self.frame.table, self.origin.table if data is None else data
        columns = table.names if whole is None else column_names(whole)
        specification = self.specification if formula is None else self.specification.updated(formula, table.names)
        specification = specification if family is None else specification.with_family(family, override=True)
        new = as_priors(priors)
        kept = kept_beside(new, self.priors, [each.slot for each in self.choices.values()])
        if data is not None:
            return self.learn(specification, data, "gaussian", [*kept, *new], kept)
        responses, frame = _responses(specification, columns), self.frame
        if set(nodes := _nodes(responses)) != set(_nodes(self.responses)):
            used = columns_used(nodes, set(columns))
            if (lacking := [name for name in used if name not in table]) and whole is None:
                raise DataError(
                    f"A saved fit holds only the columns that it used, and not {listing(lacking)}. Pass `newdata`."
                )
            frame = frame.relearned(nodes, read_table(whole, used, nodes) if lacking else None)
        # Under other priors, the likelihood stays the one that was sampled.
        memory = {ROWS_ARE_STEPS: True} if formula is None and ROWS_ARE_STEPS in self.memory else {}
        return Regression(specification, [*kept, *new], frame, memory, self.origin, responses=responses, droppable=kept)

    def without_prior(self, name: str) -> "Regression":
        if name not in self.choices:
            raise PriorError(f"{name} is part of the prior of other parameters, so its own can't be made flat.")
        slot, row = self.choices[name].slot, self.choices[name].row
        flat = {"lkj": "lkj(1)", "dir": "dirichlet(1)"}.get(row.text.strip().lower()[:3], "flat")
        priors = [
            *(each for each in self.priors if each.key != slot.key),
            replace(slot, text=flat, lb=row.lb, ub=row.ub),
        ]
        return Regression(self.specification, priors, self.frame, self.memory, self.origin)

    def refined(self, given: Mapping[str, np.ndarray]) -> "Regression | None":
        changes = {key: state for term in self.terms for key, state in term.refinement(given).items()}
        if probe := {key: state for term in self.terms for key, state in term.probe().items()}:
            mode = at_highest_mode(self._remembering(probe).posterior())
            changes |= {key: state for term in self.terms for key, state in term.probed(mode).items()}
        return self._remembering(changes) if changes else None

    def _remembering(self, changes: dict[str, Any]) -> "Regression":
        return Regression(self.specification, self.priors, self.frame, self.memory | changes, self.origin)

    def with_rows_of(self, other: "Regression") -> "Regression":
        """This model and all that it learned, on a table with the same values but perhaps another index."""
        return Regression(self.specification, self.priors, other.frame, self.memory, other.origin)

    @property
    def index(self) -> pd.Index:
        """The user's labels of the rows used."""
        rows, index = self.frame.table.rows, self.origin.index
        return index.copy() if len(rows) == len(index) else index[rows]

    @property
    def read_options(self) -> dict[str, Any]:
        return self.origin.read_options

    @property
    def nobs(self) -> int:
        return len(self.frame)

    @property
    def terms(self) -> list[Term]:
        return [term for response in self.responses for term in response.terms]

    def posterior(self, keep: np.ndarray | None = None, *, standardise: bool = True) -> ModelGraph:
        gaps = [np.isnan(each.y) if "mi" in each.additions else False for each in self.responses]
        # A missing value has no prior but its own row's distribution, so that stays.
        masks = [keep if keep is None else keep | own for own in gaps]
        observed = {
            each: each.observation(View(self.frame)).keeping(mask)
            for each, mask in zip(self.responses, masks, strict=True)
        }
        blocks = [replace(block, model=None) if isinstance(block, Imputed) else block for block in self.graph.blocks]
        graph = replace(self.graph, blocks=blocks)
        for response, observation in observed.items():
            refuse_improper(response, observation, graph)
        observations = list(observed.values())
        graph.observations = [
            *graph.observations,
            *([joined(observations, self.factor)] if self.factor else observations),
        ]
        return standardised(graph, observed, self.sets) if self.sets and standardise else graph

    def observations(
        self, request: Request, given: MutableMapping[str, np.ndarray], rng: np.random.Generator
    ) -> Sequence[Observation]:
        self.origin.refuse_missing_codes(request.newdata, self.frame.table)
        return answer(request, self.responses, self.factor, given, rng)

    def structure(self) -> list[Structure]:
        return [response.structure() for response in self.responses]

    def columns(self) -> Columns:
        table, parts = self.frame.table, [part for term in self.terms for part in term.effects()]
        predictors = [predictor for response in self.responses for predictor in response.predictors.values()]
        parts += [
            (name,)
            for each in predictors
            if isinstance(each, NonLinearPredictor)
            for name in columns_used(each.nodes, table)
        ]
        singles = [(name,) for part in parts for name in part]
        effects = dict.fromkeys([*singles, *(pair for part in parts for pair in combinations(part, 2))])
        categorical = [name for name in table.names if not isinstance(table[name], np.ndarray)]
        categorical += [name for term in self.terms for name in term.categorical()]
        exposures = [name for each in self.responses for name in each.additions.exposures() if (name,) not in effects]
        groups = {term.spec.name: term.spec.factors for term in self.terms if isinstance(term, GroupTerm)}
        return Columns(
            tuple(effects),
            tuple(dict.fromkeys(categorical)),
            tuple(exposures),
            stepwise_in(node for predictor in predictors for node in predictor.nodes),
            groups,
            {response.label: self._roles(response) for response in self.responses},
        )

    def _roles(self, response: Response) -> Roles:
        table, weights = self.frame.table, response.additions.arguments.get("weights", {}).get("x")
        groups = [term.spec for term in response.terms if isinstance(term, GroupTerm)]
        nodes = response.needs(Request("epred", re_formula="NA", incl_autocor=False))
        nodes += [node for spec in groups for node in spec.predictor.nodes]
        return Roles(
            tuple(columns_used(nodes, table)),
            tuple(dict.fromkeys(spec.name for spec in groups)),
            tuple(columns_used([weights] if weights else [], table)),
            log_base(self.frame, response.formulas.response),
        )

    def cache_key(self) -> dict[str, Any]:
        specification, frame = self.specification.state(), self.frame.state()
        lines = [[deparse(parse(line)) for line in part.lines()] for part in self.specification.parts]
        return {
            "the formula": [lines, [part["nl"] for part in specification["parts"]], bool(self.factor)],
            "the family": [part["family"] for part in specification["parts"]],
            "the priors": sorted(repr(replace(each, text=each.text.replace(" ", ""))) for each in self.priors),
            # Whole numbers give the same model whether they were stored as integers or not.
            **{f"the column {each['name']!r}": each | {"integer": None} for each in frame["table"]["columns"]},
            "what the formula learns from the data": frame["constants"],
            **{name: part for each in self.responses if each.serial for name, part in each.serial.cache_key().items()},
        }

    def fingerprint(self) -> int:
        # Columns go by position and levels by order, so that renaming them changes nothing but the labels.
        table, parts = self.frame.table, self.specification.state()["parts"]
        positions = {("name", name): at for at, name in enumerate(table.names)}
        lines = [node_state(parse(line)) for part in self.specification.parts for line in part.lines()]
        return fingerprint(
            [[positions.get(tuple(step), step) for step in line] for line in lines],
            [bool(self.factor), *(part["family"] for part in parts)],
            [(each.row.text.replace(" ", ""), str(each.row.lb), str(each.row.ub)) for each in self.choices.values()],
            [stored(table[name]) for name in table.names],
            [list(each.serial.cache_key().values()) for each in self.responses if each.serial],
        )

    def data(self) -> pd.DataFrame:
        return self.frame.table.to_pandas().set_axis(self.index)

    def header(self) -> list[tuple[str, str]]:
        headers = [response.header() for response in self.responses]
        labels = dict.fromkeys(label for header in headers for label in header)
        dropped = f" (and {len(self.frame.dropped)} dropped for missing values)" * bool(len(self.frame.dropped))
        lines = [(label, "\n".join(header[label] for header in headers if label in header)) for label in labels]
        if self.orders:
            lines.append(("Order", "\n".join(f"{term}: {' < '.join(levels)}" for term, levels in self.orders.items())))
        return [*lines, ("Data", f"Number of observations: {self.nobs}{dropped}")]

    def prior_table(self) -> pd.DataFrame:
        return self.sheet.table()

    def state(self) -> dict[str, Any]:
        return {
            "kind": "regression",
            "formulas": self.specification.state(),
            "priors": [asdict(each) for each in self.priors],
            "frame": self.frame.state(),
            "memory": self.memory,
            "origin": self.origin.state(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        priors = [Prior(**each) for each in state["priors"]]
        specification, frame = Specification.from_state(state["formulas"]), Frame.from_state(state["frame"])
        return cls(specification, priors, frame, state["memory"], Origin.from_state(state["origin"]))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(),)
