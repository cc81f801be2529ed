"""Turn a table into the matrix that a schema describes."""

import warnings
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from ..errors import CautiousWarning, InputError
from . import cells, numbers
from .kinds import Part, learn_schema
from .names import check_column_count, require
from .rows import Rows
from .schema import UNSEEN, Column, Schema

if TYPE_CHECKING:
    import pandas as pd

MISSING_FEATURE = "The model needs every feature that it was trained on: add or rename the column."
TOO_LARGE = 1e100  # squares of such values, summed over a table, would overflow


class Encoded(NamedTuple):
    """All the rows, and the cause for each bad one."""

    rows: Rows
    errors: dict[int, str]


def encode(schema: Schema, table: pa.Table, where: str = "The table") -> Encoded:
    """Encode the features, which `table` may hold in any order and among other columns."""
    wanted = [column.name for column in schema.columns]
    positions = require(table.column_names, wanted, where, MISSING_FEATURE)
    values = np.empty((table.num_rows, schema.width), order="F")
    errors: dict[int, str] = {}
    for column, position, place in zip(schema.columns, positions, schema.slices, strict=True):
        array = cells.flat(table.column(position))
        decimal = numbers.decimal_mark(table.field(position))
        if column.kind == "category":
            values[:, place.start] = _category_codes(column, array, decimal)
            continue
        read = _read(column, array, decimal)
        values[:, place] = read.values.reshape(-1, column.width)
        errors = _causes(column, array, read) | errors
    values[np.isnan(values)] = np.nan  # one bit pattern, so that equal values hash alike
    return Encoded(Rows(np.ascontiguousarray(values)), errors)


def learn_frame(frame: "pd.DataFrame") -> tuple[Schema, Rows]:
    """Choose the features of a DataFrame by the rules for a file, and encode them."""
    check_column_count(frame.shape[1], "X")
    names = [str(name) for name in frame.columns]
    require(names, names, "X", "")  # refuses a repeated name
    table = _frame_table(frame, list(range(len(names))))
    parts = {
        name: [Part(table[name], categorical=pa.types.is_dictionary(table[name].type))]
        for name in names
    }
    schema, notes = learn_schema(parts, "X", "drop it from X")
    for note in notes:
        warnings.warn(note, CautiousWarning, stacklevel=3)
    return schema, _encode_all(schema, table, frame)


def encode_frame(schema: Schema, frame: "pd.DataFrame") -> Rows:
    """Encode a DataFrame, and refuse it if a row is bad. A schema with no names goes by order."""
    if not schema.named and frame.shape[1] == schema.width:
        frame = frame.set_axis(schema.names, axis="columns")
    wanted = [column.name for column in schema.columns]
    positions = require([str(name) for name in frame.columns], wanted, "X", MISSING_FEATURE)
    return _encode_all(schema, _frame_table(frame, positions), frame)


def _encode_all(schema: Schema, table: pa.Table, frame: "pd.DataFrame") -> Rows:
    rows, errors = encode(schema, table, "X")
    if errors:
        shown = "; ".join(f"row {frame.index[row]}: {errors[row]}" for row in sorted(errors)[:3])
        raise InputError(
            f"{len(errors):,} of the rows of X cannot be used ({shown}). "
            "Correct those cells, make them missing, or leave the rows out."
        )
    return rows


def _frame_table(frame: "pd.DataFrame", positions: list[int]) -> pa.Table:
    arrays = [_series_array(frame.iloc[:, position]) for position in positions]
    return pa.table(arrays, names=[str(frame.columns[position]) for position in positions])


def _series_array(series: "pd.Series") -> pa.Array:
    if series.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {cells.quote(series.name)} of X.")
    if series.dtype.name.startswith("period"):
        series = series.dt.to_timestamp()
    if hasattr(series, "sparse"):
        series = series.sparse.to_dense()
    if series.dtype == "category" and series.cat.categories.dtype.name.startswith("interval"):
        series = series.cat.rename_categories(str)  # the bins of `pandas.cut`
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # objects of mixed types
        return pa.array(series.astype("string"), from_pandas=True)


def _read(column: Column, array: pa.Array, decimal: str | None) -> numbers.Numbers:
    if column.kind == "vector":
        return numbers.read_vectors(array, column.width)
    if column.kind == "boolean":
        return numbers.read_booleans(array)
    return numbers.read_numbers(array, decimal, column.unit)


def _category_codes(column: Column, array: pa.Array, decimal: str | None) -> np.ndarray:
    values, index = cells.distinct(array)
    keys = cells.category_key(values, decimal)
    known = pa.array(column.categories, pa.string())
    spellings = [cells.loose_key]
    if all(name.lower() in cells.TRUTHS for name in column.categories):
        spellings.append(cells.truth_key)  # DuckDB, for one, reads yes and no as booleans
    codes = cells.look_up(keys, known, spellings).astype(float)
    codes[(codes == UNSEEN) & cells.is_blank(keys)] = np.nan
    return codes[index]


def _causes(column: Column, array: pa.Array, read: numbers.Numbers) -> dict[int, str]:
    huge = (np.abs(read.values.reshape(-1, column.width)) > TOO_LARGE).any(axis=1)
    rows = np.flatnonzero(read.bad | huge)
    if not len(rows):
        return {}
    expected = {
        "number": f"a number in {column.unit}" if column.unit else "a number",
        "boolean": "true or false",
        "vector": f"a list of {column.width} numbers",
    }[column.kind]
    causes = {}
    for row, cell in zip(rows.tolist(), cells.as_text(array.take(rows)).to_pylist(), strict=True):
        if huge[row]:
            fault = "is infinite or too large"
        elif read.doubtful[row]:
            fault = "may have a decimal mark or a thousands mark; say which with --decimal"
        else:
            fault = f"is not {expected}"
        causes[row] = f"column {cells.quote(column.name)}: {cells.quote(cell)} {fault}"
    return causes
