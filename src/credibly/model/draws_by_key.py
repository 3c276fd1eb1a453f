"""A table of draws by variable name, seen as the graph's expressions take it."""

import numpy as np

from credibly.draws import Draws
from credibly.errors import ArgumentError, listing
from credibly.model.graph import ModelGraph


class DrawsByKey(dict[str, np.ndarray]):
    """The chosen `columns` of the draws, under the graph's keys. Each is fetched when it is first asked for."""

    def __init__(self, graph: ModelGraph, draws: Draws, columns: np.ndarray | slice = slice(None)) -> None:
        self.draws, self.columns = draws, columns
        self.names = {block.key: block.names for block in graph.blocks if block.names}
        self.names |= {each.key: each.names for each in graph.variables}
        self.numbers = {each.key for each in graph.variables if each.size is None}

    def __missing__(self, key: str) -> np.ndarray:
        if absent := [name for name in self.names[key] if name not in self.draws]:
            raise ArgumentError(f"This needs draws of {listing(absent)}, which the table given to with_draws() lacks.")
        rows = [self.draws.row(name) for name in self.names[key]]
        together = rows == list(range(rows[0], rows[0] + len(rows)))
        values = self.draws.values[slice(rows[0], rows[-1] + 1) if together else rows][:, self.columns]
        self[key] = values[0] if key in self.numbers else values
        return self[key]
