"""An input with its labels: its own, or those that came later."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..columns import cells
from ..columns.labels import has_label
from ..columns.names import locate, name_key, require
from ..columns.numbers import decimal_mark
from ..columns.passthrough import common_type, convert, id_type, own_type
from ..columns.wording import counted
from ..io.batches import Batch
from ..io.files import SourceFile, find_files
from ..io.locations import Address, Location
from ..io.options import TextOptions
from ..io.reading import open_table
from ..training.late_labels import LateLabels
from .joining import join_labels
from .label_files import no_match_error, read_labels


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

    def join(self, data: Location, on: str) -> LateLabels:
        """Give the rows the labels in `data`: a table, or results that keep late labels."""
        key_kind = common_type(id_type([rows], "key") for rows in self._keys(on))
        kinds: list[pa.DataType] = []

        def given() -> Iterator[pa.Table]:
            """The labels' own type makes 1 and 1.0 the same, and is kept for the classes."""
            for table in read_labels(data, on, self.label, self.text):
                table = table.filter(has_label(table["label"]))
                kinds.append(own_type(table, "label", whole_as_integer=True))
                typed = convert(table["label"], kinds[-1], decimal_mark(table.field("label")))[0]
                yield table.set_column(1, "label", cells.tidy(typed)).filter(typed.is_valid())

        with join_labels(self._keys(on), given(), key_kind, data, on) as join:
            if not join.n_matched:
                raise no_match_error(data, on, self.label, join.n_unmatched, "in the input")
            parts = [
                (part["row_id"], pc.index_in(part["label"], join.distinct), part["weight"])
                for part in join.labels.rest()
            ]
        row_ids, codes, weights = (np.concatenate(column) for column in zip(*parts, strict=True))
        labels = pa.DictionaryArray.from_arrays(
            codes, convert(join.distinct, common_type(kinds))[0]
        )
        warnings = []
        if join.n_unmatched:
            warnings.append(f"{counted(join.n_unmatched, 'label')} of {data} matched no row.")
        if on == "row_id" and len(self.files) > 1:
            warnings.append(
                "Labels are joined by row_id, which is right only for one night's input."
            )
        return LateLabels(on, row_ids, labels, weights, warnings)

    def batches(self, late: LateLabels | None) -> Iterator[LabelledBatch]:
        remedy = "Name the label column with --label, or join late labels with --labels and --on."
        wanted, required = [*self.columns, self.label], [] if late else [self.label]
        for file, start, (table, first_row, errors) in self._batches(wanted, required, remedy):
            table, weights = late.put_in(table, start, self.label) if late else (table, None)
            [at] = require(table.column_names, [self.label], file.path, remedy)
            labels, mark = cells.flat(table.column(at)), decimal_mark(table.field(at))
            yield LabelledBatch(table, labels, mark, file.path, first_row, errors, weights)

    def _keys(self, on: str) -> Iterator[pa.Table]:
        """`row_id` and `key`. Unless the input has such a column, `row_id` counts its rows."""
        for file, start, (table, _, _) in self._batches([on]):
            rows = pa.table({"row_id": start + np.arange(len(table))})
            [at] = locate(table.column_names, [on], file.path)
            if at is None:  # The first training file may lie beside the nights, and have no key.
                yield rows.append_column("key", rows[0] if on == "row_id" else pa.nulls(len(rows)))
            else:
                yield rows.append_column(table.field(at).with_name("key"), table.column(at))

    def _batches(
        self, wanted: Sequence[str], required: Sequence[str] = (), remedy: str = ""
    ) -> Iterator[tuple[SourceFile, int, Batch]]:
        """Each with its file, and the id of its first row in the whole input."""
        keys, start = set(map(name_key, wanted)), 0
        for file in self.files:
            with open_table(file, self.text, self.columns) as table:
                if table.is_blank:
                    continue
                require(table.names, required, file.path, remedy)
                positions = [at for at, name in enumerate(table.names) if name_key(name) in keys]
                # With no column there would be nothing to count the rows by.
                for batch in table.batches(positions or [0]):
                    yield file, start, batch
                    start += len(batch.table)


def join_to_input(
    data: Address, label: str, text: TextOptions, labels: Address | None, on: str | None
) -> LateLabels | None:
    """For the options --labels and --on; None if they are not given."""
    if not labels or not on:
        return None
    rows = LabelledInput(find_files(Location.parse(data)), [on], label, text)
    return rows.join(Location.parse(labels), on)
