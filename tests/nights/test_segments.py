import numpy as np
import pyarrow as pa
import pytest

from cautious.nights.segments import Segments, count_values


@pytest.mark.parametrize("promise", [None, 0.8])
def test_chance_alone_seldom_makes_a_segment_fall_short(promise):
    rng, classes, n_rows, alarms = np.random.default_rng(0), pa.array([0, 1]), 600, 0
    answers = {"prediction": 0, "probability": 0.8, "set_size": 1, "reason": "confident"}
    answers |= {"prediction_set": [0], "accept": True}
    for _ in range(60):
        sites = {"site": rng.integers(10, size=n_rows)}
        table = pa.table(sites | {name: [cell] * n_rows for name, cell in answers.items()})
        segments = Segments({"site": "site"}, [count_values({"site": "site"}, [table])])
        segments.add(table, (rng.random(n_rows) > 0.8).astype(int), classes)
        alarms += any(segments.table(promise)["falls_short"].to_pylist())
    assert alarms <= 6
