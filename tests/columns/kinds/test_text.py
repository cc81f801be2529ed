"""Free text, tags and HTML reach the text sources as their words."""

import json
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from cautious import PreorderClassifier
from cautious.columns.encoding import encode
from cautious.columns.schema import Column, Schema
from tests.support.columns import FORMS, learnt, night_as_read

RNG = np.random.default_rng(0)
TAGS = [[f"tag{n}" for n in RNG.permutation(30)[: RNG.integers(1, 4)]] for _ in range(200)]


def texts(column, cells):
    return encode(Schema((column,)), pa.table({column.name: cells})).rows.texts[0].to_pylist()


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
    column = learnt({"c": cells})[0]["c"]
    assert column.kind == "text" and column.optional
    with pytest.warns(UserWarning, match="only the default preset"):
        assert list(learnt({"n": RNG.random(100), "c": cells}, texts=False)[0]) == ["n"]


def test_blank_text_is_null():
    found = encode(Schema((Column("c", "text"),)), pa.table({"c": [" hi ", "", None, "N/A"]})).rows
    assert found.texts[0].to_pylist() == ["hi", None, None, None]
    assert_array_equal(found.values[:, 0], [2, np.nan, np.nan, np.nan])


def test_a_text_is_the_same_with_its_accents_composed_or_apart():
    notes = ["café für Zoë", "plain", "배송 지연"]
    assert texts(Column("c", "text"), [unicodedata.normalize("NFD", n) for n in notes]) == notes


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("separator", ["|", ",", ";", "+", " / ", "::", "~"])
def test_tags_are_read_as_words(form, separator, tmp_path):
    table = {"c": list(map(separator.join, TAGS))}
    assert night_as_read(form, table, table, tmp_path)["c text"].tolist() == table["c"]


@pytest.mark.parametrize("form", [*FORMS, "jsonl"])
@pytest.mark.parametrize("as_list", [list, np.array, json.dumps])
def test_a_list_of_strings_is_its_items(form, as_list, tmp_path):
    table = {"c": pd.Series(map(as_list, TAGS), dtype=object)}
    read = night_as_read(form, table, table, tmp_path)
    assert read["c text"].tolist() == list(map(", ".join, TAGS))


def test_html_is_read_as_the_text_that_it_shows():
    page = "<html><style>p{margin:0}</style><p>R&amp;D <b>in</b>voice</p><p>late<br>again</html>"
    cells = [page, "write to <a@example.org> if a < b"]
    column = learnt({"c": ["a", "b"]}, kinds={"c": "text"})[0]["c"]
    assert texts(column, cells) == ["R&D invoice late again", cells[1]]
    assert texts(Column("c", "text"), cells) == cells  # as earlier releases stored it


def test_the_end_of_a_long_text_counts():
    labels = np.resize(["invoice", "parcel"], 40)
    frame = pd.DataFrame({"c": [f"{'hello ' * (1000 + n)}{x}" for n, x in enumerate(labels)]})
    model = PreorderClassifier().fit(frame[:30], labels[:30])
    assert_array_equal(model.predict(frame[30:]), labels[30:])
