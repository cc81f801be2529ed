"""The default model: sources, their blend, a novelty width, and pairs that see those two."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..._native.named_arrays import NamedArrays, stored
from ...columns.rows import Rows
from ...decisions.correction import Correction
from ...novelty.idle_columns import IdleColumns
from ...novelty.widths import Novelty, leads_of
from ...sources.blend import Blend
from ...sources.ensemble import Ensemble
from ...training.copies import RepeatedRows
from ..ceiling import FAR_EPISTEMIC, Ceiling
from ..settings import Settings
from .evidence import ScoreEvidence, ScorePairs
from .tiers import Tiers

# A block holds at most this many numbers in its widest array, and this many rows.
BLOCK_CELLS, BLOCK_ROWS = 1_000_000, 4_096


@dataclass(frozen=True)
class BlendedPredictor(NamedArrays):
    engine: ClassVar[str] = "blended"

    ensemble: Ensemble = stored("sources")
    blend: Blend = stored("blend")
    novelty: Novelty = stored("novelty")
    pairs: ScorePairs = stored("pairs")
    idle: IdleColumns | None = stored("idle")
    repeated: RepeatedRows | None = stored("repeated", None)
    ceiling: Ceiling = stored("ceiling", Ceiling(FAR_EPISTEMIC))
    tiers: Tiers = stored("tiers", Tiers())

    def block_rows(self, every_pair: bool) -> int:
        n_classes = len(self.blend.biases)
        widest = max(
            n_classes**2 // 2 if every_pair else n_classes, len(self.novelty.surprises.importances)
        )
        return int(np.clip(BLOCK_CELLS // widest, 1, BLOCK_ROWS))

    def evidence(self, rows: Rows, settings: Settings, correction: Correction) -> ScoreEvidence:
        imputed = self._imputed(rows)
        scores = self.ensemble.scores(imputed)
        log_probabilities = self.blend.log_probabilities(scores, len(rows))
        widths = self.novelty.widths(imputed.values, scores, leads_of(log_probabilities))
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
            self.tiers,
        )

    def fitted_probabilities(self, rows: Rows) -> np.ndarray:
        log_probabilities = self.blend.log_probabilities(
            self.ensemble.scores(self._imputed(rows)), len(rows)
        )
        if self.repeated:
            self.repeated.update(rows, log_probabilities)
        return np.exp(log_probabilities)

    def mean_errors(self) -> np.ndarray:
        return self.pairs.mean_errors()

    def unknown_words(self, rows: Rows) -> list[list[list[str]]] | None:
        found = (source.unknown_words(rows) for source in self.ensemble.sources.values())
        return next((words for words in found if words is not None), None)

    def _imputed(self, rows: Rows) -> Rows:
        return replace(rows, values=self.idle.imputed(rows.values)) if self.idle else rows
