"""The levels of a grouping factor: the combinations of its columns' labels that the training rows have."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from credibly.draws.labels import Label, labels_from_state, labels_state
from credibly.formula import Factor, Frame, GroupSpec, Name, label_text, match_levels, unique_names
from credibly.formula.labels import label_order
from credibly.records import Stored

_LABELS = Stored(
    "labels", lambda columns: list(map(labels_state, columns)), lambda saved: tuple(map(labels_from_state, saved))
)


@dataclass(frozen=True, eq=False)
class GroupLevels:
    by_column: Annotated[tuple[tuple[Label, ...], ...], _LABELS]  # the labels that each grouping column has
    combinations: Annotated[np.ndarray, Stored("combinations")]  # columns by levels: positions among those labels

    def __len__(self) -> int:
        return self.combinations.shape[1]

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        """Each level's. That of a:b joins the two with an underscore, as brms does."""
        columns = [[own[at] for at in row] for own, row in zip(self.by_column, self.combinations.tolist(), strict=True)]
        if len(columns) == 1:
            return tuple(columns[0])
        return unique_names("_".join(map(label_text, parts)) for parts in zip(*columns, strict=True))

    def positions(self, other: "GroupLevels") -> np.ndarray:
        """Where each of the other's levels is among these, or -1."""
        matched = [
            row if theirs is ours else match_levels(theirs, ours)[row]
            for ours, theirs, row in zip(self.by_column, other.by_column, other.combinations, strict=True)
        ]
        both = np.hstack([self.combinations, matched]) + 1  # so that an unseen label's -1 is a code like any other
        joint, _ = _combined(list(both), [len(labels) + 1 for labels in self.by_column])
        found = np.full(joint.max() + 1, -1)
        found[joint[: len(self)]] = np.arange(len(self))
        return found[joint[len(self) :]]


def levels_in(spec: GroupSpec, frame: Frame) -> tuple[GroupLevels, np.ndarray]:
    """The levels that these rows have, and each row's level, in a line for each of its memberships."""
    factors = [frame.factor(Name(name)) for name in spec.factors]
    factors = [_end_to_end(factors)] if spec.membership else factors
    codes, first = _combined([factor.codes for factor in factors], [len(factor.levels) for factor in factors])
    combinations = np.array([factor.codes[first] for factor in factors])
    return GroupLevels(tuple(factor.levels for factor in factors), combinations), codes.reshape(-1, len(frame))


def _combined(codes: Sequence[np.ndarray], counts: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's number among the combinations of codes that occur, and a first row for each combination."""
    joint = codes[0]
    for more, count in zip(codes[1:], counts[1:], strict=True):
        joint = np.unique(joint, return_inverse=True)[1] * count + more
    _, first, joint = np.unique(joint, return_index=True, return_inverse=True)
    return joint, first


def _end_to_end(factors: Sequence[Factor]) -> Factor:
    """The columns of an mm() as one, since they share their levels."""
    labels = list({label_text(level): level for factor in factors for level in factor.levels}.values())
    levels = tuple(labels[at] for at in label_order(labels))
    return Factor(np.concatenate([match_levels(factor.levels, levels)[factor.codes] for factor in factors]), levels)
