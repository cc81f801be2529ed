"""`measures.parquet` and `confusion.parquet`."""

from collections.abc import Iterable
from typing import Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from ..decisions.audit import THROUGH, Checked, Estimate, Strata
from .promise import check_promise
from .totals import Totals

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
    # Without bias, from the audit where the labels are not whole; with a 90% interval
    estimated_accuracy: float | None = None
    estimated_accuracy_low: float | None = None
    estimated_accuracy_high: float | None = None
    estimated_accepted_accuracy: float | None = None
    estimated_accepted_accuracy_low: float | None = None
    estimated_accepted_accuracy_high: float | None = None
    promise_broken: float | None = None  # 0 or 1
    # The accepted rows that say so, which may be of earlier nights too
    n_checked: float | None = None
    checked_accuracy: float | None = None
    n_checked_nights: float | None = None
    n_audit: float | None = None
    n_audit_through: float | None = None  # of those, accepted or, with no promise, of one class
    # With groups of classes. The accuracies are over the rows that have a label.
    group_accuracy: float | None = None
    accepted_group_share: float | None = None
    accepted_group_accuracy: float | None = None

    @classmethod
    def of(cls, totals: Totals, promise: float | None, earlier: Iterable[Checked] = ()) -> Self:
        """`earlier` has the labels of the accepted rows of the nights before, the newest first."""
        sums = totals.sums
        means = {name: total / n_rows for name, (total, n_rows) in sums.items() if n_rows}
        added = {name: sums[mean][0] for name, mean in _TOTALS.items() if mean in means}
        measures = cls(promised_accuracy=promise, **means, **added)
        return measures.estimated(totals.strata, earlier)

    def estimated(self, strata: Strata, earlier: Iterable[Checked] = ()) -> Self:
        """With all that the labels in these strata say."""
        found = _named("estimated_accuracy", strata.estimate())
        if n_audit := strata.counts[:, 1, 0].sum():
            found["n_audit"] = float(n_audit)
            found["n_audit_through"] = float(strata.counts[THROUGH, 1, 0])
        if self.promised_accuracy is not None and strata.n_rows(THROUGH):
            found |= _named("estimated_accepted_accuracy", strata.estimate([THROUGH]))
            if check := check_promise(self.promised_accuracy, strata.checked(THROUGH), earlier):
                found |= {
                    "promise_broken": float(check.is_broken),
                    "n_checked": float(check.checked.n_labels),
                    "checked_accuracy": check.checked.n_right / check.checked.n_labels,
                    "n_checked_nights": float(check.n_nights),
                }
        return self.model_copy(update=found)

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        return cls(**{row["measure"]: row["value"] for row in table.to_pylist()})

    def table(self) -> pa.Table:
        values = self.model_dump(exclude_none=True)
        schema = pa.schema({"measure": pa.string(), "value": pa.float64()})
        return pa.table([list(values), list(values.values())], schema=schema)


def _named(name: str, estimate: Estimate | None) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate or (), strict=False))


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


def confusion_table(confusion: dict[int, int], classes: pa.Array) -> pa.Table:
    """From the `confusion` of `Totals`. Empty cells have no row."""
    cells = sorted(confusion)
    labels, predictions = np.divmod(np.array(cells, dtype=np.int64), len(classes))
    return pa.table(
        {
            "label": classes.take(pa.array(labels, mask=labels == len(classes))),
            "prediction": classes.take(predictions),
            "n_rows": pa.array([confusion[cell] for cell in cells], pa.int64()),
        }
    )
