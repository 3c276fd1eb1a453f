"""Reading a column of labels, in which a word for "missing" or another letter case may be meant."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from credibly.errors import DataError, DataWarning, warn
from credibly.files.grid import Cells, Text, among, mask
from credibly.files.options import flag
from credibly.files.spelling import DASHES, FORMULA_ERRORS, NOT_AVAILABLE

_NAMES = ("Na", "Nan", "Nat")  # Sodium and people.


def blanked(cells: Cells, marked: np.ndarray) -> Cells:
    return replace(cells, text=pc.if_else(marked, pa.scalar(None, pa.string()), cells.text))


def labels(cells: Cells, case: str | None) -> Text:
    lower = pc.utf8_lower(cells.text)
    dashes = set() if among(lower, ["+"]).any() else DASHES
    absent = among(lower, NOT_AVAILABLE | FORMULA_ERRORS | dashes) & ~among(cells.text, _NAMES)
    if absent.any():
        warn(
            f"{cells.first(absent)}, read as missing ({absent.sum():,} in all). "
            f"If it is a label, give {flag('text', cells.name)}.",
            DataWarning,
        )
        cells = blanked(cells, absent)
    return cells.text if case == "keep" else _in_one_case(cells, merge=case == "merge")


def _folded(text: Text) -> Text:
    return pc.utf8_rtrim(pc.utf8_lower(text), ".")


def _in_one_case(cells: Cells, merge: bool) -> Text:
    """Each label in its commonest spelling, if there is only one or the user allows it."""
    counts = pc.value_counts(cells.text.drop_null())
    spellings = counts.field("values").take(pc.array_sort_indices(counts.field("counts"), "descending"))
    folded = _folded(spellings)
    if len(pc.unique(folded)) == len(spellings):
        return cells.text
    merged = spellings.take(pc.index_in(_folded(cells.text), folded))
    if merge:
        return merged
    differing = mask(pc.not_equal(merged, cells.text))
    raise DataError(
        f"{cells.first(differing)}, and {merged[int(differing.argmax())].as_py()!r} elsewhere. "
        f"Give {flag('case', 'merge')} if they are the same, or {flag('case', 'keep')} if they differ."
    )
