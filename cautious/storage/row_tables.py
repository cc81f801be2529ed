"""The `predictions` and `relations` tables of one piece of the input."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..decisions.decisions import Decisions
from ..io.locations import Location
from ..preorder.relations import Relation, relations_of

_RELATIONS = [relation.name.lower() for relation in Relation]
DEGREES = ("first_preferred", "second_preferred", "epistemic", "aleatoric")
_PAIRS_PER_ROW_GROUP = 1 << 18
_HUGE_RELATIONS = 10**8
_BYTES_PER_RELATION = {"preorder": 0.5, "pairs": 25}  # on disk


def write_predictions(file: Location, predictions: pa.Table) -> None:
    """Trying a dictionary on values that never repeat would take most of the time."""
    repeating = [
        f"{field.name}.list.element" if pa.types.is_list(field.type) else field.name
        for field in predictions.schema
        if field.name in ("u65", "u80")
        or not (pa.types.is_floating(field.type) or field.name in ("row_id", "source_row"))
    ]
    file.write_table(predictions, use_dictionary=repeating)


def relations_warning(n_rows: int, n_classes: int, detail: str) -> str | None:
    """What to tell the user if `relations` would be huge."""
    n_pairs = n_classes * (n_classes - 1) // 2
    if detail == "sets" or n_rows * n_pairs < _HUGE_RELATIONS:
        return None
    gigabytes = n_rows * n_pairs * _BYTES_PER_RELATION[detail] / 1e9
    return (
        f"relations/ will hold {n_rows * n_pairs:,} rows, roughly {gigabytes:,.2f} GB: one for "
        f"each of {n_pairs:,} pairs of classes in each of {n_rows:,} rows. If you do not need it, "
        "give --detail sets, which finds the same sets in far less time."
    )


def write_relations(
    file: Location, row_ids: np.ndarray, decisions: Decisions, classes: pa.Array, run_id: str
) -> None:
    """Write one row for each scored row and pair, without ever holding them all unpacked."""
    groups = _relation_groups(row_ids, decisions, classes, run_id)
    first = next(groups)
    packed = pa.BufferOutputStream()
    # With no stored schema, readers see the coded columns as plain text, as in the other tables.
    with pq.ParquetWriter(
        packed,
        first.schema,
        store_schema=False,
        use_dictionary=["row_id", "run_id", "first", "second", "relation"],
        write_statistics=["row_id"],
    ) as writer:
        writer.write_table(first)
        for group in groups:
            writer.write_table(group)
    file.write_bytes(packed.getvalue())


def _relation_groups(
    row_ids: np.ndarray, decisions: Decisions, classes: pa.Array, run_id: str
) -> Iterator[pa.Table]:
    """At least one table, so that a piece with no rows still gives the schema."""
    assert decisions.relation is not None
    n_classes = len(classes)
    first, second = np.triu_indices(n_classes, 1)
    step = max(_PAIRS_PER_ROW_GROUP // len(first), 1)
    # All groups share the columns that only depend on the number of rows.
    most = min(step, len(row_ids))
    repeated = {
        "run_id": _coded(np.zeros(most * len(first), np.int8), pa.array([run_id])),
        "first": _coded(np.tile(first.astype(np.int32), most), classes),
        "second": _coded(np.tile(second.astype(np.int32), most), classes),
    }
    forward, backward = first * n_classes + second, second * n_classes + first
    for start in range(0, max(len(row_ids), 1), step):
        rows = slice(start, start + step)
        relation = decisions.relation[rows].reshape(-1, n_classes**2)
        codes = relations_of(relation.take(forward, 1), relation.take(backward, 1)).ravel()
        columns = {
            "row_id": pa.array(np.repeat(row_ids[rows], len(first))),
            **{name: column[: len(codes)] for name, column in repeated.items()},
            "relation": _coded(codes, pa.array(_RELATIONS)),
        }
        if decisions.quadruples is not None:
            for position, name in enumerate(DEGREES):
                columns[name] = pa.array(decisions.quadruples[rows, :, position].ravel())
        yield pa.table(columns)


def _coded(codes: np.ndarray, values: pa.Array) -> pa.Array:
    """`values[codes]`. Text stays coded, which spares the writer from hashing every cell."""
    if pa.types.is_string(values.type):
        return pa.DictionaryArray.from_arrays(codes, values, safe=False)
    return values.take(codes)
