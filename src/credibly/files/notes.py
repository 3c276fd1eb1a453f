"""Telling the notes at the foot of a table from its last rows of data."""

import re

from credibly.files.cells import Row, filled, is_value, is_word
from credibly.files.grid import Grid

_NOTE = re.compile(
    r"""(?ix)
    (sources?|notes?) (\b.*: | $)
    | (exported|generated|printed|copyright|page\ \d+\ of) \b
    | [*©†\#] .* \s       # a footnote
    | \(? \d+\ rows? \b   # a database's count
    | ```                 # the end of a table that was copied from Markdown
    """
)
_WORDS_IN_A_SENTENCE = 4


def without_notes(body: Grid, values: list[int]) -> Grid:
    """The grid without its footnotes: the last rows from a clear note on, if none could be an observation.

    `values` has the positions of the columns of numbers and dates.
    """
    by_line = body.rows(slice(-30, None))
    lines, rows = list(by_line), list(by_line.values())
    width = body.widths.iloc[:50].median()
    start = len(rows)
    for at in reversed(range(1, len(rows))):
        row, cells = rows[at], filled(rows[at]) or [""]
        follows_a_gap = lines[at] > lines[at - 1] + 1
        fits_the_columns = body.widths[lines[at]] == width and not (is_word(cells[0]) and row.index(cells[0]) in values)
        has_data = any(is_value(row[position]) for position in values) if values else len(cells) >= width
        if _NOTE.match(cells[0]) and (follows_a_gap or not fits_the_columns or not has_data):
            start = at
        elif has_data or (len(cells) > 1 and fits_the_columns):
            break
        elif len(cells) == 1 and width > 1 and (follows_a_gap or _is_sentence_among_labels(row, rows[:at])):
            start = at
    return body.leave_out(lines[start:], "a note")


def _is_sentence_among_labels(row: Row, above: list[Row]) -> bool:
    """Whether a row's only cell is a sentence, in a column whose entries in the table are shorter."""
    cell = max(row)
    entries = [other[row.index(cell)] for other in above if len(filled(other)) > 1]
    return len(cell.split()) >= _WORDS_IN_A_SENTENCE > max((len(entry.split()) for entry in entries), default=0)
