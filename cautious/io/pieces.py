"""Read one piece of the input: the features to score, the columns to carry and the bad rows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..columns import cells, numbers, passthrough
from ..columns.encoding import encode
from ..columns.labels import class_codes
from ..columns.rows import Rows
from ..metrics import UNLABELLED
from .batches import Batch, merge_small
from .files import SourceFile
from .locations import Location
from .parquet import ParquetTable
from .reading import open_table
from .request import ERROR, ORIGIN, Request

STAGED_ERROR = "cautious.error"  # the column in which a staged file keeps what was wrong with a row


class Piece(NamedTuple):
    """`rows`, `codes` and `carried` are the good rows, and `rejected` has all the others."""

    rows: Rows
    codes: np.ndarray
    carried: pa.Table
    rejected: pa.Table


def read_piece(piece: dict[str, Any], request: Request) -> Piece:
    """Read a piece of a `Plan`. Every row comes back once, as good or as rejected."""
    kinds = _carried_types(piece, request)
    blocks: list[Rows] = []
    codes = np.full(piece["rows"], UNLABELLED)
    columns: dict[str, list[pa.Array]] = {name: [] for name in kinds}
    errors: dict[int, str] = {}
    batches = (batch for segment in piece["segments"] for batch in _read(segment, request))
    start = 0
    for table, _, faults in merge_small(batches):
        place = slice(start, start + len(table))
        positions = request.find_in(table.column_names, "The input")
        block, bad_features = encode(request.schema, table)
        blocks.append(block)
        for name, kind in kinds.items():
            if name not in positions.carried:
                columns[name].append(pa.nulls(len(table), kind))
                continue
            at = positions.carried[name]
            column, decimal = cells.flat(table.column(at)), numbers.decimal_mark(table.field(at))
            converted, failed = passthrough.convert(column, kind, decimal)
            if name == request.label:
                codes[place] = class_codes(column, request.classes, decimal)
                converted = _as_classes(converted, codes[place], request.classes)
            else:
                faults = _misfits(name, column, failed, kind) | faults
            columns[name].append(converted)
        errors |= {start + row: cause for row, cause in (bad_features | faults).items()}
        start = place.stop
    if start != piece["rows"]:
        raise RuntimeError(f"A piece was planned with {piece['rows']} rows, but has {start}.")
    table = _origin(piece)
    for name, kind in kinds.items():
        table = table.append_column(
            request.output_name(name), pa.chunked_array(columns[name], kind)
        )
    rows = Rows.concatenate(blocks) if blocks else request.schema.no_rows()
    return _part_good_from_bad(rows, codes, table, errors)


def _carried_types(piece: dict[str, Any], request: Request) -> dict[str, pa.DataType]:
    kinds = {name: passthrough.type_from_text(text) for name, text in piece["kept"].items()}
    kinds |= {request.id: request.id_type, request.label: request.classes.type}
    return {name: kinds[name] for name in request.carried}


def _read(segment: dict[str, Any], request: Request) -> Iterator[Batch]:
    rows = segment["start"], segment["start"] + segment["rows"]
    file = SourceFile.from_json(segment["file"])
    if segment["staged"] is None:
        with open_table(file, request.text) as table:
            yield from table.batches(request.find_in(table.names, file.path).all, rows)
        return
    with Location.parse(segment["staged"]).open() as source:
        staged = ParquetTable(file, source)
        for batch in staged.batches(range(len(staged.names)), *rows):
            causes = cells.flat(batch.table[STAGED_ERROR])
            faulty = np.flatnonzero(cells.flags(causes.is_valid())).tolist()
            errors = dict(zip(faulty, causes.drop_null().to_pylist(), strict=True))
            yield Batch(batch.table.drop_columns(STAGED_ERROR), batch.first_row, errors)


def _as_classes(labels: pa.Array, codes: np.ndarray, classes: pa.Array) -> pa.Array:
    """Known labels as the model spells them, unknown ones as they came, and null for none."""
    known = classes.take(pa.array(codes, mask=codes < 0))
    return cells.blank_out(pc.coalesce(known, labels), codes == UNLABELLED)


def _misfits(name: str, column: pa.Array, failed: np.ndarray, kind: pa.DataType) -> dict[int, str]:
    shown = cells.as_text(column.filter(failed)).to_pylist()
    return {
        row: f"column {cells.quote(name)}: {cells.quote(cell)} does not fit {kind}, the type that "
        "this column has in the result"
        for row, cell in zip(np.flatnonzero(failed).tolist(), shown, strict=True)
    }


def _origin(piece: dict[str, Any]) -> pa.Table:
    segments = piece["segments"]
    counts = np.array([segment["rows"] for segment in segments], dtype=np.int64)
    firsts = np.array([segment["source_row"] for segment in segments], dtype=np.int64)
    paths = pa.array([segment["file"]["path"] for segment in segments], pa.string())
    rows, owner = np.arange(piece["rows"]), np.repeat(np.arange(len(segments)), counts)
    source_rows = rows + (firsts - (np.cumsum(counts) - counts))[owner]
    return pa.table([piece["first_row_id"] + rows, paths.take(owner), source_rows], schema=ORIGIN)


def _part_good_from_bad(
    rows: Rows, codes: np.ndarray, table: pa.Table, errors: dict[int, str]
) -> Piece:
    bad = np.array(sorted(errors), dtype=np.int64)
    causes = pa.array([errors[row] for row in bad.tolist()], pa.string())
    rejected = table.take(bad).append_column(ERROR, causes)
    if not errors:
        return Piece(rows, codes, table, rejected)
    good = np.delete(np.arange(len(rows)), bad)
    return Piece(rows[good], codes[good], table.take(good), rejected)
