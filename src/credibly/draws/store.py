"""The one store of posterior draws: a read-only matrix of variables by draws, with names and labels."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from credibly.draws.labels import Label, labels_from_state, labels_state, python_label
from credibly.errors import ArgumentError, listing, suggestion
from credibly.records import Record

ID_COLUMNS = (".chain", ".iteration", ".draw")


class UnknownVariableError(ArgumentError, KeyError):
    """No variable has this name. It is also a KeyError, as a mapping's users expect."""

    __str__ = Exception.__str__


@dataclass(frozen=True, eq=False)
class Indexed:
    """Variables that form an array, such as `r_Subject`: `rows[i, j]` is the row for `labels[0][i], labels[1][j]`."""

    rows: np.ndarray
    labels: tuple[tuple[Label, ...], ...]

    def __post_init__(self) -> None:
        rows = _read_only(self.rows, np.int64)
        labels = tuple(tuple(map(python_label, axis)) for axis in self.labels)
        if rows.shape != tuple(map(len, labels)):
            raise ArgumentError(f"Labels of lengths {tuple(map(len, labels))} don't fit rows of shape {rows.shape}.")
        vars(self).update(rows=rows, labels=labels)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Indexed) and self.labels == other.labels and np.array_equal(self.rows, other.rows)

    def __reduce__(self) -> tuple[object, ...]:
        return Indexed, (self.rows, self.labels)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Draws(Mapping[str, np.ndarray]):
    """Draws of named variables, ordered chain by chain, and a mapping from each name to its draws.

    `values` is the matrix of variables by draws, which hides the mapping method of that name. It is taken over without
    a copy and made read-only. `ids` maps `.chain`, `.iteration` and `.draw` to the ids that a subset of draws had in
    the whole.
    """

    values: np.ndarray = field()  # type: ignore[assignment]
    names: tuple[str, ...]
    chains: int
    arrays: Mapping[str, Indexed]
    _ids: Mapping[str, np.ndarray] | None

    def __init__(
        self,
        values: np.ndarray,
        names: Iterable[str],
        chains: int,
        arrays: Mapping[str, Indexed] | None = None,
        ids: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        values, names = _read_only(values, np.float64), tuple(names)
        vars(self).update(values=values, names=names, chains=int(chains), arrays=dict(arrays or {}), _ids=None)
        if values.ndim != 2 or len(values) != len(names):
            raise ArgumentError(f"Draws of shape {values.shape} don't have one row for each of {len(names)} names.")
        if self.chains < 1 or self.ndraws % self.chains:
            raise ArgumentError(f"{self.ndraws} draws can't form {self.chains} chains of equal length.")
        if len(self._row_by_name) != len(names):
            repeated = [name for name, count in Counter(names).items() if count > 1]
            raise ArgumentError(f"Each variable needs a name of its own, but these repeat: {listing(repeated)}.")
        if ids is not None:
            if any(name not in ids or np.shape(ids[name]) != (self.ndraws,) for name in ID_COLUMNS):
                raise ArgumentError(f"The ids need one value for each draw in each of {listing(ID_COLUMNS)}.")
            vars(self).update(_ids={name: _read_only(np.array(ids[name]), np.int64) for name in ID_COLUMNS})

    @cached_property
    def _row_by_name(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names)}

    @property
    def ndraws(self) -> int:
        """The number of draws in all chains together."""
        return self.values.shape[1]

    def row(self, name: str) -> int:
        """The row of `values` that holds this variable."""
        if name not in self._row_by_name:
            raise UnknownVariableError(f"There is no variable {name!r}. {suggestion(name, self.names)}")
        return self._row_by_name[name]

    def by_chain(self, names: str | Iterable[str] | None = None) -> np.ndarray:
        """These variables, or all of them, as an array of variables by chains by iterations."""
        names = [names] if isinstance(names, str) else names
        chosen = self.values if names is None else self.values[[self.row(name) for name in names]]
        return chosen.reshape(len(chosen), self.chains, self.ndraws // self.chains)

    def ids(self) -> dict[str, np.ndarray]:
        """Each draw's `.chain`, `.iteration` and `.draw`, counted from 1."""
        if self._ids is not None:
            return {name: column.copy() for name, column in self._ids.items()}
        draw = np.arange(self.ndraws, dtype=np.int64)
        chain, iteration = np.divmod(draw, max(self.ndraws // self.chains, 1))
        return dict(zip(ID_COLUMNS, (chain + 1, iteration + 1, draw + 1), strict=True))

    def to_frame(self) -> pd.DataFrame:
        """A new table with one row for each draw: the variables, then the three ids."""
        variables = pd.DataFrame(self.values.T, columns=list(self.names), copy=True)
        return pd.concat([variables, pd.DataFrame(self.ids())], axis=1)

    def state(self) -> Record:
        """Everything in the store, as nested JSON values and NumPy arrays."""
        arrays = {
            name: {"rows": array.rows, "labels": list(map(labels_state, array.labels))}
            for name, array in self.arrays.items()
        }
        ids = None if self._ids is None else self.ids()
        return {"values": self.values, "names": list(self.names), "chains": self.chains, "arrays": arrays, "ids": ids}

    @classmethod
    def from_state(cls, state: Record) -> "Draws":
        """The store that gave this `state()`."""
        arrays = {
            name: Indexed(array["rows"], tuple(map(labels_from_state, array["labels"])))
            for name, array in state["arrays"].items()
        }
        return cls(state["values"], state["names"], state["chains"], arrays, state["ids"])

    def __getitem__(self, name: str) -> np.ndarray:
        return self.values[self.row(name)]

    def get(self, name: str, default: Any = None) -> Any:
        """The draws of this variable if there is one, without the search for a near name."""
        return self[name] if name in self else default  # noqa: SIM401

    def __contains__(self, name: object) -> bool:
        return name in self._row_by_name

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Draws)
            and (self.names, self.chains, self.arrays) == (other.names, other.chains, other.arrays)
            and np.array_equal(self.values, other.values, equal_nan=True)
            and np.array_equal(list(self.ids().values()), list(other.ids().values()))
        )

    def __reduce__(self) -> tuple[object, ...]:
        # Going through the constructor makes the unpickled arrays read-only again.
        return Draws, (self.values, self.names, self.chains, self.arrays, self._ids)

    def __repr__(self) -> str:
        return f"<Draws: {self.ndraws} draws in {self.chains} chains of {listing(self.names)}>"


def _read_only(array: ArrayLike, dtype: type) -> np.ndarray:
    frozen: np.ndarray = np.asarray(array, dtype=dtype, order="C")
    frozen.flags.writeable = False
    return frozen
