"""A correction of a fitted model's class probabilities, as late labels call for."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Correction:
    """softmax(log p / temperature + bias), less the share of unknown classes. By default, as is."""

    temperature: float = 1.0
    bias: tuple[float, ...] = ()  # for each class; empty for none
    # Of the rows that look like each class, or like any, the share of classes that the model lacks
    unknown_share: tuple[float, ...] | float = 0.0

    def apply(self, log_probabilities: np.ndarray) -> np.ndarray:
        """The corrected probabilities (n, M). They sum to under 1 if a row's class may be new."""
        return less_unknown(np.exp(self.among_known(log_probabilities)), self.unknown_share)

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


def less_unknown(probabilities: np.ndarray, shares: tuple[float, ...] | float) -> np.ndarray:
    """Probabilities (n, M) that sum to 1, scaled down by each row's chance of an unknown class."""
    if isinstance(shares, tuple):
        return probabilities * (1 - (probabilities * shares).sum(axis=1, keepdims=True))
    return probabilities * (1 - shares)
