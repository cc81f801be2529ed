"""An input with its labels, a batch at a time: its own labels, or those that came later."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..columns import cells
from ..columns.names import locate, name_key, require
from ..columns.numbers import decimal_mark
from ..columns.passthrough import common_type
from ..columns.wording import counted
from ..io.batches import Batch
from ..io.files import SourceFile
from ..io.locations import Location
from ..io.options import TextOptions
from ..io.reading import open_table
from ..progress import warn
from .joining import join_labels, spell_labels
from .label_files import join_keys, key_type, no_match_error, read_labels


class LabelledBatch(NamedTuple):
    table: pa.Table
    labels: pa.Array
    decimal: str | None  # if the labels are text from a CSV file
    file: str
    first_row: int
    errors: dict[int, str]  # rows of `table` that are no data
    weights: np.ndarray | None = None  # (n,): one over each row's chance of having been labelled


@dataclass(frozen=True)
class LabelledInput:
    """`columns` are read where a file has them, and `label` too."""

    files: Sequence[SourceFile]
    columns: Sequence[str]
    label: str
    text: TextOptions

    def with_own_labels(self) -> Iterator[LabelledBatch]:
        remedy = "Name the label column with --label, or join late labels with --labels and --on."
        for file, batch in self._batches([*self.columns, self.label], [self.label], remedy):
            yield self._labelled(file, batch)

    def with_late_labels(
        self, data: Location, on: str, classes: pa.Array
    ) -> Iterator[LabelledBatch]:
        """A row with no late label keeps its own, if it has one. Memory stays bounded."""
        kind = common_type(key_type(*keys) for keys in self._keys(on))
        labels = spell_labels(read_labels(data, on, self.label, self.text), kind, classes)
        with join_labels(self._keyed_rows(on, kind), labels, data, on) as join:
            if not join.n_matched:
                raise no_match_error(data, on, self.label, join.n_unmatched, "in the input")
            if join.n_unmatched:
                warn(f"{counted(join.n_unmatched, 'label')} of {data} matched no row.")
            start = 0
            for file, batch in self._batches([*self.columns, self.label]):
                late = join.labels.beside(_row_ids(start, len(batch.table)))["label"]
                start += len(late)
                own = self._labelled(file, batch)
                yield own._replace(labels=pc.coalesce(cells.flat(late), cells.as_text(own.labels)))

    def _labelled(self, file: SourceFile, batch: Batch) -> LabelledBatch:
        table = batch.table
        [at] = locate(table.column_names, [self.label], file.path)
        labels, mark = pa.nulls(len(table)), None
        if at is not None:
            labels, mark = cells.flat(table.column(at)), decimal_mark(table.field(at))
        return LabelledBatch(table, labels, mark, file.path, batch.first_row, batch.errors)

    def _keys(self, on: str) -> Iterator[tuple[pa.Array, str | None]]:
        """With their decimal mark. Unless the input has such a column, `row_id` counts its rows."""
        required, start = [] if on == "row_id" else [on], 0
        for file, batch in self._batches([on], required, "Give --on a column that every file has."):
            table = batch.table
            [at] = locate(table.column_names, [on], file.path)
            if at is None:
                yield _row_ids(start, len(table)), None
            else:
                yield cells.flat(table.column(at)), decimal_mark(table.field(at))
            start += len(table)

    def _keyed_rows(self, on: str, kind: pa.DataType) -> Iterator[pa.Table]:
        start = 0
        for keys, mark in self._keys(on):
            yield pa.table(
                {"row_id": _row_ids(start, len(keys)), "key": join_keys(keys, kind, mark)}
            )
            start += len(keys)

    def _batches(
        self, wanted: Sequence[str], required: Sequence[str] = (), remedy: str = ""
    ) -> Iterator[tuple[SourceFile, Batch]]:
        keys = set(map(name_key, wanted))
        for file in self.files:
            with open_table(file, self.text, self.columns) as table:
                if table.is_blank:
                    continue
                require(table.names, required, file.path, remedy)
                positions = [at for at, name in enumerate(table.names) if name_key(name) in keys]
                # With no column there would be nothing to count the rows by.
                for batch in table.batches(positions or [0]):
                    yield file, batch


def _row_ids(start: int, n_rows: int) -> pa.Array:
    return pa.array(np.arange(start, start + n_rows))
