"""Bring the many Arrow types, and the many spellings of one value, down to a few."""

import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Spellings that never mean anything but "no value", in lower case.
BLANKS = ("", "?", "n/a", "#n/a", "#na", "nan", "-nan", "<na>", "nat", "null", "(null)", "\\n")
# These mean "no value" among numbers and dates, but may also name a category.
MAYBE_BLANKS = ("na", "n.a.", "none", "nil", "missing", "-", "--", "\u2013", "\u2014", ".")
# What counts as "no value" among the numbers of a label, an id or a kept column.
NULLS = (*BLANKS, "na")

TRUTHS = {"true": True, "t": True, "yes": True, "y": True, "1": True}
TRUTHS |= {"false": False, "f": False, "no": False, "n": False, "0": False}

# Full-width digits, or NumPy's 2.000e+00. From E+11 on, a spreadsheet has rounded digits away.
_ODD_WHOLE_NUMBER = r"[\x{FF10}-\x{FF19}]{1,9}|-?\d(?:[.,]\d+)?e\+0\d"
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
        return _with_children(column, flat)
    return column.cast(kind)


def _with_children(nested: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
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
        return _with_children(array, _times_as_text)
    is_time = pa.types.is_date(array.type) or pa.types.is_timestamp(array.type)
    return array.cast(pa.string()) if is_time else array


def _spelt_out(cell: object) -> str | None:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return None if cell is None else str(cell)


def trim(text: pa.Array) -> pa.Array:
    return pc.utf8_trim(text, _PADDING)


def tidy(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Text without outer spaces, and with accents composed."""
    text = trim(as_text(column))
    beyond_ascii = ~flags(pc.string_is_ascii(text), True)
    if not beyond_ascii.any():
        return text
    # Composing is slow, and in most tables few cells need it.
    composed = pc.utf8_normalize(text.filter(beyond_ascii), "NFC")
    return pc.replace_with_mask(text, pa.array(beyond_ascii), composed)


def flags(booleans: pa.Array, if_null: bool = False) -> np.ndarray:
    return booleans.fill_null(if_null).to_numpy(zero_copy_only=False)


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Which cells the regular expression matches from end to end, in any letter case."""
    return flags(pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=True))


def is_blank(text: pa.Array, spellings: Sequence[str] = BLANKS + MAYBE_BLANKS) -> np.ndarray:
    """Which cells of trimmed text are null, or spell "no value"."""
    return flags(pc.is_in(pc.ascii_lower(text.fill_null("")), pa.array(spellings)))


def blank_out(array: pa.Array, where: np.ndarray) -> pa.Array:
    return array.take(pa.array(np.arange(len(array)), mask=where)) if where.any() else array


def distinct(column: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The different cells, null among them, and each row's index into those."""
    array = flat(column)
    if pa.types.is_nested(array.type) or pa.types.is_null(array.type):
        array = as_text(array)
    encoded = pc.dictionary_encode(array, null_encoding="encode")
    return encoded.dictionary, encoded.indices.to_numpy()


def category_key(column: pa.Array, decimal: str | None = None) -> pa.Array:
    """The one spelling of each cell: 1, 1.0 and "1" agree, and so do True and "TRUE"."""
    text = tidy(column)
    if decimal == ",":
        text = pc.replace_substring_regex(text, r"^(-?\d+),(\d+)$", r"\1.\2")
    if (odd := matches(text, _ODD_WHOLE_NUMBER)).any():
        usual = [_usual_spelling(cell) for cell in text.filter(odd).to_pylist()]
        text = pc.replace_with_mask(text, odd, pa.array(usual, pa.string()))
    text = pc.replace_substring_regex(text, r"^(-?\d+)\.0+$", r"\1")
    return pc.if_else(matches(text, "true|false"), pc.ascii_lower(text), text)


def _usual_spelling(number: str) -> str:
    value = float(number.replace(",", "."))
    return f"{value:.0f}" if value.is_integer() else number


def loose_key(keys: pa.Array) -> pa.Array:
    """Also ignore letter case, letter width, line ends, padding zeros and a full stop."""
    text = pc.utf8_lower(pc.utf8_normalize(keys, "NFKC"))
    text = pc.replace_substring_regex(text, r"\r\n?", "\n")
    text = pc.replace_substring_regex(text, r"([^.])\.$", r"\1")
    text = pc.replace_substring_regex(text, r"^0+(\d+)$", r"\1")
    return pc.replace_substring_regex(text, r"^(-?\d+\.\d*[1-9])0+$", r"\1")


def truth_key(keys: pa.Array) -> pa.Array:
    """Also ignore which word stands for true or false."""
    text = pc.replace_substring_regex(keys, "^(true|yes|t|y)$", "1")
    return pc.replace_substring_regex(text, "^(false|no|f|n)$", "0")


def looser_spellings(known: pa.Array) -> list[Callable[[pa.Array], pa.Array]]:
    """For `look_up`: the ways in which a category or a label may differ from its `category_key`."""
    # DuckDB, for one, reads yes and no as booleans.
    are_truths = flags(pc.is_in(pc.utf8_lower(known), pa.array(list(TRUTHS)))).all()
    return [loose_key, truth_key] if are_truths else [loose_key]


def look_up(
    cells: pa.Array, known: pa.Array, spellings: Iterable[Callable[[pa.Array], pa.Array]]
) -> np.ndarray:
    """Each cell's index in `known`, or -1.

    A cell that is not found is tried again in each of the ever looser `spellings`, but never in
    one that two known values share.
    """
    found = pc.index_in(cells, known).fill_null(-1).to_numpy().astype(np.int64)
    for respell in spellings:
        if (flags(cells.is_null()) | (found >= 0)).all():
            break
        cells, known = respell(cells), respell(known)
        keys = known.to_pylist()
        counts = Counter(keys)
        unique = blank_out(known, np.array([counts[key] > 1 for key in keys], dtype=bool))
        again = pc.index_in(cells, unique, skip_nulls=True).fill_null(-1).to_numpy()
        found = np.where(found >= 0, found, again)
    return found


def quote(cell: object, limit: int = 60) -> str:
    """A cell or a name, short and harmless enough for a message."""
    text = str(cell)
    return repr(text if len(text) <= limit else text[: limit - 3] + "...")


def quote_all(cells: Sequence[object], limit: int = 8) -> str:
    more = f" and {len(cells) - limit:,} more" if len(cells) > limit else ""
    return ", ".join(quote(cell) for cell in cells[:limit]) + more
