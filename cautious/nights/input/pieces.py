"""Read one piece of the input: the features, the columns to pass on, and the bad rows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...columns import cells, numbers, passthrough
from ...columns.encoding import encode
from ...columns.labels import class_codes
from ...columns.names import name_key
from ...columns.rows import Rows
from ...columns.schema import UNSEEN, Schema
from ...decisions.costs import read_scales
from ...io.batches import Batch, merge_small
from ...io.locations import Location
from ...io.parquet import ParquetTable
from ...io.reading import open_table
from ...metrics import UNLABELLED
from .plan import Piece, Segment
from .request import ERROR, ORIGIN, Positions, Request

STAGED_ERROR = "cautious.error"  # the column in which a staged file keeps what was wrong with a row


class PieceData(NamedTuple):
    """`rows`, `codes` and `passthrough` are the good rows, and `rejected` has all the others.

    `unreadable` names the optional features in which nonsense was taken for null. `new_levels`
    has, for each category with any, the good rows' cells that training did not meet.
    """

    rows: Rows
    codes: np.ndarray
    passthrough: pa.Table
    rejected: pa.Table
    unreadable: tuple[str, ...]
    new_levels: dict[str, pa.Array]
    cost_scales: np.ndarray | None  # of the good rows, if the request names a column


def read_piece(piece: Piece, request: Request) -> PieceData:
    """Read a piece of a `Plan`. Every row comes back once, as good or as rejected."""
    kinds = _passthrough_types(piece, request)
    blocks: list[Rows] = []
    codes = np.full(piece.n_rows, UNLABELLED)
    scales = np.ones(piece.n_rows) if request.cost_scale else None
    columns: dict[str, list[pa.Array]] = {name: [] for name in kinds}
    errors: dict[int, str] = {}
    unreadable: set[str] = set()
    new_levels: dict[str, list[pa.Array]] = {}
    batches = (batch for segment in piece.segments for batch in _read(segment, request))
    start = 0
    for table, _, faults in merge_small(batches):
        place = slice(start, start + len(table))
        positions = request.find_in(table.column_names, "The input")
        encoded = encode(request.schema, table, signs=piece.date_signs)
        blocks.append(encoded.rows)
        unreadable.update(encoded.unreadable)
        for name, kind in kinds.items():
            if name not in positions.passthrough:
                columns[name].append(pa.nulls(len(table), kind))
                continue
            at = positions.passthrough[name]
            column, decimal = cells.flat(table.column(at)), numbers.decimal_mark(table.field(at))
            if name == request.label:
                codes[place], converted = _read_labels(column, request, decimal)
            else:
                converted, failed = passthrough.convert(column, kind, decimal)
                faults = _misfits(name, column, failed, kind) | faults
            columns[name].append(converted)
            if scales is not None and name_key(name) == name_key(str(request.cost_scale)):
                scales[place], unusable = read_scales(name, column, decimal)
                faults = unusable | faults
        faults = encoded.errors | faults
        errors |= {start + row: cause for row, cause in faults.items()}
        for name, unseen in _unseen_cells(table, positions, encoded.rows, faults, request.schema):
            new_levels.setdefault(name, []).append(unseen)
        start = place.stop
    if start != piece.n_rows:
        raise RuntimeError(f"A piece was planned with {piece.n_rows} rows, but has {start}.")
    table = _origin(piece)
    for name, kind in kinds.items():
        table = table.append_column(
            request.output_name(name), pa.chunked_array(columns[name], kind)
        )
    rows = Rows.concatenate(blocks) if blocks else request.schema.no_rows()
    bad = np.array(sorted(errors), dtype=np.int64)
    causes = pa.array([errors[row] for row in bad.tolist()], pa.string())
    rejected = table.take(bad).append_column(ERROR, causes)
    if errors:
        good = np.delete(np.arange(len(rows)), bad)
        rows, codes, table = rows[good], codes[good], table.take(good)
        scales = None if scales is None else scales[good]
    levels = {name: pa.concat_arrays(parts) for name, parts in new_levels.items()}
    return PieceData(rows, codes, table, rejected, tuple(sorted(unreadable)), levels, scales)


def _unseen_cells(
    table: pa.Table, positions: Positions, rows: Rows, bad: Iterable[int], schema: Schema
) -> Iterator[tuple[str, pa.Array]]:
    for column, at, place in zip(schema.columns, positions.features, schema.slices, strict=True):
        if column.kind == "category":
            unseen = rows.values[:, place.start] == UNSEEN
            unseen[list(bad)] = False
            if unseen.any():
                yield column.name, cells.as_text(table.column(at).filter(unseen))


def _passthrough_types(piece: Piece, request: Request) -> dict[str, pa.DataType]:
    return {
        name: request.classes.type
        if name == request.label
        else passthrough.type_from_text(piece.types[name])
        for name in request.passthrough
    }


def _read(segment: Segment, request: Request) -> Iterator[Batch]:
    rows, file = (segment.start, segment.start + segment.n_rows), segment.file
    if segment.staged is None:
        with open_table(file, request.text, request.expected) as table:
            yield from table.batches(request.find_in(table.names, file.path).all, rows)
        return
    copy = Location.parse(segment.staged)
    with pa.BufferReader(copy.read_bytes()) if copy.is_remote else copy.open() as source:
        staged = ParquetTable(replace(file, path=segment.staged), source)
        first_row = segment.source_row
        for copied, _ in staged.batches(range(len(staged.names)), *rows):
            causes = cells.flat(copied[STAGED_ERROR])
            faulty = np.flatnonzero(cells.flags(causes.is_valid())).tolist()
            errors = dict(zip(faulty, causes.drop_null().to_pylist(), strict=True))
            yield Batch(copied.drop_columns(STAGED_ERROR), first_row, errors)
            first_row += len(copied)


def _read_labels(
    column: pa.Array, request: Request, decimal: str | None
) -> tuple[np.ndarray, pa.Array]:
    """The codes, and the labels: known ones as the model spells them, and null for none."""
    values, index = cells.distinct(column)
    classes = request.classes
    codes = class_codes(values, classes, decimal, request.class_table)
    known = classes.take(pa.array(codes, mask=codes < 0))
    labels = pc.coalesce(known, passthrough.convert(values, classes.type, decimal)[0])
    return codes[index], cells.blank_out(labels, codes == UNLABELLED).take(index)


def _misfits(name: str, column: pa.Array, failed: np.ndarray, kind: pa.DataType) -> dict[int, str]:
    if not failed.any():
        return {}
    shown = cells.as_text(column.filter(failed)).to_pylist()
    return {
        row: f"column {cells.quote(name)}: {cells.quote(cell)} does not fit {kind}, the type that "
        "this column has in the result"
        for row, cell in zip(np.flatnonzero(failed).tolist(), shown, strict=True)
    }


def _origin(piece: Piece) -> pa.Table:
    segments = piece.segments
    counts = np.array([segment.n_rows for segment in segments], dtype=np.int64)
    firsts = np.array([segment.source_row for segment in segments], dtype=np.int64)
    paths = pa.array([segment.file.path for segment in segments], pa.string())
    rows, owner = np.arange(piece.n_rows), np.repeat(np.arange(len(segments)), counts)
    source_rows = rows + (firsts - (np.cumsum(counts) - counts))[owner]
    return pa.table([piece.first_row_id + rows, paths.take(owner), source_rows], schema=ORIGIN)
