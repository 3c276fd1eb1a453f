"""Unpenalised bases in formulas: R's bs() and ns(), and fourier(). Their knots and columns are frozen for new data."""

import numpy as np

from credibly.bases.bsplines import b_splines, natural_splines
from credibly.errors import DataError, FormulaError
from credibly.formula import limits
from credibly.formula.arguments import FALSE, NULL, ONE, Argument, Value
from credibly.formula.columns import Factor
from credibly.formula.dates import dates_as_days
from credibly.formula.nodes import is_call
from credibly.formula.printing import deparse, number_text
from credibly.formula.registry import Freeze, function
from credibly.formula.time_codes import code_of, counting_advice

_CUBIC = Argument.literal(3.0)
SEASONS = (1, 7, 365.25)  # in days


@function("bs", learns=True)
def bs(
    freeze: Freeze,
    x: Argument,
    df: Argument = NULL,
    knots: Argument = NULL,
    degree: Argument = _CUBIC,
    intercept: Argument = FALSE,
    Boundary_knots: Argument = NULL,
) -> Value:
    x, power = _numeric_column(x), degree.whole_number(least=1)
    limits.require_at_most(limits.POLYNOMIAL_DEGREE, power, "degrees in bs()")
    breaks = freeze(lambda: _breaks("bs", x, df, knots, Boundary_knots, power + intercept.flag()))
    return _columns(b_splines(breaks, power)(x.numbers())[:, 0 if intercept.flag() else 1 :])


@function("ns", learns=True)
def ns(
    freeze: Freeze,
    x: Argument,
    df: Argument = NULL,
    knots: Argument = NULL,
    intercept: Argument = FALSE,
    Boundary_knots: Argument = NULL,
) -> Value:
    x = _numeric_column(x)
    breaks = freeze(lambda: _breaks("ns", x, df, knots, Boundary_knots, 1 + intercept.flag()))
    return _columns(natural_splines(x.numbers(), breaks, intercept.flag()))


@function("fourier", learns=True)
def fourier(freeze: Freeze, x: Argument, period: Argument, order: Argument = ONE) -> Value:
    dated = isinstance(x.value, Factor)
    x, length, harmonics = _numeric_column(x), period.number(), order.whole_number(least=1)
    if length <= 0:
        raise FormulaError(f"The period {period.subject} of fourier() must be above 0.")
    _require_room("fourier", x, 2 * harmonics)
    # Taking the remainder first keeps the digits of a large x.
    angles = np.outer(x.numbers() % length, 2 * np.pi / length * np.arange(1, harmonics + 1))
    waves = np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(len(angles), 2 * harmonics)

    def learn() -> np.ndarray:
        x.sample()
        if dated:
            _require_period_in_days(x, length)
        elif not is_call(x.node, "I"):
            _refuse_time_code(x)
        return np.flatnonzero((np.abs(waves) > 1e-9).any(axis=0))  # A wave seen only at its zeros is rounding error.

    return _columns(waves[:, freeze(learn)])


def _refuse_time_code(x: Argument) -> None:
    """Refuse a code such as 201912, which leaps by 89 from December to January and would shift the season."""
    name, values = deparse(x.node), np.unique(x.sample())
    as_it_is = f"If these are plain numbers, write I({name})."
    if code := code_of(values, np.zeros(len(values)), f"{x.subject} in fourier()", if_real=as_it_is):
        raise DataError(
            f"{x.subject} holds times written as {code}, such as {number_text(values[0])}, but fourier() needs a "
            f"count of time. {counting_advice(name, code)} {as_it_is}"
        )


def _require_period_in_days(days: Argument, length: float) -> None:
    """Refuse a period that counts rows, as 12 does for monthly dates, or 24 for hourly ones."""
    gaps = np.diff(np.unique(days.sample()))
    if not len(gaps) or np.isclose(length, SEASONS, rtol=0.02).any():
        return
    step = float(np.median(gaps))
    meant = [season for season in SEASONS if abs(length * step / season - 1) < 0.04]
    if meant or (gaps.min() > 6 and length < 2 * gaps.min()):
        cycle = meant[0] if meant else length * step
        raise DataError(
            f"{days.subject} holds dates, so the period of fourier() is in days, but {length:g} looks like a number of "
            f"steps of about {step:.3g} days. For that many steps, give the period as {cycle:.5g}. "
            f"If you do mean {length:g} days, write I(as.numeric({deparse(days.node)}))."
        )


def _numeric_column(x: Argument) -> Argument:
    x.column()
    return dates_as_days(x)


def _columns(basis: np.ndarray) -> np.ndarray:
    return basis[:, 0] if basis.shape[1] == 1 else basis


def _require_room(name: str, x: Argument, columns: int) -> None:
    limits.require_at_most(limits.BASIS_COLUMNS, columns, f"columns in {name}()")
    limits.require_at_most(limits.DESIGN_CELLS, columns * len(x.rows), f"cells in {name}()")


def _breaks(name: str, x: Argument, df: Argument, knots: Argument, boundary: Argument, least_df: int) -> np.ndarray:
    """The boundary knots with the inner ones between them. Each inner knot adds one column to `least_df`."""
    sample = x.sample()
    ends = (
        np.sort(dates_as_days(boundary).fixed_numbers()) if boundary.given else np.array([sample.min(), sample.max()])
    )
    if not boundary.given and ends[0] == ends[1]:
        raise DataError(f"{x.subject} has the same value in every row, so {name}() has no curve to fit. Leave it out.")
    if len(ends) != 2 or not np.isfinite(ends).all() or ends[0] == ends[1]:
        raise FormulaError(f"The Boundary.knots {boundary.subject} of {name}() must be two different finite numbers.")
    inner = np.sort(dates_as_days(knots).fixed_numbers()) if knots.given else np.empty(0)
    columns = df.whole_number(least=least_df) if df.given else least_df + len(inner)
    _require_room(name, x, columns)
    if not knots.given:
        inner = _quantile_knots(name, x, sample[(sample >= ends[0]) & (sample <= ends[1])], ends, columns - least_df)
    elif columns != least_df + len(inner):
        raise FormulaError(f"The knots of {name}() make {least_df + len(inner)} columns, not {columns}. Leave df out.")
    elif not ((inner > ends[0]) & (inner < ends[1])).all():
        raise DataError(
            f"The knots {knots.subject} of {name}() must lie between {ends[0]:.10g} and {ends[1]:.10g}, the boundary "
            f"knots of {x.subject}. Move them, or give wider Boundary.knots."
        )
    return np.concatenate([ends[:1], inner, ends[1:]])


def _quantile_knots(name: str, x: Argument, sample: np.ndarray, ends: np.ndarray, count: int) -> np.ndarray:
    if not count:
        return np.empty(0)
    inner = np.quantile(sample, np.linspace(0, 1, count + 2)[1:-1]) if len(sample) else ends[:1]
    for end in ends:
        if (tied := inner == end).all():
            raise DataError(
                f"{x.subject} has too few values inside its boundary knots to place those of {name}(). "
                "Give the knots yourself, or lower df."
            )
        # As in R, a knot on the boundary moves an eighth of the way to the next one.
        gaps = inner[~tied] - end
        inner[tied] += gaps[np.argmin(np.abs(gaps))] / 8
    return inner
