"""The types of the columns that pass through to a result: the id, the label and kept ones."""

import base64
from collections.abc import Callable, Iterable, Sequence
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
_THOUSANDS = r"-?[1-9]\d{0,2}\.000"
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
    whole = _without_zero_fraction(filled, decimal) if whole_as_integer else filled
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


def id_type(tables: Sequence[pa.Table], name: str) -> pa.DataType:
    """The type of the ids in training, which scoring keeps as long as it changes none."""
    kinds = []
    for table in tables:
        kind = own_type(table, name, whole_as_integer=True)
        is_text = numbers.decimal_mark(table.field(name)) is not None
        kinds.append(pa.string() if is_text and kind == pa.float64() else kind)  # 1.10 is not 1.1
    kind = common_type(kinds)
    return pa.string() if kind == pa.null() else kind


def id_candidates(trained: pa.DataType) -> list[pa.DataType]:
    """The types that ids may take in a result, best first. The last holds any id."""
    if trained == pa.string():
        return [trained]
    return list(dict.fromkeys([trained, pa.int64(), pa.uint64(), pa.string()]))


def unfit_id_types(
    column: pa.Array | pa.ChunkedArray, trained: pa.DataType, decimal: str | None = None
) -> list[pa.DataType]:
    """The `id_candidates` that would change or lose one of these ids."""
    candidates = id_candidates(trained)[:-1]
    ids = cells.flat(column)
    if candidates and ids.type == pa.string() and (whole := _exact_integers(ids)) is not None:
        ids, decimal = whole, None
    return [kind for kind in candidates if not _holds_exactly(ids, kind, decimal)]


def unfit_id_types_by_type(stored: pa.DataType, trained: pa.DataType) -> list[pa.DataType] | None:
    """The same for any ids of the type `stored`, or None if that takes a look at the values."""
    candidates = id_candidates(trained)[:-1]
    if pa.types.is_signed_integer(stored) and pa.types.is_signed_integer(trained):
        return [pa.uint64()] if stored.bit_width <= trained.bit_width else None
    if not candidates or (stored == trained and not pa.types.is_floating(stored)):
        return [kind for kind in candidates if kind != stored]
    return None


def convert(
    column: pa.Array | pa.ChunkedArray, kind: pa.DataType, decimal: str | None = None
) -> tuple[pa.Array, np.ndarray]:
    """The column in another type, and the cells that it cannot hold, which become null.

    `decimal` marks the column as text from a CSV file, whose empty cells are null.
    """
    return _convert(cells.flat(column), kind, decimal, _cast_what_fits)


def _convert(
    array: pa.Array,
    kind: pa.DataType,
    decimal: str | None,
    cast: Callable[[pa.Array, pa.DataType], pa.Array],
) -> tuple[pa.Array, np.ndarray]:
    if decimal is not None:
        array = cells.trim(array)
        array = cells.blank_out(array, cells.flags(pc.equal(array, "")))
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
        if array.type != pa.string() or (source := _exact_integers(array)) is None:
            array = _without_blanks(_without_zero_fraction(array, decimal))
            source = cells.blank_out(array, ~cells.matches(array, _WHOLE))  # 007 is not 7
    elif array.type == pa.string():
        source = array = _without_blanks(cells.trim(array))
    converted = cast(source, kind)
    return converted, cells.flags(converted.is_null()) & cells.flags(array.is_valid())


def _holds_exactly(ids: pa.Array, kind: pa.DataType, decimal: str | None) -> bool:
    try:
        converted, failed = _convert(ids, kind, decimal, pc.cast)
        if failed.any() or pa.types.is_integer(kind):
            return not failed.any()
        if ids.type != pa.string():
            converted = _convert(converted, ids.type, None, pc.cast)[0]
        elif pa.types.is_temporal(kind):
            return True
    except _CAST_ERRORS:
        return False
    before, after = (_without_zero_fraction(array, decimal) for array in (ids, converted))
    return _without_blanks(before).equals(_without_blanks(after))


def _exact_integers(text: pa.Array) -> pa.Array | None:
    """The quick way, for text that holds only integers as Arrow itself spells them."""
    with suppress(pa.ArrowInvalid):
        text[:20].cast(pa.int64())  # a cast that fails in every cell is slow
        whole = text.cast(pa.int64())
        if whole.cast(pa.string()).equals(text):
            return whole
    return None


def _without_zero_fraction(array: pa.Array, decimal: str | None) -> pa.Array:
    """Text in which 1.0 is 1. But 1.000 stays where its point may be grouping thousands."""
    keys = cells.category_key(array, decimal)
    if decimal not in (",", numbers.DOUBTFUL):
        return keys
    text = cells.tidy(array)
    return pc.if_else(cells.matches(text, _THOUSANDS), text, keys)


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
