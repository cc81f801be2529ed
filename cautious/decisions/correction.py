"""A correction of a fitted model's class probabilities, as late labels call for."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Correction:
    """p = (1 − unknown_share) · softmax(log p / temperature + bias). By default, no change."""

    temperature: float = 1.0
    bias: tuple[float, ...] = ()  # for each class; empty for none
    unknown_share: float = 0.0  # of the classes that the model lacks

    def apply(self, log_probabilities: np.ndarray) -> np.ndarray:
        """The corrected probabilities (n, M). A row's sum to 1 − `unknown_share`."""
        return (1 - self.unknown_share) * np.exp(self.among_known(log_probabilities))

    def among_known(self, log_probabilities: np.ndarray) -> np.ndarray:
        """The corrected log probabilities (n, M), given that the model has the row's class."""
        if self.keeps_odds:
            return log_probabilities
        scores = log_probabilities / self.temperature + self.biases(log_probabilities.shape[1])
        scores -= scores.max(axis=1, keepdims=True)
        return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))

    def biases(self, n_classes: int) -> np.ndarray:
        return np.array(self.bias, np.float64) if len(self.bias) else np.zeros(n_classes)

    @property
    def keeps_odds(self) -> bool:
        return self.temperature == 1 and not any(self.bias)


NO_CORRECTION = Correction()
