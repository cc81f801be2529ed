"""Target encoding: what each level of a category says of the class, for any number of levels.

A column of numbers counts too if its values predict better as codes than in order, as zip codes do.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from .._native.executor import Executor
from .._native.named_arrays import NamedArrays, stored
from ..columns.rows import Rows, find_sorted
from ..training.training_set import TrainingSet
from .source import Scores, Source
from .standardising import content_order

# The trees handle a column with fewer levels well by themselves.
MIN_LEVELS = 13
# The best columns are one output each, and the others share the last one.
MAX_OUTPUTS, MAX_COLUMNS = 6, 32
SMOOTHINGS = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0)
_MAX_ORDERED_BINS = 32
_STANDARD_ERRORS = 3.0


@dataclass(frozen=True)
class LevelTable(NamedArrays):
    """The rows of each class at each level of one column, as a sparse matrix."""

    position: int = stored("position")
    levels: np.ndarray = stored("levels")  # sorted values
    starts: np.ndarray = stored("starts")  # one more level, with no rows, stands for the unseen
    classes: np.ndarray = stored("classes")
    counts: np.ndarray = stored("counts")
    smoothing: float = stored("smoothing")  # the weight of the prior, in rows

    @classmethod
    def count(
        cls, position: int, training: TrainingSet, rows: np.ndarray, smoothing: float
    ) -> Self:
        keys, codes = keys_of(training.values[rows, position]), training.codes[rows]
        weights = training.weights[rows].astype(np.float32)
        levels, index = np.unique(keys, return_inverse=True)
        shape = len(levels) + 1, codes.max() + 1
        table = sparse.csr_array((weights, (index, codes)), shape=shape)
        return cls(position, levels, table.indptr, table.indices, table.data, smoothing)

    def lifts(self, keys: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """(n, M): ln P(class | level) − ln P(class)."""
        places, is_seen = find_sorted(self.levels, keys)
        places[~is_seen] = len(self.levels)
        if len(self.levels) < len(keys):
            return self._lifts_of(slice(None), prior).take(places, axis=0)
        return self._lifts_of(places, prior)

    def _lifts_of(self, places: np.ndarray | slice, prior: np.ndarray) -> np.ndarray:
        shape = len(self.levels) + 1, len(prior)
        counts = sparse.csr_array((self.counts, self.classes, self.starts), shape)[places]
        dense = counts.toarray().astype(np.float64)
        totals = dense.sum(axis=1, keepdims=True) + self.smoothing
        return np.log((dense / prior + self.smoothing) / totals).astype(np.float32)


class _Trial(NamedTuple):
    gain: float  # in held-out log likelihood
    position: int
    smoothing: float


@dataclass(frozen=True)
class LevelSource(Source):
    name: ClassVar[str] = "levels"
    is_first_stage: ClassVar[bool] = True

    prior: np.ndarray = stored("prior")
    tables: tuple[LevelTable, ...] = stored("tables")
    max_outputs: int = stored("max_outputs", 6)

    @classmethod
    def fit(cls, training: TrainingSet, executor: Executor) -> tuple[Self, Scores] | None:
        values, codes, kinds = training.rows.values, training.codes, training.schema.kinds
        prior = (np.bincount(codes, training.weights, training.n_classes) + 1.0) / (
            len(codes) + training.n_classes
        )
        offered = [at for at in content_order(values) if kinds[at] in ("number", "category")]
        trials = (_try(training, at, kinds[at] == "number", prior) for at in offered)
        chosen = sorted(filter(None, trials), key=lambda trial: -trial.gain)[:MAX_COLUMNS]
        if not chosen:
            return None

        def fitted(rows: np.ndarray) -> Any:
            tables = (
                LevelTable.count(at, training, rows, smoothing) for _, at, smoothing in chosen
            )
            return cls(prior, tuple(tables), MAX_OUTPUTS)

        shape = len(codes), training.n_classes, min(len(chosen), MAX_OUTPUTS)
        held_out = np.zeros(shape, np.float32)
        for train, test in training.splits():
            held_out[test] = fitted(train).scores(Rows(values[test])).classes
        return fitted(np.arange(len(codes))), Scores(held_out)

    def scores(self, rows: Rows) -> Scores:
        shape = min(len(self.tables), self.max_outputs), len(rows), len(self.prior)
        scores = np.zeros(shape, np.float32)
        for place, table in enumerate(self.tables):
            keys = keys_of(rows.values[:, table.position])
            scores[min(place, self.max_outputs - 1)] += table.lifts(keys, self.prior)
        return Scores(scores.transpose(1, 2, 0))

    def code_columns(self) -> set[int]:
        return {table.position for table in self.tables}


def keys_of(column: np.ndarray) -> np.ndarray:
    """Null is one more level."""
    return np.where(np.isnan(column), np.inf, column)


def _try(training: TrainingSet, position: int, is_number: bool, prior: np.ndarray) -> _Trial | None:
    keys = keys_of(training.rows.values[:, position])
    levels, index = np.unique(keys, return_inverse=True)
    if len(levels) < MIN_LEVELS or (is_number and len(levels) > len(keys) * 0.6):
        return None
    gains, smoothing = _held_out_gains(training, index, prior)
    rivals = [np.zeros_like(gains)]
    if is_number:
        ranks = np.cumsum(np.bincount(index))[index] / (len(keys) + 1)
        counts = {8, int(np.clip(len(levels) // 3, 8, _MAX_ORDERED_BINS))}
        bins = ((ranks * count).astype(np.int64) for count in counts)
        rivals += [_held_out_gains(training, binned, prior)[0] for binned in bins]
    for rival in rivals:
        lead = gains - rival
        # Most measurements are a little better in finer bins. A code is far better.
        needed = max(_STANDARD_ERRORS * lead.std() / np.sqrt(len(lead)), rival.mean() / 2)
        if lead.mean() <= needed:
            return None
    return _Trial(float(gains.mean()), int(position), smoothing)


def _held_out_gains(
    training: TrainingSet, index: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each tested row's log lift of its own class, at the best smoothing, and that smoothing."""
    cells = np.unique(index * training.n_classes + training.codes, return_inverse=True)[1]
    own, total = (_count_in_other_folds(keys, training) for keys in (cells, index))
    expected = own / prior[training.codes[training.tested]]
    weights = training.weights[training.tested]
    gains = [weights * np.log((expected + one) / (total + one)) for one in SMOOTHINGS]
    best = int(np.argmax([gain.sum() for gain in gains]))
    return gains[best], SMOOTHINGS[best]


def _count_in_other_folds(keys: np.ndarray, training: TrainingSet) -> np.ndarray:
    by_fold = keys * (training.folds.max() + 2) + training.folds + 1
    every, own = (np.bincount(one, training.weights)[one] for one in (keys, by_fold))
    return (every - own)[training.tested].clip(min=0)
