"""Read a Delta table: its log says which files, and which of their rows and columns, count."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from . import arrays
from .batches import Batch
from .files import DeltaSnapshot, SourceFile, modification_stamp
from .locations import Location
from .parquet import ParquetTable
from .stored import StoredTable

if TYPE_CHECKING:
    from deltalake import DeltaTable

_PHYSICAL_NAME = b"delta.columnMapping.physicalName"


def find_delta_files(root: Location) -> list[SourceFile]:
    """The files of the table's latest version."""
    with _open_log(root) as log:
        snapshot = DeltaSnapshot(str(root), str(log.metadata().id), log.version())
        actions = pa.table(log.get_add_actions())
    if not len(actions):
        raise InputError(f"The Delta table {root} has no rows in version {snapshot.version}.")
    keys = actions["partition"].type.names if "partition" in actions.column_names else []
    values = [arrays.as_text(pc.struct_field(actions["partition"], [k])).to_pylist() for k in keys]
    listed = {info.path: info for info in root.entries(recursive=True)}
    files = []
    for path, *own in zip(actions["path"].to_pylist(), *values, strict=True):
        location = Location.parse(unquote(path)) if "://" in path else root / unquote(path)
        info = listed.get(location.path) or location.info()
        if not info.is_file:
            raise InputError(
                f"{location} is gone, though version {snapshot.version} of the Delta table needs "
                "it. Restore the file, or repair the table."
            )
        stamp, partitions = modification_stamp(location, info), tuple(zip(keys, own, strict=True))
        files.append(SourceFile(str(location), info.size, stamp, partitions, delta=snapshot))
    return sorted(files, key=lambda file: file.path)


class DeltaFile(StoredTable):
    """One Parquet file with the table's columns, and without its deleted rows."""

    def __init__(self, parquet: ParquetTable, snapshot: DeltaSnapshot) -> None:
        self.file, self._parquet = parquet.file, parquet
        schema, masks = _load(snapshot)
        self._live = masks.get(self.file.location.name)
        self.group_rows = parquet.group_rows if self._live is None else None
        stored = {name: at for at, name in enumerate(parquet.names)}
        # A column that was added to the table later is in none of the earlier files.
        self._positions = [
            stored.get((field.metadata or {}).get(_PHYSICAL_NAME, field.name.encode()).decode())
            for field in schema
        ]
        self.schema = pa.schema(
            (field.name, arrays.flat_type(field.type if at is None else parquet.schema.types[at]))
            for field, at in zip(schema, self._positions, strict=True)
        )

    def batches(self, positions: Sequence[int], *rows: int) -> Iterator[Batch]:
        schema = pa.schema(self.schema.field(at) for at in positions)
        sources = [self._positions[at] for at in positions]
        read = sorted(at for at in sources if at is not None) or [0]
        n_deleted = 0
        for stored, first_row, _ in self._parquet.batches(read, *rows):
            found = dict(zip(read, stored.columns, strict=True))
            columns = [
                pa.nulls(len(stored), field.type) if at is None else found[at]
                for field, at in zip(schema, sources, strict=True)
            ]
            table = pa.Table.from_arrays(columns, schema=schema)
            if self._live is not None:
                live = self._live.slice(min(first_row, len(self._live)), len(table))
                rest = pa.repeat(True, len(table) - len(live))  # a mask may end early
                table = table.filter(pa.concat_arrays([live, rest]))
            yield Batch(table, first_row - n_deleted, {})
            n_deleted += len(stored) - len(table)

    def stored_bytes(self, positions: Sequence[int]) -> int:
        sources = (self._positions[at] for at in positions)
        return self._parquet.stored_bytes([at for at in sources if at is not None])

    @property
    def footer_bytes(self) -> int:
        return self._parquet.footer_bytes

    @property
    def row_bytes(self) -> float:
        return self._parquet.row_bytes


class _Log(NamedTuple):
    schema: pa.Schema  # without the partition columns
    masks: dict[str, pa.BooleanArray]  # by a file's name: which of its rows are not deleted


@lru_cache(maxsize=2)
def _load(snapshot: DeltaSnapshot) -> _Log:
    with _open_log(Location.parse(snapshot.table), snapshot.version) as log:
        schema, partitions = pa.schema(log.schema().to_arrow()), log.metadata().partition_columns
        vectors = pa.table(log.deletion_vectors())
    paths, masks = vectors["filepath"].to_pylist(), vectors["selection_vector"]
    return _Log(
        pa.schema(field for field in schema if field.name not in partitions),
        {unquote(p.rpartition("/")[2]): m.values for p, m in zip(paths, masks, strict=True)},
    )


@contextmanager
def _open_log(root: Location, version: int | None = None) -> Iterator["DeltaTable"]:
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise InputError(
            f"{root} is a Delta table. To read it, install cautious[delta], on the workers too."
        ) from None
    options = {}
    if root.on_s3:
        from .s3 import connect

        _, options["AWS_REGION"], endpoint = connect(root.bucket)
        if endpoint:
            options |= {"AWS_ENDPOINT_URL": endpoint, "AWS_ALLOW_HTTP": "true"}
    try:
        yield DeltaTable(str(root), version, options)
    except DeltaError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"The Delta table {root} cannot be read ({cause}). Export it as Parquet."
        ) from None
