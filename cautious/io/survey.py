"""The first look at the files to score: check their columns and count their rows.

Text and huge row groups cannot be entered in the middle. They are streamed once into small Parquet
files, so that any worker can then read any rows.
"""

import hashlib
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from ..columns import cells, passthrough
from ..errors import InputError
from .batches import merge_small
from .files import SourceFile
from .locations import Location
from .parquet import ParquetTable
from .pieces import STAGED_ERROR, read_piece
from .plan import plan_rows
from .reading import InputTable, open_table
from .request import Positions, Request
from .signatures import digest

MAX_GROUP_ROWS = 1 << 18
_MAX_GROUP_BYTES = 128 << 20
_FILES_COMPARED = 20
_STAGED_GROUP_ROWS = 16_384


def survey_files(
    files: Sequence[SourceFile], request: Request, staging: Location
) -> list[dict[str, Any]]:
    """One JSON record for each file, for `plan_pieces`."""
    surveys = [_survey(file, request, staging) for file in files]
    for survey in surveys[:_FILES_COMPARED]:
        survey["was_trained_on"] = _was_trained_on(survey, request)
    return surveys


def _survey(file: SourceFile, request: Request, staging: Location) -> dict[str, Any]:
    parts: list[dict[str, Any]] = []
    kept: dict[str, pa.DataType] = {}
    with open_table(file, request.text, request.features) as table:
        stored = table.stored
        if not table.is_blank:
            positions = request.find_in(table.names, file.path)
            _check_types(table, positions, request)
            if isinstance(stored, ParquetTable) and not _has_huge_group(stored):
                parts = [{"staged": None, "rows": sum(stored.group_rows)}]
                kept = {name: _stored_type(table, positions.carried[name]) for name in request.keep}
            else:
                parts, kept = _stage(table, positions, request.keep, staging)
        return {
            "file": file.to_json(),
            "parts": parts,
            "kept": {name: passthrough.type_to_text(kind) for name, kind in kept.items()},
            "was_trained_on": False,
            "warnings": table.warnings,
        }


def _was_trained_on(survey: dict[str, Any], request: Request) -> bool:
    n_rows = sum(part["rows"] for part in survey["parts"])
    alike = [signature for signature in request.signatures if signature.n_rows == n_rows]
    for start, length in {(signature.start, signature.length) for signature in alike}:
        piece = read_piece(plan_rows(survey, request, start, start + length), request)
        if digest(piece.rows.values) in {signature.digest for signature in alike}:
            return True
    return False


def _has_huge_group(parquet: ParquetTable) -> bool:
    rows = max(parquet.group_rows, default=0)
    return rows > MAX_GROUP_ROWS or (rows > 256 and rows * parquet.row_bytes > _MAX_GROUP_BYTES)


def _check_types(table: InputTable, positions: Positions, request: Request) -> None:
    """Refuse a feature whose type leaves no row a chance."""
    for column, position in zip(request.schema.columns, positions.features, strict=True):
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
    if position < len(table.stored.names):
        return cells.flat_type(field.type)
    value = pa.array([table.folders[field.name]], field.type)
    return passthrough.own_type(
        pa.Table.from_arrays([value], schema=pa.schema([field])), field.name
    )


def _stage(
    table: InputTable, positions: Positions, keep: Sequence[str], staging: Location
) -> tuple[list[dict[str, Any]], dict[str, pa.DataType]]:
    """Copy the needed columns. Returns the parts, and the types that the kept columns have."""
    stem = hashlib.sha256(table.file.path.encode()).hexdigest()[:20]
    parts: list[dict[str, Any]] = []
    kept = dict.fromkeys(keep, pa.null())
    for rows, _, errors in merge_small(table.batches(positions.all)):
        causes = pa.nulls(len(rows), pa.string())
        if errors:
            causes = pa.array(map(errors.get, range(len(rows))), pa.string())
        sound = rows.filter(causes.is_null()) if errors and keep else rows
        for name in keep:
            found = passthrough.own_type(sound, table.names[positions.carried[name]])
            kept[name] = passthrough.common_type([kept[name], found])
        target = staging / f"{stem}-{len(parts):06d}.parquet"
        target.write_table(
            rows.append_column(STAGED_ERROR, causes),
            row_group_size=_STAGED_GROUP_ROWS,
            compression="lz4",
            use_dictionary=False,
            write_statistics=False,
        )
        parts.append({"staged": str(target), "rows": len(rows)})
    return parts, kept
