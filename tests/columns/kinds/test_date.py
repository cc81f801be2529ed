"""Dates and times give the calendar parts that a reader of the cell would see."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cautious.columns.encoding import encode, encode_frame, learn_frame
from cautious.columns.kinds import date
from cautious.columns.schema import Column, Schema
from tests.support.columns import FORMS, encoded, learnt, night_as_read, read_night, save

RNG = np.random.default_rng(0)
MOMENTS = pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(700 * 1440, size=300), "min")
MOMENTS = MOMENTS[MOMENTS.hour != 2]  # which some days of some zones lack
HOURS = np.array(MOMENTS.hour + MOMENTS.minute / 60)
PARTS = np.transpose([MOMENTS.month, MOMENTS.day, MOMENTS.day_of_week, HOURS])
SECONDS = np.array(MOMENTS.as_unit("s").astype("int64"))
BERLIN = MOMENTS.tz_localize("Europe/Berlin")
every_form = pytest.mark.parametrize("form", FORMS)


@pytest.mark.parametrize(
    "spelt",
    [
        MOMENTS,
        BERLIN,
        BERLIN.astype(str),
        pd.Series([m.tz_localize(f"Etc/GMT-{m.day % 9}") for m in MOMENTS], dtype=object),
        *(
            MOMENTS.strftime(form)
            for form in (
                "%F %T",
                "%FT%TZ",
                "%F %T.123 +0530",
                "%FT%R+01:00[Europe/Paris]",
                "%Y%m%dT%H%M%SZ",
                "%d.%m.%Y %H:%M",
                "%d/%m/%Y %H:%M CET",
                "%m/%d/%y %I:%M %p",
                "%a, %d %b %Y %T -0800",
                "%B %d, %Y at %I:%M%p",
                "%d/%b/%Y:%T +0200",
            )
        ),
        SECONDS * 1000,
        (MOMENTS - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1),
    ],
)
def test_every_spelling_of_a_date_gives_the_same_calendar_parts(spelt):
    schema, rows = learn_frame(pd.DataFrame({"created_date": spelt}))
    assert_allclose(rows.values, PARTS)
    assert_allclose(encode_frame(schema, pd.DataFrame({"created_date": MOMENTS})).values, PARTS)


@every_form
@pytest.mark.parametrize(
    ("train", "night"),
    [
        (BERLIN[BERLIN.month < 3], BERLIN),
        (BERLIN[BERLIN.month < 3], BERLIN.tz_convert("UTC").strftime("%FT%TZ")),
        (MOMENTS, MOMENTS.strftime("%FT%T-05:00")),
        (MOMENTS.strftime("%FT%TZ"), MOMENTS.tz_localize("UTC").tz_convert("Europe/Paris")),
    ],
    ids=["summer time", "export moves to UTC", "offset appears", "export leaves UTC"],
)
def test_the_hour_stays_on_the_clock_of_training(form, train, night, tmp_path):
    hours = night_as_read(form, {"at": train}, {"at": night}, tmp_path)["at[hour]"]
    # A text with +01:00 does not tell that the place has summer time.
    known = MOMENTS.month < 3 if form == "csv" and isinstance(night[0], str) else slice(None)
    assert_allclose(hours[known], HOURS[known])


def test_a_column_stored_by_an_earlier_release_still_counts_in_utc():
    cells = ["2026-01-05T09:30:00+02:00", "2026-01-05 09:30", "2026-01-05", "9999-12-31 10:00"]
    assert encoded(Column("c", "date", parts=("hour",)), cells)[0].tolist() == [7.5, 9.5, 0, 10]


@every_form
@pytest.mark.parametrize("train", [MOMENTS + pd.Timedelta("1s"), MOMENTS.floor("h")])
def test_a_date_that_lost_its_time_has_no_hour(form, train, tmp_path):
    read = night_as_read(form, {"at": train}, {"at": MOMENTS.normalize()}, tmp_path)
    assert read["at[hour]"].isna().all()
    assert_array_equal(read["at[weekday]"], MOMENTS.day_of_week)


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_the_order_of_day_and_month_holds_for_all_files_and_pieces_of_a_night(form, tmp_path):
    schema = learn_frame(pd.DataFrame({"on": MOMENTS.strftime("%m/%d/%Y")}))[0]
    (tmp_path / "night").mkdir()
    for name, days in {"a": ["01/02/2026"] * 4, "b": ["03/02/2026", "25/02/2026"]}.items():
        save(pd.DataFrame({"on": days, "n": 1}), tmp_path / "night" / f"{name}.{form}")
    rows = read_night(schema, tmp_path / "night", tmp_path / "staging", rows_per_piece=2)
    assert rows.values[:, 0].tolist() == [2] * 6


@pytest.mark.parametrize(
    ("born", "seen", "month"),
    [
        (["01/02/1990"] * 3, ["01/02/2026"] * 3, 1),  # as in training
        (["25/02/1990"] * 3, ["01/02/2026"] * 3, 2),  # as in the other column
        (["01/02/1990"] * 3, ["01/02/2026", "25/02/2026", "02/25/2026"], np.nan),
    ],
)
def test_a_night_that_does_not_show_its_order(born, seen, month):
    columns = (Column(n, "date", parts=("month",), date_order="month first") for n in "sb")
    found = encode(Schema(tuple(columns)), pa.table({"s": seen, "b": born}))
    assert_array_equal(found.rows.values[0, 0], month)


def test_a_date_that_reads_two_ways_is_never_guessed():
    cells = [f"0{n % 9 + 1}/0{n % 7 + 1}/2026" for n in range(100)]
    with pytest.warns(UserWarning, match="cannot be read in only one way"):
        assert list(learnt({"n": RNG.random(100), "c": cells})[0]) == ["n"]
    schema = Schema((Column("c", "date", parts=("month",), optional=True),))
    found = encode(schema, pa.table({"c": ["2026-02-13", "01/02/2026", "soon", ""]}))
    assert_array_equal(found.rows.values[:, 0], [2, np.nan, np.nan, np.nan])
    assert found.unreadable == ("c",) and not found.errors
    with pytest.warns(UserWarning, match="day or the month comes first"):
        encode_frame(schema, pd.DataFrame({"c": ["01/02/2026"]}))


@every_form
@pytest.mark.parametrize("clock", ["%H:%M", "%T", "%I:%M %p"])
def test_a_time_of_day(form, clock, tmp_path):
    table = {"c": MOMENTS.strftime(clock)}
    assert_allclose(night_as_read(form, table, table, tmp_path)["c[hour]"], HOURS)


@every_form
def test_seconds_since_1970_need_no_telling_name(form, tmp_path):
    table = {"received": SECONDS + 0.25, "revenue": RNG.lognormal(21, 1, len(SECONDS))}
    read = night_as_read(form, table, table, tmp_path)
    assert_allclose(read["received[hour]"], HOURS)
    assert_allclose(read["revenue"], table["revenue"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("cells", "sentinel"),
    [
        (SECONDS, 0),
        (SECONDS * 1000, -999),
        (MOMENTS.strftime("%Y%m%d").astype(int), 99_999_999),
        *((MOMENTS.strftime("%F"), word) for word in ("0000-00-00", "9999-12-31", "never")),
        (MOMENTS, pd.Timestamp("1900-01-01")),
    ],
)
def test_a_sentinel_is_no_date_and_spoils_no_other(cells, sentinel):
    unknown = np.arange(len(cells)) % 3 == 0
    values = learnt({"c": pd.Series(cells).mask(unknown, sentinel)})[1]
    assert_array_equal(values["c[weekday]"], np.where(unknown, np.nan, MOMENTS.day_of_week))


@every_form
def test_the_days_between_two_dates(form, tmp_path):
    days = RNG.integers(0, 90, len(MOMENTS))
    table = {"paid": MOMENTS + pd.to_timedelta(days, "D"), "sent": MOMENTS}
    assert_array_equal(night_as_read(form, table, table, tmp_path)["days from sent to paid"], days)


def test_an_age_on_the_one_day_of_an_export():
    values = learnt({"joined": MOMENTS.normalize(), "as_of": pd.Timestamp("2026-01-01")})[1]
    expected = (pd.Timestamp("2026-01-01") - MOMENTS.normalize()).days
    assert_array_equal(values["days from joined to as_of"], expected)


@every_form
def test_a_date_that_keeps_its_range_is_a_number_up_to_the_latest_of_training(form, tmp_path):
    days = pd.Timestamp("1950-01-01") + pd.to_timedelta(RNG.integers(0, 18_262, 400), "D")
    night = {"since": pd.to_datetime(["1975-07-02", "2030-01-01"])}
    read = night_as_read(form, {"since": days}, night, tmp_path)
    assert_allclose(
        read["since[year]"], [1975.5, days.max().year + days.max().day_of_year / 365], atol=0.01
    )


def test_the_time_of_the_rows_is_no_number():
    days = pd.Timestamp("2000-01-01") + pd.to_timedelta(RNG.integers(0, 9000, 400), "D")
    assert "year" not in learnt({"c": days.sort_values()})[0]["c"].parts
    assert "year" not in learnt({"c": days}, time="c")[0]["c"].parts
    assert "year" not in learnt({"created_at": days})[0]["created_at"].parts
    assert "year" not in learnt({"c": MOMENTS})[0]["c"].parts


@pytest.mark.parametrize(
    ("days", "cycles"),
    [
        (0.5, ()),
        (3, ("hour",)),
        (20, ("weekday", "hour")),
        (200, ("day", "weekday", "hour")),
        (400, date.CYCLES),
    ],
)
def test_only_the_cycles_that_training_covers_are_used(days, cycles):
    mistyped = pd.Timestamp("2200-12-31").timestamp()
    seconds = pd.Timestamp("2026-03-01").timestamp() + RNG.random(1000) * days * 86_400
    assert date.covered_cycles(np.append(seconds, mistyped)) == cycles
