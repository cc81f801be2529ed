"""What the log of a Delta table says: which files, and which of their rows and columns, count."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError, quote
from . import arrays
from .locations import Location

if TYPE_CHECKING:
    from deltalake import DeltaTable

Partitions = tuple[tuple[str, str | None], ...]


@dataclass(frozen=True)
class DeltaSnapshot:
    """One version of a Delta table. `id` tells the table from an earlier one at its address."""

    table: str
    id: str
    version: int


class Contents(NamedTuple):
    schema: pa.Schema  # without the partition columns
    mapping: str  # how a file's columns are found: "none", "name" or "id"
    live: dict[Location, pa.BooleanArray]  # for a file with deleted rows: which are not


def latest_files(root: Location) -> tuple[DeltaSnapshot, dict[Location, Partitions]]:
    with _open_log(root) as log:
        snapshot = DeltaSnapshot(str(root), str(log.metadata().id), log.version())
        actions = pa.table(log.get_add_actions())
    if not len(actions):
        raise InputError(f"The Delta table {root} has no rows in version {snapshot.version}.")
    keys = actions["partition"].type.names if "partition" in actions.column_names else []
    values = [arrays.as_text(pc.struct_field(actions["partition"], [k])).to_pylist() for k in keys]
    return snapshot, {
        _location(root, path): tuple(zip(keys, own, strict=True))
        for path, *own in zip(actions["path"].to_pylist(), *values, strict=True)
    }


@lru_cache(maxsize=2)
def contents(snapshot: DeltaSnapshot) -> Contents:
    root = Location.parse(snapshot.table)
    with _open_log(root, snapshot.version) as log:
        schema, about = pa.schema(log.schema().to_arrow()), log.metadata()
        vectors = pa.table(log.deletion_vectors())
        table = unquote(log.table_uri).rstrip("/") + "/"  # with links resolved, as the paths below
    paths = (unquote(path).removeprefix(table) for path in vectors["filepath"].to_pylist())
    return Contents(
        pa.schema(field for field in schema if field.name not in about.partition_columns),
        about.configuration.get("delta.columnMapping.mode", "none"),
        {
            Location.parse(path) if "://" in path else root / path: mask.values
            for path, mask in zip(paths, vectors["selection_vector"], strict=True)
        },
    )


def _location(root: Location, path: str) -> Location:
    return Location.parse(unquote(path)) if "://" in path else root / unquote(path)


@contextmanager
def _open_log(root: Location, version: int | None = None) -> Iterator["DeltaTable"]:
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise InputError(
            f"{root} is a Delta table. To read it, install cautious[delta], on the workers too."
        ) from None
    try:
        yield DeltaTable(str(root), version, root.store.delta_options(root.path))
    except DeltaError as error:
        cause = quote(str(error).partition("\n")[0], 200)
        raise InputError(
            f"The Delta table {root} cannot be read ({cause}). Export it as Parquet."
        ) from None
