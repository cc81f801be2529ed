"""A small made-up night, and ways to read what became of it."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cautious.io.locations import Location

CLASSES = np.array(["ash", "birch", "cedar", "elm", "fir", "oak"])
FEATURES = ["x0", "x1", "x2"]
TABLES = ("predictions", "relations", "rejected", "summary.parquet", "by_class.parquet")
# Six classes give pieces of about 2,000 rows, so a night has ten.
NIGHT_ROWS = 20_000
LATE_PIECE = r"outcomes/000006\.json"


def make_rows(n_rows, seed):
    centres = 2 * np.random.default_rng(1).normal(size=(len(CLASSES), len(FEATURES)))
    rng = np.random.default_rng(seed)
    codes = rng.integers(len(CLASSES), size=n_rows)
    values = centres[codes] + rng.normal(size=(n_rows, len(FEATURES)))
    return pa.table(
        {
            "tag": [f"t{seed}-{row}" for row in range(n_rows)],
            **dict(zip(FEATURES, values.T, strict=True)),
            "label": CLASSES[codes],
        }
    )


def with_huge_values(table, rows):
    values = table["x1"].to_numpy().copy()
    values[rows] = 1e200
    return table.set_column(table.column_names.index("x1"), "x1", pa.array(values))


def write_night(folder):
    """Two files, with a few rows that cannot be scored."""
    table = with_huge_values(make_rows(NIGHT_ROWS, seed=3), [5, 15_000])
    (Location.parse(folder) / "a.parquet").write_table(table.slice(0, 12_000), row_group_size=1000)
    (Location.parse(folder) / "b.parquet").write_table(table.slice(12_000), row_group_size=1000)


def read(out, name):
    place = Location.parse(out) / name
    return pq.read_table(place.path, filesystem=place.filesystem, partitioning=None)


def assert_same_result(out, clean, ignoring=()):
    assert (Location.parse(out) / "_SUCCESS").exists()
    for name in TABLES:
        ours, theirs = read(out, name), read(clean, name)
        kept = [column for column in theirs.column_names if column not in ignoring]
        assert ours.column_names == theirs.column_names
        assert ours.select(kept).equals(theirs.select(kept)), name


def snapshot(folder):
    """Enough of each file to tell whether it was written again."""
    files = (file for file in folder.rglob("*") if file.is_file())
    return {
        file.relative_to(folder).as_posix(): (file.stat().st_ino, file.stat().st_mtime_ns)
        for file in files
    }
