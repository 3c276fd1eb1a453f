"""What a cell's text says before its column has a type: padding, missing values, and words against values."""

import re
import unicodedata

import pyarrow.compute as pc

from credibly.files.grid import Text, mask, strings

# All in lower case.
NOT_AVAILABLE = {"na", "n/a", "n.a.", "n.a", "<na>", "#n/a", "#na", "#nv", "nan", "nat", "null", "(null)", "\\n"}
NOT_AVAILABLE |= {"missing", "(blank)", ".", "..", "...", "?"}
DASHES = {"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"}
NOTHING = {"none", "nil"}
FORMULA_ERRORS = {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!", "#error!"}
MISSING = NOT_AVAILABLE | DASHES | NOTHING | FORMULA_ERRORS | {"unknown", "not available", "no data", "n/d", "n.d."}

_VALUE = re.compile(r"[-+(\N{MINUS SIGN}$€£¥ .,]*\d[-+\d\s.,:/'%$€£)eETZ]*|true|false", re.IGNORECASE)
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\N{ZERO WIDTH SPACE}\N{SOFT HYPHEN}\u200e\u200f\u202a\u202c\u202d"))
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code).isalnum() or code == 0xFF0E}
_PLAIN = _INVISIBLE | _FULL_WIDTH


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a truth value."""
    return bool(_VALUE.fullmatch(cell))


def is_word(cell: str) -> bool:
    return bool(cell) and not is_value(cell) and cell.lower() not in MISSING


def tidy(cell: str) -> str:
    """One spelling for texts that look the same on screen."""
    return " ".join(unicodedata.normalize("NFC", cell).translate(_PLAIN).split())


def tidy_all(text: Text) -> Text:
    text = pc.ascii_trim_whitespace(text)
    odd = ~mask(pc.ascii_is_printable(text)) | mask(pc.match_substring(text, "  "))
    if not odd.any():
        return text
    distinct = pc.unique(text.filter(odd))
    return pc.coalesce(strings(list(map(tidy, distinct.to_pylist()))).take(pc.index_in(text, distinct)), text)
