from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.dates import num2date

import plausibly
from plausibly import InputError, plot

CALIBRATION = plausibly.calibrate_regression(np.zeros(19), np.arange(1, 20))
PREDICTION = CALIBRATION.predict([30.0, 10.0, 20.0])
TIMES = [datetime(2024, 3, 1, hour) for hour in (15, 9, 12)]
ZONED = [time.replace(tzinfo=ZoneInfo("Asia/Tokyo")) for time in TIMES]
KINDS = {
    "datetime": list,
    "pandas": pd.Series,
    "pandas index": pd.DatetimeIndex,
    "pandas frame": lambda times: pd.DataFrame({"time": times}),
    "polars": lambda times: pl.Series(times),
    "polars frame": lambda times: pl.Series(times).to_frame(),
}


@pytest.mark.parametrize(
    "x",
    [
        np.array(TIMES, "M8[ns]"),
        *(kind(times) for kind in KINDS.values() for times in (TIMES, ZONED)),
    ],
)
def test_the_axis_shows_the_times_on_the_users_clock(x, ax):
    plot.band(PREDICTION, x, truth=[30, 10, 20], ax=ax)
    places, points = ax.lines[0].get_data()
    assert points.tolist() == [10, 20, 30]
    assert ax.xaxis.get_major_formatter().format_ticks(places) == ["09:00", "12:00", "15:00"]


@pytest.mark.parametrize("kind", [list, pd.Series, pl.Series, lambda days: np.array(days, "M8[D]")])
def test_days(kind, ax):
    days = [date(2024, 3, day) for day in (9, 1, 5)]
    plot.band(PREDICTION, kind(days), ax=ax).set_xlim(date(2024, 2, 1))
    assert [time.date() for time in num2date(ax.lines[0].get_xdata())] == sorted(days)


@pytest.mark.parametrize(
    "x",
    [
        np.ma.array(np.array(TIMES, "M8[s]"), mask=[0, 1, 0]),
        *(kind([times[0], None, times[2]]) for kind in KINDS.values() for times in (TIMES, ZONED)),
    ],
)
def test_a_missing_date_is_refused(x, ax):
    with pytest.raises(InputError, match="Row 1 of x is no date"):
        plot.band(PREDICTION, x, ax=ax)


def test_the_index_of_x_in_another_order_is_refused(ax):
    with pytest.raises(InputError, match="truth has the same index as x"):
        plot.band(PREDICTION, pd.Series(TIMES), truth=pd.Series([1, 2, 3], [2, 0, 1]), ax=ax)
