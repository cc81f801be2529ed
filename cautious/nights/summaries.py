"""`summary.parquet` and `by_class.parquet`, from counts that add up over pieces."""

import datetime
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..io.records import table_of
from ..metrics import UNKNOWN, Measures, count_outcomes, measures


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

    def added_to(self, table: pa.Table) -> pa.Table:
        for name, column in self.columns(len(table)).items():
            table = table.append_column(name, column)
        return table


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


def by_class_table(counts: np.ndarray, classes: pa.Array) -> pa.Table:
    known = counts[: len(classes)]
    table = table_of(Measures, (measures(row[:-1]) for row in known))
    table = table.add_column(0, "n_predicted", pa.array(known[:, -1].astype(np.int64)))
    return table.add_column(0, "label", classes)
