"""Read all the files of a training input into compact tables with one set of column names."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..columns import cells, numbers
from ..columns.labels import has_label
from ..columns.names import locate, name_key, require
from ..errors import InputError
from .batches import Batch, merge_small
from .files import SourceFile
from .options import TextOptions
from .parquet import ParquetTable
from .reading import InputTable, open_table
from .spreadsheet import REVIEW_COLUMN

_REVIEW_COLUMNS = (REVIEW_COLUMN, "row_id", "source_file", "source_row")
_HOPELESS_ROWS = 200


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
    """The labelled rows, and all that was learnt while reading them."""

    tables: list[pa.Table] = field(default_factory=list)
    row_ids: list[np.ndarray] = field(default_factory=list)
    files: list[FileColumns] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)  # by row id
    names: list[str] = field(default_factory=list)  # every column, in its first spelling
    categorical: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    n_unlabelled: int = 0
    n_rows: int = 0
    gave_up: bool = False  # so many lines were faulty that the rest was not read

    def file_of(self, row_id: int) -> FileColumns:
        return self.files[bisect_right(self.files, row_id, key=lambda file: file.first_row_id) - 1]

    def spelling(self, name: str, where: str, option: str) -> str:
        """The name under which the tables hold the column that the user gave to an option."""
        return self.names[require(self.names, [name], where, f"Give one of them to {option}.")[0]]


def gather(
    files: Sequence[SourceFile], roles: dict[str, str], drop: Sequence[str], text: TextOptions
) -> Gathered:
    """Read the files. `roles` has the column for --label, and for --id and --group if given."""
    gathered = Gathered()
    unread = takewhile(lambda _: not gathered.gave_up, files)
    batches = (batch for file in unread for batch in _read(file, roles, drop, text, gathered))
    for table, first_row_id, errors in merge_small(batches):
        special = [table.column_names[at] for at in _positions(table.column_names, roles.values())]
        usable = has_label(table[special[0]])
        usable[list(errors)] = False
        gathered.n_unlabelled += len(table) - len(errors) - int(usable.sum())
        if usable.any():
            gathered.tables.append(
                _compact(table if usable.all() else table.filter(usable), special)
            )
            gathered.row_ids.append(first_row_id + np.flatnonzero(usable))
    return gathered


def _positions(names: Sequence[str], wanted: Iterable[str]) -> list[int]:
    found = (locate(names, [name], "The input")[0] for name in wanted)
    return [at for at in found if at is not None]


def _read(
    file: SourceFile,
    roles: dict[str, str],
    drop: Sequence[str],
    text: TextOptions,
    gathered: Gathered,
) -> Iterator[Batch]:
    """The batches of one file, numbered through the whole input."""
    first_row_id = gathered.n_rows
    with open_table(file, text, list(roles.values())) as table:
        if not table.is_blank:
            special = [
                require(table.names, [name], file.path, _remedy(table, option))[0]
                for option, name in roles.items()
            ]
            is_review = bool(_positions(table.names, [REVIEW_COLUMN]))
            features = _candidates(table, special, drop, is_review)
            names = _common_names(table.names, gathered.names, file.path)
            if isinstance(table.stored, ParquetTable):
                stored = table.stored.categorical
                gathered.categorical |= {names[at] for at in features if table.names[at] in stored}
            positions = sorted({*special, *features})
            for rows, _, errors in table.batches(positions):
                start = gathered.n_rows
                gathered.errors |= {start + row: cause for row, cause in errors.items()}
                gathered.n_rows += len(rows)
                yield Batch(rows.rename_columns([names[at] for at in positions]), start, errors)
                if len(gathered.errors) > max(_HOPELESS_ROWS, gathered.n_rows / 2):
                    gathered.gave_up = True
                    break
            if n_rows := gathered.n_rows - first_row_id:
                brought = [names[at] for at in features]
                gathered.files.append(FileColumns(file, first_row_id, n_rows, brought, is_review))
        gathered.warnings += table.warnings


def _remedy(table: InputTable, option: str) -> str:
    if table.names[0] == "column_0" and table.stored.index:
        return f"The first has no name in the header; if it is meant, pass {option} column_0."
    return f"Give {option} a column that every file has."


def _candidates(
    table: InputTable, special: list[int], drop: Sequence[str], is_review: bool
) -> list[int]:
    """The positions of the columns that may become features."""
    unwanted = {name_key(name) for name in _REVIEW_COLUMNS * is_review}
    dropped = {at for name in drop for at in _all_called(table.names, name)}
    no_features = table.no_features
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


def _compact(table: pa.Table, special: list[str]) -> pa.Table:
    """Hold text that is all measurements as floats, and repetitive text as a dictionary."""
    fields, columns = list(table.schema), table.columns
    for at, column in enumerate(columns):
        decimal = numbers.decimal_mark(fields[at])
        if decimal is None or fields[at].name in special:
            continue
        text = cells.flat(column)
        if (measurements := _measurements(text, decimal)) is not None:
            fields[at], columns[at] = pa.field(fields[at].name, pa.float64()), measurements
        elif len((encoded := pc.dictionary_encode(text)).dictionary) < len(text) / 2:
            fields[at], columns[at] = fields[at].with_type(encoded.type), encoded
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))


def _measurements(text: pa.Array, decimal: str) -> pa.Array | None:
    """The floats, if the text is surely no category or code whose spelling matters."""
    if len(text) < 500 or numbers.read_numbers(text[:50], decimal).bad.any():
        return None
    read = numbers.read_numbers(text, decimal)
    values = read.values[np.isfinite(read.values)]
    if read.bad.any() or len(np.unique(values[values != np.floor(values)][:500])) <= 100:
        return None
    return pa.array(read.values)
