"""The default model: sources, their blend, a novelty width, and pairs that see those two."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._native.executor import Executor
from ..._native.named_arrays import NamedArrays, stored
from ...columns.rows import Rows
from ...decisions.correction import Correction
from ...metrics import set_utility
from ...novelty.idle_columns import IdleColumns
from ...novelty.importance import column_importances
from ...novelty.widths import Novelty, leads_of
from ...sources.blend import Blend, choose_blend, is_informative
from ...sources.ensemble import Ensemble
from ...sources.levels import LevelSource
from ...sources.source import Scores
from ...sources.user_model import EstimatorSource, GivenScoresSource
from ...training.copies import RepeatedRows
from ...training.folds import sample_rows
from ...training.training_set import TrainingSet
from ..ceiling import FAR_EPISTEMIC, Ceiling
from ..predictor import Weights
from ..settings import Settings
from .evidence import ScoreEvidence, ScorePairs

# A block holds at most this many numbers in its widest array, and this many rows.
BLOCK_CELLS, BLOCK_ROWS = 1_000_000, 4_096
# Rows × classes that the blend is fitted on
BLEND_CELLS, MIN_BLEND_ROWS = 400_000, 3_000
WEIGHT_FACTORS = (1.0, 1.1, 1.2, 1.35, 1.5, 1.75)
_OWN_MODELS = GivenScoresSource.name, EstimatorSource.name


@dataclass(frozen=True)
class BlendedPredictor(NamedArrays):
    ensemble: Ensemble = stored("sources")
    blend: Blend = stored("blend")
    novelty: Novelty = stored("novelty")
    pairs: ScorePairs = stored("pairs")
    idle: IdleColumns | None = stored("idle")
    repeated: RepeatedRows | None = stored("repeated", None)
    ceiling: Ceiling = stored("ceiling", Ceiling(FAR_EPISTEMIC))

    def block_rows(self, every_pair: bool) -> int:
        n_classes = len(self.blend.biases)
        widest = max(
            n_classes**2 // 2 if every_pair else n_classes, len(self.novelty.surprises.importances)
        )
        return int(np.clip(BLOCK_CELLS // widest, 1, BLOCK_ROWS))

    def evidence(self, rows: Rows, settings: Settings, correction: Correction) -> ScoreEvidence:
        tamed = self._tamed(rows)
        scores = self.ensemble.scores(tamed)
        log_probabilities = self.blend.log_probabilities(scores, len(rows))
        widths = self.novelty.widths(tamed.values, scores, leads_of(log_probabilities))
        if self.repeated:
            widths[self.repeated.update(rows, log_probabilities)] = self.novelty.base_width
        by_grid = settings.support_solver == "grid"
        return ScoreEvidence(
            self.pairs,
            log_probabilities,
            widths,
            settings.tolerance,
            by_grid,
            self.ceiling,
            correction,
        )

    def fitted_probabilities(self, rows: Rows) -> np.ndarray:
        log_probabilities = self.blend.log_probabilities(
            self.ensemble.scores(self._tamed(rows)), len(rows)
        )
        if self.repeated:
            self.repeated.update(rows, log_probabilities)
        return np.exp(log_probabilities)

    def mean_errors(self) -> np.ndarray:
        return self.pairs.mean_errors()

    def _tamed(self, rows: Rows) -> Rows:
        return replace(rows, values=self.idle.tamed(rows.values)) if self.idle else rows


class Blended(NamedTuple):
    predictor: BlendedPredictor
    weights: Weights
    importances: np.ndarray  # of the schema's columns
    held_out: np.ndarray  # the training rows' log probabilities (n, M)


def fit_blended(training: TrainingSet, utility: str, executor: Executor) -> Blended:
    codes, n_classes = training.codes, training.n_classes
    judged = _rows_to_judge(training)
    sample = judged[
        sample_rows(codes[judged], max(BLEND_CELLS // n_classes, MIN_BLEND_ROWS), training.seed)
    ]

    labels = training.with_values(training.values[:, :0]).take(sample)

    def informative(scores: Scores) -> bool:
        return is_informative(scores.classes[sample], labels)

    ensemble, held_out = Ensemble.fit(training, informative, executor)
    opinions = {name: one.classes[sample] for name, one in held_out.items()}
    blend = choose_blend(opinions, labels, _OWN_MODELS)
    levels = ensemble.sources.get(LevelSource.name)
    code_columns = {t.position for t in levels.tables} if isinstance(levels, LevelSource) else set()
    ensemble = ensemble.only(set(blend.names))
    held_out = {name: held_out[name] for name in ensemble.sources}
    log_probabilities = blend.log_probabilities(held_out, len(codes))

    def probabilities(rows: Rows) -> np.ndarray:
        return np.exp(blend.log_probabilities(ensemble.scores(rows), len(rows)))

    importances = column_importances(training.schema, training.rows, probabilities, training.seed)
    leads = leads_of(log_probabilities)
    novelty, rows, widths = Novelty.fit(training, held_out, leads, importances, code_columns)
    pairs = ScorePairs.fit(log_probabilities[judged], codes[judged], utility)
    predictor = BlendedPredictor(
        ensemble, blend, novelty, pairs, IdleColumns.fit(training, importances), ceiling=Ceiling()
    )
    step = len(rows) * n_classes // BLEND_CELLS + 1
    weights = _best_weights(pairs, log_probabilities[rows[::step]], widths[::step], utility)
    return Blended(predictor, weights, importances, log_probabilities)


def _best_weights(
    pairs: ScorePairs, log_probabilities: np.ndarray, widths: np.ndarray, utility: str
) -> Weights:
    """Equal weights, so that the evidence alone names the kind of doubt. A small width raises the
    winner's support, so they may have to exceed the pairs' own. They are judged by the expected
    utility, which is far less noisy than the labels."""
    evidence = ScoreEvidence(pairs, log_probabilities, widths, 1e-3, by_grid=False)

    def expected(weight: float) -> float:
        sets = evidence.sets((weight, weight), prove_optimal=False)
        return (np.exp(log_probabilities) * sets).sum(axis=1) @ set_utility(
            sets.sum(axis=1), utility
        )

    best = max((round(factor * pairs.weights[0], 2) for factor in WEIGHT_FACTORS), key=expected)
    return best, best


def _rows_to_judge(training: TrainingSet) -> np.ndarray:
    """The tested rows whose class the other folds have. No fit could have got the rest right."""
    cells = training.codes * (training.folds.max() + 2) + training.folds + 1
    elsewhere = np.bincount(training.codes)[training.codes] > np.bincount(cells)[cells]
    judged = training.tested & elsewhere
    return np.flatnonzero(judged if judged.any() else training.tested)
