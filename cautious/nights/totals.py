"""Sums over predictions that add up across pieces, and from which all of a night's figures come."""

from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from ..decisions.costs import CostTable
from ..metrics import REASONS, UNLABELLED, holds_truth
from .summaries import count_by_class


class Totals(BaseModel):
    """For M classes. No part grows with the rows, but for the cells of `confusion` in use."""

    by_class: list[list[float]]  # `count_by_class`
    sums: dict[str, tuple[float, int]]  # for each mean in `NightMeasures`, its sum and its rows
    confusion: dict[int, int]  # rows by label * M + prediction; an unknown label counts as M

    @classmethod
    def of(
        cls, predictions: pa.Table, truth: np.ndarray, classes: pa.Array, costs: CostTable | None
    ) -> Self:
        """From rows of `predictions` and their class codes, which may come from late labels."""
        prediction = _positions(predictions["prediction"], classes)
        sets = _membership(predictions["prediction_set"], classes)
        reason = _positions(predictions["reason"], pa.array(REASONS))
        labelled = truth != UNLABELLED
        labels = np.where(truth >= 0, truth, len(classes))[labelled].astype(np.int64)
        cells, counts = np.unique(labels * len(classes) + prediction[labelled], return_counts=True)
        terms = _terms(predictions, truth, prediction, classes, costs)
        return cls(
            by_class=count_by_class(truth, prediction, sets, reason).tolist(),
            sums={name: (float(values.sum()), len(values)) for name, values in terms.items()},
            confusion=dict(zip(cells.tolist(), counts.tolist(), strict=True)),
        )

    def add(self, other: Self) -> None:
        self.by_class = np.add(self.by_class, other.by_class).tolist()
        for name, (total, n_rows) in other.sums.items():
            before = self.sums.get(name, (0.0, 0))
            self.sums[name] = before[0] + total, before[1] + n_rows
        for cell, n_rows in other.confusion.items():
            self.confusion[cell] = self.confusion.get(cell, 0) + n_rows

    @property
    def counts(self) -> np.ndarray:
        return np.array(self.by_class)

    @property
    def n_accepted(self) -> float:
        return self.sums.get("accepted_share", (0, 0))[0]


def _terms(
    predictions: pa.Table,
    truth: np.ndarray,
    prediction: np.ndarray,
    classes: pa.Array,
    costs: CostTable | None,
) -> dict[str, np.ndarray]:
    """For each mean that these predictions allow, the values that it is taken over."""
    # An input column may have the name of one that no option asked for. Ours follow `prediction`.
    own = predictions.column_names[predictions.column_names.index("prediction") :]
    labelled, probability = truth != UNLABELLED, predictions["probability"].to_numpy()
    terms = {
        "predicted_accuracy": probability,
        "predicted_single_accuracy": probability[predictions["set_size"].to_numpy() == 1],
    }
    if "conformal_set" in own:
        sets = predictions["conformal_set"]
        terms["conformal_mean_size"] = pc.list_value_length(sets).to_numpy()
        terms["conformal_coverage"] = holds_truth(truth, _membership(sets, classes))[labelled]
    if "accept" in own:
        accepted = predictions["accept"].to_numpy()
        terms["accepted_share"] = accepted
        terms["predicted_accepted_accuracy"] = probability[accepted]
        terms["accepted_accuracy"] = (prediction == truth)[accepted & labelled]
    if costs is not None:
        chosen = _positions(predictions["action"], pa.array(costs.actions, pa.string()))
        terms["mean_expected_cost"] = predictions["expected_cost"].to_numpy()
        terms["mean_realised_cost"] = costs.realised(truth, chosen)[truth >= 0]
    return terms


def _positions(cells: pa.ChunkedArray, among: pa.Array) -> np.ndarray:
    return pc.index_in(cells, among).to_numpy()


def _membership(lists: pa.ChunkedArray, classes: pa.Array) -> np.ndarray:
    """bool (n, M)."""
    rows = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).to_numpy())
    sets = np.zeros((len(lists), len(classes)), dtype=bool)
    sets[rows, _positions(pc.list_flatten(lists), classes)] = True
    return sets
