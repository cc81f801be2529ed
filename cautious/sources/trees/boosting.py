"""Boosted trees, by LightGBM. The models of the folds are averaged, which beats one refit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..._native.executor import Executor
from ..._native.jit import jit, plain_array
from ..._native.named_arrays import NamedArrays, stored
from ...columns.rows import Rows
from ...columns.schema import Column, Kind, Schema
from ...training.training_set import TrainingSet
from ..source import LARGE, MAX_VALIDATION_ROWS, Scores, Source, floored_log_softmax
from ..standardising import LevelMaps, common_levels, content_order, mapped_level
from .compiled import MAX_LEAVES, CompiledTrees
from .nodes import MAX_CODES

# Each round grows a tree for every class. On fewer rows, the other sources do as well for less.
MAX_CLASSES, MIN_ROWS, MIN_ROWS_A_CLASS = 100, 1_500, 30
MAX_CLASSES_TO_TUNE = 20
MAX_ROUNDS, PATIENCE, INTRICATE_ROUNDS = 600, 15, 100
# In all the trees of a model, at about 9 bytes each when stored
MAX_TOTAL_LEAVES = 2_000_000
MIN_LEVEL_ROWS = 5
_FLOAT32_LIMIT = 1e38


@dataclass(frozen=True)
class TreeInputs(NamedArrays):
    """Each column as it is, and then each category's common levels as LightGBM's categories.

    A category with many levels also stays a number. Its levels are sorted, so codes that begin
    alike then lie together.
    """

    ordered: np.ndarray = stored("ordered")
    is_category: np.ndarray = stored("is_category")  # for each of `ordered`
    categories: np.ndarray = stored("categories")
    codes: tuple[np.ndarray, ...] = stored("codes")  # of `common_levels`

    @classmethod
    def fit(cls, schema: Schema, values: np.ndarray) -> Self:
        order, counts = content_order(values), schema.category_counts
        categories = order[counts[order] > 0]
        ordered = order[(counts[order] == 0) | (counts[order] > MAX_CODES)]
        codes = (
            common_levels(values[:, at], counts[at], MAX_CODES, MIN_LEVEL_ROWS) for at in categories
        )
        return cls(ordered, counts[ordered] > 0, categories, tuple(codes))

    @property
    def width(self) -> int:
        return len(self.ordered) + len(self.categories)

    def encoded(self, training: TrainingSet) -> TrainingSet:
        """The rows as `boost` takes them, with a schema that says which inputs are categories."""
        kinds: list[Kind] = ["number"] * len(self.ordered)
        kinds += ["category"] * len(self.categories)
        schema = Schema(tuple(Column(str(at), kind) for at, kind in enumerate(kinds)))
        return replace(training.with_values(self.apply(training.values)), schema=schema)

    def apply(self, values: np.ndarray) -> np.ndarray:
        """float32 (n, width)."""
        inputs = np.empty((len(values), self.width), np.float32)
        _fill_inputs(plain_array(values), self.ordered, self.is_category, self._codes, inputs)
        return inputs

    @cached_property
    def _codes(self) -> LevelMaps:
        return LevelMaps.of(self.categories, self.codes)


@jit(_nrt=False)
def _fill_inputs(
    values: np.ndarray,
    ordered: np.ndarray,
    is_category: np.ndarray,
    codes: LevelMaps,
    inputs: np.ndarray,
) -> None:
    """A level that is unseen, or too rare for a code, counts as null."""
    for row in range(len(values)):
        own, found = values[row], inputs[row]
        for at in range(len(ordered)):
            value = own[ordered[at]]
            is_null = value != value or (is_category[at] and value < 0)
            found[at] = np.nan if is_null else min(max(value, -_FLOAT32_LIMIT), _FLOAT32_LIMIT)
        for at in range(len(codes.columns)):
            code = mapped_level(codes, own, at)
            found[len(ordered) + at] = code if code >= 0 else np.nan


class Shape(NamedTuple):
    leaves: int
    rate: float
    min_rows: int
    penalty: float
    column_share: float
    is_regression: bool = False  # It then predicts the codes as numbers.


class _FoldModel(NamedTuple):
    model: str
    rounds: int
    loss: float
    scores: np.ndarray  # raw, of the rows that it was tested on


@dataclass(frozen=True)
class BoostedSource(Source):
    name: ClassVar[str] = "boosted"

    inputs: TreeInputs = stored("inputs")
    trees: CompiledTrees = stored("trees")

    @classmethod
    def fit(cls, training: TrainingSet, executor: Executor) -> tuple[Self, Scores] | None:
        values, n_classes = training.rows.values, training.n_classes
        if n_classes > MAX_CLASSES or len(values) < max(MIN_ROWS, MIN_ROWS_A_CLASS * n_classes):
            return None
        inputs = TreeInputs.fit(training.schema, values)
        table = inputs.encoded(training)
        splits = list(training.splits())
        budget = MAX_TOTAL_LEAVES // len(splits)
        # The first fold chooses the shape. Small trees get a try if large ones soon overfit.
        trials = {}
        for shape in shapes_for(len(splits[0][0])):
            [trial] = executor(
                _fit_fold, table, [(shape, budget, *splits[0])], "Choosing boosted trees"
            )
            trials[shape] = trial
            if n_classes > MAX_CLASSES_TO_TUNE or (
                trial.rounds >= INTRICATE_ROUNDS and len(values) > LARGE
            ):
                break
        shape, first = min(trials.items(), key=lambda item: item[1].loss)
        tasks = [(shape, budget, *split) for split in splits[1:]]
        fits = [first, *executor(_fit_fold, table, tasks, "Boosting trees")]
        models = [fit.model for fit in fits]
        if len(splits) == 1:  # That model lacks the latest rows.
            models = executor(refit, table, [(shape, first.rounds)], "Boosting trees")
        held_out = np.zeros((len(values), n_classes, 1), np.float32)
        for (_, test), fit in zip(splits, fits, strict=True):
            held_out[test] = class_scores(fit.scores)
        trees = CompiledTrees.of(models, n_outputs(n_classes))
        return cls(inputs, trees), Scores(held_out)

    def scores(self, rows: Rows) -> Scores:
        return Scores(class_scores(self.trees.predict(self.inputs.apply(rows.values))))


def plain_probabilities(training: TrainingSet, queries: Rows) -> np.ndarray | None:
    """Of one model on the columns as they are, which stops early on the first fold. None where it
    could read no column, or there are too many classes for it."""
    n_classes, validation = training.n_classes, training.folds == 0
    is_thin = n_classes > MAX_CLASSES_TO_TUNE and len(validation) < MIN_ROWS_A_CLASS * n_classes
    is_text = (training.schema.kinds == "text").all()
    if n_classes > MAX_CLASSES or is_thin or validation.all() or is_text:
        return None
    inputs = TreeInputs.fit(training.schema, training.values)
    table, shape = inputs.encoded(training), shapes_for(len(validation))[0]
    model = boost(
        table.take(~validation), table.take(validation), shape, MAX_ROUNDS
    ).model_to_string()
    source = BoostedSource(inputs, CompiledTrees.of([model], n_outputs(n_classes)))
    return np.exp(source.scores(queries).classes[:, :, 0])


def shapes_for(n_rows: int) -> list[Shape]:
    """Small trees suit a noisy table, and large ones a table whose class is intricate but
    certain."""
    small = Shape(int(np.clip(n_rows // 2_000, 5, 24)), 0.12, min(n_rows // 40 + 2, 40), 10.0, 0.5)
    large = Shape(
        int(np.clip(n_rows // 400, 12, MAX_LEAVES)), 0.15, min(n_rows // 80 + 2, 10), 2.0, 0.7
    )
    return [large, small]


def n_outputs(n_classes: int) -> int:
    return 1 if n_classes == 2 else n_classes


def class_scores(raw: np.ndarray) -> np.ndarray:
    """(n, M, 1)."""
    if raw.shape[1] == 1:
        raw = np.hstack([np.zeros_like(raw), raw])
    return floored_log_softmax(raw)[:, :, None]


def boost(train: TrainingSet, validation: TrainingSet | None, shape: Shape, rounds: int) -> Any:
    """A LightGBM booster, which stops early once it does no better on the `validation` rows."""
    import lightgbm  # Scoring does without it.

    is_binary = train.n_classes == 2
    parameters = {
        "objective": "binary" if is_binary else "multiclass",
        "num_class": n_outputs(train.n_classes),
        "num_leaves": shape.leaves,
        "learning_rate": shape.rate,
        "min_data_in_leaf": shape.min_rows,
        "lambda_l2": shape.penalty,
        "feature_fraction": shape.column_share,
        "cat_smooth": 30,
        "cat_l2": 20,
        "max_cat_threshold": 16,
        "min_data_per_group": min(len(train.codes) // 50 + 2, 100),
        "max_delta_step": 2,  # With many classes or rare ones, it would diverge.
        "max_bin": 254,
        "feature_pre_filter": False,
        "seed": train.seed % 2**31,
        "num_threads": 1,
        "deterministic": True,
        "force_row_wise": True,
        "verbosity": -1,
    }
    if shape.is_regression:
        parameters |= {"objective": "regression", "num_class": 1, "max_delta_step": 0}
    categories = np.flatnonzero(train.schema.kinds == "category").tolist()
    rows = lightgbm.Dataset(
        train.values, train.codes, weight=train.weights, categorical_feature=categories
    )
    if validation is None:
        return lightgbm.train(parameters, rows, rounds)
    stopping = lightgbm.early_stopping(PATIENCE, verbose=False, min_delta=3e-4)
    valid = rows.create_valid(validation.values, validation.codes, weight=validation.weights)
    return lightgbm.train(parameters, rows, rounds, [valid], callbacks=[stopping])


def max_rounds(shape: Shape, n_classes: int, leaf_budget: int) -> int:
    return min(MAX_ROUNDS, leaf_budget // (shape.leaves * n_outputs(n_classes)))


def _fit_fold(table: TrainingSet, task: tuple[Shape, int, np.ndarray, np.ndarray]) -> _FoldModel:
    shape, budget, train, test = task
    # A seed of its own makes each fold's model differ more from the others.
    rows = replace(table.take(train), seed=table.seed + int(test[0]))
    validation = table.take(test[:: len(test) // MAX_VALIDATION_ROWS + 1])
    booster = boost(rows, validation, shape, max_rounds(shape, table.n_classes, budget))
    model = booster.model_to_string()
    scores = CompiledTrees.of([model], n_outputs(table.n_classes)).predict(table.values[test])
    own = class_scores(scores)[np.arange(len(test)), table.codes[test], 0]
    loss = -np.average(own, weights=table.weights[test])
    return _FoldModel(model, booster.best_iteration, float(loss), scores)


def refit(table: TrainingSet, task: tuple[Shape, int]) -> str:
    return boost(table, None, *task).model_to_string()
