"""Reading separated text into a grid: chardet finds the encoding, CleverCSV the separator and Arrow the cells."""

import csv
import io
import re
from contextlib import suppress
from itertools import islice, zip_longest
from statistics import mode

import chardet
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from clevercsv.detect import Detector

from credibly.errors import DataError
from credibly.files.archives import DataFile
from credibly.files.cells import TEXT, Row
from credibly.files.grid import Grid
from credibly.files.options import Options, flag

# Given every encoding that it knows, chardet picks rare ones, such as HP's for Malmö.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_LEGACY = ("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "cp949", "gb18030", "big5", "mac_roman")
_ENCODINGS = _UNICODE + _LEGACY
_WINDOWS_SYMBOLS = "£€°µ±²\u2018\u2019“”\N{EN DASH}—…\N{NO-BREAK SPACE}".encode("cp1252")
_OTHER_KINDS = {"a PDF": r"%PDF", "a web page or XML": r"(?i)<(!doctype|html|table|\?xml)", "JSON": r'[\[{]\s*[{"]'}
_EXCELS_SEPARATOR_LINE = re.compile(r'(?i)"?sep=([ -~\t])"?[,;\t]*(?=[\r\n])')
_SAMPLE_SIZE = 100_000
_NO_SEPARATOR = "\x1f"  # Arrow needs a separator even for one column.


def read_text(file: DataFile, options: Options) -> Grid:
    text, encoding = _decoded(file, options)
    text = text.lstrip("\ufeff").removesuffix("\x1a").replace("\0", "")  # Windows programs leave these invisible marks.
    for kind, start in _OTHER_KINDS.items():
        if re.match(start, text):
            raise DataError(f"{file.source} looks like {kind}. Save the table as CSV, xlsx or Parquet.")
    if stated := _EXCELS_SEPARATOR_LINE.match(text):
        text = text[stated.end() :]
    sep = options.sep or (stated[1] if stated else _separator(text, file, options))
    found = {"sep": sep}
    if not options.encoding and "utf" not in encoding.lower():
        found["encoding"] = encoding
    return Grid(file.source, *_parsed(text, sep, file.source), found, is_quoted=text.startswith('"'))


def _decoded(file: DataFile, options: Options) -> tuple[str, str]:
    """The text and its encoding. Only a file that isn't UTF-8 needs a guess."""
    is_utf16 = b"\0" in file.content[:20]
    if not options.encoding and not is_utf16:
        with suppress(UnicodeError):
            return file.content.decode("utf-8"), "utf-8"
    sample = file.content if is_utf16 or options.encoding else _words(file.content)
    encoding = options.encoding or _encoding(sample, options.like.get("encoding", "utf-8"))
    if encoding is None:
        raise DataError(f"{file.source} isn't text, or is damaged. Check that its name ends as it should, as in .sav.")
    try:
        return file.content.decode(encoding), encoding
    except UnicodeError as error:
        line = file.content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        advice = f"Try {flag('encoding', 'cp1252')}."
        raise DataError(f"Line {line} of {file.source} isn't {encoding} text. {advice}") from None


def _words(content: bytes) -> bytes:
    """Distinct words from the lines with accents. chardet expects prose, and on a table it takes Málaga for Polish."""
    lines = content.splitlines()
    accented = [lines[0], *islice((line for line in lines if not line.isascii()), 1000)]
    return b" ".join(dict.fromkeys(re.findall(rb'[^\s\d,;".-]+', b" ".join(accented))))


def _encoding(sample: bytes, earlier: str) -> str | None:
    # Symbols show no language: chardet reads £ as Ł, and °C as Korean.
    has_only_symbols = b"\0" not in sample and sample.translate(None, _WINDOWS_SYMBOLS).isascii()
    detected = "cp1252" if has_only_symbols else chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    is_guess = detected is not None and "utf" not in detected.lower()
    return earlier if is_guess and "utf" not in earlier.lower() else detected


def _separator(text: str, file: DataFile, options: Options) -> str:
    lines = [line for line in text[:_SAMPLE_SIZE].splitlines()[:100] if line.strip()] or [""]
    allows_spaces = file.ending not in (".csv", ".tsv") and (" " in lines[0] or text.startswith('"'))
    candidates = {*",;\t|", *options.like.get("sep", ""), *(" " if allows_spaces else "")}
    # CleverCSV would split a lone column at its decimal commas, or at the comma in its title.
    worded = "".join([lines[0], *(line for line in lines if re.search(r'[^\W\deE]|"', line))])
    counts = {sep: sum(sep in line for line in lines) for sep in sorted(candidates) if sep in worded}
    frequent = [sep for sep, count in counts.items() if 3 * count > len(lines)]
    # It would also take decimal commas for separators, where names such as "weight, kg" have commas too.
    in_every_line = [sep for sep in frequent if sep in ";\t" and counts[sep] == len(lines)]
    dialect = Detector().detect("\n".join(lines), in_every_line or frequent or [_NO_SEPARATOR])
    if dialect is None:
        raise DataError(f"The separator of {file.source} isn't clear. Name it, as in {flag('sep', ';')}.")
    return dialect.delimiter or _NO_SEPARATOR


def _parsed(text: str, sep: str, source: str) -> tuple[pd.DataFrame, pd.Series]:
    """The cells and each row's number of fields, indexed by line."""
    text = _without_padding(text, sep)
    irregular: dict[int, Row] = {}

    def set_aside(row: pa.csv.InvalidRow) -> str:
        """Arrow reads rows of one width only, which titles and notes don't have."""
        irregular[row.number] = next(csv.reader([row.text[:_SAMPLE_SIZE]], delimiter=sep))
        return "skip"

    first_rows = csv.reader(io.StringIO(text[:_SAMPLE_SIZE], newline=""), delimiter=sep)
    width = mode([len(row) for row in first_rows if row] or [1])
    names = [str(position) for position in range(width)]
    data = (text if text.endswith(("\n", "\r")) else text + "\n").encode()
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(data),
            pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 23),  # Threads lose row numbers.
            pa.csv.ParseOptions(
                delimiter=sep, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        _first_lines(text, sep, source)  # This refuses an open quote, which is the usual cause.
        raise DataError(f"{source} has a row of over 8 MB. Check that it is a table.") from None
    cells = table.to_pandas(types_mapper=pd.ArrowDtype).set_axis(range(width), axis=1)
    widths = pd.Series(width, pd.RangeIndex(1, len(cells) + len(irregular) + 1))
    cells.index = widths.index.difference(list(irregular))
    if irregular:
        padded = dict(enumerate(zip_longest(*irregular.values(), fillvalue="")))
        cells = pd.concat([cells, pd.DataFrame(padded, list(irregular), dtype=TEXT)]).sort_index().fillna("")
        widths[list(irregular)] = [len(row) for row in irregular.values()]
    cells_span_lines = b'"' in data and len(cells) < max(data.count(b"\n"), data.count(b"\r"))
    if cells_span_lines:
        cells.index = widths.index = _first_lines(text, sep, source)
    return cells, widths


def _without_padding(text: str, sep: str) -> str:
    """The text without padding outside quotes. Arrow takes each space for a separator, and misses a quote after one."""
    if sep == " ":
        return re.sub(r'(?m)("[^"]*")|^ +| +(?= |\r|$)', r"\1", text)
    if '"' in text and f'{sep} "' in text:
        return re.sub(rf'("[^"]*")|(?<={re.escape(sep)}) +', r"\1", text)
    return text


def _first_lines(text: str, sep: str, source: str) -> list[int]:
    """The line on which each row starts. Arrow doesn't tell, and it lets a stray quote swallow the lines after it."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=sep, strict=True)
    starts = [1]
    try:
        for _ in reader:
            starts.append(reader.line_num + 1)
    except csv.Error:
        raise DataError(f"Line {starts[-1]} of {source} opens a quote (\") that isn't closed. Close it.") from None
    return starts[:-1]
