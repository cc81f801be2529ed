"""Sums over predictions that add up across pieces, and from which all of a night's figures come."""

from collections import Counter
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from ..columns.cells import as_text, flags
from ..columns.class_table import Groups
from ..decisions.audit import THROUGH, Strata
from ..decisions.costs import CostTable
from ..decisions.decisions import TENTATIVE
from ..metrics import CONFIDENT, REASONS, UNKNOWN, UNLABELLED, holds_truth
from .new_classes import NewClass, former_name
from .summaries import count_by_class

OF_ANOTHER_TYPE = "(of another type)"  # stands for a label that the classes' type cannot hold
_MAX_UNKNOWN_LABELS = 1000


class Totals(BaseModel):
    """For M classes. No part grows with the rows, but for the cells of `confusion` in use."""

    by_class: list[list[float]]  # `count_by_class`
    sums: dict[str, tuple[float, int]]  # for each mean in `NightMeasures`, its sum and its rows
    confusion: dict[int, int]  # rows by label * M + prediction; an unknown label counts as M
    strata_counts: list[int]  # those of `Strata`, flat
    through_by_class: list[list[int]]  # for each prediction, its counts in `THROUGH`, flat
    unknown_labels: dict[str, list[int]]  # the rows with each, by stratum and audit, flat
    unknown_predictions: dict[str, dict[int, int]]  # and by prediction
    class_names: list[str]

    @classmethod
    def of(
        cls,
        predictions: pa.Table,
        truth: np.ndarray,
        classes: pa.Array,
        costs: CostTable | None,
        labels: pa.Array | pa.ChunkedArray | None = None,
        groups: Groups | None = None,
    ) -> Self:
        """From rows of `predictions`, and the codes of their labels, which may have come late."""
        prediction = _positions(predictions["prediction"], classes)
        sets = membership(predictions["prediction_set"], classes)
        reason = _positions(predictions["reason"], pa.array([*REASONS, TENTATIVE]))
        reason = np.where(reason == len(REASONS), CONFIDENT, reason)  # both have one class
        labelled = truth != UNLABELLED
        codes = np.where(truth >= 0, truth, len(classes))[labelled].astype(np.int64)
        cells, counts = np.unique(codes * len(classes) + prediction[labelled], return_counts=True)
        terms = _terms(predictions, truth, prediction, classes, costs)
        terms |= _group_terms(predictions, truth, groups) if groups else {}
        through, audit = strata_of(predictions)
        kinds = through, through & labelled, through & (prediction == truth)
        places = 2 * prediction + audit
        by_prediction = [np.bincount(places[kind], minlength=2 * len(classes)) for kind in kinds]
        return cls(
            by_class=count_by_class(truth, prediction, sets, reason).tolist(),
            sums={name: (float(values.sum()), len(values)) for name, values in terms.items()},
            confusion=dict(zip(cells.tolist(), counts.tolist(), strict=True)),
            strata_counts=Strata.of(through, audit, labelled, prediction == truth)
            .counts.ravel()
            .tolist(),
            through_by_class=np.column_stack(by_prediction).reshape(-1, 6).tolist(),
            unknown_labels={
                label: [rows.get(cell, 0) for cell in range(4)]
                for label, rows in _unknown_labels(labels, truth, 2 * through + audit).items()
            },
            unknown_predictions=_unknown_labels(labels, truth, prediction),
            class_names=as_text(classes).to_pylist(),
        )

    def add(self, other: Self) -> None:
        self.by_class = np.add(self.by_class, other.by_class).tolist()
        for name, (total, n_rows) in other.sums.items():
            before = self.sums.get(name, (0.0, 0))
            self.sums[name] = before[0] + total, before[1] + n_rows
        for cell, n_rows in other.confusion.items():
            self.confusion[cell] = self.confusion.get(cell, 0) + n_rows
        self.strata_counts = np.add(self.strata_counts, other.strata_counts).tolist()
        self.through_by_class = np.add(self.through_by_class, other.through_by_class).tolist()
        for label, rows in other.unknown_labels.items():
            if label in self.unknown_labels or len(self.unknown_labels) < _MAX_UNKNOWN_LABELS:
                self.unknown_labels[label] = np.add(
                    self.unknown_labels.get(label, 0), rows
                ).tolist()
                predicted = Counter(self.unknown_predictions.get(label))
                predicted.update(other.unknown_predictions[label])
                self.unknown_predictions[label] = dict(predicted)

    @property
    def strata(self) -> Strata:
        return Strata(np.reshape(self.strata_counts, (2, 2, 3)))

    @property
    def new_classes(self) -> list[NewClass]:
        weights, n_rows = self.strata.least_weights.ravel(), self.strata.counts[..., 0].sum()
        n_classes = len(self.class_names)
        cells, counts = np.array([*self.confusion.items()], np.int64).reshape(-1, 2).T
        n_labelled = np.bincount(cells // n_classes, counts, n_classes)

        def same_as(label: str) -> str | None:
            code = former_name(self.unknown_predictions[label], n_labelled)
            return None if code is None else self.class_names[code]

        return NewClass.largest(
            NewClass(label, sum(rows), float(weights @ rows / n_rows), same_as(label))
            for label, rows in self.unknown_labels.items()
        )

    @property
    def accepted_by_class(self) -> np.ndarray | None:
        """int (M, 3): accepted rows, those with a label that is a fair sample, and those right."""
        if "accepted_share" not in self.sums:
            return None
        counts = np.reshape(self.through_by_class, (-1, 2, 3))
        checked = counts[:, self.strata.is_fair[THROUGH], 1:].sum(axis=1)
        return np.column_stack([counts[..., 0].sum(axis=1), checked])

    @property
    def counts(self) -> np.ndarray:
        return np.array(self.by_class)

    @property
    def n_accepted(self) -> float:
        return self.sums.get("accepted_share", (0, 0))[0]


def own_columns(names: list[str]) -> list[str]:
    """Of those of `predictions`. An input column may be named as one that was not asked for."""
    return names[names.index("prediction") :]


def strata_of(predictions: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """bool (n,) twice: the rows that go through, and the audit rows."""
    own = own_columns(predictions.column_names)
    through = predictions["accept"] if "accept" in own else pc.equal(predictions["set_size"], 1)
    audit = flags(predictions["audit"]) if "audit" in own else np.zeros(len(predictions), bool)
    return flags(through), audit


def _unknown_labels(
    labels: pa.Array | pa.ChunkedArray | None, truth: np.ndarray, cells: np.ndarray
) -> dict[str, dict[int, int]]:
    """For the commonest labels that are no class, their rows by the values of `cells`."""
    is_unknown = truth == UNKNOWN
    if labels is None or not is_unknown.any():
        return {}
    names = pc.utf8_slice_codeunits(as_text(labels.filter(is_unknown)), 0, 200)
    names = pc.dictionary_encode(names.fill_null(OF_ANOTHER_TYPE))
    index = names.indices.to_numpy()
    commonest = np.argsort(-np.bincount(index), kind="stable")[:_MAX_UNKNOWN_LABELS]
    found: dict[int, dict[int, int]] = {at: {} for at in commonest.tolist()}
    pairs, counts = np.unique([index, cells[is_unknown]], axis=1, return_counts=True)
    for at, cell, count in zip(*pairs.tolist(), counts.tolist(), strict=True):
        found.get(at, {})[cell] = count
    return {names.dictionary[at].as_py(): rows for at, rows in found.items()}


def _terms(
    predictions: pa.Table,
    truth: np.ndarray,
    prediction: np.ndarray,
    classes: pa.Array,
    costs: CostTable | None,
) -> dict[str, np.ndarray]:
    """For each mean that these predictions allow, the values that it is taken over."""
    own = own_columns(predictions.column_names)
    labelled, probability = truth != UNLABELLED, predictions["probability"].to_numpy()
    terms = {
        "predicted_accuracy": probability,
        "predicted_single_accuracy": probability[predictions["set_size"].to_numpy() == 1],
    }
    if "conformal_set" in own:
        sets = predictions["conformal_set"]
        terms["conformal_mean_size"] = pc.list_value_length(sets).to_numpy()
        terms["conformal_coverage"] = holds_truth(truth, membership(sets, classes))[labelled]
    if "accept" in own:
        accepted = predictions["accept"].to_numpy()
        terms["accepted_share"] = accepted
        terms["predicted_accepted_accuracy"] = probability[accepted]
        terms["accepted_accuracy"] = (prediction == truth)[accepted & labelled]
    if costs is not None:
        chosen = _positions(predictions["action"], pa.array(costs.actions, pa.string()))
        terms["mean_expected_cost"] = predictions["expected_cost"].to_numpy()
        scales = predictions["cost_scale"].to_numpy() if "cost_scale" in own else 1.0
        terms["mean_realised_cost"] = costs.realised(truth, chosen, scales)[truth >= 0]
    return terms


def _group_terms(predictions: pa.Table, truth: np.ndarray, groups: Groups) -> dict[str, np.ndarray]:
    """Like `_terms`. A label that is no class is in no group."""
    given = _positions(predictions["group"], pa.array(groups.names, pa.string()))
    is_right = (truth >= 0) & (groups.codes[truth.clip(min=0)] == given)
    labelled = truth != UNLABELLED
    terms = {"group_accuracy": is_right[labelled]}
    if "accept_group" in own_columns(predictions.column_names):
        accepted = predictions["accept_group"].to_numpy()
        terms["accepted_group_share"] = accepted
        terms["accepted_group_accuracy"] = is_right[accepted & labelled]
    return terms


def _positions(cells: pa.ChunkedArray, among: pa.Array) -> np.ndarray:
    return pc.index_in(cells, among).to_numpy()


def membership(lists: pa.ChunkedArray, classes: pa.Array) -> np.ndarray:
    """bool (n, M)."""
    rows = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).to_numpy())
    sets = np.zeros((len(lists), len(classes)), dtype=bool)
    sets[rows, _positions(pc.list_flatten(lists), classes)] = True
    return sets
