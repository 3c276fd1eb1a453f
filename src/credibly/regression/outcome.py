"""The response's column as the numbers that its family models."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from credibly.distributions.base import BINARY, Distribution
from credibly.draws.labels import Label
from credibly.errors import DataError, DataWarning, FormulaError, listing, warn
from credibly.families.family import Family
from credibly.formula import Factor, Frame, Name, Node, bare_name, deparse, label_text, match_levels, unique_names
from credibly.formula.labels import label_number
from credibly.formula.nodes import is_call
from credibly.model.observation import Untransformed
from credibly.regression.gaps import read_with_gaps, with_gaps
from credibly.regression.order import check_order, how_to_order
from credibly.regression.surv import either_end, either_end_nodes, is_surv
from credibly.regression.transformation import before_transformation

MOST_CATEGORIES = 100
Outcomes = np.ndarray | tuple[np.ndarray, ...]  # one a row, or for a family such as multinomial, one for each column


def matrix_columns(node: Node, columns: Sequence[str]) -> list[str]:
    """Where a matrix y is spread over several columns, as a CSV file holds it: y.a, y.b and so on."""
    if not isinstance(node, Name) or node.name in columns:
        return []
    parts = ([name for name in columns if name.startswith(node.name + joint)] for joint in "._[")
    return next((names for names in parts if len(names) > 1), [])


class Outcome:
    """The left side of a formula, without its additions."""

    def __init__(self, node: Node, family: Family, columns: Sequence[str], *, may_be_missing: bool) -> None:
        self.node, self.family, self.may_be_missing, self.label = node, family, may_be_missing, deparse(node)
        self.column_labels: tuple[Label, ...] = ()
        self.nodes: Sequence[Node] = with_gaps(node) if may_be_missing else (node,)
        if family.outcome == "columns":
            self.column_labels, self.nodes = zip(*self._matrix(columns), strict=True)
        elif is_surv(node):
            self.nodes = either_end_nodes(node)
        elif is_call(node, "cbind"):
            yes, no = map(deparse, node.args) if len(node.args) == 2 else ("successes", "failures")
            raise FormulaError(
                f"{self.label} suits only the multinomial and dirichlet families. For successes and failures, write "
                f"{yes} | trials({yes} + {no}) ~ x; for several responses, mvbind(a, b) ~ x."
            )

    def _matrix(self, columns: Sequence[str]) -> list[tuple[str, Node]]:
        """Each category's label and column."""
        node, parts = self.node, []
        if is_call(node, "cbind") and not (node.args and node.keywords):
            parts = [*((deparse(part), part) for part in node.args), *node.keywords]
        elif isinstance(node, Name):
            parts = [(name[len(node.name) + 1 :].strip(",]"), Name(name)) for name in matrix_columns(node, columns)]
        if not 2 <= len(dict(parts)) == len(parts) <= MOST_CATEGORIES:
            raise FormulaError(
                f"The {self.family.name} family needs a column for each of 2 to {MOST_CATEGORIES} categories: write "
                "cbind(a, b, c) before the ~, or y for the columns y.a, y.b and y.c."
            )
        return parts

    def learn_categories(self, frame: Frame) -> tuple[Label, ...]:
        if self.family.outcome == "columns":
            return self.column_labels
        if self.family.outcome == "number":
            return self._events(frame) if self.family.support == BINARY else ()
        present = frame.factor(self.node).levels
        categories = self._ordered(frame) if self.family.outcome == "ordered" else self._declared(frame)
        if not 2 <= len(present) <= len(categories) <= MOST_CATEGORIES:
            raise DataError(
                f"The {self.family.name} family takes 2 to {MOST_CATEGORIES} categories, but {self.label!r} has "
                f"{len(present) if len(present) < 2 else len(categories)}: {listing(present, 5)}."
            )
        if empty := [label for label, at in zip(categories, match_levels(categories, present), strict=True) if at < 0]:
            ordered = self.family.outcome == "ordered"
            fate = "The thresholds beside it rest on their priors" if ordered else "It is left out of the model"
            warn(f"No row of {self.label!r} is in the category {listing(empty)}. {fate}.", DataWarning)
            return categories if ordered else present
        return categories

    def _declared(self, frame: Frame) -> tuple[Label, ...]:
        column = frame.table[self.node.name] if isinstance(self.node, Name) else None
        return column.levels if isinstance(column, Factor) and column.declared else frame.factor(self.node).levels

    def _ordered(self, frame: Frame) -> tuple[Label, ...]:
        if frame.factor(self.node).ordered:
            check_order(self.node, frame)
            return self._declared(frame)
        levels = frame.factor(self.node).levels
        numbers = np.array([label_number(level) for level in levels])
        if np.isnan(numbers).any():
            raise DataError(
                f"The categories of {self.label!r} have no stated order: {listing(levels, 6)}. "
                f"{how_to_order(self.label, list(map(label_text, levels)))} In pandas, pass that list to "
                "pd.Categorical(y, [...], ordered=True). If they have no order, use the categorical family."
            )
        # A scale of whole numbers has the categories that nobody chose, too. It starts from 1, as in brms.
        if (
            np.diff(np.sort(numbers)).min(initial=2) == 1
            and np.ptp(numbers) < MOST_CATEGORIES
            and not (numbers % 1).any()
        ):
            return tuple(range(1 if 1 <= numbers.min() <= 3 else int(numbers.min()), int(numbers.max()) + 1))
        return tuple(levels[at] for at in np.argsort(numbers))

    def _events(self, frame: Frame) -> tuple[Label, ...]:
        column = frame.column(self.node)
        if not isinstance(column, Factor):
            ends = (column.min(), column.max())
            return tuple(map(int, ends)) if ends in ((1, 2), (-1, 1)) and np.isin(column, ends).all() else ()
        counts = np.bincount(column.codes)
        if len(counts) == 1:
            raise DataError(
                f"{self.label!r} is {listing(column.levels)} in every row, so the event is unknown. Code it as 0 and 1."
            )
        if len(counts) > 2:
            rarest = int(np.argmin(counts))
            raise DataError(
                f"{self.label!r} must have two values for the {self.family.name} family, but has {len(counts)}: "
                f"{listing(column.levels)}. The rarest, {label_text(column.levels[rarest])!r}, is first in row "
                f"{frame.table.rows[np.argmax(column.codes == rarest)] + 1}. If it is a mistake, correct it. If not, "
                "use the categorical family, or set one value against all the others, as in I(y == 'yes') ~ x."
            )
        return column.levels

    def read(self, frame: Frame, categories: tuple[Label, ...]) -> Outcomes:
        """An array, with NaN for a missing value, or one for each column."""
        if self.family.outcome == "columns":
            return tuple(map(frame.numbers, self.nodes))
        if is_surv(self.node):
            return either_end(self.node, frame)
        if not categories:
            return read_with_gaps(frame, self.node) if self.may_be_missing else frame.numbers(self.node)
        factor = frame.factor(self.node)
        codes = match_levels(factor.levels, categories)[factor.codes]
        if (codes < 0).any():
            first = int(np.argmin(codes))
            raise DataError(
                f"{self.label!r} is {label_text(factor.levels[factor.codes[first]])!r} in row "
                f"{frame.table.rows[first] + 1}, but the fit knows only {listing(categories)}."
            )
        return codes + (0.0 if self.family.outcome == "number" else 1.0)

    def untransformed(self, frame: Frame, categories: tuple[Label, ...]) -> Untransformed:
        """The labels in place of their positions, or the values before any one-to-one transformation."""
        if self.family.outcome == "columns":
            by_label = dict(zip(categories, map(frame.numbers, self.nodes), strict=True))
            return Untransformed(np.column_stack([by_label[label] for label in sorted(by_label, key=str)]))
        if is_surv(self.node):
            return Untransformed(either_end(self.node, frame))
        if not categories:
            return before_transformation(frame, self.node)
        factor = frame.factor(self.node)
        numbers = np.array([label_number(level) for level in factor.levels])
        labels = np.array(list(map(label_text, factor.levels))) if np.isnan(numbers).any() else numbers
        return Untransformed(labels[factor.codes])

    def family_for(self, categories: tuple[Label, ...]) -> Family:
        """A family of unordered categories has a parameter for each but the first, which it takes as one tuple."""
        family, (mu, *others) = self.family, self.family.parameters
        if family.outcome not in ("nominal", "columns"):
            return family
        names = unique_names([f"mu{bare_name(label_text(label))}" for label in categories[1:]])

        def distribution(link: object, **arguments: object) -> Distribution:
            return family.distribution(mu=tuple(arguments.pop(name) for name in names), **arguments)

        return replace(
            family, distribution=distribution, parameters=(*(replace(mu, name=name) for name in names), *others)
        )
