"""A column of numbers is read as its author meant it, and no mark that varies is lost."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cautious.columns.schema import Column
from tests.support.columns import FORMS, encoded, learnt, night_as_read

VALUES = np.random.default_rng(0).lognormal(7, 1.5, 600).round()
SIGNED = VALUES * np.where(np.arange(600) % 25, 1, -1)
every_form = pytest.mark.parametrize("form", FORMS)


@every_form
@pytest.mark.parametrize(
    ("spell", "values"),
    [
        (lambda v: f"USD {v:,.2f}", VALUES),
        (lambda v: f"CHF {v:,.2f}".replace(",", "'"), VALUES),
        (lambda v: f"R$ {v:.2f}".replace(".", ","), VALUES),
        (lambda v: f"${v:,.0f}", VALUES),
        (lambda v: f"Rs.{v:.0f}", VALUES),
        (lambda v: f"{v:,.0f}", VALUES),
        (lambda v: f"{v:,.0f} €".replace(",", "."), VALUES),
        (lambda v: f"{v:.0f},-", VALUES),
        (lambda v: f"{v:.0f}" if v < 1000 else f"{v / 1000}K", VALUES),
        (lambda v: f"{v:.0f}" if v < 40_000 else f"{v / 1e6} million", VALUES),
        (lambda v: f"${v / 1e3}k" if v < 5000 else f"${v / 1e6}m", VALUES),
        (lambda v: f"{v:.0f} g" if v < 5000 else f"{v / 1000} KG", VALUES),
        (lambda v: f"{v // 3600:.0f}h {v % 3600 // 60:.0f}m {v % 60:.0f}s", VALUES),
        (lambda v: f" $({-v:,.2f})" if v < 0 else f" ${v:,.2f} ", SIGNED),
        (lambda v: f"({-v:.2f}) EUR" if v < 0 else f"{v:.2f} EUR", SIGNED),
        (lambda v: f"{-v:.2f}- €" if v < 0 else f"{v:.2f} €", SIGNED),
    ],
)
def test_a_column_of_amounts(form, spell, values, tmp_path):
    cells = list(map(spell, values))
    read = night_as_read(form, {"c": cells}, {"c": cells}, tmp_path)
    assert list(read) == ["c"]
    assert_allclose(read["c"], values)


@every_form
@pytest.mark.parametrize(
    "marks", [("${}", "€{}"), ("{} CR", "{} DR"), ("{}", "<{}"), ("{}", "{}+")]
)
def test_a_mark_that_varies_is_a_feature(form, marks, tmp_path):
    cells = [marks[n % 2].format(value + 0.5) for n, value in enumerate(VALUES)]
    read = night_as_read(form, {"c": cells}, {"c": cells}, tmp_path)
    assert_allclose(read["c"], VALUES + 0.5)
    assert_array_equal(read["c[unit]"], np.arange(600) % 2)


def test_a_later_mark_is_converted_or_refused():
    dollars = learnt({"c": [f"${value}" for value in VALUES]})[0]["c"]
    values, errors = encoded(dollars, ["USD 5", "$1.5M", "7", "€5"])
    assert_array_equal(values, [5, 1.5e6, 7, np.nan])
    assert errors == {3: "column 'c': '€5' is not a number in $"}
    assert list(encoded(learnt({"c": VALUES})[0]["c"], ["1.75 m", "2"])[1]) == [0]


def test_a_column_stored_by_an_earlier_release_keeps_its_reading():
    assert encoded(Column("c", unit="K"), ["12.5K", "950"])[0].tolist() == [12.5, 950]
    assert encoded(Column("c", unit="USD"), ["12 USD", "USD 5"])[0].tolist() == [12, 5]
    assert encoded(Column("c"), ["($1.50)", "2 €", "true"])[0].tolist() == [-1.5, 2, 1]


def test_three_decimals_are_no_thousands():
    cells = [f"{value / 1000:g}" for value in VALUES]
    assert_allclose(learnt({"c": cells})[1]["c"], VALUES / 1000)


@every_form
def test_infinity_lies_beyond_every_training_value(form, tmp_path):
    train, night = [1.5, 3.5, np.inf] * 9, [np.inf, -np.inf, 2]
    assert night_as_read(form, {"c": train}, {"c": night}, tmp_path)["c"].tolist() == [5.5, -0.5, 2]


@every_form
@pytest.mark.parametrize("few", [["12", "40"], ["true", "false"]])
def test_a_column_that_was_nearly_empty_may_later_hold_anything(form, few, tmp_path):
    read = night_as_read(form, {"c": few + [None] * 200}, {"c": ["call back", "1"]}, tmp_path)
    assert_array_equal(read["c"], [np.nan, 1])
