"""Join late labels to rows by key. DuckDB does it, and spills to disk what memory cannot hold."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from ..columns import cells
from ..columns.class_table import ClassTable
from ..columns.labels import class_codes
from ..columns.numbers import decimal_mark
from ..columns.passthrough import convert
from ..io.locations import Location
from ..metrics import UNLABELLED
from .label_files import RowCursor, conflict_error

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Database

MEMORY_LIMIT = "512MB"
_BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class Join:
    """`labels` has the `row_id`, the `label` as text and the `weight` of each row that got one."""

    labels: RowCursor
    # Rows that got a label.
    n_matched: int
    # Labels whose key no row has.
    n_unmatched: int
    # Labels that only repeat another.
    n_repeats: int
    # Keys with a label that more than one row has.
    n_shared: int
    # Each label that a row got, once.
    distinct: pa.Array


def spell_labels(
    tables: Iterable[pa.Table], classes: pa.Array, class_table: ClassTable
) -> Iterator[pa.Table]:
    """The tables of `read_labels` with their labels as text, without the rows that have none.

    A known class has one spelling, so that 1 and 1.0 are no conflict.
    """
    for table in tables:
        label_mark = decimal_mark(table.field("label"))
        codes = class_codes(table["label"], classes, label_mark, class_table)
        known = cells.as_text(classes).take(pa.array(codes, mask=codes < 0))
        names = pc.coalesce(known, cells.tidy(table["label"]))
        yield table.set_column(1, "label", names).filter(codes != UNLABELLED)


@contextmanager
def join_labels(
    rows: Iterable[pa.Table], labels: Iterable[pa.Table], kind: pa.DataType, data: Location, on: str
) -> Iterator[Join]:
    """`rows` have the columns `row_id` and `key`, and `labels` those of `spell_labels`.

    Keys match where they are equal in the rows' type `kind`, and a null key matches nothing.
    `data` and `on` name the labels and their key in an error.
    """
    with _database() as database:
        _load(database, "given", "key VARCHAR, label VARCHAR, weight FLOAT", labels, kind)
        database.execute(
            "CREATE TABLE labels AS SELECT key, label, max(weight) AS weight, "
            "min(rowid) AS position, count(*) AS n "
            "FROM given WHERE key IS NOT NULL GROUP BY key, label"
        )
        _refuse_conflicts(database, data, on)
        _load(database, "input", "row_id BIGINT, key VARCHAR", rows, kind)
        yield _join(database)


@contextmanager
def _database() -> Iterator[Database]:
    """Trouble with its disk comes out as an `OSError`, as any other disk's does."""
    import duckdb  # Scoring does without it.

    with tempfile.TemporaryDirectory(prefix="cautious-") as folder:
        # Each thread needs memory of its own, so more would not fit the limit.
        limits = {"memory_limit": MEMORY_LIMIT, "threads": "1"}
        try:
            with duckdb.connect(config={**limits, "temp_directory": folder}) as database:
                database.execute("SET enable_progress_bar = false")
                yield database
        except duckdb.OperationalError as error:  # of I/O, of a commit, or for lack of room
            cause = str(error).partition("\n")[0]
            raise OSError(
                f"The labels could not be joined in {folder}: {cause}. Free some space there, "
                "or name another folder in TMPDIR."
            ) from error


def _load(
    database: Database, name: str, columns: str, tables: Iterable[pa.Table], kind: pa.DataType
) -> None:
    """Table by table. An error raised inside an Arrow stream would come back as DuckDB's own."""
    database.execute(f"CREATE TABLE {name} ({columns})")
    for table in tables:
        keys = cells.tidy(convert(table["key"], kind, decimal_mark(table.field("key")))[0])
        keys = cells.blank_out(keys, cells.is_blank(keys, [""]))
        at = table.schema.get_field_index("key")
        database.from_arrow(table.set_column(at, "key", keys)).insert_into(name)


def _refuse_conflicts(database: Database, data: Location, on: str) -> None:
    clash = database.execute(
        "SELECT key, label FROM labels WHERE key = ("
        "  SELECT key FROM labels GROUP BY key HAVING count(*) > 1 ORDER BY min(position) LIMIT 1"
        ") ORDER BY position LIMIT 2"
    ).fetchall()
    if clash:
        (key, first), (_, second) = clash
        raise conflict_error(data, on, key, first, second)


def _join(database: Database) -> Join:
    database.execute(
        "CREATE TABLE matches AS SELECT * EXCLUDE (key, n) FROM input JOIN labels USING (key)"
    )
    [(n_given, n_repeats, n_matched, n_used, n_shared)] = database.execute(
        "SELECT (SELECT count(*) FROM given), (SELECT coalesce(sum(n - 1), 0) FROM labels), "
        "  coalesce(sum(n_rows), 0), count(*), count(*) FILTER (n_rows > 1) "
        "FROM (SELECT count(*) AS n_rows FROM matches GROUP BY position)"
    ).fetchall()
    distinct = database.sql("SELECT DISTINCT label FROM matches ORDER BY label").to_arrow_table()
    matches = database.sql("SELECT row_id, label, weight FROM matches ORDER BY row_id")
    reader = matches.to_arrow_reader(_BATCH_ROWS)
    n_unmatched = n_given - n_repeats - n_used
    counts = n_matched, n_unmatched, n_repeats, n_shared
    return Join(RowCursor(reader, reader.schema), *counts, cells.flat(distinct["label"]))
