"""Weigh sources on their held-out scores: which are worth fitting, and how to blend them."""

from collections.abc import Collection, Mapping

import numpy as np

from ..training.folds import sample_rows
from ..training.training_set import TrainingSet
from .blend import MIN_SHARE_GAINED, Blend, choose_blend, is_informative
from .source import Scores, validation_rows

# Rows × classes that a blend is fitted on
BLEND_CELLS, MIN_BLEND_ROWS = 400_000, 3_000


class Weighing:
    """On samples of the `judged` rows of a training set, given by their positions."""

    def __init__(self, training: TrainingSet, judged: np.ndarray) -> None:
        self._labels = training.with_values(training.values[:, :0])
        self._is_validation = validation_rows(training)
        validation = judged[self._is_validation[judged]]
        self._sample = self._sampled(judged)
        self._validation = self._sampled(validation if len(validation) else judged)

    def is_informative(self, scores: Scores) -> bool:
        return is_informative(scores.classes[self._sample], self._labels.take(self._sample))

    def is_promising(self, pilot: Scores, held_out: Mapping[str, Scores]) -> bool:
        """Whether a source's pilot adds half of what the source must add to those `held_out`."""
        if all(one.is_partial for one in held_out.values()):
            return True
        rows, labels = self._validation, self._labels.take(self._validation)
        outputs = {name: one.classes[rows] for name, one in held_out.items()}
        before, after = (
            -Blend.fit(own, labels, prune=False).log_likelihoods(own, labels).sum()
            for own in (outputs, outputs | {"": pilot.classes[rows]})
        )
        return bool(after < (1 - MIN_SHARE_GAINED / 2) * before)

    def blend(
        self, held_out: Mapping[str, Scores], users: Collection[str]
    ) -> tuple[Blend, np.ndarray]:
        """The blend, and all rows' held-out log probabilities. Where some of its sources have no
        held-out scores, those come from a blend of the others. `users` names the user's models."""

        def fitted(scores: Mapping[str, Scores], rows: np.ndarray) -> Blend:
            outputs = {name: one.classes[rows] for name, one in scores.items()}
            return choose_blend(outputs, self._labels.take(rows), users)

        whole = {name: one for name, one in held_out.items() if not one.is_partial}
        blend = fitted(whole, self._sample)
        log_probabilities = blend.log_probabilities(whole, len(self._is_validation))
        if len(whole) < len(held_out):
            wider, rows = fitted(held_out, self._validation), np.flatnonzero(self._is_validation)
            if set(wider.names) - set(whole):
                own = {name: held_out[name].take(rows) for name in wider.names}
                blend, log_probabilities[rows] = wider, wider.log_probabilities(own, len(rows))
        return blend, log_probabilities

    def _sampled(self, rows: np.ndarray) -> np.ndarray:
        size = max(BLEND_CELLS // self._labels.n_classes, MIN_BLEND_ROWS)
        return rows[sample_rows(self._labels.codes[rows], size, self._labels.seed)]
