"""What follows the bar after a response: `y | trials(n) + weights(w)`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf

import numpy as np

from credibly.distributions.base import COUNT, NON_NEGATIVE, POSITIVE, Distribution, Support
from credibly.distributions.censored import EXACT, INTERVAL, LEFT, RIGHT, Censored
from credibly.distributions.truncated import Truncated
from credibly.errors import DataError, DataWarning, FormulaError, listing, suggestion, warn
from credibly.families.family import Family
from credibly.families.outcomes import require
from credibly.formula import Call, Constant, Frame, Name, Node, deparse, label_text
from credibly.formula.nodes import is_call
from credibly.model.request import Purpose
from credibly.regression.calls import call_arguments, switch
from credibly.regression.gaps import read_ends, with_ends
from credibly.regression.surv import is_surv, status_nodes, survival_censoring

ANY_NUMBER = Support(closed=(True, True))
FOR_LIKELIHOOD = (Purpose.LOG_LIK,)
FOR_SPREAD = (Purpose.PREDICT, *FOR_LIKELIHOOD)
FOR_MEANS = (Purpose.EPRED, *FOR_SPREAD)
CENSORING = {"left": LEFT, "none": EXACT, "right": RIGHT, "interval": INTERVAL, "false": EXACT, "true": RIGHT}
CENSORING |= {str(code): code for code in (LEFT, EXACT, RIGHT, INTERVAL)}
FOR_A_STATUS = "For a status that marks events, coded 0/1 or 1/2, write Surv(time, status) ~ x without cens()"
EVENT_WORDS = {
    *("event", "events", "status", "outcome", "observed", "occurred", "delta", "fustat", "uncensored"),
    *("death", "died", "dead", "deceased", "mortality", "fail", "failed", "failure"),
    *("relapse", "relapsed", "recurrence", "progressed", "churn", "churned", "arrest", "defaulted", "converted"),
}
NEGATIONS = {"no", "not", "non", "without", "free", "alive"}


@dataclass(frozen=True)
class Kind:
    """An addition's arguments: columns first, then switches. New data needs its columns only for some purposes."""

    columns: Mapping[str, Support]
    switches: tuple[str, ...]
    purposes: tuple[Purpose, ...]
    example: str
    numbers: tuple[str, ...] = ()  # fixed ones, which come last


KINDS = {
    "trials": Kind({"x": COUNT}, (), FOR_MEANS, "trials(n)"),
    "weights": Kind({"x": NON_NEGATIVE}, ("scale",), FOR_LIKELIHOOD, "weights(w)"),
    "se": Kind({"x": POSITIVE}, ("sigma",), FOR_SPREAD, "se(s, sigma = TRUE)"),
    "rate": Kind({"x": POSITIVE}, (), FOR_MEANS, "rate(exposure)"),
    "trunc": Kind({"lb": ANY_NUMBER, "ub": ANY_NUMBER}, (), FOR_MEANS, "trunc(lb = 0, ub = 100)"),
    "cens": Kind({"x": ANY_NUMBER, "y2": ANY_NUMBER}, (), FOR_LIKELIHOOD, "cens(censored) or cens(kind, upper_end)"),
    "mi": Kind({}, (), (), "mi()"),
    "bhaz": Kind({}, (), (), "bhaz(df = 5)", ("df",)),
}
AdditionColumns = Mapping[str, np.ndarray]  # each under its addition's name or, if it has several, its own


class Additions:
    """A response's additions, parsed. It reads their columns from any rows, and wraps the family's distribution."""

    def __init__(self, calls: Mapping[str, Call], family: Family, response: str) -> None:
        self.calls, self.response = calls, response
        self.arguments = {name: _arguments(call, family) for name, call in calls.items()}
        for name in set(family.data) - set(calls):
            has_one_parameter = family.outcome == "number" and len(family.parameters) == 1
            hint = ", or use family='bernoulli' if each row is one trial" if has_one_parameter else ""
            raise FormulaError(
                f"The {family.name} family needs {name}: write '{response} | {KINDS[name].example} ~ ...'{hint}."
            )
        if "mi" in self and "cens" in self:
            raise FormulaError(
                "mi() and cens() can't be used together. Without mi(), the rows whose outcome is missing are dropped."
            )

    def __contains__(self, name: str) -> bool:
        return name in self.calls

    def switch(self, name: str, option: str) -> bool:
        return name in self and switch(self.calls[name], self.arguments[name], option)

    def _columns(self, purpose: Purpose) -> list[tuple[str, str, Node]]:
        """Each column that the purpose needs: its addition's name, its own name there, and its expression."""
        # A truncated mean depends on the spread, and so on se().
        spread = "se" if purpose is Purpose.EPRED and "trunc" in self else ""
        return [
            (name, option, node)
            for name, arguments in self.arguments.items()
            for option, node in arguments.items()
            if (purpose in KINDS[name].purposes or name == spread) and option in KINDS[name].columns
        ]

    def needs(self, purpose: Purpose) -> list[Node]:
        nodes: list[Node] = []
        for _, option, node in self._columns(purpose):
            if option in ("y2", "lb", "ub"):
                nodes += with_ends(node, gaps=option == "y2")
            else:
                nodes += status_nodes(node) if is_surv(node) else [node]
        return nodes

    def exposures(self) -> list[str]:
        """The columns that say how many units a row holds."""
        nodes = [self.arguments[name]["x"] for name in ("trials", "rate") if name in self]
        return [node.name for node in nodes if isinstance(node, Name)]

    def read(self, frame: Frame, purpose: Purpose, training: Frame) -> dict[str, np.ndarray]:
        """The columns that the purpose needs."""
        columns, rows = {}, frame.table.rows
        for name, option, node in self._columns(purpose):
            if option in ("y2", "lb", "ub"):
                columns[option] = read_ends(frame, node, gaps=option == "y2")
            elif name == "cens":
                columns[name] = survival_censoring(node, frame, training) if is_surv(node) else _kinds(frame, node)
            else:
                values = columns[name if option == "x" else option] = frame.numbers(node)
                require(KINDS[name].columns[option], values, deparse(self.calls[name]), rows)
        if "y2" in columns:  # an interval with no upper end is right censoring
            columns["cens"] = np.where((columns["cens"] == INTERVAL) & (columns["y2"] == inf), RIGHT, columns["cens"])
        if "weights" in columns:
            mean = training.numbers(self.arguments["weights"]["x"]).mean()
            if not mean:
                raise DataError(f"{deparse(self.calls['weights'])} is 0 in every row, so there is nothing to fit.")
            if self.switch("weights", "scale"):
                columns["weights"] = columns["weights"] / mean
        if np.any(crossed := columns.get("lb", -inf) >= columns.get("ub", inf)):
            row = rows[np.argmax(crossed)] + 1
            raise DataError(f"{deparse(self.calls['trunc'])} leaves no room in row {row}: lb must be below ub.")
        return columns

    def check(self, y: np.ndarray, columns: AdditionColumns, rows: np.ndarray) -> None:
        """Refuse outcomes that contradict their bounds."""
        problems = []
        if "lb" in columns or "ub" in columns:
            outside = (y < columns.get("lb", -inf)) | (y > columns.get("ub", inf))
            cause = f"which {deparse(self.calls['trunc'])} excludes. If the value is right, move the bound"
            problems.append((outside, cause))
        if "cens" in columns:
            unended = (columns["cens"] == INTERVAL) & ~(columns.get("y2", np.nan) > y)
            cause = "and censored within an interval, so it needs an end above that"
            problems.append((unended, cause if "y2" in columns else f"{cause}: cens(kind, upper_end). {FOR_A_STATUS}"))
        for wrong, cause in problems:
            if wrong.any():
                raise DataError(
                    f"{self.response!r} is {y[np.argmax(wrong)]:.15g} in row {rows[np.argmax(wrong)] + 1}, {cause}."
                )

    def check_coding(self, kinds: np.ndarray) -> None:
        """A column that marks events has the opposite coding to cens(), and only its name can hint at that."""
        node = self.arguments["cens"]["x"]
        if is_call(node, "-") and node.args[:-1] == (Constant(1.0),) and (kinds == LEFT).any() and RIGHT not in kinds:
            status = deparse(node.args[1])
            raise DataError(
                f"{status} is coded 1 and 2, so cens({deparse(node)}) would take every event as left-censored. Write "
                f"Surv({self.response}, {status}) ~ ..., which reads 2 as the event."
            )
        if not isinstance(node, Name) or not np.isin(kinds, (EXACT, RIGHT)).all():
            return
        words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", node.name)}
        if words & EVENT_WORDS and not any(word.startswith("cens") or word in NEGATIONS for word in words):
            name = deparse(node)
            warn(
                f"cens({name}) takes the {np.sum(kinds == RIGHT)} rows where {name} is 1 or true as censored, that is, "
                f"as having had no event. If they had the event, the effects are wrong and may be reversed: write "
                f"Surv({self.response}, {name}) ~ ... instead. If they are censored, write cens({name} == 1).",
                DataWarning,
            )

    @staticmethod
    def wrap(distribution: Distribution, columns: AdditionColumns) -> Distribution:
        if "lb" in columns or "ub" in columns:
            distribution = Truncated(distribution, columns.get("lb", -inf), columns.get("ub", inf))
        if "cens" in columns:
            ends = np.nan_to_num(columns["y2"], posinf=0, neginf=0) if "y2" in columns else 0
            distribution = Censored(distribution, columns["cens"], ends)
        return distribution


def _kinds(frame: Frame, node: Node) -> np.ndarray:
    factor = frame.factor(node)
    codes = factor.spread([CENSORING.get(label_text(level).strip().lower(), np.nan) for level in factor.levels])
    if np.isnan(codes).any():
        first = int(np.argmax(np.isnan(codes)))
        value, row = label_text(factor.levels[factor.codes[first]]), frame.table.rows[first] + 1
        raise DataError(
            f"{deparse(node)!r} is {value!r} in row {row}, but cens() takes {listing(list(CENSORING)[:4])}, or -1, 0, "
            f"1 and 2 for those. {FOR_A_STATUS}."
        )
    return codes


def censoring_counts(kinds: np.ndarray) -> str:
    """How many rows there are of each kind, so that a reversed coding shows."""
    names = {RIGHT: "right", LEFT: "left", INTERVAL: "interval"}
    censored = [f"{count} {name}-censored" for kind, name in names.items() if (count := np.sum(kinds == kind))]
    return f"{np.sum(kinds == EXACT)} observed; {', '.join(censored) or 'none censored'}"


def _arguments(call: Call, family: Family) -> dict[str, Node]:
    name = call.function
    if name not in KINDS:
        raise FormulaError(f"{name}() isn't supported after the response. {suggestion(name, KINDS)}")
    if name not in ("weights", *family.data, *family.additions):
        hint = " For successes out of several trials, use family='binomial'." if name == "trials" else ""
        raise FormulaError(f"{deparse(call)} can't be used with the {family.name} family.{hint}")
    kind = KINDS[name]
    arguments = call_arguments(
        call, [*kind.columns, *kind.switches, *kind.numbers], kind.example, required=int("x" in kind.columns)
    )
    if (kind.columns or kind.numbers) and not arguments:
        raise FormulaError(f"{deparse(call)} does nothing. Write it like {kind.example}.")
    for option in kind.switches:
        switch(call, arguments, option)
    return arguments
