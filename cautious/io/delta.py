"""Read one file of a Delta table.

deltalake's own scan gives a whole table's rows in no fixed order and without their files, so it
could serve neither several workers nor `source_row`.
"""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from . import arrays
from .delta_log import DeltaSnapshot, contents
from .parquet import ParquetTable
from .stored import Run, StoredTable


class DeltaFile(StoredTable):
    """One Parquet file with the table's columns, and without its deleted rows."""

    def __init__(self, parquet: ParquetTable, snapshot: DeltaSnapshot) -> None:
        self.file, self._parquet = parquet.file, parquet
        self._wanted, self._mapping, live = contents(snapshot)
        self._live = live.get(self.file.location)
        self.group_rows = parquet.group_rows if self._live is None else None
        self.footer_bytes, self.row_bytes = parquet.footer_bytes, parquet.row_bytes
        self._positions = _find_fields(self._wanted, parquet.schema, self._mapping)
        none = [arrays.flat(column) for column in parquet.schema.empty_table().columns]
        self.schema = pa.schema(
            (field.name, self._conform(None if at is None else none[at], field.type, 0).type)
            for field, at in zip(self._wanted, self._positions, strict=True)
        )

    def batches(self, positions: Sequence[int], *rows: int) -> Iterator[Run]:
        schema = pa.schema(self.schema.field(at) for at in positions)
        sources = [self._positions[at] for at in positions]
        read = sorted(at for at in sources if at is not None) or [0]
        live = self._live
        for stored, _ in self._parquet.batches(read, *rows):
            found: dict[int | None, pa.Array] = dict(
                zip(read, map(arrays.flat, stored.columns), strict=True)
            )
            columns = [
                self._conform(found.get(source), self._wanted.field(at).type, len(stored))
                for at, source in zip(positions, sources, strict=True)
            ]
            table = pa.Table.from_arrays(columns, schema=schema)
            if live is not None:
                here, live = live[: len(table)], live[len(table) :]
                rest = pa.repeat(True, len(table) - len(here))  # a mask may end early
                table = table.filter(pa.concat_arrays([here, rest]))
            yield table, {}

    def stored_bytes(self, positions: Sequence[int]) -> int:
        sources = (self._positions[at] for at in positions)
        return self._parquet.stored_bytes([at for at in sources if at is not None])

    def _conform(self, stored: pa.Array | None, kind: pa.DataType, n_rows: int) -> pa.Array:
        """A stored column, with the names that the table gives to the fields of its structs."""
        if stored is None:  # it was added to the table after this file was written
            return pa.nulls(n_rows, arrays.flat_type(kind))
        if pa.types.is_struct(kind):
            children = [
                self._conform(None if at is None else stored.field(at), field.type, n_rows)
                for field, at in zip(
                    kind, _find_fields(kind, stored.type, self._mapping), strict=True
                )
            ]
            return pa.StructArray.from_arrays(children, kind.names, mask=stored.is_null())
        if not pa.types.is_nested(kind):
            return stored
        inner = iter(
            [kind.key_type, kind.item_type] if pa.types.is_map(kind) else [kind.value_type]
        )
        return arrays.with_children(
            stored, lambda part: self._conform(part, next(inner), len(part))
        )


def _find_fields(
    wanted: Iterable[pa.Field], stored: Iterable[pa.Field], mapping: str
) -> list[int | None]:
    """The position among the stored fields of each of the table's."""

    def key(field: pa.Field, metadata_keys: dict[str, bytes]) -> bytes:
        return (field.metadata or {}).get(metadata_keys.get(mapping), field.name.encode())

    in_log = {"id": b"delta.columnMapping.id", "name": b"delta.columnMapping.physicalName"}
    positions = {key(field, {"id": b"PARQUET:field_id"}): at for at, field in enumerate(stored)}
    return [positions.get(key(field, in_log)) for field in wanted]
