"""The review file: picked rows as the input had them, ready to be labelled and trained on."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..columns import cells
from ..columns.chunks import Chunk, decimal_mark
from ..columns.encoding import find_features
from ..columns.kinds.number import plain_cells
from ..columns.names import name_key
from ..columns.passthrough import common_type, convert, own_type
from ..columns.schema import Column
from ..errors import InputError
from ..io.spreadsheet import REVIEW_COLUMN
from ..nights.input.request import Request
from ..storage.finished import TO_REREAD, FinishedResult
from .picking import pick_for_audit

# By a key that files share, each column's name and its cells
Columns = dict[str, tuple[str, pa.Array]]


class Sheet:
    """The id, the input's other columns, the prediction set and an empty label."""

    def __init__(self, result: FinishedResult) -> None:
        self._result, self._request = result, Request.for_model(result.model)
        self.label = self._request.label or "label"
        self._id_column = "row_id" if self._request.id is None else result.passthrough_columns[0]
        self._needed = list({*TO_REREAD, self._id_column, REVIEW_COLUMN})
        features = {name_key(name) for name in self._request.schema.inputs}
        if clash := features & {name_key(self.label), REVIEW_COLUMN}:
            raise InputError(
                f"The model has a feature called {cells.quote(clash.pop())}, a name that the "
                "review file needs for itself. Rename that column, and train again."
            )

    def of_rows(self, picked: np.ndarray) -> pa.Table:
        """The rows with these ids, in their order."""
        tables = self._result.read("predictions", self._needed)
        parts = list(self._parts(table.filter(pc.field("row_id").isin(picked)) for table in tables))
        row_ids = pa.concat_tables(rows for rows, _ in parts)["row_id"].combine_chunks()
        return pa.concat_tables(self._tables(lambda: parts)).take(pc.index_in(picked, row_ids))

    def for_audit(self) -> Iterator[pa.Table]:
        """All that people should see, in bounded memory. The sets stay empty, since one of a single
        class would give an audit row away, and sway its label."""
        for table in self._tables(lambda: self._parts(pick_for_audit(self._result, self._needed))):
            at = table.schema.get_field_index(REVIEW_COLUMN)
            yield table.set_column(at, REVIEW_COLUMN, pa.nulls(len(table), table.field(at).type))

    def _parts(self, wanted: Iterable[pa.Table]) -> Iterator[tuple[pa.Table, Columns]]:
        for rows, stored in self._result.reread(wanted):
            yield rows, _typed(stored, self._request)

    def _tables(
        self, parts: Callable[[], Iterable[tuple[pa.Table, Columns]]]
    ) -> Iterator[pa.Table]:
        """At least one. Files may differ in columns and types, so a first pass settles those."""
        names: dict[str, str] = {}
        found: dict[str, list[pa.DataType]] = {}
        for _, columns in parts():
            for key, (name, array) in columns.items():
                names.setdefault(key, name)
                found[key] = list(dict.fromkeys([*found.get(key, []), array.type]))
        kinds = {key: common_type(each) for key, each in found.items()}
        for rows, columns in parts() if names else [(self._result.schema.empty_table(), {})]:
            absent = "", pa.nulls(len(rows))
            typed = {
                key: (names[key], convert(columns.get(key, absent)[1], kind)[0])
                for key, kind in kinds.items()
            }
            yield self._table(rows, typed)

    def _table(self, rows: pa.Table, columns: Columns) -> pa.Table:
        request = self._request
        for ours in (request.id, self.label, REVIEW_COLUMN):
            columns.pop(name_key(ours or "\0"), None)
        sheet = dict(columns.values())
        # Training needs every feature in every file, also one that the night was allowed to lack.
        absent = (name for name in request.schema.inputs if name not in sheet)
        sheet |= dict.fromkeys(absent, pa.nulls(len(rows), pa.string()))
        if request.id is not None or "row_id" not in columns:
            sheet = {request.id or "row_id": rows[self._id_column]} | sheet
        labels = pa.nulls(len(rows), self._result.classes.type)
        return pa.table(sheet | {REVIEW_COLUMN: rows[REVIEW_COLUMN], self.label: labels})


def _typed(table: pa.Table, request: Request) -> Columns:
    positions = find_features(request.schema, table.column_names, "The input")
    # The first feature that is read from a column says how to write it.
    features = dict(reversed(list(zip(positions, request.schema.columns, strict=True))))
    keys = [name_key(name) for name in table.column_names]
    typed = {}
    for at, (key, name) in enumerate(zip(keys, table.column_names, strict=True)):
        feature = features.get(at)
        if keys.count(key) > 1:  # such as x and X
            key = name
        if feature is not None or key not in typed:
            typed[key] = (feature.input if feature else name, _cells(table.select([at]), feature))
    return typed


def _cells(single: pa.Table, feature: Column | None) -> pa.Array:
    """Text from a CSV file takes a form that means the same under any decimal mark."""
    column, mark = cells.flat(single.column(0)), decimal_mark(single.field(0))
    if mark is None:
        return column
    kind = None if feature is None or feature.aspect or feature.path else feature.kind
    if feature is not None and kind == "number":
        return plain_cells(feature, Chunk(column, mark))
    if kind == "category":
        return convert(cells.category_key(column, mark), pa.string(), mark)[0]
    return convert(column, own_type(single, single.column_names[0]), mark)[0]
