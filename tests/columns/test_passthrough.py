"""Columns that pass through to a result keep their values."""

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from cautious.columns import passthrough


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.integers(-(2**70), 2**70) | st.integers(-300, 300), min_size=1),
    st.sampled_from([pa.int8(), pa.uint32(), pa.int64(), pa.float32(), pa.float64()]),
)
def test_ids_come_back_exactly(ids, trained):
    text = pa.array(list(map(str, ids)))
    unfit = passthrough.unfit_id_types(text, trained, ".")
    kind = next(kind for kind in passthrough.id_candidates(trained) if kind not in unfit)
    assert list(map(int, passthrough.convert(text, kind, ".")[0].to_pylist())) == ids
