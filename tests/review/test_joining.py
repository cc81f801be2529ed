import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cautious.errors import InputError
from cautious.review import buckets
from cautious.review.joining import LABELS_SCHEMA, join_labels
from cautious.storage.summaries import summary_row

CLASSES = pa.array(["a", "b", "c"])
SETS = [["a"], ["b"], ["c"], ["a", "c"], ["c", "b", "a"]]


@pytest.fixture(params=[37, 1 << 18], ids=["many buckets", "one bucket"], autouse=True)
def rows_in_memory(request, monkeypatch):
    monkeypatch.setattr(buckets, "ROWS_IN_MEMORY", request.param)
    return request.param


def in_batches(table):
    return (table.slice(start, 20) for start in range(0, len(table), 20))


def predictions(keys, rng):
    sets = [SETS[i] for i in rng.integers(0, len(SETS), len(keys))]
    return pa.table(
        {
            "key": pa.array(keys, pa.string()),
            "prediction": [members[0] for members in sets],
            "prediction_set": sets,
            "reason": ["confident" if len(members) == 1 else "mixed" for members in sets],
        }
    )


def labels(keys, names):
    codes = [{"a": 0, "b": 1, "c": 2}.get(name, -2) for name in names]
    return pa.table([list(keys), codes, list(names)], schema=LABELS_SCHEMA)


def test_the_join_equals_a_merge_in_pandas():
    rng = np.random.default_rng(0)
    predicted = predictions([None] * 5 + [f"k{i}" for i in rng.integers(0, 600, 700)], rng)
    numbers = rng.integers(300, 900, 500)
    late = labels([f"k{i}" for i in numbers], ["abcz"[i % 4] for i in numbers])
    join = join_labels(in_batches(predicted), in_batches(late), CLASSES, "id")

    distinct = late.to_pandas().drop_duplicates()
    merged = pd.merge(predicted.to_pandas(), distinct, on="key")
    size = merged.prediction_set.map(len)
    hit = [label in s for label, s in zip(merged.label, merged.prediction_set, strict=True)]
    summary = summary_row(join.counts, 0)
    assert (summary["n_rows"], summary["n_labelled"]) == (705, len(merged))
    assert summary["u65"] == pytest.approx((hit * (1.6 / size - 0.6 / size**2)).mean())
    assert summary["accuracy"] == pytest.approx((merged.prediction == merged.label).mean())
    assert summary["n_unknown_labels"] == (merged.label == "z").sum() > 0
    assert join.n_unmatched == len(distinct) - merged.key.nunique()
    assert join.n_repeats == 500 - len(distinct)
    assert join.n_shared == (merged.key.value_counts() > 1).sum()


@pytest.mark.parametrize("pair", ["ab", "yz"], ids=["known classes", "unknown classes"])
def test_a_conflict_is_found_however_far_apart_its_rows_are(pair):
    keys = ["k7", *(f"x{i}" for i in range(300)), "k7"]
    late = labels(keys, pair[0] + "c" * 300 + pair[1])
    predicted = predictions(["k7"], np.random.default_rng(0))
    with pytest.raises(InputError, match=f"'k7' more than once.*'{pair[0]}' and '{pair[1]}'"):
        join_labels([predicted], in_batches(late), CLASSES, "id")


def test_one_key_on_every_row_is_still_read_a_bounded_part_at_a_time(tmp_path, rows_in_memory):
    stored = buckets.Buckets(in_batches(labels(["k"] * 900, "a" * 900)), tmp_path / "rows")
    stored.split(8)
    sizes = [len(table) for bucket in range(8) for table in stored.read(bucket)]
    assert sum(sizes) == 900 and max(sizes) < 3 * rows_in_memory


def test_nothing_to_join_counts_nothing():
    assert summary_row(join_labels([], [], CLASSES, "id").counts, 0)["n_rows"] == 0
