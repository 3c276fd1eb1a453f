"""The choices that settle an ambiguous file, and how messages name them."""

import codecs
import shlex
from collections.abc import Callable, Collection
from dataclasses import dataclass

from credibly.arguments import one_of, whole_number
from credibly.errors import ArgumentError

DATE_ORDERS = ("dmy", "mdy", "ymd")
_CHOICES = {"decimal": (".", ","), "dates": DATE_ORDERS, "case": ("merge", "keep"), "totals": ("drop", "keep")}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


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
    missing: Collection[str]
    text: Collection[str]
    case: str | None
    totals: str | None

    def __post_init__(self) -> None:
        for keyword, choices in _CHOICES.items():
            if getattr(self, keyword) is not None:
                one_of(keyword, getattr(self, keyword), choices)
        if self.columns is not None and not callable(self.columns):
            self.columns = _texts(self.columns)
        self.optional, self.missing, self.text = _texts(self.optional), _texts(self.missing), _texts(self.text)
        if self.header_row is not None:
            self.header_row = whole_number("header_row", self.header_row, 1)
        if self.sep is not None:
            self.sep = _SEPARATOR_NAMES.get(self.sep, self.sep)
            if len(self.sep) != 1 or not self.sep.isascii() or self.sep in '"\r\n':
                raise ArgumentError(f"`sep` must be one character, such as ';', or 'tab', not {self.sep!r}.")
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
            except LookupError:
                raise ArgumentError(f"There is no encoding {self.encoding!r}. Try 'utf-8' or 'cp1252'.") from None


def _texts(values: Collection[str]) -> list[str]:
    return [str(values)] if isinstance(values, str | int | float) else list(dict.fromkeys(map(str, values)))


def flag(keyword: str, value: object) -> str:
    """An option in both of its spellings, as "--header-row 3 (header_row=3)"."""
    return f"--{keyword.replace('_', '-')} {shlex.quote(str(value))} ({keyword}={value!r})"
