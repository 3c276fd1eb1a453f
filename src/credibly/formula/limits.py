"""The sizes past which a formula is refused at once, where it would otherwise exhaust time or memory."""

from credibly.errors import FormulaError

CHARACTERS = 200_000
NESTING = 100
NODES = 200_000
TERMS = 20_000
CROSSINGS = 5_000_000
RANGE_LENGTH = 10_000
POLYNOMIAL_DEGREE = 94
BASIS_COLUMNS = 2_000
DESIGN_COLUMNS = 50_000
DESIGN_CELLS = 1_000_000_000


def require_at_most(limit: int, count: float, what: str, advice: str = "") -> None:
    """Refuse a count above its limit. `what` completes "There are too many ..."."""
    if count > limit:
        raise FormulaError(f"There are too many {what}: the limit is {limit:,}. {advice}".strip())
