"""Read a training input: its features, its classes, and what the user should know about it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..columns import cells, dates, numbers, passthrough
from ..columns.chunks import Chunk
from ..columns.encoding import encode
from ..columns.kinds import learn_schema
from ..columns.labels import learn_labels
from ..columns.names import name_key
from ..columns.roles import Roles
from ..columns.rows import Rows
from ..columns.schema import Schema
from ..errors import InputError
from ..io.files import SourceFile, find_files
from ..io.locations import Location
from ..io.options import TextOptions
from ..io.reading import limit_warnings
from ..metrics import UNLABELLED
from .gathering import Gathered, LateLabels, Reading, gather
from .holding import HeldRows
from .leakage import leak_warnings, serial_date_warnings
from .remainder import RemainderInFiles
from .signatures import sign
from .training_set import TrainingSet

MAX_BAD_SHARE = 0.1
_BAD_ROWS_ALLOWED = 3  # however small the table is
_BAD_ROWS_SHOWN = 10
_FILES_SIGNED = 100


@dataclass(frozen=True, kw_only=True)
class TrainingData(TrainingSet):
    """The usable rows that are held, and what reading them showed. `row_ids` are their positions
    in the whole input."""

    row_ids: np.ndarray
    n_unlabelled: int
    n_rejected: int
    warnings: list[str]
    files: list[SourceFile]
    roles: Roles


def read_training(
    data: str | os.PathLike[str] | Location,
    label: str,
    id: str | None = None,
    drop: Sequence[str] = (),
    group: str | None = None,
    text: TextOptions | None = None,
    *,
    time: str | None = None,
    kinds: Mapping[str, str] | None = None,
    late_labels: LateLabels | None = None,
    scores: str | None = None,
    texts: bool = False,
    hold_all: bool = True,
) -> TrainingData:
    """Read and encode the labelled rows of `data`, leaving out and naming the bad ones.

    With `texts`, free text and dates become features. Without `hold_all`, only a sample of a large
    input is held, and the workers read the remainder. `scores` is the prefix of --scores.
    """
    files, where = find_files(data), str(Location.parse(data))
    roles = _roles(label, {"--id": id, "--group": group, "--time": time}, drop)
    reading = Reading(roles, drop, text or TextOptions(), kinds or {}, late_labels)
    gathered, held = gather(files, reading, hold_all)
    warnings = late_labels.warnings() if late_labels else []
    if late_labels and late_labels.on == "row_id" and len(gathered.files) > 1:
        warnings.append(
            "Labels are joined by row_id, which is right only for one night's own input."
        )
    _require_rows(gathered, len(held), label, where)
    for name in drop:
        gathered.spelling(name, where, "--drop")
    stored = {option: gathered.spelling(name, where, option) for option, name in roles.items()}

    schema, notes = _learn_features(gathered, held, reading, stored.get("--time"), texts, where)
    share_held, n_errors = len(held) / (len(held) + held.n_remaining), len(gathered.errors)
    rows, row_ids, tables = _encode_rows(
        gathered, held, schema, list(dict.fromkeys(stored.values()))
    )
    n_unseen_errors = (len(gathered.errors) - n_errors) * (1 / share_held - 1)
    _require_rows(gathered, len(rows), label, where, round(n_unseen_errors))
    # What was typed into a review file follows the types of the first training data.
    starts = np.cumsum([0, *map(len, tables[:-1])])
    reviewed = [gathered.file_of(row_id).is_review for row_id in row_ids[starts]]
    first = [table for table, later in zip(tables, reviewed, strict=True) if not later] or tables
    classes, codes, label_warnings = learn_labels(tables, first, stored["--label"], where)
    groups = np.arange(len(rows)) if group is None else _group_codes(tables, stored["--group"])
    times = None if time is None else _times(tables, stored["--time"], where)
    labelled = codes != UNLABELLED  # NA among integers, say
    if not labelled.all():
        gathered.n_unlabelled += int((~labelled).sum())
        rows, row_ids, codes = rows[labelled], row_ids[labelled], codes[labelled]
        groups, times = groups[labelled], None if times is None else times[labelled]

    warnings += notes + label_warnings + leak_warnings(schema, rows.values, codes, scores=scores)
    warnings += serial_date_warnings(schema, rows.values) + _row_warnings(gathered)
    if n_unseen_errors:
        warnings.append(f"Those are from a sample. About {n_unseen_errors:,.0f} more are left out.")
    id_type = None if id is None else passthrough.id_type(first, stored["--id"])
    kept: Roles = {
        "label": label,
        "label_type": passthrough.type_to_text(classes.type),
        "id": id,
        "id_type": None if id_type is None else passthrough.type_to_text(id_type),
        "signatures": _signatures(gathered, row_ids, rows.values),
        "repeated_id_share": gathered.repeated_id_share,
    }
    remainder = RemainderInFiles(files, reading, schema, classes, held.limits.key, held.n_remaining)
    return TrainingData(
        schema,
        rows,
        classes.to_numpy(zero_copy_only=False),
        codes,
        groups,
        times,
        remainder=remainder if remainder.n_rows else None,
        row_ids=row_ids,
        n_unlabelled=gathered.n_unlabelled,
        n_rejected=len(gathered.errors),
        warnings=limit_warnings(gathered.warnings) + warnings,
        files=files,
        roles=kept,
    )


def _roles(label: str, others: dict[str, str | None], drop: Sequence[str]) -> dict[str, str]:
    for option, name in [*others.items(), *(("--drop", name) for name in drop)]:
        if name is not None and name_key(name) == name_key(label):
            raise InputError(f"Column {cells.quote(label)} cannot be both --label and {option}.")
    return {"--label": label} | {option: n for option, n in others.items() if n is not None}


def _require_rows(
    gathered: Gathered, n_usable: int, label: str, where: str, n_more_bad: int = 0
) -> None:
    n_bad, n_rows = len(gathered.errors) + n_more_bad, gathered.n_rows - gathered.n_unlabelled
    if n_bad > max(MAX_BAD_SHARE * n_rows, _BAD_ROWS_ALLOWED) or (n_bad and not n_usable):
        raise InputError(
            f"{where}: {n_bad:,} of {'the first ' * gathered.gave_up}{n_rows:,} rows cannot be "
            "used, which is too many to leave out. Correct them, or leave out the column at fault "
            f"with --drop.{_bad_rows(gathered)}"
        )
    if not gathered.n_rows:
        raise InputError(f"{where} has no rows. Training needs labelled rows.")
    if not n_usable:
        raise InputError(
            f"{where} has no labelled rows: column {cells.quote(label)} is empty. "
            "Fill it in, or choose another --label."
        )


def _learn_features(
    gathered: Gathered, held: HeldRows, reading: Reading, time: str | None, texts: bool, where: str
) -> tuple[Schema, list[str]]:
    # A review file holds every column of a night's input, which may be more than training had.
    files = [file for file in gathered.files if not file.is_review] or gathered.files
    rows_with: dict[str, int] = {}
    for file in files:
        for name in file.names:
            rows_with[name] = rows_with.get(name, 0) + file.n_rows
    n_rows = sum(file.n_rows for file in files)
    extra = [name for name, count in rows_with.items() if count <= n_rows / 2]
    parts: dict[str, list[Chunk]] = {name: [] for name in rows_with if name not in extra}
    for table in held.tables:
        for name in table.column_names:
            if name in parts:
                parts[name].append(Chunk.of(table, name, name in gathered.categorical))
    how_to_drop = "leave it out with --drop"
    schema, warnings = learn_schema(parts, where, how_to_drop, reading.kinds, texts, time)
    features = {column.input for column in schema.columns if not column.optional}
    for file in gathered.files:
        if absent := sorted(features.difference(file.names)):
            raise InputError(
                f"{file.file.path} has no column {cells.quote_all(absent)}, though other files "
                "do. Add it to this file, or leave it out of all with --drop."
            )
    if extra:
        warnings.append(f"Left out, since only some files have it: {cells.quote_all(extra)}.")
    return schema, warnings


def _encode_rows(
    gathered: Gathered, held: HeldRows, schema: Schema, carry: list[str]
) -> tuple[Rows, np.ndarray, list[pa.Table]]:
    """The good rows' values, ids and `carry` columns. Each table is freed once it is encoded."""
    values = np.empty((sum(map(len, held.tables)), schema.width))
    row_ids, tables, texts, n_done = [], [], [], 0
    while held.tables:
        table, ids = held.tables.pop(0), held.row_ids.pop(0)
        encoded = encode(schema, table)
        block, errors = encoded.rows.values, encoded.errors
        gathered.errors |= {int(ids[row]): cause for row, cause in errors.items()}
        good = np.delete(np.arange(len(block)), list(errors))
        values[n_done : n_done + len(good)] = block[good] if errors else block
        n_done += len(good)
        texts.append(Rows(block[:, :0], encoded.rows.texts)[good])
        row_ids.append(ids[good])
        tables += [table.select(carry).take(good)] if len(good) else []
        pa.default_memory_pool().release_unused()
    return Rows(values[:n_done], Rows.concatenate(texts).texts), np.concatenate(row_ids), tables


def _times(tables: list[pa.Table], name: str, where: str) -> np.ndarray:
    order = dates.learn_order(
        pa.concat_arrays([cells.tidy(cells.distinct(t[name])[0]) for t in tables])
    )
    parts = [dates.read_times(t[name], order, numbers.decimal_mark(t.field(name))) for t in tables]
    times = np.concatenate(parts)
    if np.isfinite(times).mean() < 0.9 or len(np.unique(times)) < 2:
        raise InputError(
            f"{where}: column {cells.quote(name)} cannot put the rows in order. Give --time a "
            "column "
            "of several numbers, or of dates that read in only one way, such as 2026-02-01."
        )
    return times


def _group_codes(tables: list[pa.Table], name: str) -> np.ndarray:
    """Number the groups in the order of their first rows. A row with no group is one of its own."""
    keys = [cells.category_key(t[name], numbers.decimal_mark(t.field(name))) for t in tables]
    groups, index = cells.distinct(pa.concat_arrays(keys))
    alone = cells.is_blank(groups, cells.BLANKS)[index]
    codes = np.where(alone, len(groups) + np.cumsum(alone), index)
    return np.unique(codes, return_inverse=True)[1]


def _signatures(
    gathered: Gathered, row_ids: np.ndarray, values: np.ndarray
) -> list[tuple[int, int, int, str]]:
    signatures: list[tuple[int, int, int, str]] = []
    for file in gathered.files[:_FILES_SIGNED]:
        rows = slice(
            *np.searchsorted(row_ids, [file.first_row_id, file.first_row_id + file.n_rows])
        )
        if len(source_rows := row_ids[rows] - file.first_row_id):
            signatures.append(sign(file.n_rows, source_rows, values[rows]))
    return signatures


def _row_warnings(gathered: Gathered) -> list[str]:
    warnings = []
    if count := gathered.n_unlabelled:
        warnings.append(f"Left out {count:,} unlabelled row{'s' * (count > 1)}.")
    if count := len(gathered.errors):
        warnings.append(f"Left out {count:,} bad row{'s' * (count > 1)}:{_bad_rows(gathered)}")
    return warnings


def _bad_rows(gathered: Gathered) -> str:
    lines = []
    for row_id in sorted(gathered.errors)[:_BAD_ROWS_SHOWN]:
        file = gathered.file_of(row_id)
        place = f"{file.file.path}, source_row {row_id - file.first_row_id}"
        lines.append(f"\n  {place}: {gathered.errors[row_id]}")
    more = len(gathered.errors) - _BAD_ROWS_SHOWN
    return "".join(lines) + (f"\n  and {more:,} more" if more > 0 else "")
