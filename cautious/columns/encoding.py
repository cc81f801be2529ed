"""Turn a table into the matrix that a schema describes."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ..errors import CautiousWarning, InputError
from ..io.names import check_column_count
from . import cells, dates
from .chunks import Chunk, Moments, Parsed, decimal_mark
from .frames import frame_table
from .kinds import date, learn_schema, read_column
from .names import locate, require
from .objects import Objects
from .rows import Rows
from .schema import TOO_LARGE, Column, Schema

if TYPE_CHECKING:
    import pandas as pd

MISSING_FEATURE = "The model needs every feature that it was trained on: add or rename the column."


@dataclass(frozen=True)
class Encoded:
    """All the rows, and the cause for each bad one. `unreadable` names the optional columns that
    held nonsense, which counts as null."""

    rows: Rows
    errors: dict[int, str]
    unreadable: tuple[str, ...] = ()


class _Cells:
    """Gives each feature its cells of a table, and parses nested objects only once."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table
        self._objects: dict[tuple[int | None, tuple[str, ...]], Objects] = {}

    def of(self, column: Column, position: int | None) -> Chunk:
        chunk = Chunk(pa.nulls(len(self._table)))
        if position is not None:
            decimal = decimal_mark(self._table.field(position))
            chunk = Chunk(cells.flat(self._table.column(position)), decimal)
        for depth, key in enumerate(column.path):
            parent = position, column.path[:depth]
            chunk = self._objects.setdefault(parent, Objects(chunk)).field(key)
        return chunk


def find_features(
    schema: Schema, names: Sequence[str], where: str, remedy: str = MISSING_FEATURE
) -> list[int | None]:
    """The position of each feature among `names`, or None for an optional one that is absent."""
    found = dict(zip(schema.inputs, locate(names, schema.inputs, where), strict=True))
    needed = list(dict.fromkeys(c.input for c in schema.columns if not c.optional))
    if any(found[name] is None for name in needed):
        require(names, needed, where, remedy)
    return [found[column.input] for column in schema.columns]


def date_signs(
    schema: Schema, table: pa.Table, earlier: Mapping[str, date.Signs] | None = None
) -> dict[str, date.Signs]:
    """How the table writes each feature of dates that it has, added to what `earlier` ones did."""
    signs = dict(earlier or {})
    columns = [column for column in schema.columns if column.kind == "date"]
    inputs = schema.inputs if columns else []
    found = dict(zip(inputs, locate(table.column_names, inputs, "The input"), strict=True))
    for column in columns:
        if (at := found[column.input]) is not None:
            own = date.signs(column, _Cells(table).of(column, at))
            signs[column.name] = own.plus(signs.get(column.name, date.Signs()))
    return signs


def encode(
    schema: Schema,
    table: pa.Table,
    where: str = "The table",
    signs: Mapping[str, date.Signs] | None = None,
) -> Encoded:
    """Encode the features, which `table` may hold in any order and among other columns.

    If the table is only some rows of a night, `signs` are the whole night's `date_signs`.
    """
    positions = find_features(schema, table.column_names, where)
    values = np.empty((table.num_rows, schema.width), order="F")
    texts, unreadable = [], []
    errors: dict[int, str] = {}
    moments: dict[str, Moments] = {}
    source = _Cells(table)
    columns = date.as_written(schema.columns, date_signs(schema, table) if signs is None else signs)
    for column, at, place in zip(columns, positions, schema.slices, strict=True):
        if column.between:
            values[:, place.start] = date.days_between(*(moments[n] for n in column.between))
            continue
        chunk = source.of(column, at)
        parsed = read_column(column, chunk)
        values[:, place] = parsed.values.reshape(-1, column.width)
        if parsed.text is not None:
            texts.append(parsed.text)
        if parsed.moments is not None:
            moments[column.name] = parsed.moments
        if column.optional and parsed.bad.any():
            unreadable.append(column.name)
        elif column.kind != "category":  # a new level is no fault
            errors = _causes(column, chunk.array, parsed) | errors
    values[np.isnan(values)] = np.nan  # one bit pattern, so that equal values hash alike
    return Encoded(Rows(np.ascontiguousarray(values), tuple(texts)), errors, tuple(unreadable))


def learn_frame(
    frame: "pd.DataFrame",
    kinds: Mapping[str, str] | None = None,
    texts: bool = True,
    time: str | None = None,
) -> tuple[Schema, Rows]:
    """Choose the features of a DataFrame by the rules for a file, and encode them."""
    check_column_count(frame.shape[1], "X")
    names = [str(name) for name in frame.columns]
    require(names, names, "X", "")  # refuses a repeated name
    table = frame_table(frame, range(len(names)))
    chunks = {
        name: [Chunk.of(table, name, pa.types.is_dictionary(table[name].type))] for name in names
    }
    schema, notes = learn_schema(chunks, "X", "drop it from X", kinds, texts, time)
    for note in notes:
        warnings.warn(note, CautiousWarning, stacklevel=3)
    return replace(schema, frame_names=tuple(names)), _encode_all(schema, table, frame)


def encode_frame(schema: Schema, frame: "pd.DataFrame") -> Rows:
    """Encode a DataFrame, and refuse it if a row is bad. A schema with no names goes by order."""
    names = schema.inputs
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
        schema, frame_table(frame, sorted({at for at in positions if at is not None})), frame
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
    found = zip(schema.inputs, locate(table.column_names, schema.inputs, "X"), strict=True)
    if absent := [name for name, at in found if at is None] + list(unreadable):
        message = (
            f"X lacks, or has unreadable cells in, {cells.quote_all(absent)}. They count as null."
        )
        if any(column.kind == "date" and column.name in unreadable for column in schema.columns):
            message += f" {dates.DATE_ADVICE}"
        warnings.warn(message, CautiousWarning, stacklevel=5)
    return rows


def _causes(column: Column, array: pa.Array, parsed: Parsed) -> dict[int, str]:
    """For each row whose cell cannot be used, why."""
    huge = (np.abs(parsed.values.reshape(-1, column.width)) > TOO_LARGE).any(axis=1)
    rows = np.flatnonzero(parsed.bad | huge)
    if not len(rows):
        return {}
    expected = {
        "number": f"a number in {column.unit}" if column.unit else "a number",
        "boolean": "true or false",
        "vector": f"a list of {column.width} numbers",
    }
    causes = {}
    for row, cell in zip(rows.tolist(), cells.as_text(array.take(rows)).to_pylist(), strict=True):
        fault = f"is not {expected.get(column.kind, 'a ' + column.kind)}"
        if huge[row]:
            fault = "is infinite or too large"
        elif parsed.ambiguous[row]:
            fault = "may have a decimal mark or a thousands mark; say which with --decimal"
        causes[row] = f"column {cells.quote(column.name)}: {cells.quote(cell)} {fault}"
    return causes
