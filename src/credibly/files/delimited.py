"""Reading separated text, such as CSV and TSV, into a grid."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.csv

from credibly.errors import DataError
from credibly.files.grid import Grid, strings
from credibly.files.options import Options, flag

# Given every encoding that it knows, the detector takes a few accents for Greek or Hebrew.
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_LEGACY = ("cp1252", "cp1250", "cp1251", "cp932", "cp949", "gb18030", "big5", "mac_roman")
_SEP_LINE = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_ONE_COLUMN = "\x1f"
_SAMPLE_BYTES, _SAMPLE_LINES, _HEAD_ROWS, _BATCH_ROWS = 100_000, 200, 500, 2000

Record = tuple[int, int, list[str]]  # Its first line, its last line and its fields.


def read_delimited(content: bytes, file: Path, options: Options) -> Grid:
    source = repr(file.name)
    encoding = options.encoding or _detected_encoding(content, source)
    content = _as_utf8(content, encoding, source)
    stated = _SEP_LINE.match(content)
    content = content[stated.end() :] if stated else content
    sep = options.sep or (stated[1].decode() if stated else _separator(content, file))
    guessed = None if options.encoding or encoding.lower() in _UNICODE else encoding
    return replace(_split(content, sep, source), guessed_encoding=guessed)


def _detected_encoding(content: bytes, source: str) -> str:
    reach = _SAMPLE_BYTES if content.isascii() else len(content)  # The first accent may be on the last line.
    encoding = chardet.detect(content, include_encodings=_UNICODE + _LEGACY, max_bytes=reach)["encoding"]
    if encoding is None:
        raise DataError(f"{source} isn't text, or is damaged. Save the table as CSV, xlsx or Parquet.")
    return encoding


def _as_utf8(content: bytes, encoding: str, source: str) -> bytes:
    if encoding == "ascii" and content.isascii() and b"\0" not in content:
        return content.removesuffix(b"\x1a")
    try:
        text = content.decode(encoding).lstrip("\ufeff").removesuffix("\x1a")
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise DataError(
            f"Line {line} of {source} isn't {encoding} text. Name the encoding, as in {flag('encoding', 'cp1252')}."
        ) from None
    if "\n" not in text and "\r" not in text and "16" in encoding:
        raise DataError(f"{source} has one line when read as {encoding}. Try {flag('encoding', 'utf-8')}.")
    return text.replace("\0", "").encode()


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")


def _fields(lines: Iterable[str], sep: str, strict: bool = False) -> Iterator[list[str]]:
    if sep == " ":
        lines = (line.strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=strict)


def _separator(content: bytes, file: Path) -> str:
    """The one that splits most lines alike. In a tie the comma loses, since it may be a decimal mark."""
    sample = [line[:_SAMPLE_BYTES] for line in islice(_lines(content), _SAMPLE_LINES) if line.strip()]
    if len(sample) > 1 and "," not in sample[0] and all(re.fullmatch(r"-?[\d.]+(,\d+)?\s*", x) for x in sample[1:]):
        return _ONE_COLUMN

    def agreement(sep: str) -> float:
        try:
            widths = [len(fields) for fields in _fields(sample, sep)]
        except csv.Error:
            return 0
        share = max(Counter(width for width in widths if width > 1).values(), default=0) / max(len(widths), 1)
        if sep == " ":
            return share if share >= 0.75 and file.suffix.lower() not in (".csv", ".tsv") else 0
        return share if share > 0.25 or (share and widths[0] > 1) else 0

    shares = {sep: agreement(sep) for sep in (_ONE_COLUMN, "\t", ";", "|", ",", " ")}
    return max(shares, key=shares.__getitem__)


def _records(content: bytes, sep: str, source: str) -> Iterator[Record]:
    spanned: list[str] = []

    def remembered() -> Iterator[str]:
        for line in _lines(content):
            spanned.append(line)
            yield line

    last = 0
    try:
        for fields in _fields(remembered(), sep):
            if len(spanned) > 1:  # A stray quote would swallow the lines after it.
                next(_fields(spanned, sep, strict=True))
            yield last + 1, last + len(spanned), fields
            last += len(spanned)
            spanned.clear()
    except csv.Error:
        raise DataError(
            f"Line {last + 1} of {source} opens a quote (\") that isn't closed. Close or remove it."
        ) from None


def _split(content: bytes, sep: str, source: str) -> Grid:
    """Python's reader takes the first rows, whatever their shape, and Arrow's takes the rest if it is regular."""
    records = _records(content, sep, source)
    head = list(islice(records, _HEAD_ROWS))
    parts = [_grid(head, sep, source)]
    if len(head) == _HEAD_ROWS and (rest := _regular_rest(content, head[-1], sep, source)):
        parts.append(rest)
    else:
        while batch := list(islice(records, _BATCH_ROWS)):
            parts.append(_grid(batch, sep, source))

    def column(position: int) -> pa.ChunkedArray:
        pieces = (
            part.columns[position].chunks if position < len(part.columns) else [pa.repeat("", len(part))]
            for part in parts
        )
        return pa.chunked_array([chunk for piece in pieces for chunk in piece], pa.string())

    columns = [column(position) for position in range(max(len(part.columns) for part in parts))]
    lines, widths = np.concatenate([part.lines for part in parts]), np.concatenate([part.widths for part in parts])
    return Grid(source, columns, lines, widths, sep)


def _grid(records: list[Record], sep: str, source: str) -> Grid:
    rows = [fields for _, _, fields in records]
    columns = [pa.chunked_array([strings(cells)]) for cells in zip_longest(*rows, fillvalue="")]
    return Grid(source, columns, np.array([first for first, _, _ in records]), np.array(list(map(len, rows))), sep)


def _regular_rest(content: bytes, after: Record, sep: str, source: str) -> Grid | None:
    """The lines after a record, if each is one row of the same width."""
    _, last, fields = after
    start = sum(len(line.encode()) for line in islice(_lines(content), last))
    quoted = content.find(b'"', start) >= 0
    if sep == " " or not fields or (quoted and content.find(b' "', start) >= 0 and f'{sep} "'.encode() in content):
        return None
    names = [str(position) for position in range(len(fields))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[start:]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 22),
            pyarrow.csv.ParseOptions(delimiter=sep, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if quoted and len(table) != content.count(b"\n", start) + (not content.endswith(b"\n")):
        return None
    return Grid(source, table.columns, last + 1 + np.arange(len(table)), np.full(len(table), len(names)), sep)
