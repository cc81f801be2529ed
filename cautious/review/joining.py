"""Join late labels to predictions and count the outcomes, in bounded memory."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..columns.cells import quote
from ..errors import InputError
from ..metrics import REASONS, UNLABELLED
from ..storage.summaries import count_by_class
from . import buckets
from .buckets import KEY, Buckets

ANSWER_COLUMNS = ["prediction", "prediction_set", "reason"]
LABELS_SCHEMA = pa.schema([(KEY, pa.string()), ("code", pa.int64()), ("label", pa.string())])


@dataclass
class Join:
    """`counts` are those of `count_by_class`."""

    counts: np.ndarray
    # Labels whose key no prediction has.
    n_unmatched: int = 0
    # Labels that only repeat another.
    n_repeats: int = 0
    # Keys with a label that more than one prediction has.
    n_shared: int = 0


def join_labels(
    predictions: Iterable[pa.Table], labels: Iterable[pa.Table], classes: pa.Array, where: str
) -> Join:
    """`predictions` have `KEY` and the `ANSWER_COLUMNS`, and `labels` the `LABELS_SCHEMA`.

    A prediction's key may be null. `where` names the labels' key column in an error.
    """
    none = np.empty(0, dtype=np.int64)
    join = Join(count_by_class(none, none, np.empty((0, len(classes)), dtype=bool), none))

    def with_keys(table: pa.Table) -> pa.Table:
        keyless = table.filter(table[KEY].is_null())
        join.counts += _count(keyless, np.full(len(keyless), UNLABELLED), classes)
        return table.filter(table[KEY].is_valid())

    with tempfile.TemporaryDirectory(prefix="cautious-") as folder:
        labelled = Buckets(labels, Path(folder, "labels"))
        predicted = Buckets(map(with_keys, predictions), Path(folder, "predictions"))
        n_buckets = labelled.n_rows // buckets.ROWS_IN_MEMORY + 1
        labelled.split(n_buckets)
        predicted.split(n_buckets)
        for bucket in range(n_buckets):
            known = _distinct_labels(labelled.read(bucket), join, where)
            _match(predicted.read(bucket), known, classes, join)
    return join


def _distinct_labels(tables: Iterable[pa.Table], join: Join, where: str) -> pa.Table:
    distinct = LABELS_SCHEMA.empty_table()
    for table in tables:
        both = pa.concat_tables([distinct, table])
        distinct = both.group_by(LABELS_SCHEMA.names, use_threads=False).aggregate([])
        join.n_repeats += len(both) - len(distinct)
        keys = pc.value_counts(distinct[KEY])
        if len(keys) < len(distinct):
            key = keys.filter(pc.greater(keys.field("counts"), 1))[0]["values"]
            first, second = distinct.filter(pc.equal(distinct[KEY], key))["label"][:2].to_pylist()
            raise InputError(
                f"{where} has {quote(key)} more than once, with the labels {quote(first)} and "
                f"{quote(second)}. Keep one label for each, or join on a column that names a "
                "single row."
            )
    return distinct


def _match(tables: Iterable[pa.Table], known: pa.Table, classes: pa.Array, join: Join) -> None:
    codes = np.append(known["code"].to_numpy(), UNLABELLED)
    matches = np.zeros(len(known), dtype=np.int64)
    for table in tables:
        found = pc.index_in(table[KEY], known[KEY].combine_chunks()).fill_null(-1).to_numpy()
        matches += np.bincount(found[found >= 0], minlength=len(known))
        join.counts += _count(table, codes[found], classes)
    join.n_unmatched += int((matches == 0).sum())
    join.n_shared += int((matches > 1).sum())


def _count(table: pa.Table, truth: np.ndarray, classes: pa.Array) -> np.ndarray:
    def positions(cells: pa.ChunkedArray, among: pa.Array) -> np.ndarray:
        return pc.index_in(cells, among).to_numpy()

    members = table["prediction_set"]
    rows = np.repeat(np.arange(len(table)), pc.list_value_length(members).to_numpy())
    sets = np.zeros((len(table), len(classes)), dtype=bool)
    sets[rows, positions(pc.list_flatten(members), classes)] = True
    prediction = positions(table["prediction"], classes)
    return count_by_class(truth, prediction, sets, positions(table["reason"], pa.array(REASONS)))
