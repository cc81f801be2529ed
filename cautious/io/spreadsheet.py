"""Write CSV that a spreadsheet opens without running any cell as a formula."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from . import arrays
from .locations import Location

REVIEW_COLUMN = "prediction_set"  # marks a file that `cautious review` wrote
SET_SEPARATOR = " | "

# Apostrophes count as part of the start, so that taking one off again restores any cell.
_FORMULA_START = r"'*(?:[\t\r\n]|\s*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}])"
_NEGATIVE_NUMBER = r"-\d+(?:\.\d+)?(?:e[+-]?\d+)?"
_SET_COLUMNS = ("prediction_set", "conformal_set")


def write_sheet(tables: Iterator[pa.Table], target: Location) -> int:
    """Write CSV or else Parquet, as the name says, and give the number of rows. There is at least
    one table, and only one is held at a time."""
    first = next(tables)
    with target.writing() as sink:
        if target.name.lower().endswith(".csv"):
            return write_csv(chain([first], tables), sink)
        with pq.ParquetWriter(sink, first.schema) as writer:
            n_rows = 0
            for table in chain([first], tables):
                writer.write_table(table)
                n_rows += len(table)
        return n_rows


def write_csv(tables: Iterable[pa.Table], sink: IO[bytes]) -> int:
    """Write tables with the same columns as one file, which reads back with the same values."""
    n_rows = 0
    for number, table in enumerate(tables):
        if number == 0:
            sink.write(codecs.BOM_UTF8)  # without it, Excel assumes a local encoding
        columns = map(_writable, table.column_names, table.columns)
        names = guard(pa.array(table.column_names, pa.string())).to_pylist()
        content = pa.BufferOutputStream()
        options = pa.csv.WriteOptions(include_header=number == 0)
        pa.csv.write_csv(pa.Table.from_arrays(list(columns), names=names), content, options)
        sink.write(content.getvalue())
        n_rows += len(table)
    return n_rows


def guard(text: pa.Array) -> pa.Array:
    """Put an apostrophe before each cell that a spreadsheet would take for a formula."""
    guarded = pc.replace_substring_regex(text, f"^({_FORMULA_START})", r"'\1")
    return pc.if_else(arrays.matches(text, _NEGATIVE_NUMBER), text, guarded)


def unguard(text: pa.Array) -> pa.Array:
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    return pc.replace_substring_regex(text, f"^'({_FORMULA_START})", r"\1")


def _writable(name: str, column: pa.ChunkedArray) -> pa.Array:
    array = arrays.flat(column)
    kind = array.type
    if pa.types.is_floating(kind):
        array = array.cast(pa.float64())  # the short form of a float32 reads back as another value
        if not pc.any(pc.is_inf(array)).as_py():
            return array
    elif pa.types.is_duration(kind):
        return pa.array(
            array.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"), from_pandas=True
        )
    elif arrays.is_number(kind) or kind == pa.bool_():
        return array
    return guard(_joined(name, array) if arrays.is_list(kind) else arrays.as_text(array))


def _joined(name: str, lists: pa.Array) -> pa.Array:
    items = lists.values
    is_vector = arrays.is_number(items.type) and name not in _SET_COLUMNS
    if is_vector and pa.types.is_floating(items.type):
        items = items.cast(pa.float64())
    text = arrays.as_text(items).fill_null("nan" if is_vector else "")
    offsets = pa.array(lists.offsets.to_numpy())
    regrouped = pa.ListArray.from_arrays(offsets, text, mask=lists.is_null())
    if is_vector:
        return pc.binary_join_element_wise("[", pc.binary_join(regrouped, ", "), "]", "")
    return pc.binary_join(regrouped, SET_SEPARATOR)
