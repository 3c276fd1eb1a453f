"""Reading a column of labels, with one spelling for each."""

import numpy as np
import pandas as pd

from credibly.errors import DataError, DataWarning, warn
from credibly.files.cells import ABSENT, DASHES, among, matching
from credibly.files.grid import Column
from credibly.files.options import Options, flag

_ORDINARY_WORDS = r"((\p{Lu}+|\pL\p{Ll}*)([ ,'.-]+|$))+"  # Each is in capitals, or has none after its first letter.


def read_labels(text: pd.Series, column: Column, options: Options) -> pd.Series:
    # A dash beside a plus is a sign, and Na and Nan are sodium and a name.
    spellings = ABSENT - DASHES if among(text, "+").any() else ABSENT
    absent = among(text.str.lower(), spellings) & ~among(text, ["Na", "Nan", "Nat"])
    column.announce_missing(absent, f"If it is a label, give {flag('text', column.name)}.")
    return _in_one_case(text.mask(absent), column, options.case)


def _in_one_case(text: pd.Series, column: Column, case: str | None) -> pd.Series:
    """Labels that differ only in letter case or a final full stop, in their commonest spelling."""
    folded = text.str.lower().str.rstrip(".")
    if case == "keep" or folded.nunique() == folded.count():
        return text
    counts = pd.Series(np.bincount(column.codes)).groupby(text).transform("sum")
    commonest_first = text.loc[counts.sort_values(ascending=False, kind="stable").index]
    merged = commonest_first.groupby(folded).transform("first").sort_index()
    differing = (merged != text).to_numpy(bool, na_value=False)
    if case == "merge" or not differing.any():
        return merged
    # Case means nothing in an ordinary word, but it does in a genotype (Aa), a unit (mM) or an identifier.
    is_words = matching(text, _ORDINARY_WORDS)
    is_long = np.array([len(set(x)) > 2 or x in ("no", "ok") for x in folded.fillna("")])
    if (doubtful := differing & among(folded, folded[~(is_words & is_long)].dropna())).any():
        are_mostly_distinct = 2 * len(text) > len(column.codes) > 20
        if are_mostly_distinct:
            return text  # Identifiers and free text have no levels to merge.
        advice = f"Give {flag('case', 'merge')} if they are the same, or {flag('case', 'keep')} if they differ."
        raise DataError(f"{column.first(doubtful)}, and {merged[doubtful].iloc[0]!r} elsewhere. {advice}")
    advice = f"If they differ, give {flag('case', 'keep')}."
    warn(f"{column.first(differing)}, read as {merged[differing].iloc[0]!r}. {advice}", DataWarning)
    return merged
