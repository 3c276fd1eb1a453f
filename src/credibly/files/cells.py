"""What the text of a cell stands for: a value, a word or nothing."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import islice
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

Row = list[str]
Values: TypeAlias = np.ndarray | pd.api.extensions.ExtensionArray
TEXT = pd.ArrowDtype(pa.string())
SAMPLE = 1000  # the cells that are looked at to see whether a kind of value is worth trying
# All in lower case. ABSENT is missing in any column, and MISSING among numbers and dates.
ERRORS = {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!", "#error!"}
DASHES = {"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"}
ABSENT = {"na", "n/a", "n.a.", "n.a", "<na>", "#n/a", "#na", "#nv", "nan", "nat", "null", "(null)", "\\n", "missing"}
ABSENT |= {"(blank)", ".", "..", "...", "?"} | ERRORS | DASHES
MISSING = ABSENT | {"", "none", "nil", "unknown", "not available", "no data", "n/d", "n.d."}

_VALUE = re.compile(r"(?i)[-+(\u2212$€£¥ .,]*\d[-+\d\s.,:/'%$€£)eTZ]*([ap]m)?|true|false|-?inf")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u00ad\u200e\u200f\u202a\u202c\u202d"))
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if re.match(r"[^\W_]|[-+.]", chr(code - 0xFEE0))}
_TO_PLAIN = _INVISIBLE | _FULL_WIDTH


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a truth value."""
    return bool(_VALUE.fullmatch(cell))


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_value(cell)


def filled(row: Row) -> Row:
    return [cell for cell in row if cell]


def value_columns(rows: Iterable[Row]) -> list[int]:
    """The positions of the columns whose first rows hold more values than words."""
    columns = enumerate(zip(*islice(rows, 50), strict=True))
    return [position for position, cells in columns if _has_more_values_than_words(cells)]


def _has_more_values_than_words(cells: tuple[str, ...]) -> bool:
    others = [cell for cell in cells if not _VALUE.fullmatch(cell)]
    return len(cells) - len(others) > sum(map(is_word, others))


def tidy(cell: str) -> str:
    """One spelling for texts that look the same on screen."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).translate(_TO_PLAIN)
    return " ".join(cell.split())


def matching(text: pd.Series, pattern: str) -> np.ndarray:
    """Which cells the pattern matches from end to end."""
    return pc.match_substring_regex(pa.array(text), f"^(?:{pattern})$").fill_null(False).to_numpy(zero_copy_only=False)


def among(text: pd.Series, values: Iterable[str]) -> np.ndarray:
    return pc.is_in(pa.array(text), pa.array(list(values), pa.string())).to_numpy(zero_copy_only=False)
