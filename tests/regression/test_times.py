"""However time is written, the steps between rows are the true ones, or it is refused."""

import numpy as np
import pandas as pd
import pytest
from regression.regression_support import at_values, examined

import credibly as cb
from credibly.regression.learning import new_regression

pytestmark = pytest.mark.filterwarnings("ignore:Dropped:credibly.DataWarning")
COUNT = 90


def dates(frequency, start="2018-10-01", **options):
    return pd.date_range(start, periods=COUNT, freq=frequency, **options)


def digits(index, pattern):
    return index.strftime(pattern).astype(float)


MONTHS, QUARTERS, WEEKS = dates("MS"), dates("QS"), dates("W-MON", "2020-09-07")
JITTER = pd.to_timedelta(np.random.default_rng(0).uniform(size=COUNT), "s")
WRITTEN = {
    "counts": np.arange(COUNT),
    "from below 0": np.arange(COUNT) - 40,
    "years": np.arange(COUNT) + 1950,
    "every fifth year": 5 * np.arange(COUNT) + 1700,
    "tenths": np.arange(COUNT) * 0.1,
    "decimal years": 2018.75 + np.arange(COUNT) / 12,
    "rounded decimal years": np.round(2018.75 + np.arange(COUNT) / 12, 3),
    "decimal quarters": 2018.75 + np.arange(COUNT) / 4,
    "decimal tenths of years": 2018.1 + np.arange(COUNT) / 10,
    "days since 1970": np.arange(COUNT) + 20191,
    "seconds since 1970": 1_801_010_100 + 3600 * np.arange(COUNT),
    "YYYYMM": digits(MONTHS, "%Y%m"),
    "YYYY.MM": digits(MONTHS, "%Y.%m"),
    "YYYYMM of quarters": digits(QUARTERS, "%Y%m"),
    "MMYYYY": digits(MONTHS, "%m%Y"),
    "MM.YYYY": digits(MONTHS, "%m.%Y"),
    "Q.YYYY": QUARTERS.quarter + QUARTERS.year / 10_000,
    "YYYYQ": 10 * QUARTERS.year + QUARTERS.quarter,
    "YYYY.Q": QUARTERS.year + QUARTERS.quarter / 10,
    "YYYYWW": digits(WEEKS, "%G%V"),
    "YYYY.WW": digits(WEEKS, "%G.%V"),
    "YYYYDDD": digits(dates("D", "2019-12-10"), "%Y%j"),
    "YYYYMMDD": digits(dates("D", "2019-12-10"), "%Y%m%d"),
    "YYYYMMDD of months": digits(dates("ME"), "%Y%m%d"),
    "YYYYMMDD of working days": digits(dates("B"), "%Y%m%d"),
    "YYYYMMDDHH": digits(dates("h", "2019-12-31"), "%Y%m%d%H"),
    "YYYYMMDDHHMM": digits(dates("15min", "2019-12-31 20:00"), "%Y%m%d%H%M"),
    **{
        f"dates by {each}": dates(each)
        for each in ("D", "2D", "B", "W", "4W", "MS", "ME", "BME", "QE", "YS", "h", "ms")
    },
    "dates before 1970": dates("B", "1969-11-03"),
    "mid-month": MONTHS + pd.Timedelta(days=14),
    "first Mondays": dates("WOM-1MON"),
    "Fridays, or the day before a holiday": dates("W-FRI") - pd.to_timedelta(1 * (np.arange(COUNT) % 9 == 4), "D"),
    "a week of six days": dates(pd.offsets.CustomBusinessDay(weekmask="1111110")),
    "days across a change of the clocks": dates("D", tz="Europe/Paris"),
    "hours across a change of the clocks": dates("h", "2018-10-27", tz="Europe/Paris"),
    "a diary": dates("D") + pd.Timedelta(hours=12) + JITTER * 40_000,
    "a logger": dates("min") + JITTER,
    "text dates": MONTHS.strftime("%Y-%m-%d"),
    "text months": MONTHS.strftime("%Y-%m"),
    "text quarters": QUARTERS.to_period("Q").astype(str),
    "text weeks": WEEKS.strftime("%G-W%V"),
    "periods": MONTHS.to_period("M"),
    "durations": pd.to_timedelta(np.arange(COUNT), "min"),
    "times of day": dates("min").time,
}


def steps(times, **columns):
    data = {"t": times, "y": np.sin(np.arange(len(times))), **columns}
    (term,) = new_regression(f"y ~ 0 + ar(t{', g' * ('g' in columns)})", data, "gaussian").responses
    return term.row_covariance.timeline.times.tolist()


def steps_ahead(times, new):
    fit = at_values(
        "y ~ ar(time = t)", {"t": times, "y": np.arange(len(times), 0, -1)}, {"b_Intercept": 0, "ar[1]": 0.5}
    )
    return (-np.log2(fit.posterior_epred({"t": new})[0])).round(9).tolist()


@pytest.mark.parametrize("name", WRITTEN)
def test_steps_are_counted_rightly(name):
    times, kept = WRITTEN[name], np.flatnonzero(np.random.default_rng(1).random(COUNT) < 0.7)
    assert steps(times) == list(range(COUNT))
    assert steps(times[kept]) == (kept - kept[0]).tolist()
    assert steps_ahead(times[:70], times[[70, 89, 73]]) == [1, 20, 4]


@pytest.mark.parametrize(
    ("times", "new", "expected"),
    [
        (201901 + np.arange(12), [202001, 202003], [1, 3]),
        (201901 + np.arange(12), [201913], [1]),
        (201901 + np.arange(52), [202002], [2]),
        ([2019.1, 2019.2, 2019.3, 2019.4], [2020.1], [1]),
        (20190101 + np.arange(31), [20190201], [1]),
        (np.arange(60), [100], [41]),
        (pd.to_datetime(["2019-07-01", "2019-08-01", "2019-09-01"]), pd.to_datetime(["2020-03-01"]), [6]),
    ],
)
def test_a_forecast_past_the_first_turn_of_a_code(times, new, expected):
    assert steps_ahead(times, new) == expected


@pytest.mark.parametrize(
    "times",
    [
        digits(MONTHS, "%y%m"),
        digits(MONTHS[:10], "%y%m"),
        digits(MONTHS, "%y.%m"),
        digits(MONTHS, "%y%m%d"),
        digits(dates("D"), "%y%m%d"),
        digits(dates("B"), "%y%m%d"),
        digits(dates("D"), "%m%d"),
        digits(dates("min", "2019-01-01 09:00"), "%H%M"),
        digits(dates("15min"), "%H.%M"),
        digits(dates("s", "2019-01-01 09:59"), "%H%M%S"),
        100 * QUARTERS.year + QUARTERS.quarter,  # or January to April
        [20191, 20192, 20201, 20202, 20211],  # halves, or quarters
        [202050, 202051, 202052, 202101, 202102],  # 2020 may have a week 53
        [100 * wave + visit for wave in (1, 2, 3) for visit in range(1, 9)],
    ],
)
def test_a_code_that_could_be_misread_is_refused(times):
    with pytest.raises(cb.DataError, match=r"'t' in ar\(t\) jumps from .* as dates"):
        steps(times)


@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
def test_counts_with_rows_missing_at_random_are_not_taken_for_a_code(share):
    rng = np.random.default_rng(2)
    for start in (0, 1, 95, 1901, 2001, 18_990, 43_000):
        for count in (30, 200):
            times = start + np.union1d([0, 1], np.flatnonzero(rng.random(count) < share))
            assert steps(times) == (times - times[0]).tolist()


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("every fifth year", "5"),
        ("YYYYMM of quarters", "3 months"),
        ("YYYY.Q", "1 quarter"),
        ("dates by BME", "1 month"),
        ("dates by B", "1 working day"),
        ("dates by W", "7 days"),
        ("YYYYMMDDHHMM", "15 minutes"),
        ("durations", "1 minute"),
    ],
)
def test_the_step_is_named(name, step):
    data = pd.DataFrame({"t": WRITTEN[name], "y": np.sin(np.arange(COUNT))}).drop([3, 4])
    (response,) = new_regression("y ~ ar(t)", data, "gaussian").responses
    assert response.row_covariance.clock.described() == f"steps of {step} in t; 2 missing"


def test_series_share_a_step_but_not_a_start():
    assert steps([0, 2, 4, 8, 1, 5, 7], g=[*"aaaabbb"]) == [0, 1, 2, 4, 0, 2, 3]
    assert steps([0, 1, 2, 3, 4, 6, 12, 24, 36, 52]) == [0, 1, 2, 3, 4, 6, 12, 24, 36, 52]


def test_dropped_rows_show_that_weekends_are_steps():
    days = dates("D")[:14]
    assert steps(days, y=np.where(days.day_of_week < 5, np.arange(14.0), np.nan)) == [0, 1, 2, 3, 4, 7, 8, 9, 10, 11]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"t": [0, 1, 2, 3.6, 4.6]}, r"isn't evenly spaced: rows 3 and 4 are 1\.6 steps"),
        ({"t": [0, 1, *range(10, 400, 10)]}, "only 1 of 40"),
        ({"t": np.arange(6), "y": [1, np.nan, 2, np.nan, 4, np.nan]}, "only 0 of 2"),
        ({"t": [1, 2, 3, 4, 5, 6, 10**7]}, "Row 7 lies 9,999,994 steps"),
        ({"t": ["2020-01-01", "2020-01-02", "soon"]}, "'soon' in row 3"),
        ({"t": ["01/02/2020", "02/02/2020", "03/02/2020"]}, "pd.to_datetime"),
    ],
)
def test_times_with_no_clear_step_are_refused(data, message):
    with pytest.raises(cb.DataError, match=message):
        examined("y ~ ar(time = t)", {"y": np.sin(np.arange(len(data["t"])))} | data)


@pytest.mark.parametrize(
    ("times", "new", "message"),
    [
        (np.arange(9), [9, 9.5], "none of the fitted series' steps in row 2"),
        (np.arange(9), [9, 3.5], "none of the fitted series' steps in row 2"),
        (np.arange(9), [9, 10, 9], "rows 1 and 3 share one"),
        (WRITTEN["YYYYMM"][:15], [201913], "none of the fitted"),
        (dates("B")[:10], pd.to_datetime(["2018-10-13"]), "none of the fitted"),
        (MONTHS[:9], [20_000], "held dates in the fitted rows, and now holds numbers"),
        (np.append(201901 + np.arange(52), 202001 + np.arange(52)), [202101], "jumps from 202052 to 202101"),
        (1901 + np.arange(12), [2001], "jumps from 1912 to 2001"),
    ],
)
def test_new_times_that_fit_no_step_are_refused(times, new, message):
    with pytest.raises(cb.DataError, match=message):
        steps_ahead(times, new)


def test_a_year_that_comes_last_shows_once_the_next_begins():
    assert list(steps_ahead(10_000 * np.arange(1, 13) + 2019, [12020])) == list(steps_ahead(np.arange(12), [12]))
