"""Matrices of a few rows as lists of traced values, so that a map over levels can hold linear algebra.

A triangular or symmetric matrix is stored by its lower rows. The whole number 0 marks an entry that costs nothing.
"""

from collections.abc import Iterable, Sequence

from credibly.kernel.expr import Value
from credibly.kernel.functions import sqrt

Lower = list[list[Value]]


def is_zero(value: Value) -> bool:
    return type(value) is int and value == 0


def times(a: Value, b: Value) -> Value:
    return 0 if is_zero(a) or is_zero(b) else a * b


def dot(left: Iterable[Value], right: Iterable[Value]) -> Value:
    """Over as many entries as the shorter one has."""
    return sum(map(times, left, right))


def column(matrix: Lower, number: int, start: int) -> list[Value]:
    return [row[number] for row in matrix[start:]]


def cholesky(matrix: Lower, count: int | None = None) -> Lower:
    """The factor's first `count` columns, or all. The entries to their right are what remains to be factored."""
    count = len(matrix) if count is None else count
    factor: Lower = []
    for i, row in enumerate(matrix):
        factor.append([])
        for j, entry in enumerate(row):
            rest = entry - dot(factor[i][:count], factor[j][:count])
            factor[i].append(rest if j >= count else sqrt(rest) if i == j else times(rest, 1 / factor[j][j]))
    return factor


def solve_lower(factor: Lower, values: Sequence[Value], count: int | None = None) -> list[Value]:
    """x with factor @ x = values. Past a partial factor's `count` columns, it gives what remains of the values."""
    count = len(factor) if count is None else count
    solved: list[Value] = []
    for i, (row, value) in enumerate(zip(factor, values, strict=True)):
        rest = value - dot(row[:count], solved)
        solved.append(times(rest, 1 / row[i]) if i < count else rest)
    return solved


def solve_upper(factor: Lower, values: Sequence[Value], known: Sequence[Value] = ()) -> list[Value]:
    """The leading entries of x with factor.T @ x = values, where the last entries of x are `known`."""
    solved = list(known)
    for i in reversed(range(len(values))):
        solved.insert(0, (values[i] - dot(column(factor, i, i + 1), solved)) * (1 / factor[i][i]))
    return solved[: len(values)]


def inverse_product(factor: Lower) -> Lower:
    """The inverse of factor @ factor.T."""
    size = len(factor)
    columns = [solve_lower(factor, [int(i == j) for i in range(size)]) for j in range(size)]
    return [[dot(columns[i], columns[j]) for j in range(i + 1)] for i in range(size)]
