"""A value that is spelt in any of the documented ways is read back as itself."""

import datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cautious.columns import durations, numbers

QUICK = settings(max_examples=60, derandomize=True, deadline=None, database=None)
AMOUNTS = st.decimals(-(10**12), 10**12, places=3)
SIGNS = ["-{}", "\u2212{}", "({})", "{}-"]
MONEY = ["{}", "${}", "{} €", "{}\xa0£"]


def read(texts, decimal, unit=""):
    found = numbers.read_numbers(pa.array(texts, pa.string()), decimal, numbers.Notation(unit))
    return [None if bad else value for value, bad in zip(found.values, found.bad, strict=True)]


@st.composite
def spellings(draw, decimal):
    amount = draw(AMOUNTS)
    grouping = draw(
        st.sampled_from(["", " ", "'", "\xa0", "\u202f", "," if decimal == "." else "."])
    )
    text = f"{abs(amount):,f}".translate({ord("."): decimal, ord(","): grouping})
    sign = draw(st.sampled_from(SIGNS)) if amount < 0 else "{}"
    money = "{}" if sign == "{}-" else draw(st.sampled_from(MONEY))
    return sign.format(money.format(text)), float(amount)


@pytest.mark.parametrize("decimal", ".,")
@QUICK
@given(data=st.data())
def test_formatted_numbers(decimal, data):
    texts, values = zip(*data.draw(st.lists(spellings(decimal), min_size=1)), strict=True)
    assert read(texts, decimal) == list(values)


@pytest.mark.parametrize("decimal", ".,")
@QUICK
@given(data=st.data())
def test_with_no_known_mark_a_number_is_right_or_refused(decimal, data):
    text, value = data.draw(spellings(decimal))
    assert read([text], numbers.DOUBTFUL)[0] in (value, None)


@QUICK
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False)), st.sampled_from(["", ".17E"]))
def test_floats_to_the_last_bit(values, form):
    texts = [format(value, form) for value in values]
    assert read(texts, ".") == values
    assert read([*texts, "oops"], ".") == [*values, None]  # this one goes the long way
    assert read([text.replace(".", ",") for text in texts], ",") == values


@QUICK
@given(st.timedeltas(datetime.timedelta(days=-999), datetime.timedelta(days=999)))
def test_durations(span):
    seconds = Decimal(abs(span) // datetime.timedelta(microseconds=1)) / 10**6
    iso = f"{'-' if span.days < 0 else ''}PT{seconds:f}S"
    texts = [str(span), str(pd.Timedelta(span)), pd.Timedelta(span).isoformat(), iso]
    expected = pytest.approx([span.total_seconds()] * 4, abs=1e-7, rel=0)
    assert read(texts, ".", durations.SECONDS) == expected


def test_a_duration_is_read_only_in_a_column_of_time():
    assert read(["3 days", "01:00:00", "P", "PT"], ".") == [None] * 4
    assert read(["3 days", "36:00:00", "P", "PT"], ".", "days") == [3, 1.5, None, None]
    stored = pa.array([datetime.timedelta(days=3)])
    assert numbers.read_numbers(stored, None, numbers.Notation("days")).values.tolist() == [3]
