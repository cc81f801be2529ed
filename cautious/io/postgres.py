"""Copy a query's rows from PostgreSQL, and run statements there. Values are bound, names quoted.

libpq takes the password from PGPASSWORD or ~/.pgpass, so no address holds one.
"""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError, quote
from . import arrays
from .locations import Location
from .untyped import text_field

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Cursor

_DAY = re.compile(r"'\{day\}'|\{day\}")
_GROUP_ROWS = 16_384  # so that scoring reads the copy in place
# SQLSTATE classes of the connection, deadlocks, resources and shutdowns; then libpq's own words.
_PASSING_STATES = ("08", "40", "53", "57P", "58")
_PASSING_CAUSES = re.compile(
    "refused|timeout|timed out|closed the connection|terminating connection|translate host|"
    "No route|No such file|unreachable|starting up|shutting down|recovery|too many|no connection"
)


@contextmanager
def transaction(database: Location) -> Iterator[Cursor]:
    """Commits if the block ends well. A fault that may pass is a `ConnectionError`."""
    try:
        from adbc_driver_postgresql import dbapi
    except ImportError:
        raise InputError(
            f"{database} needs a driver for PostgreSQL. Run: pip install 'cautious[sql]'"
        ) from None
    address = str(database)
    if "connect_timeout=" not in address:
        address += "&connect_timeout=20" if "?" in address else "?connect_timeout=20"
    try:
        with dbapi.connect(address) as connection, connection.cursor() as cursor:
            yield cursor
            connection.commit()
    except (dbapi.Error, pa.ArrowException, OSError) as error:
        if isinstance(error, OSError) and "libpq" not in str(error):
            raise  # of the place where the rows are, or go
        said = re.sub(r"(?s)^.*?(ERROR|FATAL|libpq\]):? +(?!.*(ERROR|FATAL):)", "", str(error))
        cause, state = quote(said.partition("\n")[0], 300), getattr(error, "sqlstate", None)
        if state.startswith(_PASSING_STATES) if state else _PASSING_CAUSES.search(str(error)):
            raise ConnectionError(f"{database} is out of reach: {cause}") from None
        advice = " Give the password in PGPASSWORD or ~/.pgpass." * ("password" in cause)
        raise InputError(f"{database} refused: {cause}.{advice}") from None


def identifier(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def copy_query(database: Location, query: str, day: datetime.date | None, file: Location) -> None:
    """Stream the rows into one Parquet file, whole or not at all. `{day}` is a date."""
    if day is None and _DAY.search(query):
        raise InputError("--query has {day} in it, but there is no day. Only a night has a --day.")
    # With a parameter of its own, the driver would hold all the query's rows in memory.
    query = _DAY.sub("current_setting('cautious.day')::date", query).strip().rstrip(";") + "\n"
    with transaction(database) as cursor:
        cursor.execute("SET TRANSACTION READ ONLY")
        cursor.execute("SELECT set_config('cautious.day', $1, true)", [str(day)])
        cursor.fetchall()
        found = cursor.adbc_execute_schema(f"SELECT * FROM ({query}) AS q")
        columns = [_readable(field) for field in found]
        schema = pa.schema([field for _, field in columns], {"cautious.query": query})
        cursor.execute(f"SELECT {', '.join(sql for sql, _ in columns)} FROM ({query}) AS q")
        with file.writing() as sink, pq.ParquetWriter(sink, schema) as writer:
            for rows in cursor.fetch_record_batch():
                writer.write_batch(rows.rename_columns(schema.names).cast(schema), _GROUP_ROWS)


def _readable(field: pa.Field) -> tuple[str, pa.Field]:
    """How to select a column, and what it becomes. Types that Arrow lacks are read as in CSV."""
    name, kind = identifier(field.name), field.type
    if pa.types.is_interval(kind):
        microseconds = f"(extract(epoch FROM {name}) * 1e6)::bigint"
        return microseconds, pa.field(field.name, pa.duration("us"))
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return f"CASE WHEN isfinite({name}) THEN {name} END", pa.field(field.name, kind)
    item = kind.value_field if arrays.is_list(kind) else field
    if b"ADBC:postgresql:typname" not in (item.metadata or {}) and _is_plain(item.type):
        return name, pa.field(field.name, kind)
    if arrays.is_list(kind):
        return f"to_json({name})::text", text_field(field.name)
    return f"{name}::text", text_field(field.name)


def _is_plain(kind: pa.DataType) -> bool:
    is_scalar = arrays.is_number(kind) or pa.types.is_time(kind)
    return is_scalar or kind in (pa.string(), pa.bool_(), pa.binary())
