"""Which columns become features, and how later values are matched to them."""

import datetime
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from cautious.columns.chunks import Chunk
from cautious.columns.encoding import encode_frame, learn_frame
from cautious.columns.kinds import learn_schema
from cautious.columns.schema import Column, Schema
from cautious.errors import CautiousWarning, InputError
from tests.support.columns import encoded

RNG = np.random.default_rng(0)
N = 100
NAN = np.nan


def learn(name, cells):
    columns = {"other": [Chunk(pa.array(RNG.random(N)))], name: [Chunk(pa.array(cells))]}
    schema, warnings = learn_schema(columns, "t", "drop it")
    return schema.columns[1:], " ".join(warnings)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("n", np.arange(N), "row number"),
        ("n", RNG.permutation(N) + 5000.0, "row number"),
        ("customerId", RNG.integers(0, 10**6, N), "like an id"),
        ("n", RNG.integers(10**11, 10**12, N), "like an id"),
        ("n", [f"{n * 7:05d}" for n in range(N)], "like an id"),
        ("n", pa.array([uuid.UUID(int=n).bytes for n in range(N)], pa.uuid()), "like an id"),
        ("n", [datetime.date(2026, 1, 1)] * N, "dates or times"),
        ("n", ["1/31/26 9:30 AM", "2/1/26 10:00 PM", None], "dates or times"),
        ("n", [20260131, 20260201], "dates or times"),
        ("order_date", [46023, 46024.5], "dates or times"),
        ("created_at", [1_790_000_000_000, 1_790_000_000_001], "dates or times"),
        ("n", [None, NAN], "no values"),
        ("n", [[1.5], [1.5, 2.0]], "neither tags nor numbers of one length"),
        ("n", [[{"a": 1}], []], "neither tags nor numbers of one length"),
    ],
)
def test_columns_that_are_left_out(name, cells, reason):
    columns, warnings = learn(name, cells)
    assert not columns
    assert f"'{name}' is left out" in warnings and reason in warnings


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("income", RNG.integers(35_000, 60_000, N), {}),
        ("time", RNG.integers(35_000, 60_000, N), {}),
        ("paid", RNG.integers(0, 10**6, N), {}),
        ("n", [Decimal("1.5"), None], {}),
        ("n", [datetime.timedelta(hours=1)], {"unit": "s", "scale": "time"}),
        ("n", ["1", "2.5", "?", "None", "oops"], {"decimal": "."}),
        (
            "n",
            [f"{x:.1f} kg" for x in RNG.random(N) * 99],
            {"unit": "kg", "scale": "mass", "decimal": "."},
        ),
        ("n", ["5%", "7.5%"], {"unit": "%", "decimal": "."}),
        ("n", ["TRUE", "false", ""], {"kind": "boolean"}),
        ("n", ["1", "2", "3+"] * 9, {"kind": "category", "categories": ("1", "2", "3+")}),
        ("n", ["007", "12"] * 9, {"kind": "category", "categories": ("007", "12")}),
        ("n", ["EU", "NA", None], {"kind": "category", "categories": ("EU", "NA")}),
        ("n", ["Gas", "None", "NA"], {"kind": "category", "categories": ("Gas", "None")}),
        ("n", [[0.5, 1.0], None], {"kind": "vector", "width": 2}),
        ("n", ["[0.5, 1e-3]", "[1 2]", ""], {"kind": "vector", "width": 2}),
    ],
)
def test_columns_that_are_features(name, cells, expected):
    assert learn(name, cells)[0] == (Column(name, **expected),)


def test_doubtful_categories_are_reported():
    assert "'Red', 'red'" in learn("n", ["red", "Red", "blue"])[1]
    assert "since it has '3+' among its numbers" in learn("n", ["1", "2", "3+"] * 9)[1]


@pytest.mark.parametrize(
    ("column", "cells", "first", "cause"),
    [
        (Column("c"), ["1.5", "1.5.2"], 1.5, "'1.5.2' is not a number"),
        (Column("c"), ["1.5", "12%"], 1.5, "'12%' is not a number"),
        (Column("c"), ["1.5", "1,234"], 1.5, "--decimal"),
        (Column("c"), [1.5, -np.inf], 1.5, "'-inf' is infinite"),
        (Column("c"), [1.5, 1.7e308], 1.5, "too large"),
        (Column("c", unit="kg"), ["2 kg", "2 lb"], 2, "not a number in kg"),
        (Column("c", unit="%"), ["2%", "0.02"], 2, "not a number in %"),
        (Column("c", "boolean"), ["Yes", "2"], 1, "not true or false"),
        (Column("c", "vector", width=2), [[1, None], [1]], [1, NAN], "not a list of 2 numbers"),
    ],
)
def test_a_bad_cell_gives_its_cause(column, cells, first, cause):
    values, errors = encoded(column, cells)
    assert_array_equal(values[0], first)
    assert list(errors) == [1]
    assert errors[1].startswith("column 'c': ") and cause in errors[1]


@pytest.mark.parametrize("kind", [pa.list_(pa.float16(), 2), pa.large_list(pa.float32())])
def test_vectors_of_any_list_type(kind):
    cells = pa.array([[9, 9], [1, 2], None, [3, 4]], pa.list_(pa.float32(), 2)).cast(kind)[1:]
    values, errors = encoded(Column("v", "vector", width=2), cells)
    assert_array_equal(values, [[1, 2], [NAN, NAN], [3, 4]])
    assert not errors


@pytest.mark.parametrize("kind", ["number", "boolean", "category", "vector"])
def test_a_column_of_nulls_is_missing(kind):
    values, errors = encoded(Column("c", kind, ("a",) * (kind == "category")), pa.nulls(2))
    assert np.isnan(values).all() and not errors


def test_the_schema_describes_the_matrix():
    schema = Schema((Column("v", "vector", width=2), Column("c", "category", ("a", "b", "c"))))
    assert schema.names == ["v[0]", "v[1]", "c"]
    assert schema.category_counts.tolist() == [0, 0, 3]


def test_data_frames():
    frame = pd.DataFrame({0: [1.5, "2"], "k": pd.Categorical([3, 4]), "d": pd.Timestamp(0)})
    with pytest.warns(CautiousWarning, match="'d' is left out"):
        schema, values = learn_frame(frame)
    assert values.values.tolist() == [[1.5, 0], [2, 1]]
    with pytest.raises(InputError, match="row b: column '0': 'x' is not a number"):
        encode_frame(schema, pd.DataFrame({"0": [1, "x"], "K": 3}, index=["a", "b"]))
    with pytest.raises(InputError, match="X has no column 'k'"):
        encode_frame(schema, frame[[0]])
    with pytest.raises(InputError, match="2 columns that could be 'k'"):
        learn_frame(frame[["k", "k"]])
    assert learn_frame(pd.DataFrame({"x": range(N)}))[0].names == ["x"]
