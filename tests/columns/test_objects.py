"""The fields of nested objects are features, in whatever form the objects come."""

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from cautious.columns.encoding import encode
from cautious.columns.schema import Schema
from tests.support.columns import FORMS, learnt, night_as_read

ORDERS = [
    {"total": n * 1.5, "buyer": {"channel": ["shop", "web"][n % 2], "new": n % 3 == 0}}
    for n in range(40)
]


@pytest.mark.parametrize("form", [*FORMS, "jsonl"])
def test_each_field_is_a_feature(form, tmp_path):
    night = [ORDERS[3], {"total": 2.5, "more": 1}, None]
    read = night_as_read(form, {"order": ORDERS}, {"order": night}, tmp_path)
    assert_array_equal(read["order.total"], [4.5, 2.5, np.nan])
    assert_array_equal(read["order.buyer.channel"], [1, np.nan, np.nan])
    assert_array_equal(read["order.buyer.new"], [1, np.nan, np.nan])


def test_a_map_is_an_object_and_other_text_is_a_bad_cell():
    schema = Schema((learnt({"order": ORDERS})[0]["order.total"],))
    as_map = pa.array([[("total", 7.0)]], pa.map_(pa.string(), pa.float64()))
    assert encode(schema, pa.table({"order": as_map})).rows.values.tolist() == [[7]]
    assert list(encode(schema, pa.table({"order": ['{"total": 1}', '{"tot', ""]})).errors) == [1]


def test_a_kind_can_be_given_to_a_field_or_to_the_whole():
    assert learnt({"order": ORDERS}, kinds={"order.total": "text"})[0]["order.total"].kind == "text"
    assert list(learnt({"order": ORDERS}, kinds={"order": "text"})[0]) == ["order"]
