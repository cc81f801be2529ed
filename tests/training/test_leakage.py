"""Training warns about a column that gives the label away, and about no other."""

import numpy as np
import pandas as pd

from cautious.columns.encoding import learn_frame
from cautious.training.leakage import leak_warnings

RNG = np.random.default_rng(0)


def warnings_for(columns, codes):
    schema, rows = learn_frame(pd.DataFrame(columns))
    return " ".join(leak_warnings(schema, rows.values, codes))


def test_a_lone_code_that_seldom_tells_the_class_is_no_leak():
    levels = RNG.integers(0, 60, 3000)
    codes = np.where(RNG.random(3000) < 0.25, levels % 3, RNG.integers(0, 3, 3000))
    assert not warnings_for({"code": [f"K{level}" for level in levels]}, codes)
    assert not warnings_for({"code": [f"K{level}" for level in levels]}, codes * 20 + levels % 20)


def test_a_date_that_only_one_class_has_is_a_leak():
    codes = RNG.integers(0, 2, 300)
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(RNG.integers(0, 400, 300), "D")
    columns = {"a": RNG.random(300), "signed": days.where(codes == 1)}
    assert "'signed' alone gives the label away" in warnings_for(columns, codes)
