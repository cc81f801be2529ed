"""Learn from the order of grades: boosted trees predict the grade as a number.

One regression has far fewer things to learn than a model for each class, and a row that is one
grade off still teaches it something.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from ..._native.executor import Executor
from ..._native.named_arrays import stored
from ...columns.rows import Rows
from ...training.training_set import TrainingSet
from ..source import MAX_VALIDATION_ROWS, Scores, Source, floored_log_softmax
from .boosting import MAX_ROUNDS, Shape, TreeInputs, boost, refit, shapes_for
from .compiled import CompiledTrees

MIN_ROWS, MIN_GRADES = 100, 3
_LEAST_VARIANCE = 0.05  # in grades squared


@dataclass(frozen=True)
class RankSource(Source):
    """Its output is the log density of each grade under a normal law around the predicted one."""

    name: ClassVar[str] = "ranks"

    inputs: TreeInputs = stored("inputs")
    trees: CompiledTrees = stored("trees")
    grades: np.ndarray = stored("grades")  # the classes that have a rank, lowest first
    n_classes: int = stored("n_classes")
    variance: float = stored("variance")  # of the held-out errors

    @classmethod
    def fit(cls, training: TrainingSet, executor: Executor) -> tuple[Self, Scores] | None:
        if not training.class_table.rows:
            return None
        grades = training.class_table.grades(pa.array(training.classes))
        places = np.full(training.n_classes, -1)
        places[grades] = np.arange(len(grades))
        is_graded = places[training.codes] >= 0
        splits = list(training.splits())
        parts = [(train[is_graded[train]], test[is_graded[test]]) for train, test in splits]
        if len(grades) < MIN_GRADES or any(len(a) < MIN_ROWS or not len(b) for a, b in parts):
            return None
        inputs = TreeInputs.fit(training.schema, training.values)
        table = replace(inputs.encoded(training), codes=places[training.codes])
        shape = shapes_for(len(table.codes))[0]._replace(rate=0.07, is_regression=True)
        fits = executor(_fit_fold, table, [(shape, *part) for part in parts], "Learning the order")
        predicted = np.zeros(len(table.codes))
        for (_, test), (model, _) in zip(splits, fits, strict=True):
            predicted[test] = CompiledTrees.of([model], 1).predict(table.values[test])[:, 0]
        models = [model for model, _ in fits]
        if len(splits) == 1:  # That model lacks the latest rows.
            task = shape, fits[0][1]
            models = executor(refit, table.take(is_graded), [task], "Learning the order")
        errors = (predicted - table.codes)[is_graded & training.tested]
        variance = max(float(np.mean(errors**2)), _LEAST_VARIANCE)
        source = cls(inputs, CompiledTrees.of(models, 1), grades, training.n_classes, variance)
        return source, Scores(source._around(predicted) * training.tested[:, None, None])

    def scores(self, rows: Rows) -> Scores:
        return Scores(self._around(self.trees.predict(self.inputs.apply(rows.values))[:, 0]))

    def _around(self, predicted: np.ndarray) -> np.ndarray:
        """(n, M, 1). A class with no rank scores as the best grade does, so it loses nothing."""
        distances = np.arange(len(self.grades)) - predicted.astype(np.float64)[:, None]
        own = floored_log_softmax(-(distances**2) / (2 * self.variance))
        scores = np.repeat(own.max(axis=1, keepdims=True), self.n_classes, axis=1)
        scores[:, self.grades] = own
        return scores[:, :, None].astype(np.float32)


def _fit_fold(table: TrainingSet, task: tuple[Shape, np.ndarray, np.ndarray]) -> tuple[str, int]:
    """LightGBM's model as text, and its number of rounds."""
    shape, train, test = task
    validation = table.take(test[:: len(test) // MAX_VALIDATION_ROWS + 1])
    booster = boost(table.take(train), validation, shape, MAX_ROUNDS)
    return booster.model_to_string(), booster.best_iteration
