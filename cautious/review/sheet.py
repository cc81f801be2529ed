"""The review file: picked rows as the input had them, ready to be labelled and trained on."""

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
from ..nights.input.request import ORIGIN, Request
from ..storage.finished import FinishedResult


def review_sheet(result: FinishedResult, picked: np.ndarray) -> pa.Table:
    """The id, the input's other columns, the prediction set and an empty label."""
    request = Request.for_model(result.model)
    label = request.label or "label"
    id_column = "row_id" if request.id is None else result.passthrough_columns[0]
    wanted = pc.field("row_id").isin(picked)
    tables = result.read("predictions", list({*ORIGIN.names, id_column, REVIEW_COLUMN}))
    pairs = list(result.reread(table.filter(wanted) for table in tables))
    rows = pa.concat_tables(rows for rows, _ in pairs)
    columns = _stack([_typed(stored, request) for _, stored in pairs])

    features = {name_key(name) for name in request.features}
    if clash := features & {name_key(label), REVIEW_COLUMN}:
        raise InputError(
            f"The model has a feature called {cells.quote(clash.pop())}, a name that the review "
            "file needs for itself. Rename that column, and train again."
        )
    for ours in (request.id, label, REVIEW_COLUMN):
        columns.pop(name_key(ours or "\0"), None)
    sheet = dict(columns.values())
    # Training needs every feature in every file, also one that the night was allowed to lack.
    absent = (name for name in request.features if name not in sheet)
    sheet |= dict.fromkeys(absent, pa.nulls(len(rows), pa.string()))
    if request.id is not None or "row_id" not in columns:
        sheet = {request.id or "row_id": rows[id_column]} | sheet
    sheet |= {REVIEW_COLUMN: rows[REVIEW_COLUMN], label: pa.nulls(len(rows), result.classes.type)}
    return pa.table(sheet).take(pc.index_in(picked, rows["row_id"].combine_chunks()))


def _typed(table: pa.Table, request: Request) -> dict[str, tuple[str, pa.Array]]:
    """By a key that files share, each column's name and its cells, whatever file they came from."""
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


def _stack(parts: list[dict[str, tuple[str, pa.Array]]]) -> dict[str, tuple[str, pa.Array]]:
    """Files may differ in their columns and types. A column keeps its first spelling."""
    sizes = [len(next(iter(part.values()))[1]) for part in parts]
    stacked = {}
    for key in dict.fromkeys(key for part in parts for key in part):
        name = next(part[key][0] for part in parts if key in part)
        arrays = [p[key][1] if key in p else pa.nulls(n) for p, n in zip(parts, sizes, strict=True)]
        kind = common_type(array.type for array in arrays)
        stacked[key] = (name, pa.concat_arrays([convert(array, kind)[0] for array in arrays]))
    return stacked
