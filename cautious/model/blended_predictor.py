"""The default model: sources, their blend, a novelty width, and pairs that see those two."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._native.executor import Executor
from .._native.named_arrays import Arrays, prefixed, under
from ..columns.rows import Rows
from ..features.folds import sample_rows
from ..features.importance import column_importances
from ..features.levels import LevelSource
from ..features.novelty import Novelty, leads_of
from ..features.source import Scores, TrainingSet
from ..features.sources import Ensemble
from .blend import Blend, is_informative
from .copies import RepeatedRows
from .score_evidence import ScoreEvidence, ScorePairs
from .settings import Settings

# A block holds at most this many numbers in its widest array, and this many rows.
BLOCK_CELLS, BLOCK_ROWS = 1_000_000, 4_096
# Rows × classes that the blend is fitted on
BLEND_CELLS, MIN_BLEND_ROWS = 400_000, 3_000


@dataclass(frozen=True)
class BlendedPredictor:
    ensemble: Ensemble
    blend: Blend
    novelty: Novelty
    pairs: ScorePairs
    repeated: RepeatedRows | None = None

    def block_rows(self, every_pair: bool) -> int:
        n_classes = len(self.blend.biases)
        widest = max(
            n_classes**2 // 2 if every_pair else n_classes, len(self.novelty.surprises.importances)
        )
        return int(np.clip(BLOCK_CELLS // widest, 1, BLOCK_ROWS))

    def evidence(self, rows: Rows, settings: Settings) -> ScoreEvidence:
        scores = self.ensemble.scores(rows)
        log_probabilities = self.blend.log_probabilities(scores, len(rows))
        widths = self.novelty.widths(rows.values, scores, leads_of(log_probabilities))
        if self.repeated:
            widths[self.repeated.update(rows, log_probabilities)] = self.novelty.base_width
        by_grid = settings.support_solver == "grid"
        return ScoreEvidence(self.pairs, log_probabilities, widths, settings.tolerance, by_grid)

    def probabilities(self, rows: Rows) -> np.ndarray:
        log_probabilities = self.blend.log_probabilities(self.ensemble.scores(rows), len(rows))
        if self.repeated:
            self.repeated.update(rows, log_probabilities)
        return np.exp(log_probabilities)

    def mean_errors(self) -> np.ndarray:
        return self.pairs.mean_errors()

    def to_arrays(self) -> Arrays:
        return {
            **prefixed("sources", self.ensemble.to_arrays()),
            **prefixed("blend", self.blend.to_arrays()),
            **prefixed("novelty", self.novelty.to_arrays()),
            **prefixed("pairs", self.pairs.to_arrays()),
            **prefixed("repeated", self.repeated.to_arrays() if self.repeated else {}),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        repeated = under("repeated", arrays)
        return cls(
            Ensemble.from_arrays(under("sources", arrays)),
            Blend.from_arrays(under("blend", arrays)),
            Novelty.from_arrays(under("novelty", arrays)),
            ScorePairs.from_arrays(under("pairs", arrays)),
            RepeatedRows.from_arrays(repeated) if repeated else None,
        )


def fit_blended(
    training: TrainingSet, utility: str, executor: Executor
) -> tuple[BlendedPredictor, np.ndarray, np.ndarray]:
    """The predictor, each column's importance, and the held-out log probabilities (n, M)."""
    codes, n_classes = training.codes, training.n_classes
    judged = _rows_to_judge(training)
    sample = judged[
        sample_rows(codes[judged], max(BLEND_CELLS // n_classes, MIN_BLEND_ROWS), training.seed)
    ]

    def informative(scores: Scores) -> bool:
        return is_informative(scores.classes[sample], codes[sample])

    ensemble, held_out = Ensemble.fit(training, informative, executor)
    blend = Blend.fit(
        {n: one.classes[sample] for n, one in held_out.items()}, codes[sample], n_classes
    )
    levels = ensemble.sources.get(LevelSource.name)
    code_columns = {t.position for t in levels.tables} if isinstance(levels, LevelSource) else set()
    ensemble = ensemble.only(set(blend.names))
    held_out = {name: held_out[name] for name in ensemble.sources}
    log_probabilities = blend.log_probabilities(held_out, len(codes))

    def probabilities(rows: Rows) -> np.ndarray:
        return np.exp(blend.log_probabilities(ensemble.scores(rows), len(rows)))

    importances = column_importances(training.schema, training.rows, probabilities, training.seed)
    novelty = Novelty.fit(
        training, held_out, leads_of(log_probabilities), importances, code_columns
    )
    pairs = ScorePairs.fit(log_probabilities[judged], codes[judged], utility)
    return BlendedPredictor(ensemble, blend, novelty, pairs), importances, log_probabilities


def _rows_to_judge(training: TrainingSet) -> np.ndarray:
    """The tested rows whose class the other folds have. No fit could have got the rest right."""
    cells = training.codes * (training.folds.max() + 2) + training.folds + 1
    elsewhere = np.bincount(training.codes)[training.codes] > np.bincount(cells)[cells]
    judged = training.tested & elsewhere
    return np.flatnonzero(judged if judged.any() else training.tested)
