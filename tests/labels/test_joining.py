import tempfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cautious.cluster.faults import is_transient
from cautious.errors import InputError
from cautious.io.locations import Location
from cautious.labels import joining
from cautious.labels.joining import join_labels

DATA = Location.parse("late.csv")


def in_batches(size=100, **columns):
    table = pa.table(columns)
    if "label" in columns:
        table = table.append_column("weight", pa.array(np.ones(len(table))))
    return (table.slice(start, size) for start in range(0, len(table), size))


def test_the_join_equals_a_merge_in_pandas(monkeypatch):
    monkeypatch.setattr(joining, "_BATCH_ROWS", 37)
    rng = np.random.default_rng(0)
    rows = {
        "row_id": np.arange(705),
        "key": [None] * 5 + [f"k{i}" for i in rng.integers(0, 600, 700)],
    }
    numbers = rng.integers(300, 900, 500)
    late = {
        "key": [None, *(f"k{i}" for i in numbers)],
        "label": ["a", *("abcz"[i % 4] for i in numbers)],
    }
    with join_labels(in_batches(**rows), in_batches(**late), pa.string(), DATA, "id") as join:
        parts = [join.labels.beside(part["row_id"]) for part in in_batches(50, **rows)]

    distinct = pd.DataFrame(late).dropna().drop_duplicates()
    merged = pd.merge(pd.DataFrame(rows), distinct, how="left", on="key")
    assert pa.concat_tables(parts)["label"].to_pylist() == pa.array(merged.label).to_pylist()
    matched = merged.dropna()
    assert join.n_matched == len(matched)
    assert join.n_unmatched == 1 + len(distinct) - matched.key.nunique()
    assert join.n_repeats == 500 - len(distinct)
    assert join.n_shared == (matched.key.value_counts() > 1).sum()


def test_the_first_conflict_is_named_however_far_apart_its_rows_are():
    keys = ["k7", "k1", *(f"x{i}" for i in range(300)), "k1", "k7"]
    late = in_batches(key=keys, label=list("za" + "c" * 300 + "by"))
    with pytest.raises(InputError, match="'id' of .*late.csv has 'k7' more than once.*'z' and 'y'"):
        join_labels([], late, pa.string(), DATA, "id").__enter__()


def test_nothing_to_join_counts_nothing():
    with join_labels([], [], pa.string(), DATA, "id") as join:
        assert (join.n_matched, join.n_unmatched, join.n_repeats, join.n_shared) == (0, 0, 0, 0)
        assert join.labels.beside(pa.array([3]))["label"].to_pylist() == [None]


@pytest.mark.slow
def test_a_join_larger_than_its_memory_spills_to_disk_and_tidies_up(monkeypatch, tmp_path):
    monkeypatch.setattr(joining, "MEMORY_LIMIT", "64MB")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    row_ids = np.arange(600_000)
    keys = pa.compute.utf8_lpad(pa.array(row_ids).cast(pa.string()), 80, "k")
    labels = pa.array(row_ids % 7).cast(pa.string())
    rows = in_batches(20_000, row_id=row_ids, key=keys)
    late = in_batches(20_000, key=keys[::-1], label=labels[::-1])
    with join_labels(rows, late, pa.string(), DATA, "id") as join:
        assert any(file.is_file() for file in tmp_path.rglob("*"))
        assert join.labels.beside(pa.array(row_ids))["label"].equals(pa.chunked_array([labels]))
    assert not list(tmp_path.iterdir())


def test_a_disk_that_fails_under_the_join_is_a_fault_that_may_pass(monkeypatch, tmp_path):
    monkeypatch.setattr(joining, "MEMORY_LIMIT", "32MB")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "disk"))
    (tmp_path / "disk").mkdir()

    def labels():
        (tmp_path / "disk").rename(tmp_path / "unmounted")
        keys = [f"{row:0100}" for row in range(20_000)]
        for _ in range(50):
            yield from in_batches(len(keys), key=keys, label=keys)

    with pytest.raises(OSError, match="No such file.*TMPDIR") as raised:
        join_labels([], labels(), pa.string(), DATA, "id").__enter__()
    assert is_transient(raised.value)
