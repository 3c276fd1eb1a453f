"""Levels that are related through a known covariance matrix, as species are by descent: (1 | gr(g, cov = A))."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy import linalg

from credibly.draws.labels import Label
from credibly.errors import DataError, FormulaError, listing
from credibly.formula import Name, Node, deparse, label_text, match_levels
from credibly.kernel.expr import Expr, Value, matvec
from credibly.memory import require_memory
from credibly.model.levels import Loading
from credibly.records import Stored
from credibly.regression.builder import Builder
from credibly.regression.data2 import LabelledMatrix
from credibly.regression.rows import TrainingData
from credibly.regression.terms.level_covariance import LevelCovariance, LevelCovarianceState

ASYMMETRY = 1e-6  # as a share of the two levels' sds: what writing a matrix to a file can explain


@dataclass(frozen=True, eq=False)
class KnownCovarianceState(LevelCovarianceState):
    stored_kind = "known covariance"
    root: Annotated[np.ndarray, Stored("root")]  # root @ root.T is the covariance of the fitted levels


class KnownCovariance(LevelCovariance[KnownCovarianceState]):
    """A coefficient's effects have the covariance sd^2 A. The matrix may have more labels than the data has levels."""

    option = "cov"

    def __init__(self, value: Node, group: str) -> None:
        super().__init__(value, group)
        if not isinstance(value, Name):
            raise FormulaError(f"gr(cov = {deparse(value)}) must name an entry of `data2`, as in gr({group}, cov = A).")
        self.name, self.matrices = value.name, [value.name]

    def learn(self, data: TrainingData, levels: Sequence[Label], counts: np.ndarray) -> KnownCovarianceState:
        matrix = data.data2[self.name]
        self._require_covariance(matrix)
        fitted = self._positions(matrix, levels)
        what = f"The effects of {len(levels):,} related levels on {len(data.rows):,} rows"
        require_memory(4 * len(levels) * (len(levels) + len(data.rows)), what, "Use fewer levels or rows.")
        root = np.linalg.cholesky(matrix.values[np.ix_(fitted, fitted)])
        # Any rotation of a root is one too. Under this one, the rows say of each independent effect nothing that
        # depends on another, so each can be standardised alone.
        _, rotation = np.linalg.eigh(root.T @ (counts[:, None] * root))
        return KnownCovarianceState(root @ rotation)

    def declare(self, state: KnownCovarianceState, builder: Builder, levels: Sequence[Label]) -> None:
        self.root, self.matrix = state.root, builder.data.data2[self.name]
        self.fitted = self._positions(self.matrix, levels)
        self.typical_sd = float(np.sqrt(self.matrix.values.diagonal()[self.fitted].mean()))

    def correlated(self, independent: Expr) -> Value:
        return matvec(self.root, independent)

    def loading(self, by_level: Loading) -> Loading:
        return (by_level.T @ self.root).T

    def new_effects(self, labels: Sequence[Label], fitted: np.ndarray, independent: np.ndarray) -> np.ndarray:
        """A level of the matrix is predicted from its relatives. Any other is unrelated to all, and typical in sd."""
        positions, effects = match_levels(labels, self.matrix.labels), self.typical_sd * independent
        if (related := positions >= 0).any():
            both, count = np.append(self.fitted, positions[related]), len(self.fitted)
            factor = np.linalg.cholesky(self.matrix.values[np.ix_(both, both)])
            standardised = linalg.solve_triangular(factor[:count, :count], fitted, lower=True, check_finite=False)
            effects[related] = factor[count:] @ np.vstack([standardised, independent[related]])
        return effects

    def _positions(self, matrix: LabelledMatrix, levels: Sequence[Label]) -> np.ndarray:
        positions = match_levels(levels, matrix.labels)
        if lacking := [label_text(level) for level, at in zip(levels, positions, strict=True) if at < 0]:
            raise DataError(
                f"The matrix {self.name!r} has no row for {listing(lacking, 5)} of {self.group!r}. Its labels are "
                f"{listing(map(label_text, matrix.labels), 5)}. Label it with the group's levels, or drop those rows."
            )
        return positions

    def _require_covariance(self, matrix: LabelledMatrix) -> None:
        values, names = matrix.values, list(map(label_text, matrix.labels))
        sds = np.sqrt(np.abs(values.diagonal()))
        for row, column in np.argwhere(np.abs(values - values.T) > ASYMMETRY * np.outer(sds, sds))[:1]:
            raise DataError(
                f"The matrix {self.name!r} isn't symmetric: it has {values[row, column]:g} for {names[row]!r} with "
                f"{names[column]!r}, but {values[column, row]:g} the other way round. Give a covariance matrix."
            )
        if failed_at := linalg.lapack.dpotrf(values, lower=True)[1]:
            raise DataError(
                f"The matrix {self.name!r} isn't positive definite: given the rows before it, {names[failed_at - 1]!r} "
                "has no variance left. Give covariances or correlations, not distances. If two levels are the same "
                "but for rounding, add a small number such as 1e-6 to the diagonal."
            )
