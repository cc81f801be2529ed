"""Texts, codes and dates as columns."""

import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from cautious.columns.encoding import encode, learn_frame
from cautious.columns.schema import Column, Schema

RNG = np.random.default_rng(0)


def column_of(cells, **options):
    frame = pd.DataFrame({"n": RNG.random(len(cells)), "c": cells})
    return learn_frame(frame, **options)[0].columns[-1]


@pytest.mark.parametrize(
    "cells",
    [
        [f"the lid of box {n % 40} was loose" for n in range(100)],
        [f"lid {n} loose" for n in range(100)],
        ["".join(map(chr, RNG.integers(0x4E00, 0x4F00, 9))) for _ in range(100)],
    ],
    ids=["prose", "titles", "Chinese"],
)
def test_free_text_is_an_optional_column_but_not_under_the_papers_preset(cells):
    assert column_of(cells) == Column("c", "text", optional=True)
    with pytest.warns(UserWarning, match="only the default preset"):
        assert column_of(cells, texts=False).name == "n"


def test_blank_text_is_null():
    found = encode(Schema((Column("c", "text"),)), pa.table({"c": [" hi ", "", None, "N/A"]})).rows
    assert found.texts[0].to_pylist() == ["hi", None, None, None]
    assert_array_equal(found.values[:, 0], [2, np.nan, np.nan, np.nan])


def test_a_category_may_have_any_number_of_levels():
    assert len(column_of([f"C{n}" for n in np.arange(45_000) % 15_000]).categories) == 15_000


def test_lettered_codes_among_numbers_are_categories_and_a_slip_is_not():
    numbers = [f"{400 + n % 90}.{n % 3}" for n in range(500)]
    assert column_of([*numbers, "V57", "E849", "V57"]).kind == "category"
    with pytest.raises(ValueError, match="'oops' is not a number"):
        column_of([*numbers, "oops"])


def test_a_text_is_the_same_with_its_accents_composed_or_apart():
    schema = Schema((Column("c", "text", optional=True),))
    notes = ["café für Zoë", "plain", None, "배송 지연"]
    for form in ("NFC", "NFD"):
        spelt = [note and unicodedata.normalize(form, note) for note in notes]
        rows = encode(schema, pa.table({"c": spelt})).rows
        assert_array_equal(rows.values[:, 0], [12, 5, np.nan, 5])
        assert rows.texts[0].to_pylist() == notes
