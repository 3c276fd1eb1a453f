"""The errors and warnings that credibly raises, and the wording that they share."""

import difflib
import os
import warnings
from collections.abc import Iterable
from inspect import currentframe


class CrediblyError(Exception):
    """The base of every error that credibly raises."""


class ArgumentError(CrediblyError, ValueError):
    """An argument has a name or a value that the call can't use."""


class FormulaError(CrediblyError, ValueError):
    """A formula or an expression can't be read, or asks for something unsupported."""


class DataError(CrediblyError, ValueError):
    """A column or a value doesn't suit the model."""


class PriorError(CrediblyError, ValueError):
    """A prior can't be read, matches no parameter, or doesn't suit its parameter."""


class ModelError(CrediblyError, ValueError):
    """The model has no posterior to sample, or can't give what was asked of it."""


class FileError(CrediblyError):
    """A saved fit can't be read or written."""


class CrediblyWarning(UserWarning):
    """The base of every warning that credibly gives."""


class DataWarning(CrediblyWarning):
    """Some of the data wasn't used."""


class RefitWarning(CrediblyWarning):
    """A saved fit was out of date, and has been replaced."""


class PriorWarning(CrediblyWarning):
    """A prior has a bound that the data press against, is on the wrong scale, or misses parameters of its class."""


class SamplerWarning(CrediblyWarning):
    """The draws may not represent the posterior."""


class ReliabilityWarning(CrediblyWarning):
    """An estimate made from the draws failed its own diagnostic."""


def warn(message: str, category: type[Warning] = CrediblyWarning) -> None:
    """Warn at the user's line, however deep in the package the cause was found."""
    package, frame, level = os.path.dirname(__file__) + os.sep, currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def listing(items: Iterable[object], most: int = 12) -> str:
    """Items in quotes, separated by commas, and cut short when there are many."""
    quoted = [repr(str(item)) for item in items]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that this one is most likely a misspelling of."""
    by_lower_case = {item.lower(): item for item in known}
    return next(
        (by_lower_case[near] for near in difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)), None
    )


def suggestion(name: str, known: Iterable[object]) -> str:
    """The sentence that follows "there is no such name": the nearest one, or else what exists."""
    choices = list({str(item).lower(): str(item) for item in known}.values())
    if (near := nearest(name, choices)) is not None:
        return f"Did you mean {near!r}?"
    return f"The choices are {listing(choices)}." if choices else "There are none to choose from."


_IN_R = {
    "add_criterion": "loo",
    "as_draws": "as_draws_df",
    "get_prior": "default_prior",
    "posterior_samples": "as_draws_df",
    "posterior_summary": "summary",
    "set_prior": "prior",
    "waic": "loo",
}


def no_such_name(owner: str, name: str, known: Iterable[str]) -> AttributeError:
    """The error for a missing attribute, which points people who come from brms to our name for it."""
    hint = "" if name.startswith("_") else suggestion(name, (each for each in known if not each.startswith("_")))
    return AttributeError(f"{owner} has no {name!r}. {f'Use {_IN_R[name]}().' if name in _IN_R else hint}")
