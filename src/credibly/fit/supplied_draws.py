"""Read a table of draws that the user gives, in place of a fit's own."""

import numpy as np

from credibly.draws import ID_COLUMNS, Draws
from credibly.errors import ArgumentError, DataError, listing
from credibly.formula import TableLike, column_names, read_table
from credibly.inference.pipeline import labelled
from credibly.model.graph import ModelGraph


def draws_from_table(table: TableLike, graph: ModelGraph, old: Draws) -> Draws:
    """The table must have every variable of the summary, but for constants, which are taken from `old`."""
    columns, reported = set(column_names(table)), graph.reported()
    needed = dict.fromkeys(name for each in reported if each.role.section for name in each.names if name in old)
    if lacking := [name for name in needed if name not in columns and np.ptp(old[name])]:
        raise ArgumentError(
            f"The table has no draws of {listing(lacking)}. Its columns must be those of as_draws_df()."
        )
    known = dict.fromkeys([*(name for each in reported for name in each.names), *old])
    names = [name for name in known if name in columns or name in needed]
    id_names = ID_COLUMNS if columns.issuperset(ID_COLUMNS) else ()
    read = read_table(table, [name for name in (*names, *id_names) if name in columns])

    def numbers(name: str) -> np.ndarray:
        column = read[name] if name in read else np.full(len(read), old[name][0])
        if not isinstance(column, np.ndarray) or np.isnan(column).any():
            raise DataError(f"The column {name!r} of the draws must hold a number in every row.")
        return column

    ids = {name: numbers(name) for name in id_names}
    chains = _whole_chains(ids[".chain"]) if ids else 1
    # Resampled or stacked draws repeat their ids, and a long table can't tell such draws apart.
    distinct = bool(ids) and len(np.unique(ids[".draw"])) == len(read)
    return labelled(np.array([numbers(name) for name in names]), names, chains, graph, ids if distinct else None)


def _whole_chains(chain: np.ndarray) -> int:
    """How many chains the draws form, if those lie one after another with equal lengths, and else one."""
    lengths = np.unique(chain, return_counts=True)[1]
    return len(lengths) if (np.diff(chain) >= 0).all() and np.ptp(lengths) == 0 else 1
