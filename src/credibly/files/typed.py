"""Reading the formats whose columns state their own types: Parquet, SPSS, Stata, SAS and R."""

import io
import re
import warnings
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from credibly.errors import CrediblyError, DataError, DataWarning, warn
from credibly.files.archives import DataFile
from credibly.files.cells import tidy
from credibly.files.options import Options, ReadOptions, find, flag

R_FILES = (".rds", ".rdata", ".rda")
_READSTAT = {".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
# A float can't keep long identifiers apart, and that is what pandas would make of integers with gaps.
_WITH_GAPS = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype(), pa.bool_(): pd.BooleanDtype()}
_NO_ANSWER = re.compile(
    r"(?i)refus|n.?t know|missing|unknown|no answer|not a(ppl|sk|nsw)|inappl|prefer not|^dk$|^n/?a$"
)
_LIKE_A_CODE = re.compile(r"-?(9*[89]|9+[67])")
Read: TypeAlias = tuple[pd.DataFrame, dict[str, list[str]]]  # with the missing codes that the file declares


def read_typed(file: DataFile, options: Options) -> tuple[pd.DataFrame, ReadOptions]:
    source, (kind, reader) = file.source, READERS[file.ending]
    try:
        stored, declared = reader(file, options)
    except ImportError:
        raise DataError(f"{source} is {kind} file. To read it, run: pip install 'credibly[formats]'") from None
    except (CrediblyError, MemoryError, DataWarning):
        raise
    except Exception as error:  # The libraries raise errors of many classes on a damaged file.
        raise DataError(
            f"{source} isn't {kind} file, or is damaged ({tidy(str(error))[:100]}). Export it again."
        ) from None
    if not len(stored):
        raise DataError(f"{source} has no rows of data.")
    columns, missing = {}, {}
    for name, position in options.select(list(map(str, stored)), source).items():
        codes = options.codes(name)
        column = _without_codes(stored.iloc[:, position], codes)
        columns[name] = column.astype("category") if options.is_text(name) else column.infer_objects()
        missing[name] = list(dict.fromkeys(codes + declared.get(stored.columns[position], [])))
    return pd.DataFrame(columns, stored.index, copy=False), {"missing": missing}


def _without_codes(column: pd.Series, codes: list[str]) -> pd.Series:
    values = [*codes, *pd.to_numeric(pd.Series(codes), errors="coerce").dropna()] if codes else []
    if column.dtype == "category":
        return column.cat.remove_categories([each for each in column.cat.categories if each in values])
    return column.mask(column.isin(values)) if values else column


def _parquet(file: DataFile, options: Options) -> Read:
    from pyarrow.parquet import ParquetFile

    reader = ParquetFile(pa.BufferReader(file.content))
    names = reader.schema_arrow.names
    table = reader.read([names[at] for at in set(options.select(names, file.source).values())])
    stored = dict.fromkeys(names, pd.NA) | {  # The others keep their places, so that names match as before.
        name: column.to_pandas(date_as_object=False, types_mapper=_WITH_GAPS.get if column.null_count else None)
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
    return pd.DataFrame(stored, pd.RangeIndex(reader.metadata.num_rows), copy=False), {}


def _readstat(file: DataFile, options: Options) -> Read:
    import pyreadstat

    kind, declared = _READSTAT[file.ending], {}
    keywords: dict[str, object] = {"user_missing": True} if kind == "sav" else {}
    keywords |= {"encoding": options.encoding} if options.encoding else {}
    table, about = getattr(pyreadstat, f"read_{kind}")(
        io.BytesIO(file.content), dates_as_pandas_datetime=True, **keywords
    )
    labels = about.variable_value_labels
    if kind == "sas7bdat":  # SAS keeps its value labels in a catalogue beside the data.
        catalogue = file.neighbour(f"{file.name.stem}.sas7bcat") or file.neighbour("formats.sas7bcat")
        formats = _sas_formats(catalogue, file.source) if catalogue else {}
        labels = {name: formats.get(key, {}) for name, key in about.variable_to_label.items()}
    for name, column in table.infer_objects().items():
        ranges = [(each["lo"], each["hi"]) for each in about.missing_ranges.get(name, ())]
        absent = np.any([column.between(*each) for each in ranges], axis=0) | (column == "")
        codes = [*(low for low, high in ranges if low == high), *column[absent].unique()]
        declared[name] = [str(code).removesuffix(".0") for code in codes if code != ""]
        codes = options.codes(name)  # The user may name a code or its label.
        labelled = _labelled(_without_codes(column.mask(absent), codes), labels.get(name, {}))
        table[name] = _without_codes(labelled, codes)
        is_ordinal = about.variable_measure.get(name) == "ordinal" and table[name].dtype == "category"
        if is_ordinal and find(name, options.wanted([name])):
            table[name] = _ordered(table[name], labels[name])
    return table, declared


def _sas_formats(catalogue: bytes, source: str) -> dict[str, dict[float, str]]:
    import pyreadstat

    try:
        return pyreadstat.read_sas7bcat(io.BytesIO(catalogue))[1].value_labels
    except pyreadstat.ReadstatError as error:
        advice = "Export it again, or move it away to read the codes without their labels."
        raise DataError(f"The catalogue (.sas7bcat) beside {source} can't be read ({error}). {advice}") from None


def _labelled(column: pd.Series, labels: Mapping[float, str]) -> pd.Series:
    """Categories in the order of their codes, if every value has a label. Otherwise the values stay as they are.

    An undeclared code among numbers, such as 99 for "Refused", becomes its label, so that no model takes it as 99.
    """
    present = sorted(column.dropna().unique()) if labels else []
    named, others = {x: tidy(labels[x]) for x in present if x in labels}, [x for x in present if x not in labels]
    if named and not others:
        return column.map(named).astype(pd.CategoricalDtype(list(dict.fromkeys(named.values()))))
    if named and column.dtype.kind in "fi":
        codes = [x for x, label in named.items() if _is_missing_code(x, label, others[0], others[-1])]
        return column.astype(object).replace({x: named[x] for x in codes}) if codes else column
    return column


def _ordered(column: pd.Series, labels: Mapping[float, str]) -> pd.Series:
    """An ordinal variable, unless an undeclared code such as 99 for "Refused" would be its top or bottom rating."""
    levels = column.cat.categories
    for code, label in labels.items():
        is_apart = not isinstance(code, str) and _LIKE_A_CODE.fullmatch(f"{code:g}") and code - 1 not in labels
        if len(levels) and tidy(label) in (levels[0], levels[-1]) and (is_apart or _NO_ANSWER.search(label)):
            advice = f"To order the others, name it in {flag('missing', label)}."
            warn(f"{column.name!r} is left unordered, since {label!r} is no step of a scale. {advice}", DataWarning)
            return column
    return column.cat.as_ordered()


def _is_missing_code(value: float, label: str, lowest: float, highest: float) -> bool:
    """Whether a labelled value stands for no answer, given the range of the values without labels."""
    is_apart = not lowest - 1 <= value <= highest + 1
    is_like_99 = bool(_LIKE_A_CODE.fullmatch(f"{value:g}"))
    return (is_apart and is_like_99) or value < 0 <= lowest or bool(_NO_ANSWER.search(label))


def _r(file: DataFile, options: Options) -> Read:
    import rdata

    classes = dict(rdata.conversion.DEFAULT_CLASS_MAP) | {
        "Date": lambda days, _: pd.to_datetime(np.ma.filled(days.astype(float), np.nan), unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(np.ma.filled(seconds.astype(float), np.nan), unit="s", utc=True),
        "integer64": lambda bits, _: pd.arrays.IntegerArray(bits.view(np.int64), bits.view(np.int64) == -(2**63)),
        "factor": lambda codes, about: _factor(codes, about["levels"], False),
        "ordered": lambda codes, about: _factor(codes, about["levels"], True),
        "haven_labelled": _haven_labelled,
    }
    with warnings.catch_warnings(action="ignore"):  # It warns of each class that it passes over, such as a tibble's.
        parsed = rdata.parser.parse_data(file.content, extension=file.ending)
        stored = rdata.conversion.convert(parsed, classes, default_encoding=options.encoding or "utf-8")
    objects = stored if isinstance(stored, dict) else {file.name.stem: stored}
    names = [str(name) for name, each in objects.items() if isinstance(each, pd.DataFrame)]
    table = objects[options.choose(names, names, "data frame", file.source)].rename(columns=str)
    is_counted = list(map(str, table.index)) == [str(at + 1) for at in range(len(table))]
    return table.reset_index(drop=True) if is_counted else table, {}


def _factor(codes: np.ndarray, levels: np.ndarray, ordered: bool) -> pd.Categorical:
    labels = pd.Index(levels.tolist())
    return pd.Categorical(labels.take(np.ma.filled(codes, 0) - 1, fill_value=np.nan), labels.dropna(), ordered)


def _haven_labelled(values: np.ndarray, attributes: Mapping[str, Any]) -> pd.api.extensions.ExtensionArray:
    """A column that R's haven package imported from SPSS, Stata or SAS."""
    column, labels = pd.Series(values), attributes.get("labels")
    absent = column.isin(attributes.get("na_values", ()))
    absent |= column.between(*attributes["na_range"]) if "na_range" in attributes else False
    named = {} if labels is None else dict(zip(labels.values, labels[labels.dims[0]].values.tolist(), strict=True))
    return _labelled(column.mask(absent), named).array


READERS = dict.fromkeys((".parquet", ".parq", ".pq"), ("a Parquet", _parquet)) | dict.fromkeys(R_FILES, ("an R", _r))
READERS |= dict.fromkeys(_READSTAT, ("an SPSS, Stata or SAS", _readstat))
