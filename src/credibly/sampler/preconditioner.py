"""The linear change of coordinates that brings a target close to a standard normal. It plays the mass matrix's part."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtrs


class Preconditioner(NamedTuple):
    """The map from whitened coordinates x to a position: shift + (factor @ x[:dense], scales * x[dense:])."""

    shift: np.ndarray
    factor: np.ndarray  # lower triangular, over the leading `dense` coordinates
    scales: np.ndarray  # one for each of the other coordinates

    @classmethod
    def diagonal(cls, shift: np.ndarray, scales: np.ndarray, dense: int) -> "Preconditioner":
        return cls(shift, np.diag(scales[:dense]), scales[dense:].copy())

    def position(self, x: np.ndarray) -> np.ndarray:
        dense = len(self.factor)
        return self.shift + np.concatenate([self.factor @ x[:dense], self.scales * x[dense:]])

    def whitened(self, position: np.ndarray) -> np.ndarray:
        dense, moved = len(self.factor), position - self.shift
        return np.concatenate([solve_lower(self.factor, moved[:dense]), moved[dense:] / self.scales])

    def centred_on(self, position: np.ndarray) -> "Preconditioner":
        return self._replace(shift=position)

    def composed(self, inner: "Preconditioner") -> "Preconditioner":
        """The map that applies `inner` first, and then this one."""
        return Preconditioner(self.position(inner.shift), self.factor @ inner.factor, self.scales * inner.scales)


def solve_lower(factor: np.ndarray, values: np.ndarray) -> np.ndarray:
    return dtrtrs(factor.T, values, trans=1)[0] if len(factor) else values
