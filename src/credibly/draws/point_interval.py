"""A point and an interval for each quantity in a table or array of draws, in all nine pairings."""

from collections.abc import Callable, Hashable, Iterator, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from pandas.api.typing import DataFrameGroupBy, SeriesGroupBy

from credibly.draws import intervals
from credibly.draws.grouping import VALUE_COLUMNS, Grouping, Partition, is_bookkeeping
from credibly.draws.inputs import as_table, checked_columns, checked_widths, finite_draws
from credibly.draws.sorting import blocks
from credibly.errors import ArgumentError, ReliabilityWarning, listing, warn

Widths = float | Sequence[float]
Columns = str | Sequence[str] | None


def mean_qi(data: object, *columns: str, width: Widths = 0.95, by: Columns = None) -> pd.DataFrame:
    """The mean and quantile interval of each quantity in a table or array of draws.

    `data` is a table, a pandas groupby, one variable's draws, or an array of draws by rows. `columns` name what to
    summarise: by default a long table's value column, or else every variable. `width` is the probability inside the
    interval, or several of them.

    The rows, levels and variables of a long table are kept apart. `by` names the grouping columns instead, and `by=[]`
    pools everything.

    The result has the grouping columns, the point under its column's name, `.lower`, `.upper`, `.width`, `.point` and
    `.interval`. With several columns the limits are named `x.lower`, `x.upper` and so on.
    """
    return _point_interval(data, columns, width, by, "mean", "qi")


def mean_hdi(data: object, *columns: str, width: Widths = 0.95, by: Columns = None) -> pd.DataFrame:
    """The mean and highest-density region, one row a piece, of each quantity in a table or array of draws.

    `width` takes one probability or several. Rows, levels and variables are kept apart unless `by` names the groups.
    See `mean_qi` for the details.
    """
    return _point_interval(data, columns, width, by, "mean", "hdi")


def mean_hdci(data: object, *columns: str, width: Widths = 0.95, by: Columns = None) -> pd.DataFrame:
    """The mean and shortest single interval of each quantity in a table or array of draws.

    `width` takes one probability or several. Rows, levels and variables are kept apart unless `by` names the groups.
    See `mean_qi` for the details.
    """
    return _point_interval(data, columns, width, by, "mean", "hdci")


def median_qi(data: object, *columns: str, width: Widths = 0.95, by: Columns = None) -> pd.DataFrame:
    """The median and quantile interval of each quantity in a table or array of draws.

    `width` takes one probability or several. Rows, levels and variables are kept apart unless `by` names the groups.
    See `mean_qi` for the details.
    """
    return _point_interval(data, columns, width, by, "median", "qi")


def median_hdi(data: object, *columns: str, width: Widths = 0.95, by: Columns = None) -> pd.DataFrame:
    """The median and highest-density region, one row a piece, of each quantity in a table or array of draws.

    `width` takes one probability or several. Rows, levels and variables are kept apart unless `by` names the groups.
    See `mean_qi` for the details.
    """
    return _point_interval(data, columns, width, by, "median", "hdi")


def median_hdci(data: object, *columns: str, width: Widths = 0.95, by: Columns = None) -> pd.DataFrame:
    """The median and shortest single interval of each quantity in a table or array of draws.

    `width` takes one probability or several. Rows, levels and variables are kept apart unless `by` names the groups.
    See `mean_qi` for the details.
    """
    return _point_interval(data, columns, width, by, "median", "hdci")


def mode_qi(data: object, *columns: str, width: Widths = 0.95, by: Columns = None) -> pd.DataFrame:
    """The mode and quantile interval of each quantity in a table or array of draws.

    `width` takes one probability or several. Rows, levels and variables are kept apart unless `by` names the groups.
    See `mean_qi` for the details.
    """
    return _point_interval(data, columns, width, by, "mode", "qi")


def mode_hdi(data: object, *columns: str, width: Widths = 0.95, by: Columns = None) -> pd.DataFrame:
    """The mode and highest-density region, one row a piece, of each quantity in a table or array of draws.

    `width` takes one probability or several. Rows, levels and variables are kept apart unless `by` names the groups.
    See `mean_qi` for the details.
    """
    return _point_interval(data, columns, width, by, "mode", "hdi")


def mode_hdci(data: object, *columns: str, width: Widths = 0.95, by: Columns = None) -> pd.DataFrame:
    """The mode and shortest single interval of each quantity in a table or array of draws.

    `width` takes one probability or several. Rows, levels and variables are kept apart unless `by` names the groups.
    See `mean_qi` for the details.
    """
    return _point_interval(data, columns, width, by, "mode", "hdci")


_POINTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": intervals.sorted_means,
    "median": intervals.sorted_medians,
    "mode": intervals.sorted_modes,
}


def _point_interval(
    data: object, columns: Sequence[str], width: Widths, by: Columns, point: str, interval: str
) -> pd.DataFrame:
    if any(isinstance(name, float) for name in columns):
        raise ArgumentError("Give the interval's probability by name, as in `width=0.9`.")
    widths = checked_widths(width)
    if isinstance(data, DataFrameGroupBy | SeriesGroupBy):
        data, columns, by = _ungrouped(data, columns, by)
    table = as_table(data)
    labels, batches = _array_groups(data, columns, by) if table is None else _table_groups(table, columns, by)

    result: dict[Hashable, object] = {}
    for name, draws in batches.items():
        points, groups, which_width, limits = _summarise_groups(draws, len(labels), widths, point, interval)
        if len(batches) > 1 and len(limits) > len(labels) * len(widths):
            raise ArgumentError(
                f"The highest-density region of {name!r} has several pieces, so it can't share a row with other "
                f"columns. Summarise it alone, or use `{point}_hdci` for single intervals."
            )
        prefix = name if len(batches) > 1 else ""
        result |= {name: points[groups], f"{prefix}.lower": limits[:, 0], f"{prefix}.upper": limits[:, 1]}
    result |= {".width": np.take(widths, which_width), ".point": point, ".interval": interval}
    return pd.concat([labels.take(groups).reset_index(drop=True), pd.DataFrame(result)], axis=1)


# Groups of equal size come together: their numbers, and their draws as groups by draws.
_Batches = Iterator[tuple[np.ndarray, np.ndarray]]


def _summarise_groups(
    batches: _Batches, count: int, widths: list[float], point: str, interval: str
) -> tuple[np.ndarray, ...]:
    """Each group's point; then for each interval, ordered by width and group, its group, width and limits."""
    points, places, limits, unstable = np.empty(count), [], [], False
    for groups, draws in batches:
        ordered = np.sort(draws)
        points[groups] = _POINTS[point](ordered)
        unstable |= point == "mean" and bool(intervals.unstable_means(ordered).any())
        for position, width in enumerate(widths):
            if interval == "hdi":
                pieces = [intervals.densest_pieces(row, width) for row in ordered]
                places.append(position * count + groups.repeat([len(piece) for piece in pieces]))
                limits += pieces
            else:
                places.append(position * count + groups)
                limits.append(intervals.SINGLE_INTERVALS[interval](ordered, width))
    if unstable:
        warn(f"{intervals.UNSTABLE_MEAN} Use median_{interval}().", ReliabilityWarning)
    place = np.concatenate(places)
    order = place.argsort(kind="stable")
    return points, place[order] % count, place[order] // count, np.concatenate(limits)[order]


def _ungrouped(
    grouped: DataFrameGroupBy | SeriesGroupBy, columns: Sequence[str], by: Columns
) -> tuple[pd.DataFrame, Sequence[str], Columns]:
    if by is not None:
        raise ArgumentError("The table is grouped already. Use either `groupby` or `by=`.")
    names = grouped.size().index.names if grouped.as_index else list(grouped.size().columns[:-1])
    if None in names:
        raise ArgumentError("Group by named columns, as in `table.groupby('term')`.")
    # A selection such as `groupby("g")["x"]` shows only in what the groups give back.
    selected = pd.DataFrame(grouped.head(0)).columns
    if isinstance(grouped, SeriesGroupBy):
        series = pd.concat(dict(iter(grouped)), names=names).rename(grouped.obj.name or ".value")
        return series.reset_index(names), columns or [series.name], names
    if not columns and len(selected) < grouped.obj.shape[1]:
        columns = [name for name in selected if name not in names]
    keys = grouped.keys if isinstance(grouped.keys, list) else [grouped.keys]
    if not all(key is None or isinstance(key, str) for key in keys):
        raise ArgumentError("Group by column names: put a computed grouping in a column first, with `assign`.")
    return grouped.obj, columns, names


def _array_groups(data: object, columns: Sequence[str], by: Columns) -> tuple[pd.DataFrame, dict[Hashable, _Batches]]:
    if columns or by:
        raise ArgumentError("An array of draws has no named columns to summarise or group by. Pass a table instead.")
    draws = finite_draws(data)
    if by is not None or draws.ndim == 1:
        labels, rows = pd.DataFrame(index=range(1)), draws.reshape(1, -1)
    elif draws.ndim <= 3:
        positions = np.indices(draws.shape[1:]).reshape(draws.ndim - 1, -1) + 1
        labels = pd.DataFrame(dict(zip((".row", ".category"), positions, strict=False)))
        rows = draws.reshape(len(draws), -1).T
    else:
        raise ArgumentError(f"An array must be draws, by rows and by categories at most, not of shape {draws.shape}.")
    batches = ((np.arange(part.start, part.stop), np.ascontiguousarray(rows[part])) for part in blocks(*rows.shape))
    return labels, {getattr(data, "name", None) or ".value": batches}


def _table_groups(
    table: pd.DataFrame, columns: Sequence[str], by: Columns
) -> tuple[pd.DataFrame, dict[Hashable, _Batches]]:
    if not len(table):
        raise ArgumentError("The table has no rows to summarise. Check any filter that was applied to it.")
    values = checked_columns(table, columns) or [name for name in table.columns if name in VALUE_COLUMNS]
    if text := [name for name in values if not is_numeric_dtype(table[name].infer_objects())]:
        raise ArgumentError(
            f"The draws in {listing(text)} must be numbers. For categories, count each one's share with `value_counts`."
        )
    grouping = Grouping(table)
    if by is None:
        keys, shown = grouping.keys(values)
    else:
        keys = shown = checked_columns(table, by)
        if both := [name for name in values if name in keys]:
            raise ArgumentError(f"{listing(both)} can't be both summarised and grouped by.")
        _warn_of_mixed_quantities(grouping, keys)
    values = values or [
        name
        for name, kind in table.dtypes.items()
        if is_numeric_dtype(kind) and name not in shown and not is_bookkeeping(name)
    ]
    if not values:
        raise ArgumentError(f"Name the column to summarise. The table has {listing(table.columns)}.")
    groups = grouping.partition(keys)
    rows = list(_rows_by_group(groups))
    return table[shown].take(groups.first_rows()), {name: _column_batches(table[name], rows) for name in values}


def _warn_of_mixed_quantities(grouping: Grouping, by: list[Hashable]) -> None:
    """Warn if `by` pools different terms or variables. Pooling rows of predictions is usual, and is allowed."""
    columns = grouping.table.columns
    if by and ".draw" in columns and grouping.repeats_draws([*by, *columns.intersection([".row"])]):
        warn(
            f"Grouping by {listing(by)} pools several terms, levels or variables: the same `.draw` occurs more than "
            "once in a group. Leave the grouping out to keep them apart, or drop the `.draw` column to pool them."
        )


def _rows_by_group(groups: Partition) -> _Batches:
    order = groups.codes.argsort(kind="stable")
    sizes = np.bincount(groups.codes)
    starts = sizes.cumsum() - sizes
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        for block in blocks(len(alike), size):
            yield alike[block], order[starts[alike[block], None] + np.arange(size)]


def _column_batches(column: pd.Series, rows: list[tuple[np.ndarray, np.ndarray]]) -> _Batches:
    draws = finite_draws(column, f"The draws in column {column.name!r}")
    return ((groups, draws[positions]) for groups, positions in rows)
