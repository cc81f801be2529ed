"""Read labels that came later: from the user's tables, or from the results that keep them."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..columns import cells
from ..columns.names import require
from ..columns.wording import counted
from ..errors import InputError
from ..io.files import SourceFile, find_files
from ..io.locations import Location
from ..io.options import TextOptions
from ..io.reading import open_table
from ..nights.totals import strata_of
from ..storage.finished import FinishedResult
from ..storage.formats import reading_parquet
from ..storage.labelled import LABELLED_ROWS, has_late_labels
from ..storage.night_tables import LateJoin, NightTables
from ..storage.result_folders import result_folders

KEPT_COLUMNS = ["row_id", "label", "u65", "u80"]
SUSPECT_COLUMNS = ["label", "suggested", "score"]


def read_labels(data: Location, on: str, label: str, text: TextOptions) -> Iterator[pa.Table]:
    """Tables of `key` and `label` as stored, with any decimal mark in their fields, and `weight`.

    A result knows how many rows each of its labels stands for. In a table they all count alike.
    """
    if results := list(result_folders(data) if data.is_folder() else ()):
        labelled = [out for out in results if (out / LABELLED_ROWS).exists()]
        if not labelled:
            raise InputError(
                f"No result in {data} keeps late labels. Join them with `cautious report "
                "--labels`, or give --labels the table that holds them."
            )
        for out in labelled:
            yield from _from_result(FinishedResult(out), on)
        return
    for file in find_files(data):
        if file.path.endswith(f"/{LABELLED_ROWS}"):
            yield from _from_result(FinishedResult(file.location.parent.parent.parent), on)
        else:
            yield from _from_file(file, on, label, text)


def conflict_error(data: Location, on: str, key: str, first: object, second: object) -> InputError:
    return InputError(
        f"Column {cells.quote(on)} of {data} has {cells.quote(key)} more than once, with the "
        f"labels {cells.quote(first)} and {cells.quote(second)}. Keep one label for each, or join "
        "on a column that names a single row."
    )


def no_match_error(data: Location, on: str, label: str, n_labels: int, place: str) -> InputError:
    cause = f"its column {cells.quote(label)} is empty. Fill it in"
    if n_labels:
        cause = (
            f"none of its {counted(n_labels, 'label')} has a {cells.quote(on)} that a row {place} "
            "has. Check --on, and that the labels are for these rows"
        )
    return InputError(f"Nothing was joined from {data}: {cause}.")


class RowCursor:
    """Hands out tables that are sorted by `row_id`, in step with a walk through the rows."""

    def __init__(self, batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> None:
        self._batches, self._ahead = iter(batches), schema.empty_table()

    def beside(self, row_ids: pa.Array | pa.ChunkedArray) -> pa.Table:
        """One row for each of these ascending ids, all null where there is none."""
        last = row_ids[-1].as_py() if len(row_ids) else -1
        while not len(self._ahead) or self._ahead["row_id"][-1].as_py() < last:
            if (batch := next(self._batches, None)) is None:
                break
            self._ahead = pa.concat_tables([self._ahead, pa.table(batch)])
        end = int(self._ahead["row_id"].to_numpy().searchsorted(last, side="right"))
        passed, self._ahead = self._ahead.slice(0, end), self._ahead.slice(end)
        return passed.take(pc.index_in(row_ids, passed["row_id"].combine_chunks()))

    def rest(self) -> Iterator[pa.RecordBatch]:
        return self._batches

    def skip_all(self) -> None:
        deque(self._batches, maxlen=0)


def kept_labels(result: FinishedResult) -> RowCursor:
    """The `row_id` and `label` of each row of a result that got a late label."""
    file = result.out / LABELLED_ROWS
    schema = pa.schema({"row_id": pa.int64(), "label": result.classes.type})
    remedy = f"Join the labels again with `cautious report {result.out} --labels`."

    def batches() -> Iterator[pa.RecordBatch]:
        if file.exists():
            with reading_parquet(file, remedy) as stored:
                for batch in stored.iter_batches(columns=schema.names, use_threads=False):
                    yield batch.cast(schema)

    return RowCursor(batches(), schema)


def keeps_only_totals(result: FinishedResult) -> bool:
    """Whether late labels were joined by a version that did not keep them for each row."""
    return has_late_labels(result.out) and not (result.out / LABELLED_ROWS).exists()


def _from_result(result: FinishedResult, on: str) -> Iterator[pa.Table]:
    key, kept = result.key_column(on), kept_labels(result)
    weights = np.array((NightTables.read(result.out).late or LateJoin()).weights)
    for table in result.read("predictions", [*{"row_id", key}, *result.strata_columns]):
        labels = kept.beside(table["row_id"])["label"]
        through, audit = strata_of(table)
        found = {"key": table[key], "label": labels, "weight": weights[1 * through, 1 * audit]}
        yield pa.table(found).filter(labels.is_valid())


def _from_file(file: SourceFile, on: str, label: str, text: TextOptions) -> Iterator[pa.Table]:
    with open_table(file, text, [on, label]) as table:
        if table.is_blank:
            return
        # A result's rows, moved out of their folder, or what `train --suspects` wrote
        if table.stored.names == KEPT_COLUMNS or table.stored.names[1:] == SUSPECT_COLUMNS:
            label = "label"
        remedy = "Late labels need the --on column, and the label column of training."
        key_at, label_at = require(table.names, [on, label], file.path, remedy)
        if key_at == label_at:
            raise InputError(f"Column {cells.quote(on)} cannot be both the label and --on.")
        for batch in table.batches(sorted((key_at, label_at))):
            for row, cause in batch.errors.items():
                raise InputError(
                    f"{file.path}, source_row {batch.first_row + row}: {cause}. "
                    "Correct or remove that line."
                )
            ordered = batch.table.select([0, 1] if key_at < label_at else [1, 0])
            fields = map(pa.Field.with_name, ordered.schema, ("key", "label"))
            found = pa.Table.from_arrays(ordered.columns, schema=pa.schema(fields))
            yield found.append_column("weight", pa.array(np.ones(len(found))))
