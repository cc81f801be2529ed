"""The `predictions` and `relations` tables of one piece of the input."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..io.locations import Location
from ..metrics import UNLABELLED, row_utility
from ..model.decisions import Decisions
from ..preorder.relations import Relation, relations_of
from .summaries import Stamp

# An input column with one of these names comes out as input_<name>.
RESERVED_COLUMNS = (
    "row_id",
    "source_file",
    "source_row",
    "prediction",
    "probability",
    "prediction_set",
    "set_size",
    "reason",
    "epistemic",
    "aleatoric",
    "optimality_gap",
    "conformal_set",
    "u65",
    "u80",
    "model_id",
    "run_id",
    "day",
    "error",
)
# By whether first is at least as good as second (1), plus whether the reverse holds (2).
_RELATIONS = [relation.name.lower() for relation in Relation]
DEGREES = ("first_preferred", "second_preferred", "epistemic", "aleatoric")
_PAIRS_PER_ROW_GROUP = 1 << 18


def predictions_table(
    carried: pa.Table, truth: np.ndarray, decisions: Decisions, classes: pa.Array, stamp: Stamp
) -> pa.Table:
    scores = {
        name: pa.array(row_utility(truth, decisions.sets, name), mask=truth == UNLABELLED)
        for name in ("u65", "u80")
    }
    return pa.table(
        {
            **dict(zip(carried.column_names, carried.columns, strict=True)),
            **decisions.columns(classes),
            **scores,
            **stamp.columns(len(truth)),
        }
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
    first, second = (side.astype(np.int16) for side in np.triu_indices(len(classes), 1))
    step = max(_PAIRS_PER_ROW_GROUP // len(first), 1)
    for start in range(0, max(len(row_ids), 1), step):
        rows = slice(start, start + step)
        relation = decisions.relation[rows]
        codes = relations_of(relation[:, first, second], relation[:, second, first]).ravel()
        columns = {
            "row_id": pa.array(np.repeat(row_ids[rows], len(first))),
            "run_id": _coded(np.zeros_like(codes), pa.array([run_id])),
            "first": _coded(np.tile(first, len(relation)), classes),
            "second": _coded(np.tile(second, len(relation)), classes),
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
