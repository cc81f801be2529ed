"""Typed records as Arrow tables, with a column for each field in its order."""

import datetime
from collections.abc import Iterable
from typing import Any, Literal, get_args, get_origin

import pyarrow as pa
from pydantic import BaseModel

_TYPES: dict[Any, pa.DataType] = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
    datetime.date: pa.date32(),
    list[str]: pa.list_(pa.string()),
}


def schema_of(record: type) -> pa.Schema:
    """For a pydantic model, a dataclass or a `TypedDict`."""
    hints = record.__annotations__
    if issubclass(record, BaseModel):
        hints = {name: field.annotation for name, field in record.model_fields.items()}
    return pa.schema({name: _arrow_type(hint) for name, hint in hints.items()})


def table_of(record: type, rows: Iterable[Any]) -> pa.Table:
    mappings = [row if isinstance(row, dict) else vars(row) for row in rows]
    return pa.Table.from_pylist(mappings, schema_of(record))


def _arrow_type(hint: Any) -> pa.DataType:
    if get_origin(hint) is Literal:
        return pa.string()
    return _TYPES[get_args(hint)[0] if type(None) in get_args(hint) else hint]
