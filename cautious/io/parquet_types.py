"""Two valid Parquet types that Arrow does not decode: Polars' Int128 and DuckDB's INTERVAL."""

import base64
import struct
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

_SCHEMA_KEY = b"ARROW:schema"
_INT, _FIXED_SIZE_BINARY = 2, 15  # as Arrow's Schema.fbs numbers the types


class Decoder(NamedTuple):
    """For a column that Arrow gives as bytes."""

    kind: pa.DataType
    decode: Callable[[pa.Array], pa.Array]


def open_metadata(source: pa.NativeFile) -> tuple[pq.FileMetaData, dict[str, Decoder]]:
    """The footer, and a decoder for each column that needs one."""
    decoders: dict[str, Decoder] = {}
    try:
        metadata = pq.read_metadata(source)
    except pa.ArrowNotImplementedError:
        metadata, decoders = _with_wide_integers_as_bytes(source)
    for column in map(metadata.schema.column, range(metadata.num_columns)):
        if column.converted_type == "INTERVAL" and column.path == column.name:
            decoders[column.name] = Decoder(pa.duration("ms"), _intervals)
    return metadata, decoders


def _intervals(column: pa.Array) -> pa.Array:
    parts = np.frombuffer(b"".join(column.fill_null(bytes(12)).to_pylist()), "<u4").reshape(-1, 3)
    milliseconds = parts @ np.array([30 * 86_400_000, 86_400_000, 1])  # months, days and the rest
    nulls = column.is_null().to_numpy(zero_copy_only=False)
    return pa.array(milliseconds, pa.duration("ms"), mask=nulls)


def _wide_integers(column: pa.Array, signed: bool) -> pa.Array:
    """As text, since no number type of Arrow's that other tools read holds them all."""
    cells = column.to_pylist()
    texts = [cell and str(int.from_bytes(cell, "little", signed=signed)) for cell in cells]
    return pa.array(texts, pa.string())


def _with_wide_integers_as_bytes(
    source: pa.NativeFile,
) -> tuple[pq.FileMetaData, dict[str, Decoder]]:
    """Arrow refuses a whole file whose stored Arrow schema has an Int128, so edit a copy of it.

    Dropping that schema would do no good: it alone tells a duration from an integer.
    """
    (length,) = struct.unpack("<I", source.read_at(4, source.size() - 8))
    footer = source.read_at(length + 8, source.size() - length - 8)
    hidden = footer.replace(_SCHEMA_KEY, _SCHEMA_KEY.lower())
    encoded = (pq.read_metadata(pa.BufferReader(hidden)).metadata or {}).get(_SCHEMA_KEY.lower())
    message, decoders = bytearray(base64.b64decode(encoded or b"")), {}
    schema = _follow(message, _slot(message, _follow(message, 8), 2)) if message else 0
    for name, field in list(_fields(message, _slot(message, schema, 1) if schema else 0)):
        tag = _slot(message, field, 2)
        if message[tag] == _INT:
            kind = _follow(message, _slot(message, field, 3))
            width, sign = _slot(message, kind, 0), _slot(message, kind, 1)
            if message[width] == 128:
                message[tag], message[width] = _FIXED_SIZE_BINARY, 16
                if name is not None:
                    decode = partial(_wide_integers, signed=bool(sign and message[sign]))
                    decoders[name] = Decoder(pa.string(), decode)
    edited = footer.replace(encoded, base64.b64encode(message)) if encoded else footer
    return pq.read_metadata(pa.BufferReader(edited)), decoders


def _fields(data: bytearray, slot: int, top: bool = True) -> Iterator[tuple[str | None, int]]:
    """The place of each field in a vector, and of its descendants, which get no name."""
    vector = slot and _follow(data, slot)
    for index in range(vector and _integer(data, vector)):
        field = _follow(data, vector + 4 + 4 * index)
        name = _slot(data, field, 0)
        name = name and _follow(data, name)
        text = data[name + 4 : name + 4 + _integer(data, name)].decode() if name else ""
        yield (text if top else None), field
        yield from _fields(data, _slot(data, field, 5), top=False)


def _slot(data: bytearray, table: int, index: int) -> int:
    """Where a FlatBuffers table holds one of its values, or 0 if that is the default."""
    offsets = table - _integer(data, table)
    if 4 + 2 * index >= _integer(data, offsets, "<H"):
        return 0
    offset = _integer(data, offsets + 4 + 2 * index, "<H")
    return offset and table + offset


def _follow(data: bytearray, pointer: int) -> int:
    return pointer + _integer(data, pointer)


def _integer(data: bytearray, place: int, form: str = "<i") -> int:
    return struct.unpack_from(form, data, place)[0]
