"""A model whose probabilities are a known formula, so that its explanations are known too."""

import numpy as np
from scipy.special import softmax

from cautious.columns.encoding import encode_frame, learn_frame
from cautious.decisions.correction import NO_CORRECTION
from cautious.model.profile import TrainingProfile


class FormulaModel:
    """`scores` takes `Rows` to the log odds of the second class, or to a score for each class."""

    correction, framed_rows = NO_CORRECTION, None

    def __init__(self, training, scores, n_classes=2, kinds=None):
        self.schema, rows = learn_frame(training, kinds)
        self.classes, self._scores = np.arange(n_classes), scores
        self.profile = TrainingProfile.learn(self.schema, rows, np.zeros(len(rows), int), None)
        self.calls = []

    def encode(self, frame):
        return encode_frame(self.schema, frame)

    def fitted_probabilities(self, rows):
        return self.probabilities(rows)

    def probabilities(self, rows):
        self.calls.append(len(rows))
        scores = np.asarray(self._scores(rows), dtype=float)
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros(len(rows)), scores])
        return softmax(scores, axis=1)


def mentions(text, word):
    return np.array([word in (cell or "").lower() for cell in text.to_pylist()], dtype=float)
