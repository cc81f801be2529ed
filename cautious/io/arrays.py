"""Bring the many Arrow types down to a few, and test their cells."""

import uuid
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_PADDING = " \t\r\n\0\xa0\u2007\u2009\u202f\u3000\u200b\ufeff"


def is_list(kind: pa.DataType) -> bool:
    return isinstance(
        kind,
        pa.ListType
        | pa.LargeListType
        | pa.FixedSizeListType
        | pa.ListViewType
        | pa.LargeListViewType,
    )


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def flat_type(kind: pa.DataType) -> pa.DataType:
    """The type that holds the same values with no special layout."""
    if pa.types.is_dictionary(kind):
        return flat_type(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType):
        return pa.string() if kind == pa.uuid() else flat_type(kind.storage_type)
    if kind in (pa.large_string(), pa.string_view()):
        return pa.string()
    if kind in (pa.large_binary(), pa.binary_view()):
        return pa.binary()
    if is_list(kind):
        return pa.list_(flat_type(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(flat_type(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(flat_type(kind.key_type), flat_type(kind.item_type))
    return pa.float32() if kind == pa.float16() else kind


def flat(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The column as one array of its `flat_type`."""
    kind = flat_type(column.type)
    if isinstance(column, pa.ChunkedArray):
        if column.type == kind and column.num_chunks > 1:
            return column.combine_chunks()
        chunks = [flat(chunk) for chunk in column.chunks]
        return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks or [pa.nulls(0, kind)])
    if column.type == kind:
        return column
    if pa.types.is_dictionary(column.type):
        return flat(column.dictionary).take(column.indices)
    if column.type == pa.uuid():
        cells = column.storage.to_pylist()
        return pa.array([cell and str(uuid.UUID(bytes=cell)) for cell in cells], kind)
    if isinstance(column, pa.ExtensionArray):
        return flat(column.storage)
    if is_list(column.type) or pa.types.is_struct(column.type) or pa.types.is_map(column.type):
        return with_children(column, flat)
    return column.cast(kind)


def with_children(nested: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """A struct, a map or a list, rebuilt around its changed children."""
    kind, nulls = nested.type, nested.is_null()
    if pa.types.is_struct(kind):
        children = [change(nested.field(at)) for at in range(kind.num_fields)]
        fields = [field.with_type(c.type) for field, c in zip(kind, children, strict=True)]
        return pa.StructArray.from_arrays(children, fields=fields, mask=nulls) if fields else nested
    if pa.types.is_map(kind):
        offsets = pa.array(nested.offsets.to_numpy())
        return pa.MapArray.from_arrays(
            offsets, change(nested.keys), change(nested.items), mask=nulls
        )
    ends = np.cumsum(nested.value_lengths().fill_null(0).to_numpy())
    offsets = pa.array(np.concatenate([[0], ends]), pa.int32())
    return pa.ListArray.from_arrays(offsets, change(nested.flatten()), mask=nulls)


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Each cell as text, a whole number without its point; null for NaN."""
    array = flat(column)
    if array.type == pa.string():
        return array
    if pa.types.is_floating(array.type):
        values = array.to_numpy(zero_copy_only=False)
        whole = (np.abs(values) < 2.0**63) & (values == np.floor(values))
        integers = pa.array(np.where(whole, values, 0).astype(np.int64)).cast(pa.string())
        return blank_out(pc.if_else(whole, integers, array.cast(pa.string())), np.isnan(values))
    try:
        return array.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # nested, or bytes that are no text
        return pa.array(map(_spelt_out, _times_as_text(array).to_pylist()), pa.string())


def _times_as_text(array: pa.Array) -> pa.Array:
    """Python's own dates end with the year 9999."""
    if pa.types.is_nested(array.type) and not pa.types.is_union(array.type):
        return with_children(array, _times_as_text)
    is_time = pa.types.is_date(array.type) or pa.types.is_timestamp(array.type)
    return array.cast(pa.string()) if is_time else array


def _spelt_out(cell: object) -> str | None:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return None if cell is None else str(cell)


def trim(text: pa.Array) -> pa.Array:
    return pc.utf8_trim(text, _PADDING)


def flags(booleans: pa.Array, if_null: bool = False) -> np.ndarray:
    return booleans.fill_null(if_null).to_numpy(zero_copy_only=False)


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Which cells the regular expression matches from end to end, in any letter case."""
    return flags(pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=True))


def blank_out(array: pa.Array, where: np.ndarray) -> pa.Array:
    return array.take(pa.array(np.arange(len(array)), mask=where)) if where.any() else array
