"""Settle the types of the columns that a result carries along: the id, the label and kept ones."""

import base64
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import cells, numbers

_WHOLE = r"-?(?:0|[1-9]\d*)"
_ISO_DATE = r"\d{4}-\d\d-\d\d"
_ISO_TIME = _ISO_DATE + r"[t ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
_ISO_TYPES = (
    (_ISO_DATE, pa.date32()),
    (_ISO_TIME, pa.timestamp("us")),
    (_ISO_TIME + r"(?:z|[+-]\d\d(?::?\d\d)?)", pa.timestamp("us", "UTC")),
)
# Codes and phone numbers, which may read as floats but would lose their spelling.
_CODE = r"[+-]?0\d.*|\+.*|\d{16,}|\d+e\d+|.*\d[ ']\d.*|.*[a-df-z].*"
_CAST_ERRORS = (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError)


def own_type(table: pa.Table, name: str, whole_as_integer: bool = False) -> pa.DataType:
    """A column's stored type. Text from a CSV file gets the narrowest type that loses nothing.

    `whole_as_integer` takes the text 1.0 for an integer, as it is among ids and labels.
    """
    decimal = numbers.decimal_mark(table.field(name))
    if decimal is None:
        return cells.flat_type(table[name].type)
    text = cells.trim(cells.distinct(table[name])[0])
    filled = text.filter(~cells.is_blank(text, cells.NULLS))
    if not len(filled):
        return pa.null()
    whole = cells.category_key(filled, decimal) if whole_as_integer else filled
    if cells.matches(whole, _WHOLE).all():
        return pa.string() if convert(whole, pa.int64())[1].any() else pa.int64()
    if cells.matches(filled, "true|false").all():
        return pa.bool_()
    for pattern, kind in _ISO_TYPES:
        if cells.matches(filled, pattern).all() and not convert(filled, kind)[1].any():
            return kind
    is_text = cells.matches(filled, _CODE).any() or numbers.read_numbers(filled, decimal).bad.any()
    return pa.string() if is_text else pa.float64()


def common_type(kinds: Iterable[pa.DataType]) -> pa.DataType:
    """The narrowest type that holds all of these, which is text if nothing else does."""
    different = list(dict.fromkeys(kinds)) or [pa.null()]
    with suppress(*_CAST_ERRORS):
        schemas = [pa.schema([("column", kind)]) for kind in different]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    return pa.string()


def convert(
    column: pa.Array | pa.ChunkedArray, kind: pa.DataType, decimal: str | None = None
) -> tuple[pa.Array, np.ndarray]:
    """The column in another type, and the cells that it cannot hold, which become null.

    `decimal` marks the column as text from a CSV file, whose empty cells are null.
    """
    array = cells.flat(column)
    if decimal is not None:
        array = cells.trim(array)
        array = cells.blank_out(array, cells.is_blank(array, [""]))
    fine = np.zeros(len(array), dtype=bool)
    if array.type == kind:
        return array, fine
    if array.null_count == len(array):
        return pa.nulls(len(array), kind), fine
    if kind == pa.string():
        return cells.as_text(array), fine
    if kind == pa.bool_() or pa.types.is_floating(kind):
        is_truth = kind == pa.bool_()
        read = numbers.read_booleans(array) if is_truth else numbers.read_numbers(array, decimal)
        return pa.array(read.values, from_pandas=True).cast(kind), read.bad
    source = array
    if pa.types.is_integer(kind) and not pa.types.is_integer(array.type):
        array = _without_blanks(cells.category_key(array, decimal))
        source = cells.blank_out(array, ~cells.matches(array, _WHOLE))  # 007 is not 7
    elif array.type == pa.string():
        source = array = _without_blanks(cells.trim(array))
    converted = _cast_what_fits(source, kind)
    return converted, cells.flags(converted.is_null()) & cells.flags(array.is_valid())


def type_to_text(kind: pa.DataType) -> str:
    """A type as JSON can hold it: its name if that says it all, and else Arrow's own encoding."""
    with suppress(ValueError):
        if pa.type_for_alias(str(kind)) == kind:
            return str(kind)
    return "arrow:" + base64.b64encode(pa.schema([("column", kind)]).serialize()).decode()


def type_from_text(text: str) -> pa.DataType:
    if not text.startswith("arrow:"):
        return pa.type_for_alias(text)
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text[6:]))).field(0).type


def _without_blanks(text: pa.Array) -> pa.Array:
    return cells.blank_out(text, cells.is_blank(text, cells.NULLS))


def _cast_what_fits(array: pa.Array, kind: pa.DataType) -> pa.Array:
    """Arrow's casts are all or nothing, so halve the column until the misfits are alone."""
    with suppress(*_CAST_ERRORS):
        return pc.cast(array, kind)
    if len(array) <= 1:
        return pa.nulls(len(array), kind)
    half = len(array) // 2
    return pa.concat_arrays([_cast_what_fits(part, kind) for part in (array[:half], array[half:])])
