"""From draws to a decision: chances, break-even points and the value of options."""

from credibly.decisions.assumptions import chance
from credibly.decisions.elicitation import prior_from_range
from credibly.decisions.flipping import BreakEven, break_even
from credibly.decisions.options import ExpectedValues, expected_values

__all__ = ["BreakEven", "ExpectedValues", "break_even", "chance", "expected_values", "prior_from_range"]
