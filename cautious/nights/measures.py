"""`measures.parquet` and `confusion.parquet`."""

from typing import Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from .summaries import Stamp

MEASURES_FILE, CONFUSION_FILE = "measures.parquet", "confusion.parquet"


class NightMeasures(BaseModel, frozen=True):
    """Each field is a row of `measures.parquet`, unless it is None: it does not apply."""

    # The mean probability of `prediction`, over all rows and over those with one class
    predicted_accuracy: float | None = None
    predicted_single_accuracy: float | None = None
    conformal_coverage: float | None = None
    conformal_mean_size: float | None = None
    promised_accuracy: float | None = None  # the model's --accept-accuracy
    n_accepted: float | None = None
    accepted_share: float | None = None
    accepted_accuracy: float | None = None
    predicted_accepted_accuracy: float | None = None
    mean_expected_cost: float | None = None
    total_expected_cost: float | None = None
    # Over the rows whose label is a class of the model
    mean_realised_cost: float | None = None
    total_realised_cost: float | None = None

    @classmethod
    def of(cls, sums: dict[str, tuple[float, int]], promised_accuracy: float | None) -> Self:
        """From the `sums` of `Totals`."""
        means = {name: total / n_rows for name, (total, n_rows) in sums.items() if n_rows}
        totals = {name: sums[mean][0] for name, mean in _TOTALS.items() if mean in means}
        return cls(promised_accuracy=promised_accuracy, **means, **totals)

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        return cls(**{row["measure"]: row["value"] for row in table.to_pylist()})

    def table(self, stamp: Stamp) -> pa.Table:
        values = self.model_dump(exclude_none=True)
        return pa.table(
            {
                "measure": pa.array(list(values), pa.string()),
                "value": pa.array(list(values.values()), pa.float64()),
                **stamp.columns(len(values)),
            }
        )


_TOTALS = {
    "n_accepted": "accepted_share",
    "total_expected_cost": "mean_expected_cost",
    "total_realised_cost": "mean_realised_cost",
}


class ConfusionCell(BaseModel, frozen=True):
    """A row of `confusion.parquet`. A `label` of None stands for all that the model lacks."""

    label: str | bool | int | float | None
    prediction: str | bool | int | float
    n_rows: int


def confusion_table(confusion: dict[int, int], classes: pa.Array, stamp: Stamp) -> pa.Table:
    """From the `confusion` of `Totals`. Empty cells have no row."""
    cells = sorted(confusion)
    labels, predictions = np.divmod(np.array(cells, dtype=np.int64), len(classes))
    return pa.table(
        {
            "label": classes.take(pa.array(labels, mask=labels == len(classes))),
            "prediction": classes.take(predictions),
            "n_rows": pa.array([confusion[cell] for cell in cells], pa.int64()),
            **stamp.columns(len(cells)),
        }
    )
