"""`summary.parquet` and `by_class.parquet`, from counts that add up over pieces."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ..metrics import MEASURES, UNKNOWN, Measures, count_outcomes, measures

MEASURE_FIELDS = [
    (name, pa.int64() if name.startswith("n_") else pa.float64()) for name in MEASURES
]
_SUMMARY_SCHEMA = pa.schema(
    [
        *MEASURE_FIELDS,
        ("n_rejected", pa.int64()),
        ("n_unknown_labels", pa.int64()),
        ("drift", pa.bool_()),
        ("drift_columns", pa.list_(pa.string())),
    ]
)


class Counts(Measures):
    n_rejected: int
    n_unknown_labels: int


class Summary(Counts):
    """The row of `summary.parquet`, less its `Stamp`."""

    drift: bool
    drift_columns: list[str]


@dataclass(frozen=True)
class Stamp:
    """The columns that let many nights be read as one table."""

    model_id: str
    run_id: str
    day: datetime.date | None

    def columns(self, n_rows: int) -> dict[str, pa.Array]:
        return {
            "model_id": pa.repeat(self.model_id, n_rows),
            "run_id": pa.repeat(self.run_id, n_rows),
            "day": pa.repeat(pa.scalar(self.day, pa.date32()), n_rows),
        }


def count_by_class(
    truth: np.ndarray, prediction: np.ndarray, sets: np.ndarray, reason: np.ndarray
) -> np.ndarray:
    """One row for each true class, then those that `UNKNOWN` and `UNLABELLED` index from the end.

    A row holds the `count_outcomes` of that class, and last how often it was predicted.
    """
    n_classes = sets.shape[1]
    order = np.argsort(truth, kind="stable")
    codes, starts = np.unique(truth[order], return_index=True)
    none = count_outcomes(truth[:0], prediction[:0], sets[:0], reason[:0])
    outcomes = np.tile(none, (n_classes + 2, 1))
    for code, rows in zip(codes, np.split(order, starts[1:]), strict=False):
        outcomes[code] = count_outcomes(truth[rows], prediction[rows], sets[rows], reason[rows])
    return np.column_stack([outcomes, np.bincount(prediction, minlength=n_classes + 2)])


def summary_row(counts: np.ndarray, n_rejected: int) -> Counts:
    return {
        **measures(counts[:, :-1].sum(axis=0)),
        "n_rejected": n_rejected,
        "n_unknown_labels": measures(counts[UNKNOWN, :-1])["n_rows"],
    }


def summary_table(row: Summary, stamp: Stamp) -> pa.Table:
    return pa.table({**_columns([row], _SUMMARY_SCHEMA), **stamp.columns(1)})


def by_class_table(counts: np.ndarray, classes: pa.Array, stamp: Stamp) -> pa.Table:
    known = counts[: len(classes)]
    return pa.table(
        {
            "label": classes,
            "n_predicted": pa.array(known[:, -1].astype(np.int64)),
            **_columns([measures(row[:-1]) for row in known], pa.schema(MEASURE_FIELDS)),
            **stamp.columns(len(classes)),
        }
    )


def _columns(rows: Sequence[Mapping[str, Any]], schema: pa.Schema) -> dict[str, pa.Array]:
    return {field.name: pa.array([row[field.name] for row in rows], field.type) for field in schema}
