import numpy as np
import pandas as pd
import pyarrow as pa

from cautious.metrics import UNLABELLED
from cautious.nights.accepted_classes import CheckedClass, weak_classes
from cautious.nights.totals import Totals


def test_only_a_fair_sample_of_the_accepted_rows_counts_for_a_class():
    rng, classes = np.random.default_rng(0), pa.array([0, 1, 2])
    rows = pd.DataFrame({"prediction": rng.integers(0, 3, 600), "probability": 0.9, "set_size": 1})
    rows = rows.assign(
        prediction_set=[[code] for code in rows.prediction],
        reason="confident",
        accept=rng.random(600) < 0.7,
        audit=rng.random(600) < 0.2,
    )
    truth = np.where(rng.random(600) < 0.8, rows.prediction, (rows.prediction + 1) % 3)
    right = truth == rows.prediction
    labels = np.where(rows.audit | ~rows.accept | ~right, truth, UNLABELLED)  # with complaints
    first, second = (
        Totals.of(pa.Table.from_pandas(rows[part]), labels[part], classes, None)
        for part in (slice(250), slice(250, None))
    )
    first.add(second)
    kinds = [rows.accept, rows.accept & rows.audit, rows.accept & rows.audit & right]
    expected = pd.concat(kinds, axis=1).groupby(rows.prediction).sum()
    assert first.accepted_by_class.tolist() == expected.to_numpy().tolist()


def test_a_class_is_weak_if_it_is_far_under_the_promise_and_beyond_chance():
    night = [
        CheckedClass("near", 2000, 1700),
        CheckedClass("few", 4, 2),
        CheckedClass("bad", 40, 4),
    ]
    assert weak_classes([night], 0.9) == [("bad", 40, 4)]
    assert weak_classes([night] * 4, 0.9) == [("bad", 160, 16), ("few", 16, 8)]
