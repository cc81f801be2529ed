"""The first look at the files to score: check their columns, count their rows, settle their types.

Only Parquet can be entered in the middle, and only at the start of a row group. Any other file, and
one whose groups are far larger than a piece, is streamed once into Parquet files of a piece's size.
"""

import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import pyarrow as pa

from ...columns import cells, numbers, passthrough
from ...columns.encoding import date_signs
from ...columns.labels import class_codes
from ...errors import InputError
from ...io.batches import Batch, merge_small
from ...io.files import SourceFile
from ...io.locations import Location
from ...io.parquet import ParquetTable
from ...io.reading import InputTable, open_table
from ...metrics import UNKNOWN
from ...training.signatures import digest
from .pieces import STAGED_ERROR, read_piece
from .plan import Part, Survey, plan_rows
from .request import Positions, Request

MAX_GROUP_ROWS = 1 << 18
_MAX_GROUP_BYTES = 128 << 20
_MAX_PIECES_IN_GROUP = 4  # each decodes the group from its start
_SMALL_GROUP_ROWS = 16_384
_SMALL_DOWNLOAD_BYTES = 1 << 20
_FOOTER_REQUEST_BYTES = 1 << 16  # the least that Arrow asks for
_FILES_COMPARED = 20
_LABELS_SHOWN = 3


class PieceSize(NamedTuple):
    """How large the pieces will be. `rule` gives their rows from those of the whole input."""

    rule: Callable[[int], int] = lambda n_rows: 1 << 16
    input_bytes: int = 0

    def estimate(self, file: SourceFile, n_rows: int) -> int:
        """Takes the other files to have as many rows to the byte as this one."""
        return self.rule(n_rows * max(self.input_bytes, file.size) // file.size)


def survey_files(
    files: Sequence[SourceFile], request: Request, staging: Location, size: PieceSize | None = None
) -> list[Survey]:
    """One record for each file, for `plan_pieces`."""
    surveys: list[Survey] = []
    for file in files:
        # One known label settles the matter, so the later files need not be searched.
        survey = Survey(file=file, has_known_label=bool(surveys) and surveys[-1].has_known_label)
        with open_table(file, request.text, request.expected, allow_incomplete=True) as table:
            if not table.is_blank:
                _Surveyor(table, request, survey).run(staging, size or PieceSize())
            survey.warnings, survey.incomplete = table.warnings, table.incomplete
        survey.was_trained_on = len(surveys) < _FILES_COMPARED and _was_trained_on(survey, request)
        surveys.append(survey)
    return surveys


class _Surveyor:
    """Fills in the survey of one open file."""

    def __init__(self, table: InputTable, request: Request, survey: Survey) -> None:
        self._table, self._request, self._survey = table, request, survey
        self._positions = request.find_in(table.names, table.file.path)
        self._kept = dict.fromkeys(request.keep, pa.null())

    def run(self, staging: Location, size: PieceSize) -> None:
        table, request, survey = self._table, self._request, self._survey
        positions = self._positions
        _check_types(table, positions, request)
        features = zip(request.schema.columns, positions.features, strict=True)
        survey.absent = [column.input for column, at in features if at is None]
        parts = _parts_in_place(table, positions, size)
        if parts is None:
            survey.parts = self._stage(staging, size)
        else:
            survey.parts = parts
            self._look_in_place()
            self._look_at_dates_in_place()
        survey.kept_types = {name: passthrough.type_to_text(k) for name, k in self._kept.items()}

    def _stage(self, staging: Location, size: PieceSize) -> list[Part]:
        table = self._table
        parts: list[Part] = []
        stem = hashlib.sha256(table.file.path.encode()).hexdigest()[:20]
        for batch in merge_small(table.batches(self._positions.all)):
            rows, causes = _with_causes(batch)
            sound = batch.table.filter(causes.is_null()) if batch.errors else batch.table
            self._look_at(sound, self._positions.all)
            self._look_at_dates(sound)
            n_rows = sum(table.stored.group_rows or [batch.first_row + len(rows)])
            step = size.estimate(table.file, n_rows)
            step = step if staging.is_remote else max(step, _SMALL_GROUP_ROWS)
            for start in range(0, len(rows), step):
                target, part = staging / f"{stem}-{len(parts):06d}.parquet", rows.slice(start, step)
                _write_copy(target, part)
                divisible = not staging.is_remote or table.file.size <= _SMALL_DOWNLOAD_BYTES
                parts.append(Part(n_rows=len(part), staged=str(target), divisible=divisible))
        return parts

    def _look_in_place(self) -> None:
        """Read no more than it takes: the stored types mostly tell."""
        table, request, found = self._table, self._request, self._positions.passthrough
        self._kept = {name: _stored_type(table, found[name]) for name in request.keep}
        if request.id is not None:
            stored = cells.flat_type(table.field(found[request.id]).type)
            if (unfit := passthrough.unfit_id_types_by_type(stored, request.id_type)) is not None:
                self._survey.unfit_id_types = set(map(passthrough.type_to_text, unfit))
            else:
                for batch in table.batches([found[request.id]]):
                    self._look_at_ids(batch.table)
        if request.label in found and not self._survey.has_known_label:
            for batch in table.batches([found[request.label]]):
                self._look_at_labels(batch.table)
                if self._survey.has_known_label:
                    break

    def _look_at(self, rows: pa.Table, positions: list[int]) -> None:
        request = self._request
        for name, position in self._positions.passthrough.items():
            column = rows.select([positions.index(position)])
            if name == request.id:
                self._look_at_ids(column)
            elif name != request.label:
                own = passthrough.own_type(column, column.column_names[0])
                self._kept[name] = passthrough.common_type([self._kept[name], own])
            elif not self._survey.has_known_label:
                self._look_at_labels(column)

    def _look_at_dates_in_place(self) -> None:
        """Text is read to its end. A stored type need only show that it has times of day."""
        for column, at in zip(self._request.schema.columns, self._positions.features, strict=True):
            if column.kind != "date" or at is None:
                continue
            is_text = cells.flat_type(self._table.field(at).type) == pa.string()
            for batch in self._table.batches([at]) if is_text or "hour" in column.parts else ():
                self._look_at_dates(batch.table)
                if not is_text and self._survey.date_signs[column.name].has_times:
                    break

    def _look_at_dates(self, rows: pa.Table) -> None:
        self._survey.date_signs = date_signs(self._request.schema, rows, self._survey.date_signs)

    def _look_at_ids(self, ids: pa.Table) -> None:
        decimal = numbers.decimal_mark(ids.field(0))
        unfit = passthrough.unfit_id_types(ids.column(0), self._request.id_type, decimal)
        self._survey.unfit_id_types.update(map(passthrough.type_to_text, unfit))

    def _look_at_labels(self, labels: pa.Table) -> None:
        survey, values = self._survey, cells.distinct(labels.column(0))[0]
        decimal = numbers.decimal_mark(labels.field(0))
        codes = class_codes(values, self._request.classes, decimal, self._request.class_table)
        survey.has_known_label = bool((codes >= 0).any())
        unknown = cells.as_text(values.filter(codes == UNKNOWN)[:_LABELS_SHOWN])
        survey.unknown_labels = survey.unknown_labels or unknown.to_pylist()


def _parts_in_place(table: InputTable, positions: Positions, size: PieceSize) -> list[Part] | None:
    """The parts of a file that pieces can read as it is, or None if it needs a copy."""
    if table.stored.group_rows is None:
        return None
    stored, file = cast(ParquetTable, table.stored), table.file  # or a Delta table's
    n_rows, largest = sum(stored.group_rows), max(stored.group_rows, default=0)
    if largest > MAX_GROUP_ROWS or (
        largest > 256 and largest * stored.row_bytes > _MAX_GROUP_BYTES
    ):
        return None
    piece_rows = size.estimate(file, n_rows)
    if not file.location.is_remote or file.size <= _SMALL_DOWNLOAD_BYTES:
        is_slow = largest > max(_MAX_PIECES_IN_GROUP * piece_rows, _SMALL_GROUP_ROWS)
        return None if is_slow else [Part(n_rows=n_rows)]
    if largest > piece_rows:
        return None
    parts = [Part(n_rows=0, divisible=False)]
    for group_rows in stored.group_rows:
        if parts[-1].n_rows + group_rows > piece_rows:
            parts.append(Part(n_rows=0, divisible=False))
        parts[-1].n_rows += group_rows
    # Each piece fetches the footer again.
    footers = (len(parts) - 1) * (stored.footer_bytes + _FOOTER_REQUEST_BYTES)
    used = stored.stored_bytes([at for at in positions.all if at < len(table.stored.names)])
    return parts if footers <= used / 2 else None


def _with_causes(batch: Batch) -> tuple[pa.Table, pa.Array]:
    causes = pa.nulls(len(batch.table), pa.string())
    if batch.errors:
        causes = pa.array(map(batch.errors.get, range(len(batch.table))), pa.string())
    return batch.table.append_column(STAGED_ERROR, causes), causes


def _write_copy(target: Location, rows: pa.Table) -> None:
    """On a disk the time to write counts, and in a cloud the size."""
    coded = []
    if target.is_remote:
        head = rows.slice(0, 1000)
        coded = [
            name
            for name, column in zip(head.column_names, head.columns, strict=True)
            if not pa.types.is_nested(column.type) and len(column.unique()) < len(head) / 2
        ]
    target.write_table(
        rows,
        row_group_size=len(rows) if target.is_remote else _SMALL_GROUP_ROWS,
        compression="zstd" if target.is_remote else "lz4",
        use_dictionary=coded,
        write_statistics=False,
    )


def _was_trained_on(survey: Survey, request: Request) -> bool:
    alike = [signature for signature in request.signatures if signature.n_rows == survey.n_rows]
    for start, length in {(signature.start, signature.length) for signature in alike}:
        piece = read_piece(plan_rows(survey, request, start, start + length), request)
        if digest(piece.rows.values) in {signature.digest for signature in alike}:
            return True
    return False


def _check_types(table: InputTable, positions: Positions, request: Request) -> None:
    """Refuse a feature whose type leaves no row a chance."""
    for column, position in zip(request.schema.columns, positions.features, strict=True):
        if position is None or column.optional or column.path:
            continue
        kind = table.field(position).type
        is_moment = pa.types.is_temporal(kind) and not pa.types.is_duration(kind)
        if column.kind == "vector":
            fits = not (is_moment or cells.is_number(kind))
        else:
            fits = not (is_moment or pa.types.is_nested(kind))
        if not fits:
            raise InputError(
                f"{table.file.path}: column {cells.quote(column.name)} has the type {kind}, but "
                f"the model was trained on it as a {column.kind}. Save it as it was in training."
            )


def _stored_type(table: InputTable, position: int) -> pa.DataType:
    field = table.field(position)
    if field.name not in table.folders:
        return cells.flat_type(field.type)
    value = pa.table([[table.folders[field.name]]], schema=pa.schema([field]))
    return passthrough.own_type(value, field.name)
