"""The user's own model as a source: its probabilities in columns, or the classifier itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from .._native.executor import Executor
from .._native.named_arrays import stored
from ..columns.rows import Rows
from ..errors import InputError
from ..metrics import class_codes
from ..training.training_set import TrainingSet
from .source import Scores, Source


@dataclass(frozen=True)
class GivenScoresSource(Source):
    name: ClassVar[str] = "given scores"
    is_first_stage: ClassVar[bool] = True
    is_users: ClassVar[bool] = True

    positions: np.ndarray = stored("positions")  # of each class's probability among the values

    @classmethod
    def fit(cls, training: TrainingSet, executor: Executor) -> tuple[Self, Scores] | None:
        if training.given.score_positions is None:
            return None
        source = cls(training.given.score_positions)
        return source, source.scores(training.rows)

    def scores(self, rows: Rows) -> Scores:
        return _outputs(rows.values[:, self.positions])

    def exact_columns(self, width: int) -> set[int]:
        return set(self.positions.tolist())


@dataclass(frozen=True)
class EstimatorSource(Source):
    name: ClassVar[str] = "estimator"
    is_first_stage: ClassVar[bool] = True
    is_users: ClassVar[bool] = True

    estimator: Any
    labels: np.ndarray
    takes_values: bool  # it was fitted on a plain array, which `Rows.values` is too

    @classmethod
    def fit(cls, training: TrainingSet, executor: Executor) -> tuple[Self, Scores] | None:
        labels, codes = training.classes, training.codes
        if training.given.estimator is None:
            return None

        def fitted(rows: np.ndarray) -> Any:
            from sklearn.base import clone
            from sklearn.utils.validation import has_fit_parameter

            own = training.rows[rows]
            given = own.values if own.frame is None else own.frame
            estimator, weights = clone(training.given.estimator), training.weights[rows]
            is_weighted = np.ptp(weights) > 0 and has_fit_parameter(estimator, "sample_weight")
            options = {"sample_weight": weights} if is_weighted else {}
            estimator.fit(given, labels[codes[rows]], **options)
            return cls(estimator, labels, own.frame is None)

        held_out = np.zeros((len(codes), training.n_classes, 2), np.float32)
        for train, test in training.splits():
            if len(np.unique(codes[train])) > 1:
                held_out[test] = fitted(train).scores(training.rows[test]).classes
        return fitted(np.arange(len(codes))), Scores(held_out)

    def scores(self, rows: Rows) -> Scores:
        """A classifier with no probabilities gives its margins, or else its one answer."""
        own, given = self.estimator, rows.values if self.takes_values else rows.frame
        known = class_codes(own.classes_, self.labels)
        probabilities = np.zeros((len(rows), len(self.labels)))
        if given is None or not len(rows):
            return _outputs(probabilities)
        if hasattr(own, "predict_proba"):
            probabilities[:, known] = own.predict_proba(given)
        elif hasattr(own, "decision_function"):
            margins = own.decision_function(given)
            margins = np.column_stack([-margins, margins]) / 2 if margins.ndim == 1 else margins
            probabilities[:, known] = np.exp(margins - margins.max(axis=1, keepdims=True))
        else:
            probabilities[np.arange(len(rows)), class_codes(own.predict(given), self.labels)] = 1
        return _outputs(probabilities)

    def exact_columns(self, width: int) -> set[int]:
        return set(range(width))

    def to_arrays(self) -> dict[str, np.ndarray]:
        raise InputError(
            "A model with estimator= cannot be saved, since that would need pickle. Put that "
            "model's probabilities in columns such as p_<class>, and fit with scores='p_'."
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        raise KeyError(cls.name)  # No stored model has one.


def _outputs(given: np.ndarray) -> Scores:
    """The logarithm suits calibrated probabilities, and the root suits votes, which are often 0.
    They need not sum to 1, and a row that has none says nothing."""
    shares = np.nan_to_num(given).clip(min=0)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-6)
    return Scores(np.stack([np.log(shares + 1e-6), np.sqrt(shares)], axis=2, dtype=np.float32))
