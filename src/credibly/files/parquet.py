"""Reading Parquet, whose columns state their own types."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from credibly.errors import DataError
from credibly.files.options import Options
from credibly.files.selection import select

# A float can't keep long identifiers apart, and that is what pandas would make of integers with gaps.
_WITH_GAPS = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype(), pa.bool_(): pd.BooleanDtype()}


def read_parquet(content: bytes, file: Path, options: Options) -> pd.DataFrame:
    try:
        reader = pq.ParquetFile(pa.BufferReader(content))
        names = reader.schema_arrow.names
        chosen = {name: names[position] for name, position in select(names, options, repr(file.name)).items()}
        table = reader.read(list(dict.fromkeys(chosen.values())))
        columns = {name: _series(table[stored]) for name, stored in chosen.items()}
    except (pa.ArrowException, OSError, UnicodeError):
        raise DataError(f"{file.name!r} isn't a Parquet file, or is damaged. Export it again.") from None
    if not reader.metadata.num_rows:
        raise DataError(f"{file.name!r} has no rows of data.")
    return pd.DataFrame(columns, index=pd.RangeIndex(reader.metadata.num_rows), copy=False)


def _series(column: pa.ChunkedArray) -> pd.Series:
    return column.to_pandas(date_as_object=False, types_mapper=_WITH_GAPS.get if column.null_count else None)
