"""Numbers, chances and lists as they are written in a sentence."""

import math
from collections.abc import Iterable

import numpy as np

from credibly.errors import CrediblyError


def number(value: float, digits: int = 3) -> str:
    """A few significant digits, with the whole part in full and no exponent unless the size is extreme."""
    if not math.isfinite(value) or not 1e-6 <= abs(value) < 1e12:
        return f"{value + 0.0:.{digits}g}"
    if abs(value) >= 10**digits - 0.5:
        return f"{value:,.0f}"
    return np.format_float_positional(value, digits, unique=False, fractional=False, trim="-")


def rounded_together(values: Iterable[float], width: float) -> list[str]:
    """The values to the decimals that show two digits of `width`, and never a false zero."""
    if not 1e-6 <= width < 1e12:
        return [number(value, 4) for value in values]
    decimals = max(1 - math.floor(math.log10(width)), 0)
    return [f"{value:,.{decimals}f}" if abs(value) >= 10.0**-decimals else number(value, 1) for value in values]


def estimate(draws: np.ndarray) -> list[str]:
    """The median and the ends of the central 95% interval."""
    middle, low, high = np.quantile(draws, [0.5, 0.025, 0.975])
    return rounded_together([middle, low, high], min(high - low, abs(middle) * 3) if low > 0 else high - low)


def with_interval(draws: np.ndarray, unit: str = "") -> str:
    middle, low, high = estimate(draws)
    return f"{middle}{unit} (95% interval {low}{unit} to {high}{unit})"


def percent(share: float) -> str:
    """A share of draws as a percentage. It is never 0% or 100%, since draws can't prove either."""
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"


def joined(items: Iterable[str], most: int = 8) -> str:
    """The items as a phrase, such as "a, b and c"."""
    shown = list(items)
    if len(shown) > most + 1:
        shown = [*shown[:most], f"{len(shown) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def reason(error: Exception) -> str:
    """Why a part of the work failed. Other libraries' messages can hold paths, so only their kind is named."""
    if isinstance(error, CrediblyError):
        return " ".join(str(error).split())
    return f"It met an unexpected {type(error).__name__}."
