"""Passing a data file to the reader of its kind."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import pandas as pd

from credibly.atomic import PathLike
from credibly.errors import ArgumentError, DataError
from credibly.files.archives import DataFile, open_file
from credibly.files.options import Options, ReadOptions, find
from credibly.records import Record


def read_data(
    path: PathLike,
    *,
    columns: Callable[[str], bool] | Collection[str] | None = None,
    optional: Collection[str] = (),
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    dates: str | None = None,
    missing: Collection[str] | Mapping[str, Collection[str]] = (),
    text: Collection[str] = (),
    case: str | None = None,
    totals: str | None = None,
    like: Mapping[str, Record] | None = None,
) -> pd.DataFrame:
    """The table in a text, Excel, Parquet, SPSS, Stata, SAS or R file. A DataError names the fix for an ambiguity.

    columns: the names needed, or a test of a name. Only these are converted, so only these can be ambiguous.
    optional: more names, to read if the file has them.
    sep, decimal, encoding: the field separator, the decimal mark and the text encoding.
    sheet: a sheet, a file in a zip archive or a data frame in an R workspace, by name or position from 1.
    header_row: the line or row of the column names, from 1.
    dates: the order in dates such as 01/02/2024: "dmy", "mdy" or "ymd".
    missing: more spellings of a missing value, such as "-999", or a dict of them by column.
    text: columns whose cells are labels as written, in which "NA" is a label and "1.10" isn't a number.
    case: "merge" or "keep" labels that differ only in letter case.
    totals: "drop" or "keep" rows that look like totals.
    like: how an earlier file was read, from its table's `attrs["read_options"]` or a fit's `source.read_options`.
    """
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"`path` must be the name of a file, not {type(path).__name__}.")
    if not isinstance(like, Mapping | None):
        raise ArgumentError(f"`like` must be a dict such as `fit.info.read_options`, not {type(like).__name__}.")
    keywords = columns, optional, sep, decimal, encoding, sheet, header_row, dates, missing, text, case, totals
    options = Options(*keywords, like or {})
    table, found = _read(open_file(Path(os.path.expanduser(path)), options), options)
    _check_percentages(table, found.get("percentages", {}), options.like.get("percentages", {}))
    table.attrs["read_options"] = _record(list(table), found, options)
    return table


def _read(file: DataFile, options: Options) -> tuple[pd.DataFrame, ReadOptions]:
    """The table, and the options that were detected in reading it."""
    from credibly.files import layout, text, typed, values, workbooks  # Their libraries load only when they are needed.

    if not file.content:
        raise DataError(f"{file.source} is empty. Save or export it again.")
    is_workbook = file.content.startswith(workbooks.SIGNATURES)
    if options.sheet is not None and not is_workbook and file.ending not in typed.R_FILES:
        raise DataError(f"{file.source} has no sheets. Leave out --sheet (sheet=).")
    if file.ending in typed.READERS:
        return typed.read_typed(file, options)
    grid = workbooks.read_workbook(file, options) if is_workbook else text.read_text(file, options)
    return values.to_table(*layout.split(grid, options), options)


def _check_percentages(table: pd.DataFrame, signed: Collection[str], earlier: Mapping[str, float]) -> None:
    """An earlier file's 20% was read as 0.2, so a bare 20 in this one would be a hundred times too large."""
    for name in table:
        for earlier_name, largest in earlier.items():
            is_bare = name not in signed and find(earlier_name, [name]) and table[name].dtype.kind in "fi"
            if is_bare and (value := table[name].abs().max()) > max(1, 2 * largest):
                raise DataError(
                    f"{name!r} has {value:g}, but the earlier file had percentages, which were read as shares. "
                    f"Write {value:g}% or {value / 100:g}, and the others likewise."
                )


def _record(names: list[str], found: ReadOptions, options: Options) -> ReadOptions:
    """How a file was read, in the form that `like` takes."""
    codes = {name: options.codes(name) for name in names} | found.get("missing", {})
    are_alike = len(set(map(tuple, codes.values()))) == 1 and not isinstance(options.missing, Mapping)
    missing = next(iter(codes.values())) if are_alike else {name: each for name, each in codes.items() if each}
    detected = found | {"missing": missing, "text": [name for name in names if options.is_text(name)]}
    stated = {key: getattr(options, key) for key in ("decimal", "encoding", "header_row", "dates", "case", "totals")}
    return {key: value for key, value in (*detected.items(), *stated.items()) if value}
