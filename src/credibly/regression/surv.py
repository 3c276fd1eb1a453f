"""A response written as R's Surv(), read as a time with cens() and trunc()."""

from collections.abc import Mapping
from typing import TypeGuard

import numpy as np

from credibly.distributions.censored import EXACT, INTERVAL, LEFT, RIGHT
from credibly.errors import DataError, FormulaError, listing
from credibly.families.family import Family
from credibly.formula import Call, Constant, Frame, Node, deparse, label_text
from credibly.formula.nodes import is_call
from credibly.regression.calls import call_arguments, word
from credibly.regression.gaps import read_ends, with_ends

# The columns that each type takes, in order.
ROLES = {
    "right": ("time", "status"),
    "left": ("time", "status"),
    "counting": ("start", "time", "status"),
    "interval": ("time", "end", "status"),
    "interval2": ("time", "end"),
}
INTERVAL_CODES = {"0": RIGHT, "1": EXACT, "2": LEFT, "3": INTERVAL}


def is_surv(node: Node | None) -> TypeGuard[Call]:
    return is_call(node, "Surv")


def _read(call: Call) -> tuple[str, dict[str, Node]]:
    """The type, and each column under its role."""
    arguments = call_arguments(call, ["time", "time2", "event", "type"], "Surv(time, status)", required=1)
    columns = [arguments[name] for name in ("time", "time2", "event") if name in arguments]
    if len(arguments) == 1:  # every row is an event
        columns.append(Constant(True))
    default = "counting" if len(columns) == 3 else "right"
    kind = word(arguments["type"], deparse(call), ROLES) if "type" in arguments else default
    if len(columns) != len(ROLES[kind]):
        raise FormulaError(
            f"{deparse(call)} doesn't suit its type. Write Surv({', '.join(ROLES[kind])}, type = {kind!r})."
        )
    return kind, dict(zip(ROLES[kind], columns, strict=True))


def survival_label(call: Call) -> str:
    return deparse(_read(call)[1]["time"])


def as_additions(call: Call, additions: Mapping[str, Call], family: Family) -> tuple[Node, dict[str, Call]]:
    """The outcome, and all its additions. The call itself stands in cens() for each row's kind of censoring.

    It also stands for the outcome where that may come from either of two columns.
    """
    kind, columns = _read(call)
    time, ends = columns["time"], (columns["end"],) if "end" in columns else ()
    implied = {"cens": Call("cens", (call, *ends))}
    if kind == "counting":
        if family.support.whole:
            raise FormulaError(f"{deparse(call)} needs a family of continuous times, such as weibull or cox.")
        # Given survival to its start, a row's likelihood is that of the hazard from its start to its stop.
        implied["trunc"] = Call("trunc", (), (("lb", columns["start"]),))
    if twice := sorted(implied.keys() & additions.keys()):
        raise FormulaError(f"{deparse(call)} already says what {twice[0]}() does. Keep one of the two.")
    return call if kind == "interval2" else time, {**implied, **additions}


def status_nodes(call: Call) -> list[Node]:
    """The expressions that `survival_censoring` reads."""
    columns = _read(call)[1]
    return (
        [columns["status"]]
        if "status" in columns
        else [each for node in columns.values() for each in with_ends(node, gaps=True)]
    )


def either_end_nodes(call: Call) -> list[Node]:
    """For the type interval2, in which a row is missing only if both its ends are."""
    absent = [Call("is.na", (node,)) for node in _read(call)[1].values()]
    return [*status_nodes(call), Call("ifelse", (Call("&", tuple(absent)), Constant(np.nan), Constant(0.0)))]


def either_end(call: Call, frame: Frame) -> np.ndarray:
    """A row with no lower end is left-censored at its upper one."""
    lower, upper = (read_ends(frame, node, gaps=True) for node in _read(call)[1].values())
    return np.where(np.isnan(lower) | np.isneginf(lower), upper, lower)


def survival_censoring(call: Call, frame: Frame, training: Frame) -> np.ndarray:
    """Each row's kind of censoring. The training data decide the coding, since new data may hold only 1s."""
    kind, columns = _read(call)
    if kind == "interval2":
        lower, upper = (read_ends(frame, node, gaps=True) for node in columns.values())
        return (
            np.select(
                [~np.isfinite(lower), np.isnan(upper) | np.isposinf(upper), lower == upper],
                [LEFT, RIGHT, EXACT],
                INTERVAL,
            )
            * 1.0
        )
    node = columns["status"]
    codes = (
        INTERVAL_CODES if kind == "interval" else _event_codes(call, node, training, LEFT if kind == "left" else RIGHT)
    )
    status = frame.factor(node)
    kinds = status.spread([codes.get(_code(level), np.nan) for level in status.levels])
    if np.isnan(kinds).any():
        first = int(np.argmax(np.isnan(kinds)))
        raise DataError(
            f"{deparse(node)!r} is {label_text(status.levels[status.codes[first]])!r} in row "
            f"{frame.table.rows[first] + 1}, but here {deparse(call)} takes {listing(codes)}."
        )
    return kinds


def _code(level: object) -> str:
    return label_text(level).strip().upper()


def _event_codes(call: Call, node: Node, training: Frame, censored: int) -> dict[str, int]:
    levels, name = training.factor(node).levels, deparse(node)
    found = set(map(_code, levels))
    if found == {"1"}:
        raise DataError(
            f"{name!r} is 1 in every row used, which is an event if it is coded 0/1, but censored if it is coded 1/2. "
            f"If every row is an event, write Surv({survival_label(call)}, {name} == 1)."
        )
    if found <= {"0", "1", "FALSE", "TRUE"}:
        return {"0": censored, "1": EXACT, "FALSE": censored, "TRUE": EXACT}
    if found <= {"1", "2"}:
        return {"1": censored, "2": EXACT}
    raise DataError(
        f"{deparse(call)} needs a status of 0/1, 1/2 or FALSE/TRUE, where the second is the event, but {name!r} has "
        f"{listing(map(label_text, levels), 6)}. Say which value is the event by writing {name} == value in its place, "
        "with text in quotes. Rows with any other value then count as censored."
    )
