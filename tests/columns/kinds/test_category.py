"""Categories, and the prefixes and ranks of their levels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from cautious.columns.schema import UNSEEN, Column
from tests.support.columns import FORMS, encoded, learnt, night_as_read

NAN = np.nan


@pytest.mark.parametrize(
    "cells", [[1, 2, 9, None], [1.0, 2.0, 9.5, NAN], ["1", " 2.0", "x", "NA"], ["01", "2", "t", ""]]
)
def test_category_codes_match_in_any_type(cells):
    values, errors = encoded(Column("c", "category", ("1", "2")), cells)
    assert_array_equal(values, [0, 1, UNSEEN, NAN])
    assert not errors


def test_a_loose_spelling_matches_only_if_it_is_unambiguous():
    column = Column("c", "category", ("Ab", "aB", "red", "t"))
    assert encoded(column, ["aB", "AB", "RED", "y"])[0].tolist() == [1, UNSEEN, 2, UNSEEN]
    assert encoded(Column("c", "category", ("no", "yes")), [True, False])[0].tolist() == [1, 0]


def test_a_category_may_have_any_number_of_levels():
    cells = [f"C{n}" for n in np.arange(45_000) % 15_000]
    assert len(learnt({"c": cells})[0]["c"].categories) == 15_000


def test_lettered_codes_among_numbers_are_categories_and_a_slip_is_not():
    numbers = [f"{400 + n % 90}.{n % 3}" for n in range(500)]
    assert learnt({"c": [*numbers, "V57", "E849", "V57"]})[0]["c"].kind == "category"
    with pytest.raises(ValueError, match="'oops' is not a number"):
        learnt({"c": [*numbers, "oops"]})


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("code", ["{}-{:04}", "{}{}", "{}/X{}", "7{}_{}"])
@pytest.mark.parametrize("n_different", [50, 300])
def test_a_new_code_is_known_by_its_prefix(form, code, n_different, tmp_path):
    train = [code.format(["AP", "GR"][n % 2], n % n_different) for n in range(300)]
    night = [code.format(prefix, 999) for prefix in ("GR", "AP", "ZZ")]
    read = night_as_read(form, {"c": train}, {"c": night}, tmp_path)
    assert read["c[prefix]"].tolist() == [1, 0, UNSEEN]


@pytest.mark.parametrize("form", ["frame", "parquet"])
def test_an_ordered_category_keeps_its_order(form, tmp_path):
    sizes = pd.Categorical(["S", "XL", "M"] * 9, ["S", "M", "L", "XL"], ordered=True)
    read = night_as_read(form, {"c": sizes}, {"c": ["xl", "L", "S", "XS"]}, tmp_path)
    assert_array_equal(read["c"], [3, 2, 0, NAN])
