"""Matching the columns asked for to the names in a file."""

import unicodedata
from collections.abc import Sequence

from credibly.errors import DataError, suggestion
from credibly.files.options import Options


def positions_of(name: str, names: Sequence[str]) -> list[int]:
    """Where the name stands as it is spelt, or else in any letter case and spacing."""
    exact = [position for position, each in enumerate(names) if each == name]
    return exact or [position for position, each in enumerate(names) if _folded(each) == _folded(name)]


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def wanted(names: Sequence[str], options: Options) -> list[str]:
    """The names to return, as the caller spells them."""
    columns, named = options.columns, filter(None, names)
    asked = named if columns is None else filter(columns, named) if callable(columns) else columns
    return list(dict.fromkeys([*asked, *(name for name in options.optional if positions_of(name, names))]))


def select(names: Sequence[str], options: Options, source: str) -> dict[str, int]:
    """The position in the file of each name to return."""
    chosen = {}
    for name in wanted(names, options):
        found = positions_of(name, names)
        if not found:
            raise DataError(f"{source} has no column {name!r}. {suggestion(name, filter(None, names))}")
        if len(found) > 1:
            places = " and ".join(str(position + 1) for position in found)
            raise DataError(f"{source} has more than one column named {name!r}: columns {places}. Rename all but one.")
        chosen[name] = found[0]
    return chosen
