"""Read all the files of a training input into compact tables with one set of column names."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..columns import cells, dates, numbers
from ..columns.class_table import NO_TABLE, ClassTable
from ..columns.labels import has_label
from ..columns.names import locate, name_key, require
from ..columns.rows import Rows
from ..errors import InputError
from ..io.batches import Batch, merge_small
from ..io.files import SourceFile
from ..io.options import TextOptions
from ..io.reading import InputTable, open_table
from ..io.spreadsheet import REVIEW_COLUMN
from .late_labels import LateLabels
from .sampling import Sampler, draws_of, held_rows
from .weights import read_weights

_REVIEW_COLUMNS = (REVIEW_COLUMN, "row_id", "source_file", "source_row")
_HOPELESS_ROWS = 200
_SLACK_WHILE_READING = 1.3
_YEAR_LAST = r"\d\d?[-/.].*"


@dataclass(frozen=True)
class Reading:
    """How to read a training input. `roles` has the column for --label, and for --id, --group,
    --time and --weight if they are given."""

    files: Sequence[SourceFile]
    roles: dict[str, str]
    drop: Sequence[str]
    text: TextOptions
    kinds: Mapping[str, str]
    late_labels: LateLabels | None = None
    class_table: ClassTable = NO_TABLE

    def find(self, option: str, table: pa.Table) -> str:
        """The table's own name for the column of a role."""
        return table.column_names[_positions(table.column_names, [self.roles[option]])[0]]

    @cached_property
    def date_order(self) -> dates.DateOrder:
        """Of --time, for the whole input: a batch of early days in a month cannot show it."""
        for file in self.files:
            with open_table(file, self.text, [self.roles["--time"]]) as table:
                found = [] if table.is_blank else _positions(table.names, [self.roles["--time"]])
                for batch in table.batches(found) if found else ():
                    text = cells.tidy(cells.distinct(batch.table.column(0))[0])
                    if order := dates.learn_order(text):
                        return order
                    if len(text) > 1 and not cells.matches(text, _YEAR_LAST).any():
                        break
        return ""


class Labelled(NamedTuple):
    """n labelled rows as they were read, with their places in the input and their sampling keys."""

    table: pa.Table
    row_ids: np.ndarray
    keys: np.ndarray
    weights: np.ndarray

    def only(self, mask: np.ndarray) -> Self:
        if mask.all():
            return self
        return type(self)(self.table.filter(mask), *(part[mask] for part in self[1:]))


@dataclass
class FileColumns:
    """What one file brought. `names` are the columns that may become features."""

    file: SourceFile
    first_row_id: int
    n_rows: int
    names: list[str]
    is_review: bool


@dataclass
class Gathered:
    """All that was learnt while reading the rows."""

    files: list[FileColumns] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)  # by row id
    names: list[str] = field(default_factory=list)  # every column, in its first spelling
    categorical: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    n_unlabelled: int = 0
    n_weightless: int = 0
    n_rows: int = 0
    id_hashes: list[np.ndarray] = field(default_factory=list)  # of the labelled rows with an id
    gave_up: bool = False  # so many lines were faulty that the rest was not read

    def file_of(self, row_id: int) -> FileColumns:
        return self.files[bisect_right(self.files, row_id, key=lambda file: file.first_row_id) - 1]

    def place_of(self, row_id: int) -> str:
        file = self.file_of(row_id)
        return f"{file.file.path}, source_row {row_id - file.first_row_id}"

    @property
    def repeated_id_share(self) -> float | None:
        """The share of the rows with an id that repeat an earlier row's."""
        hashes = np.concatenate([np.empty(0, np.uint64), *self.id_hashes])
        return 1 - len(np.unique(hashes)) / len(hashes) if len(hashes) else None

    def spelling(self, name: str, where: str, option: str) -> str:
        """The name under which the tables hold the column that the user gave to an option."""
        return self.names[require(self.names, [name], where, f"Give one of them to {option}.")[0]]


def gather(reading: Reading, hold_all: bool) -> tuple[Gathered, list[Labelled], Sampler]:
    """Read the files, and hold their labelled rows: all, or as many as one process should."""
    gathered, sampler = Gathered(), Sampler(None, by_time="--time" in reading.roles)
    held: list[Labelled] = []
    for batch in labelled_batches(reading, gathered):
        table = batch.table
        if not hold_all and sampler.size is None:
            sampler.size = held_rows(sum(map(_cells_a_row, table.columns)))
        if "--id" in reading.roles:
            ids = cells.tidy(cells.as_text(table[reading.find("--id", table)]))
            ids = ids.filter(~cells.is_blank(ids, cells.BLANKS)).to_numpy(zero_copy_only=False)
            gathered.id_hashes.append(pd.util.hash_array(ids, categorize=False))
        labels = table[reading.find("--label", table)]
        batch = batch.only(sampler.offer(labels, batch.row_ids, batch.keys))
        if len(batch.table):
            as_written = _positions(table.column_names, [*reading.roles.values(), *reading.kinds])
            held.append(batch._replace(table=_compact(batch.table, as_written)))
        if sampler.thin(_SLACK_WHILE_READING):
            _keep_only(held, sampler.row_ids)
    if sampler.thin():
        _keep_only(held, sampler.row_ids)
    return gathered, held, sampler


def _keep_only(held: list[Labelled], row_ids: np.ndarray) -> None:
    """In place, so that each table is freed as soon as it is filtered."""
    for at, batch in enumerate(held):
        held[at] = batch.only(np.isin(batch.row_ids, row_ids))
    held[:] = [batch for batch in held if len(batch.table)]


def labelled_batches(reading: Reading, gathered: Gathered) -> Iterator[Labelled]:
    """The rows that have a label, and a weight above 0."""
    unread = takewhile(lambda _: not gathered.gave_up, reading.files)
    batches = (batch for file in unread for batch in _read(file, reading, gathered))
    for table, first_row_id, errors in merge_small(batches):
        row_ids, weights = first_row_id + np.arange(len(table)), np.ones(len(table))
        if late := reading.late_labels:
            label = gathered.spelling(reading.roles["--label"], "The input", "--label")
            table, weights = late.put_in(table, first_row_id, label)
        usable = has_label(table[reading.find("--label", table)])
        usable[list(errors)] = False
        gathered.n_unlabelled += len(table) - len(errors) - int(usable.sum())
        if "--weight" in reading.roles:
            column = reading.find("--weight", table)
            weights = weights * read_weights(table, column, usable, first_row_id, gathered.place_of)
        gathered.n_weightless += int((usable & (weights == 0)).sum())
        if (usable := usable & (weights > 0)).any():
            yield Labelled(table, row_ids, _keys(table, row_ids, reading), weights).only(usable)


def _keys(table: pa.Table, row_ids: np.ndarray, reading: Reading) -> np.ndarray:
    if "--time" in reading.roles:
        name = reading.find("--time", table)
        mark = numbers.decimal_mark(table.field(name))
        return -dates.read_times(table[name], reading.date_order, mark)
    if "--group" not in reading.roles:
        return draws_of(row_ids)
    name = reading.find("--group", table)
    values, index = cells.distinct(table[name])
    names = cells.category_key(values, numbers.decimal_mark(table.field(name)))
    hashes = Rows(np.empty((len(names), 0)), (names,)).fingerprints()
    return draws_of(
        np.where(cells.is_blank(names)[index], row_ids.astype(np.uint64), hashes[index])
    )


def _cells_a_row(column: pa.ChunkedArray) -> int:
    """How many float64s take as much memory."""
    return max(column.nbytes // (8 * len(column)), 1)


def _positions(names: Sequence[str], wanted: Iterable[str]) -> list[int]:
    found = (locate(names, [name], "The input")[0] for name in wanted)
    return [at for at in found if at is not None]


def _read(file: SourceFile, reading: Reading, gathered: Gathered) -> Iterator[Batch]:
    """The batches of one file, numbered through the whole input."""
    first_row_id, late = gathered.n_rows, reading.late_labels
    roles = {option: n for option, n in reading.roles.items() if not late or option != "--label"}
    # With late labels, a file may lack the label, the key, or both.
    optional = [reading.roles["--label"], late.on] if late else []
    with open_table(file, reading.text, list(roles.values()) or optional[1:]) as table:
        if not table.is_blank:
            special = {
                option: require(table.names, [name], file.path, _remedy(table, option))[0]
                for option, name in roles.items()
            }
            needed = [*special.values(), *_positions(table.names, optional)]
            # The calendar parts of the time are features like any date's.
            no_features = [at for at in needed if at != special.get("--time")]
            is_review = bool(_positions(table.names, [REVIEW_COLUMN]))
            features = _candidates(table, no_features, reading, is_review)
            names = _common_names(table.names, gathered.names, file.path)
            _common_names(optional[:1], gathered.names, file.path)
            stored = table.stored.categorical
            gathered.categorical |= {names[at] for at in features if table.names[at] in stored}
            positions = sorted({*needed, *features})
            own = FileColumns(file, first_row_id, 0, [names[at] for at in features], is_review)
            for rows, _, errors in table.batches(positions):
                start = gathered.n_rows
                if len(rows) and not own.n_rows:
                    gathered.files.append(own)
                gathered.errors |= {start + row: cause for row, cause in errors.items()}
                gathered.n_rows += len(rows)
                own.n_rows += len(rows)
                yield Batch(rows.rename_columns([names[at] for at in positions]), start, errors)
                if len(gathered.errors) > max(_HOPELESS_ROWS, gathered.n_rows / 2):
                    gathered.gave_up = True
                    break
        gathered.warnings += table.warnings


def _remedy(table: InputTable, option: str) -> str:
    if table.names[0] == "column_0" and table.stored.index:
        return f"The first has no name in the header; if it is meant, pass {option} column_0."
    return f"Give {option} a column that every file has."


def _candidates(
    table: InputTable, special: list[int], reading: Reading, is_review: bool
) -> list[int]:
    """The positions of the columns that may become features."""
    unwanted = {name_key(name) for name in _REVIEW_COLUMNS * is_review}
    dropped = {at for name in reading.drop for at in _all_called(table.names, name)}
    no_features = table.no_features - {
        table.names[at] for at in _positions(table.names, reading.kinds)
    }
    positions = [
        at
        for at, name in enumerate(table.names)
        if at not in special and at not in dropped and name not in no_features
        if name_key(name) not in unwanted
    ]
    counts = Counter(table.names[at].strip() for at in {*positions, *special})
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(
            f"{table.file.path} has several columns called {cells.quote(repeated[0])}. "
            "Rename them, or leave them out with --drop."
        )
    return positions


def _all_called(names: Sequence[str], wanted: str) -> list[int]:
    exact = [at for at, name in enumerate(names) if name.strip() == wanted.strip()]
    return exact or [at for at, name in enumerate(names) if name_key(name) == name_key(wanted)]


def _common_names(own: list[str], known: list[str], where: str) -> list[str]:
    """A file's names as earlier files spelt them. New ones are added to `known`."""
    if own == known:
        return own
    different = list(dict.fromkeys(name.strip() for name in own))
    found = locate(known, different, where)
    common = {n: n if at is None else known[at] for n, at in zip(different, found, strict=True)}
    known += [name for name, at in zip(different, found, strict=True) if at is None]
    return [common[name.strip()] for name in own]


def _compact(table: pa.Table, as_written: list[int]) -> pa.Table:
    """Hold text that is all measurements as floats, and repetitive text as a dictionary."""
    fields, columns = list(table.schema), table.columns
    for at, column in enumerate(columns):
        decimal = numbers.decimal_mark(fields[at])
        if decimal is None or at in as_written:
            continue
        text = cells.flat(column)
        if (measurements := _measurements(text, decimal)) is not None:
            fields[at], columns[at] = pa.field(fields[at].name, pa.float64()), measurements
        elif len((encoded := pc.dictionary_encode(text)).dictionary) < len(text) / 2:
            fields[at], columns[at] = fields[at].with_type(encoded.type), encoded
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))


def _measurements(text: pa.Array, decimal: str) -> pa.Array | None:
    """The floats, if the text is surely no category or code whose spelling matters."""
    if len(text) < 500:
        return None
    values = numbers.read_plain(text, decimal)
    if values is None:
        return None
    fractions = values[values > np.floor(values)][:500]
    # Beside 924, a 1.291 may be a whole number, which only its text can show.
    is_unsure = decimal != "." and np.allclose(fractions, fractions.round(3), 0, 1e-9)
    return None if is_unsure or len(np.unique(fractions)) <= 100 else pa.array(values)
