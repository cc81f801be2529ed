"""A night's predictions in a database table: all of them while it passes, and else none."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from ..errors import InputError, quote
from ..io import arrays
from ..io.locations import Location
from ..io.postgres import identifier, transaction
from .formats import damaged
from .manifest import ScoringManifest

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Cursor

PUBLISHED = "_published.json"
_ARRIVING = "cautious_arriving"  # a temporary table


class Target(BaseModel, frozen=True):
    address: str
    table: str  # NAME or SCHEMA.NAME

    @property
    def sql(self) -> str:
        return identifier(*self.table.split(".", 1))

    def __str__(self) -> str:
        return f"the table {self.table} of {self.address}"


class _Record(BaseModel):
    """Where this folder's results may have gone, and which."""

    targets: list[Target] = []
    run_ids: list[str] = []


def targets_of(out: Location) -> list[Target]:
    """The tables that this folder's results have gone to."""
    return _read_record(out).targets


def publish(out: Location, manifest: ScoringManifest, target: Target, replace: bool) -> bool:
    """Put the predictions in place of the day's, in one transaction. Tells whether it did.

    Without `replace`, rows that another folder has published for the day are left as they are.
    """
    day, record = manifest.options.day, _read_record(out)
    ours = list(dict.fromkeys([*record.run_ids, manifest.run_id]))
    noted = _Record(targets=list(dict.fromkeys([*record.targets, target])), run_ids=ours)
    with transaction(Location.parse(target.address)) as cursor:
        existing = _lock(cursor, target)
        if noted != record:  # before any row is written, so that all can be taken back
            (out / PUBLISHED).write_json(noted.model_dump())
        same_day = "day = nullif($1, '')::date OR run_id = ANY(string_to_array($2, ','))"
        values = [str(day or ""), ",".join(ours)]
        if existing:
            counting = f"SELECT run_id, count(*) FROM {target.sql} WHERE {same_day} GROUP BY 1"
            found = dict(_rows(cursor, counting, *values))
            is_there = found == {manifest.run_id: manifest.summary["n_rows"]}
            if is_there or (found.keys() - set(ours) and not replace):
                return False
        parts = [out / name for name in sorted(manifest.files) if name.startswith("predictions/")]
        for number, part in enumerate(parts):
            cursor.adbc_ingest(
                _ARRIVING,
                _storable(part.read_table()),
                "append" if number else "create",
                temporary=True,
            )
        source = f"pg_temp.{_ARRIVING}"
        arriving = _columns(cursor, source)
        if not existing:
            cursor.execute(f"CREATE TABLE {target.sql} (LIKE {source})")
            for name in ("day", "run_id"):
                cursor.execute(f"CREATE INDEX ON {target.sql} ({name})")
        for name in (name for name in arriving if existing and name not in existing):
            cursor.execute(f"ALTER TABLE {target.sql} ADD {identifier(name)} {arriving[name]}")
        cursor.execute(f"DELETE FROM {target.sql} WHERE {same_day}", values)
        names = ", ".join(map(identifier, arriving))
        cursor.execute(f"INSERT INTO {target.sql} ({names}) SELECT {names} FROM {source}")
    return True


def take_back(out: Location, target: Target) -> bool:
    """Delete the rows that this folder has published. Tells whether there were any."""
    ours = ",".join(_read_record(out).run_ids)
    with transaction(Location.parse(target.address)) as cursor:
        if not _lock(cursor, target):
            return False
        deleting = f"DELETE FROM {target.sql} WHERE run_id = ANY(string_to_array($1, ','))"
        counting = f"WITH gone AS ({deleting} RETURNING 1) SELECT count(*) FROM gone"
        return _rows(cursor, counting, ours)[0][0] > 0


def _read_record(out: Location) -> _Record:
    try:
        return _Record.model_validate_json((out / PUBLISHED).read_bytes())
    except FileNotFoundError:
        return _Record()
    except ValueError:
        remedy = "Delete it, and score again with --publish."
        raise damaged(out / PUBLISHED, "it names no table", remedy) from None


def _lock(cursor: Cursor, target: Target) -> dict[str, str]:
    """Wait for other nights that write to the table, and give its columns; none if it is new."""
    _rows(cursor, "SELECT pg_advisory_xact_lock(hashtext($1))::text", target.table.split(".")[-1])
    existing = _columns(cursor, target.sql)
    if existing and not {"day", "run_id"} <= existing.keys():
        raise InputError(
            f"--publish-table {quote(target.table)} exists without the columns 'day' and 'run_id', "
            "so it is no table of predictions. Give another name."
        )
    return existing


def _columns(cursor: Cursor, table: str) -> dict[str, str]:
    """The type of each, in SQL."""
    listing = """SELECT attname::text, format_type(atttypid, atttypmod) FROM pg_attribute
        WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
    return dict(_rows(cursor, listing, table))


def _rows(cursor: Cursor, statement: str, *values: str) -> list[tuple]:
    cursor.execute(statement, values)
    return cursor.fetchall()


def _storable(rows: pa.Table) -> pa.Table:
    """In types that PostgreSQL has, and that will hold a later night's values too."""

    def storable(column: pa.Array) -> pa.Array:
        kind = column.type
        if arrays.is_list(kind) and not pa.types.is_nested(kind.value_type):
            return arrays.with_children(column, storable)
        if pa.types.is_integer(kind):
            return column.cast(pa.decimal128(20, 0) if kind == pa.uint64() else pa.int64())
        is_moment = pa.types.is_timestamp(kind) or kind == pa.date32()
        if is_moment or arrays.is_number(kind) or kind == pa.bool_():
            return column
        return pc.replace_substring(arrays.as_text(column), "\0", "\ufffd")

    return pa.table([storable(arrays.flat(column)) for column in rows.columns], rows.column_names)
