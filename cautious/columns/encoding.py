"""Turn a table into the matrix that a schema describes."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import CautiousWarning, InputError
from ..io.names import check_column_count
from . import cells, dates, numbers
from .guessing import Part
from .kinds import learn_schema
from .names import locate, require
from .rows import Rows
from .schema import UNSEEN, Column, Schema

if TYPE_CHECKING:
    import pandas as pd

MISSING_FEATURE = "The model needs every feature that it was trained on: add or rename the column."
TOO_LARGE = 1e100  # squares of such values, summed over a table, would overflow


@dataclass(frozen=True)
class Encoded:
    """All the rows, and the cause for each bad one. `unreadable` names the optional columns that
    held nonsense, which counts as null."""

    rows: Rows
    errors: dict[int, str]
    unreadable: tuple[str, ...] = ()


def find_features(
    schema: Schema, names: Sequence[str], where: str, remedy: str = MISSING_FEATURE
) -> list[int | None]:
    """The position of each feature among `names`, or None for an optional one that is absent."""
    positions = locate(names, [column.name for column in schema.columns], where)
    found = zip(schema.columns, positions, strict=True)
    if any(at is None and not column.optional for column, at in found):
        require(names, [c.name for c in schema.columns if not c.optional], where, remedy)
    return positions


def encode(schema: Schema, table: pa.Table, where: str = "The table") -> Encoded:
    """Encode the features, which `table` may hold in any order and among other columns."""
    positions = find_features(schema, table.column_names, where)
    values = np.empty((table.num_rows, schema.width), order="F")
    texts, unreadable = [], []
    errors: dict[int, str] = {}
    for column, position, place in zip(schema.columns, positions, schema.slices, strict=True):
        if position is None:
            array, decimal = pa.nulls(table.num_rows), None
        else:
            array = cells.flat(table.column(position))
            decimal = numbers.decimal_mark(table.field(position))
        if column.kind == "text" or column.has_words:
            texts.append(_text(array))
        if column.kind == "text":
            values[:, place.start] = pc.utf8_length(texts[-1]).to_numpy(zero_copy_only=False)
        elif column.kind == "category":
            values[:, place.start] = _category_codes(column, array, decimal)
        elif column.kind == "date":
            moments = dates.read_moments(array, column.date_order, decimal)
            values[:, place] = dates.calendar_parts(moments.seconds, column.parts)
            if moments.bad.any():
                unreadable.append(column.name)
        else:
            read = _read(column, array, decimal)
            values[:, place] = read.values.reshape(-1, column.width)
            errors = _causes(column, array, read) | errors
    values[np.isnan(values)] = np.nan  # one bit pattern, so that equal values hash alike
    return Encoded(Rows(np.ascontiguousarray(values), tuple(texts)), errors, tuple(unreadable))


def learn_frame(
    frame: "pd.DataFrame", kinds: Mapping[str, str] | None = None, texts: bool = True
) -> tuple[Schema, Rows]:
    """Choose the features of a DataFrame by the rules for a file, and encode them."""
    check_column_count(frame.shape[1], "X")
    names = [str(name) for name in frame.columns]
    require(names, names, "X", "")  # refuses a repeated name
    table = _frame_table(frame, range(len(names)))
    parts = {
        name: [Part(table[name], categorical=pa.types.is_dictionary(table[name].type))]
        for name in names
    }
    schema, notes = learn_schema(parts, "X", "drop it from X", kinds, texts)
    for note in notes:
        warnings.warn(note, CautiousWarning, stacklevel=3)
    return replace(schema, frame_names=tuple(names)), _encode_all(schema, table, frame)


def encode_frame(schema: Schema, frame: "pd.DataFrame") -> Rows:
    """Encode a DataFrame, and refuse it if a row is bad. A schema with no names goes by order."""
    names = [column.name for column in schema.columns]
    if not schema.named and not set(names) <= set(frame.columns):
        if frame.shape[1] != len(names):
            raise InputError(
                f"X has {frame.shape[1]} columns, but the model was fitted on an array of "
                f"{len(names)}. "
                "Give just those, in the same order, or fit on a DataFrame."
            )
        frame = frame.set_axis(names, axis="columns")
    positions = find_features(schema, [str(name) for name in frame.columns], "X")
    return _encode_all(
        schema, _frame_table(frame, [at for at in positions if at is not None]), frame
    )


def _encode_all(schema: Schema, table: pa.Table, frame: "pd.DataFrame") -> Rows:
    if not table.num_columns:
        raise InputError(f"X has none of the model's columns. {MISSING_FEATURE}")
    encoded = encode(schema, table, "X")
    rows, errors, unreadable = encoded.rows, encoded.errors, encoded.unreadable
    if errors:
        shown = "; ".join(f"row {frame.index[row]}: {errors[row]}" for row in sorted(errors)[:3])
        raise InputError(
            f"{len(errors):,} of the rows of X cannot be used ({shown}). "
            "Correct those cells, make them missing, or leave the rows out."
        )
    found = zip(schema.columns, find_features(schema, table.column_names, "X"), strict=True)
    if absent := [column.name for column, at in found if at is None] + list(unreadable):
        message = (
            f"X lacks, or has unreadable cells in, {cells.quote_all(absent)}. They count as null."
        )
        if unreadable:
            message += f" {dates.DATE_ADVICE}"
        warnings.warn(message, CautiousWarning, stacklevel=5)
    return rows


def _frame_table(frame: "pd.DataFrame", positions: Sequence[int]) -> pa.Table:
    every = [series for _, series in frame.items()]
    arrays = [_series_array(every[position]) for position in positions]
    return pa.table(arrays, names=[str(every[position].name) for position in positions])


def _series_array(series: "pd.Series") -> pa.Array:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
        return pa.array(series.to_numpy(), from_pandas=True)  # spares Arrow a look at the Series
    if hasattr(series.array, "__arrow_array__") and series.dtype.name in ("str", "string"):
        return series.array.__arrow_array__()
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


def _text(array: pa.Array) -> pa.Array:
    """Null where the cell is blank, as CSV cannot tell empty text from none."""
    text = cells.tidy(array)
    short = np.flatnonzero(cells.flags(pc.less(pc.binary_length(text), 7)))
    blank = np.zeros(len(text), dtype=bool)
    blank[short] = cells.is_blank(text.take(short), (*cells.BLANKS, "na"))
    return cells.blank_out(text, blank).cast(pa.large_string())


def _category_codes(column: Column, array: pa.Array, decimal: str | None) -> np.ndarray:
    """Nearly all cells are spelt as in training, and only the rest go the long way."""
    if array.type != pa.string():
        return _respelt_codes(column, array, decimal)
    found = pc.index_in(array, column.levels)
    codes = found.to_numpy(zero_copy_only=False).astype(np.float64)
    if found.null_count > array.null_count:
        others = np.flatnonzero(np.isnan(codes))
        codes[others] = _respelt_codes(column, array.take(others), decimal)
    return codes


def _respelt_codes(column: Column, array: pa.Array, decimal: str | None) -> np.ndarray:
    values, index = cells.distinct(array)
    keys = cells.category_key(values, decimal)
    codes = cells.look_up(keys, column.levels, cells.looser_spellings(column.levels)).astype(float)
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
