"""The choices that settle an ambiguous file, and the columns and the table that they select."""

import shlex
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from credibly.arguments import one_of, whole_number
from credibly.errors import ArgumentError, DataError, listing, suggestion
from credibly.records import Record

# How a file was read. It is saved with a fit, so that new data can be read in the same way.
ReadOptions: TypeAlias = dict[str, Record]
DATE_ORDERS = ("dmy", "mdy", "ymd")
_CHOICES = {"decimal": (".", ","), "dates": DATE_ORDERS, "case": ("merge", "keep"), "totals": ("drop", "keep")}


@dataclass
class Options:
    """The keywords of `read_data`, checked."""

    columns: Callable[[str], bool] | Collection[str] | None
    optional: Collection[str]
    sep: str | None
    decimal: str | None
    encoding: str | None
    sheet: str | int | None
    header_row: int | None
    dates: str | None
    missing: Collection[str] | Mapping[str, Collection[str]]
    text: Collection[str]
    case: str | None
    totals: str | None
    like: Mapping[str, Record]

    def __post_init__(self) -> None:
        for keyword, choices in _CHOICES.items():
            if getattr(self, keyword) is not None:
                one_of(keyword, getattr(self, keyword), choices)
        self.columns = self.columns if self.columns is None or callable(self.columns) else _texts(self.columns)
        self.optional, self.text = _texts(self.optional), _texts(self.text)
        self.case, self.totals = self.case or self.like.get("case"), self.totals or self.like.get("totals")
        self.header_row = None if self.header_row is None else whole_number("header_row", self.header_row, 1)
        if self.sep is not None:
            self.sep = {"tab": "\t", "\\t": "\t", "space": " "}.get(self.sep, self.sep)
            if len(self.sep) != 1 or not self.sep.isascii() or self.sep in '"\r\n':
                raise ArgumentError(f"`sep` must be one character, such as ';', or 'tab', not {self.sep!r}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise ArgumentError(f"There is no encoding {self.encoding!r}. Try 'utf-8' or 'cp1252'.") from None

    def codes(self, name: str) -> list[str]:
        """The user's own spellings of a missing value in a column."""
        lists = []
        for stated in (self.missing, self.like.get("missing", ())):
            lists += [stated[key] for key in stated if find(key, [name])] if isinstance(stated, Mapping) else [stated]
        return _texts([code for each in lists for code in _texts(each)])

    def is_text(self, name: str) -> bool:
        return bool(find(name, [*self.text, *self.like.get("text", ())]))

    def wanted(self, names: Sequence[str]) -> list[str]:
        """The names to return, as the caller spells them."""
        columns, named = self.columns, filter(None, names)
        asked = named if columns is None else filter(columns, named) if callable(columns) else columns
        return list(dict.fromkeys([*asked, *(name for name in self.optional if find(name, names))]))

    def select(self, names: Sequence[str], source: str) -> dict[str, int]:
        """The position in the file of each name to return."""
        found = {name: find(name, names) for name in self.wanted(names)}
        for name in (*found, *self.text, *(self.missing if isinstance(self.missing, Mapping) else ())):
            if not (found.get(name) or find(name, names)):
                raise DataError(f"{source} has no column {name!r}. {suggestion(name, filter(None, names))}")
            if len(found.get(name, ())) > 1:
                places = " and ".join(str(position + 1) for position in found[name])
                raise DataError(f"{source} has more than one column named {name!r}: columns {places}. Keep one.")
        return {name: positions[0] for name, positions in found.items()}

    def choose(self, names: Sequence[str], likely: Sequence[str], kind: str, source: str) -> str:
        """The sheet, packed file or data frame that was asked for, or else the only likely one."""
        if self.sheet is None:
            likely = [self.like["sheet"]] if self.like.get("sheet") in likely else likely
            if len(likely) > 1:
                advice = f"Choose one, as in {flag('sheet', likely[0])}."
                raise DataError(f"{source} has data in the {kind}s {listing(likely)}. {advice}")
            if not likely:
                raise DataError(f"{source} has no {kind} to read.")
            return likely[0]
        if found := find(str(self.sheet), names) or find(str(self.sheet), [str(at + 1) for at in range(len(names))]):
            return names[found[0]]
        raise DataError(f"{source} has no {kind} {self.sheet!r}. {suggestion(str(self.sheet), names)}")


def _texts(values: Collection[str]) -> list[str]:
    return [str(values)] if isinstance(values, str | int | float) else list(dict.fromkeys(map(str, values)))


def find(name: str, names: Sequence[str]) -> list[int]:
    """Where the name stands as it is spelt, or else in any letter case and spacing."""
    exact = [position for position, each in enumerate(names) if each == name]
    return exact or [position for position, each in enumerate(names) if _folded(each) == _folded(name)]


def _folded(name: str) -> list[str]:
    return unicodedata.normalize("NFC", name).casefold().split()


def flag(keyword: str, value: object) -> str:
    """An option in both of its spellings, as "--header-row 3 (header_row=3)"."""
    return f"--{keyword.replace('_', '-')} {shlex.quote(str(value))} ({keyword}={value!r})"
