"""Read a training input: its features, its classes, and what the user should know about it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np
import pyarrow as pa

from ..columns import cells, numbers, passthrough
from ..columns.chunks import Chunk
from ..columns.class_table import NO_TABLE, ClassTable
from ..columns.encoding import encode
from ..columns.kinds import learn_schema
from ..columns.labels import learn_labels
from ..columns.names import name_key
from ..columns.roles import Roles
from ..columns.rows import Rows
from ..columns.schema import Schema
from ..columns.wording import counted
from ..errors import InputError
from ..io.files import find_files
from ..io.locations import Address, Location
from ..io.options import TextOptions
from ..io.reading import limit_warnings
from ..metrics import UNLABELLED
from .gathering import Gathered, Labelled, Reading, gather
from .late_labels import LateLabels
from .leakage import leak_warnings, serial_date_warnings
from .remainder import RemainderInFiles
from .sampling import Sampler
from .signatures import sign
from .times import checked_times, ordering_column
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
    ids: pa.Array | None
    n_unlabelled: int
    n_rejected: int
    warnings: list[str]
    roles: Roles
    time: str | None  # the column that gave the times, by --time or by the order of the rows


def read_training(
    data: Address,
    label: str,
    id: str | None = None,
    drop: Sequence[str] = (),
    group: str | None = None,
    text: TextOptions | None = None,
    *,
    time: str | None = None,
    weight: str | None = None,
    kinds: Mapping[str, str] | None = None,
    late_labels: LateLabels | None = None,
    scores: str | None = None,
    texts: bool = False,
    hold_all: bool = True,
    may_lack: Sequence[str] = (),
    only: Sequence[str] | None = None,
    class_table: ClassTable = NO_TABLE,
) -> TrainingData:
    """Read and encode the labelled rows of `data`, leaving out and naming the bad ones.

    With `texts`, free text and dates become features, and a date that the rows are in order of is
    their time. Without `hold_all`, only a sample of a large input is held, and the workers read
    the remainder. `scores` is the prefix of --scores. The input need not have those of `drop` that
    it `may_lack`. With `only`, all other columns are dropped.
    """
    where, given = str(Location.parse(data)), {"--id": id, "--group": group, "--time": time}
    roles = _roles(label, given | {"--weight": weight}, drop)
    reading = Reading(
        find_files(data), roles, drop, text or TextOptions(), kinds or {}, late_labels, class_table
    )
    found = _Input.of(reading, where, texts, hold_all, only)
    for name in drop:
        if name not in may_lack:
            found.gathered.spelling(name, where, "--drop")
    notes = []
    if texts and time is None and (shown := found.ordering_column()):
        found.free()
        reading = replace(reading, roles=roles | {"--time": shown})
        found = _Input.of(reading, where, texts, hold_all, only)
        notes.append(
            f"The rows are in order of column {cells.quote(shown)}, so it serves as --time: the "
            "model is tested on the latest rows."
        )
    rows = _encoded(found, reading, where)
    warnings = [
        *rows.warnings,
        *notes,
        *leak_warnings(rows.schema, rows.values, rows.codes, scores=scores),
    ]
    kept: Roles = {
        **rows.roles,
        "drop": [*drop, *found.not_wanted],
        "group": group,
        "time": time,
        "weight": weight,
        "text": reading.text.to_json(),
    }
    return replace(rows, warnings=warnings, roles=kept)


@dataclass
class _Input:
    """The held rows as they were read, and the features that they offer."""

    gathered: Gathered
    held: list[Labelled]
    sampler: Sampler
    stored: dict[str, str]  # for each role, the tables' own name of its column
    columns: dict[str, list[Chunk]]  # those that may be features
    not_wanted: list[str]
    schema: Schema
    notes: list[str]

    @classmethod
    def of(
        cls, reading: Reading, where: str, texts: bool, hold_all: bool, only: Sequence[str] | None
    ) -> Self:
        gathered, held, sampler = gather(reading, hold_all)
        notes = list(reading.late_labels.warnings if reading.late_labels else ())
        _require_rows(gathered, len(sampler.row_ids), reading.roles["--label"], where)
        stored = {role: gathered.spelling(n, where, role) for role, n in reading.roles.items()}
        columns, extra = _candidates(gathered, held)
        wanted = set(map(name_key, columns if only is None else only))
        not_wanted = [name for name in columns if name_key(name) not in wanted]
        columns = {name: chunks for name, chunks in columns.items() if name not in not_wanted}
        schema, schema_notes = learn_schema(
            columns, where, "leave it out with --drop", reading.kinds, texts, stored.get("--time")
        )
        _require_features(gathered, schema)
        notes += schema_notes
        if extra:
            notes.append(f"Left out, since only some files have it: {cells.quote_all(extra)}.")
        return cls(gathered, held, sampler, stored, columns, not_wanted, schema, notes)

    def ordering_column(self) -> str | None:
        files = [set(file.names) for file in self.gathered.files]
        shared = {n: own for n, own in self.columns.items() if all(n in file for file in files)}
        return ordering_column(shared, self.schema)

    def free(self) -> None:
        self.held.clear()
        self.columns.clear()


def _encoded(found: _Input, reading: Reading, where: str) -> TrainingData:
    gathered, sampler, stored, schema = found.gathered, found.sampler, found.stored, found.schema
    label, id, n_errors = reading.roles["--label"], reading.roles.get("--id"), len(gathered.errors)
    found.columns.clear()
    rows, parts = _encode_rows(gathered, found.held, schema, list(dict.fromkeys(stored.values())))
    n_unseen_errors = (len(gathered.errors) - n_errors) * sampler.n_remaining / len(sampler.row_ids)
    _require_rows(gathered, len(rows), label, where, round(n_unseen_errors))
    tables, row_ids = [part.table for part in parts], np.concatenate([p.row_ids for p in parts])
    # What was typed into a review file follows the types of the first training data.
    first = [p.table for p in parts if not gathered.file_of(p.row_ids[0]).is_review] or tables
    classes, codes, label_warnings = learn_labels(
        tables, first, stored["--label"], where, reading.class_table
    )
    times, time = None, stored.get("--time")
    if time is not None:
        times = checked_times(-np.concatenate([p.keys for p in parts]), time, where, "--time")
    labelled = codes != UNLABELLED  # NA among integers, say
    gathered.n_unlabelled += int((~labelled).sum())

    warnings = [*limit_warnings(gathered.warnings), *found.notes, *label_warnings]
    warnings += serial_date_warnings(schema, rows.values) + _row_warnings(gathered, sampler)
    if n_unseen_errors:
        warnings.append(f"Those are from a sample. About {n_unseen_errors:,.0f} more are left out.")
    id_type = None if id is None else passthrough.id_type(first, stored["--id"])
    remainder = RemainderInFiles(reading, schema, classes, sampler.bounds, sampler.n_remaining)
    whole = TrainingData(
        schema,
        rows,
        classes.to_numpy(zero_copy_only=False),
        codes,
        _group_codes(tables, stored["--group"]) if "--group" in stored else np.arange(len(rows)),
        times,
        np.concatenate([part.weights for part in parts]),
        remainder=remainder if remainder.n_rows else None,
        class_table=reading.class_table,
        row_ids=row_ids[labelled],
        ids=None if id_type is None else _ids(tables, stored["--id"], id_type).filter(labelled),
        n_unlabelled=gathered.n_unlabelled,
        n_rejected=len(gathered.errors),
        warnings=warnings,
        time=time,
        roles={
            "label": label,
            "label_type": passthrough.type_to_text(classes.type),
            "id": id,
            "id_type": None if id_type is None else passthrough.type_to_text(id_type),
            "signatures": _signatures(gathered, row_ids, rows.values),
            "repeated_id_share": gathered.repeated_id_share,
        },
    )
    return whole if labelled.all() else cast(TrainingData, whole.take(labelled))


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
    if not n_usable and gathered.n_weightless:
        raise InputError(f"{where}: every labelled row has the weight 0, so none is left.")
    if not n_usable:
        raise InputError(
            f"{where} has no labelled rows: column {cells.quote(label)} is empty. "
            "Fill it in, or choose another --label."
        )


def _candidates(
    gathered: Gathered, held: list[Labelled]
) -> tuple[dict[str, list[Chunk]], list[str]]:
    """The columns that may be features, and the names of those that too few files have."""
    # A review file holds every column of a night's input, which may be more than training had.
    files = [file for file in gathered.files if not file.is_review] or gathered.files
    rows_with: Counter[str] = Counter()
    for file in files:
        rows_with.update(dict.fromkeys(file.names, file.n_rows))
    n_rows = sum(file.n_rows for file in files)
    extra = [name for name, count in rows_with.items() if count <= n_rows / 2]
    parts: dict[str, list[Chunk]] = {name: [] for name in rows_with if name not in extra}
    for table, *_ in held:
        for name in table.column_names:
            if name in parts:
                parts[name].append(Chunk.of(table, name, name in gathered.categorical))
    return parts, extra


def _require_features(gathered: Gathered, schema: Schema) -> None:
    features = {column.input for column in schema.columns if not column.optional}
    for file in gathered.files:
        if absent := sorted(features.difference(file.names)):
            raise InputError(
                f"{file.file.path} has no column {cells.quote_all(absent)}, though other files "
                "do. Add it to this file, or leave it out of all with --drop."
            )


def _encode_rows(
    gathered: Gathered, held: list[Labelled], schema: Schema, carry: list[str]
) -> tuple[Rows, list[Labelled]]:
    """The good rows' values, and their batches cut to the `carry` columns. Each table is freed
    once it is encoded."""
    values = np.empty((sum(len(batch.table) for batch in held), schema.width))
    parts, texts, n_done = [], [], 0
    while held:
        batch = held.pop(0)
        encoded = encode(schema, batch.table)
        block, errors = encoded.rows.values, encoded.errors
        gathered.errors |= {int(batch.row_ids[row]): cause for row, cause in errors.items()}
        is_good = np.ones(len(block), dtype=bool)
        is_good[list(errors)] = False
        n_good = int(is_good.sum())
        values[n_done : n_done + n_good] = block[is_good] if errors else block
        n_done += n_good
        texts.append(Rows(block[:, :0], encoded.rows.texts)[is_good])
        if n_good:
            parts.append(batch._replace(table=batch.table.select(carry)).only(is_good))
        pa.default_memory_pool().release_unused()
    return Rows(values[:n_done], Rows.concatenate(texts).texts), parts


def _ids(tables: list[pa.Table], name: str, kind: pa.DataType) -> pa.Array:
    parts = [
        passthrough.convert(t[name], kind, numbers.decimal_mark(t.field(name))) for t in tables
    ]
    return pa.concat_arrays([part[0] for part in parts])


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


def _row_warnings(gathered: Gathered, sampler: Sampler) -> list[str]:
    warnings = []
    if count := sampler.n_unused:
        warnings.append(
            f"Left out {count:,} rows: the groups are so few and so large that a sample stands for "
            "each. A finer --group would let all rows count."
        )
    if count := gathered.n_weightless:
        warnings.append(f"Left out {counted(count, 'row')} of weight 0.")
    if count := gathered.n_unlabelled:
        warnings.append(f"Left out {counted(count, 'unlabelled row')}.")
    if count := len(gathered.errors):
        warnings.append(f"Left out {counted(count, 'bad row')}:{_bad_rows(gathered)}")
    return warnings


def _bad_rows(gathered: Gathered) -> str:
    shown = sorted(gathered.errors)[:_BAD_ROWS_SHOWN]
    lines = [f"\n  {gathered.place_of(row_id)}: {gathered.errors[row_id]}" for row_id in shown]
    more = len(gathered.errors) - _BAD_ROWS_SHOWN
    return "".join(lines) + (f"\n  and {more:,} more" if more > 0 else "")
