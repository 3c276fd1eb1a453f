"""What follows the bar after a response: `y | trials(n) + weights(w)`."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from credibly.distributions.base import COUNT, NON_NEGATIVE, POSITIVE, Support
from credibly.errors import DataError, FormulaError, suggestion
from credibly.families.family import Family
from credibly.families.outcomes import require
from credibly.formula import Call, Constant, Frame, Name, Node, deparse
from credibly.model.source import Purpose


@dataclass(frozen=True)
class Kind:
    """An addition's arguments: columns first, then switches. New data needs its columns only for some purposes."""

    columns: Mapping[str, Support]
    switches: tuple[str, ...]
    purposes: tuple[Purpose, ...]
    example: str


KINDS = {
    "trials": Kind({"x": COUNT}, (), ("epred", "predict", "log_lik"), "trials(n)"),
    "weights": Kind({"x": NON_NEGATIVE}, ("scale",), ("log_lik",), "weights(w)"),
    "se": Kind({"x": POSITIVE}, ("sigma",), ("predict", "log_lik"), "se(s, sigma = TRUE)"),
}
FOR_ANY_FAMILY = ("weights",)


class Additions:
    def __init__(self, calls: Mapping[str, Call], family: Family, response: str) -> None:
        self.calls = calls
        self.arguments = {name: _arguments(call, family) for name, call in calls.items()}
        for name in set(family.data) - set(calls):
            hint = ", or use family='bernoulli' if each row is one trial" * (name == "trials")
            raise FormulaError(
                f"The {family.name} family needs {name}: write '{response} | {KINDS[name].example} ~ ...'{hint}."
            )

    def __contains__(self, name: str) -> bool:
        return name in self.calls

    def switch(self, name: str, option: str) -> bool:
        return self.arguments.get(name, {}).get(option) == Constant(True)

    def _columns(self, purpose: Purpose) -> list[tuple[str, str, Node]]:
        return [
            (name, option, node)
            for name, arguments in self.arguments.items()
            for option, node in arguments.items()
            if purpose in KINDS[name].purposes and option in KINDS[name].columns
        ]

    def needs(self, purpose: Purpose) -> list[Node]:
        return [node for _, _, node in self._columns(purpose)]

    def exposures(self) -> list[str]:
        """The columns that say how many units a row holds."""
        nodes = [self.arguments[name]["x"] for name in ("trials", "rate") if name in self]
        return [node.name for node in nodes if isinstance(node, Name)]

    def read(self, frame: Frame, purpose: Purpose, training: Frame) -> dict[str, np.ndarray]:
        """The columns that the purpose needs, each under its addition's name."""
        columns, purpose = {}, "log_lik" if purpose == "outcome" and frame is training else purpose
        for name, option, node in self._columns(purpose):
            values = columns[name if option == "x" else option] = frame.numbers(node)
            require(KINDS[name].columns[option], values, deparse(self.calls[name]), frame.table.rows)
        if "weights" in columns:
            mean = training.numbers(self.arguments["weights"]["x"]).mean()
            if not mean:
                raise DataError(f"{deparse(self.calls['weights'])} is 0 in every row, so there is nothing to fit.")
            if self.switch("weights", "scale"):
                columns["weights"] = columns["weights"] / mean
        return columns


def _arguments(call: Call, family: Family) -> dict[str, Node]:
    name = call.function
    if name not in KINDS:
        raise FormulaError(f"{name}() isn't supported after the response. {suggestion(name, KINDS)}")
    if name not in (*FOR_ANY_FAMILY, *family.data, *family.additions):
        hint = " For successes out of several trials, use family='binomial'." * (name == "trials")
        raise FormulaError(f"{deparse(call)} has no meaning for the {family.name} family.{hint}")
    kind = KINDS[name]
    options = [*kind.columns, *kind.switches]
    arguments = dict(zip(options, call.args, strict=False)) | dict(call.keywords)
    switches = [arguments[option] for option in kind.switches if option in arguments]
    complete = bool(arguments) and ("x" in arguments or "x" not in options)
    fits = len(arguments) == len(call.args) + len(call.keywords) and set(arguments) <= set(options)
    if not (
        complete and fits and all(isinstance(node, Constant) and isinstance(node.value, bool) for node in switches)
    ):
        raise FormulaError(f"{deparse(call)} can't be read. Write it like {kind.example}.")
    return arguments
